"""The commands that read a saved series model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
import xarray as xr

from driftmap import systems
from driftmap.axes import dates
from driftmap.cli.files import check_output
from driftmap.cli.options import with_options
from driftmap.core.terminal import console, print_table
from driftmap.figures.words import axis_title
from driftmap.series import Model, load
from driftmap.series.answers.arrivals import PassageOptions
from driftmap.series.answers.early_warning import WarningOptions, indicators_alone
from driftmap.series.answers.events import EventOptions, ReturnOptions, list_of_events
from driftmap.series.answers.passage import Passage
from driftmap.series.answers.polynomials import EquationOptions
from driftmap.series.options import SimulateOptions
from driftmap.series.storage import read
from driftmap.series.surrogates import as_columns, as_dataset
from driftmap.systems.storage import SETTINGS as SYSTEM_SETTINGS
from driftmap.writers.files import is_csv, write_table

SHARES = (0.01, 0.05, 0.5, 0.95, 0.99)
LISTED_EVENTS = 5
SOURCES = ["Observed", "Modelled", "5%", "95%"]

ModelFile = Annotated[Path, typer.Argument(help="A file from driftmap fit, or from model.save().")]
ModelName = Annotated[
    str | None, typer.Option("--model", help="Which of the file's models. Default: the recommended one.")
]


@with_options(ensemble=SimulateOptions)
def simulate(
    file: ModelFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV or NetCDF file to write.")],
    ensemble: dict[str, Any],
    model: ModelName = None,
) -> None:
    """Draw surrogate series from a saved model, or runs of a saved system."""
    check_output([file], output)
    if SYSTEM_SETTINGS in (saved := read(file)).attrs:
        usual = SimulateOptions().model_dump(include={"steps", "members"})
        _write(systems.load(saved).view("simulation", **usual | ensemble), output, "Runs of a system")
        return
    fitted = load(file, model)
    paths = fitted.simulate(**ensemble)
    (members, steps), diverged = paths.shape, paths.attrs["diverged"]
    console.print(f"{members:,} synthetic runs of {steps:,} steps from {fitted.method}; {diverged} diverged.")
    _say_if_anomaly(fitted)
    surrogates = as_dataset(paths)
    _write(as_columns(surrogates) if is_csv(output) else surrogates, output, "Surrogate series")


@with_options(passage=PassageOptions)
def passage_time(
    file: ModelFile,
    passage: dict[str, Any],
    model: ModelName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CSV or NetCDF file for the density.")
    ] = None,
) -> None:
    """Give a saved model's stationary density, and its mean times between --start and --target.

    Without them, the passage is between two stable states, or else from the median to the 95th percentile.
    """
    check_output([file], output)
    fitted = load(file, model)
    passages = fitted.passage_times(**passage)
    density = fitted.stationary_density(**_taken(passage, "seed", "scheme"))
    _introduce(fitted)
    console.print(
        f"Stable states: {', '.join(f'{state:.4g}' for state in fitted.stable_states()) or 'none'}."
    )
    below = (density.cumsum() - density / 2).values * float(density["x"][1] - density["x"][0])
    quantiles = np.interp(SHARES, below, density["x"].values).tolist()
    print_table([f"{share:.0%}" for share in SHARES], [quantiles], f"\nDensity, by {density.attrs['by']}")
    for found in passages:
        console.print("\n".join(_passage_lines(found, fitted.labels.time_unit)))
    _write(density.to_dataset(), output, "Stationary density")


@with_options(terms=EquationOptions)
def equation(
    file: ModelFile,
    terms: dict[str, Any],
    model: ModelName = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print LaTeX instead of text.")] = False,
) -> None:
    """Write a saved model's drift and noise as the few terms that the data supports."""
    formula = load(file, model).equation(**terms)
    console.print(formula.latex if latex else formula.text, soft_wrap=True)


@with_options(events=[EventOptions, ReturnOptions])
def events(
    file: ModelFile,
    events: dict[str, Any],
    model: ModelName = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A CSV file of the record's events, or a NetCDF file of all."),
    ] = None,
) -> None:
    """Count events beyond --threshold and give return levels, in the record and in a saved model."""
    check_output([file], output)
    fitted = load(file, model)
    found = fitted.events(**_taken(events, *EventOptions.model_fields))
    _introduce(fitted)
    rows = [[axis_title(each), *_known(each)] for each in found.drop_dims("time").values()]
    print_table(["", *SOURCES], rows, f"\nEvents {found.attrs['side']} {found.attrs['threshold']:.4g}")
    own = list_of_events(found)
    strongest = own.isel(time=np.argsort(-abs(own["peak"].values - own.attrs["threshold"]))[:LISTED_EVENTS])
    listed = zip(dates.labels(strongest["time"]), *map(_known, strongest.values()), strict=True)
    print_table(["Start", *map(axis_title, strongest.values())], listed, "The strongest events")
    if not fitted.period:
        levels = fitted.return_levels(**_taken(events, *ReturnOptions.model_fields))
        _print_levels(levels["level"])
        found = found.assign(levels)
    _write(own if output and is_csv(output) else found, output, "Events and return levels")


@with_options(windows=WarningOptions)
def early_warning(
    file: ModelFile,
    windows: dict[str, Any],
    model: ModelName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CSV or NetCDF file of the indicators.")
    ] = None,
) -> None:
    """Follow the restoring rate and the noise through time, and test their trends against a saved model."""
    check_output([file], output)
    fitted = load(file, model)
    found = fitted.early_warning(**windows)
    _introduce(fitted)
    tests = found.drop_dims("time")
    rows = [
        [axis_title(found[name]), found[name].mean().item(), *_known(tests.sel(indicator=name).to_array())]
        for name in found["indicator"].values
    ]
    title = f"\nTrends, against {found.attrs['members']} surrogates"
    print_table(["", "Mean", "Change", "±", "Kendall's tau", "p"], rows, title)
    console.print(f"{found.attrs['verdict']} {found.attrs['notes']}".strip())
    _write(indicators_alone(found) if output and is_csv(output) else found, output, "Early warning")


def _print_levels(levels: xr.DataArray) -> None:
    rows = [[at["period"].item(), *_known(at), "extrapolated" * at["extrapolated"].item()] for at in levels.T]
    print_table([axis_title(levels["period"]), *SOURCES, ""], rows, axis_title(levels, "Return levels"))


def _passage_lines(found: Passage, unit: str) -> Iterator[str]:
    time = f"{found.mean:.4g} ({unit}), 90% between {found.lower:.3g} and {found.upper:.3g}"
    time = time if np.isfinite(found.mean) else f"too long to measure, over {found.lower:.3g} ({unit})"
    yield f"\nMean first-passage time from {found.start:.4g} to {found.target:.4g}: {time}, by {found.by}."
    if found.unfinished:
        yield f"{found.unfinished} of {found.members} runs had not arrived when they were stopped."
    if (own := found.record) and own.passages:
        interval = f"90% between {own.lower:.3g} and {own.upper:.3g}"
        yield f"The record's own passages: {own.passages:,}, with a mean of {own.mean:.4g}, {interval}."
    elif own:
        yield "The record holds no such passage."
    if found.extrapolated:
        yield "This is an extrapolation."


def _introduce(fitted: Model) -> None:
    console.print(f"{fitted.method}: {fitted.describe()}{'; synthetic data' * fitted.labels.synthetic}.")
    _say_if_anomaly(fitted)


def _say_if_anomaly(fitted: Model) -> None:
    if fitted.attrs.get("anomaly") == "true":
        console.print("All values are anomalies: the trend and cycles were removed before the fit.")


def _taken(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


def _known(numbers: xr.DataArray) -> list[float | None]:
    return [None if np.isnan(number) else number for number in numbers.values.tolist()]


def _write(table: xr.Dataset, output: Path | None, title: str) -> None:
    if output:
        write_table(table, output, title)
        console.print(f"Wrote {output}.")
