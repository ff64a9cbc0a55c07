"""``driftmap simulate`` and ``driftmap passage``, which read a saved series model."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from driftmap.cli.files import check_output
from driftmap.cli.options import with_options
from driftmap.core.terminal import console, print_table
from driftmap.series import load
from driftmap.series.options import SimulateOptions
from driftmap.series.stationary import PassageOptions
from driftmap.series.surrogates import as_columns, as_dataset
from driftmap.writers.files import is_csv, write_table

SHARES = (0.01, 0.05, 0.5, 0.95, 0.99)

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
    """Draw surrogate series from a saved model."""
    check_output([file], output)
    fitted = load(file, model)
    paths = fitted.simulate(**ensemble)
    (members, steps), diverged = paths.shape, paths.attrs["diverged"]
    console.print(f"{members:,} synthetic runs of {steps:,} steps from {fitted.method}; {diverged} diverged.")
    surrogates = as_dataset(paths)
    write_table(as_columns(surrogates) if is_csv(output) else surrogates, output, "Surrogate series")
    console.print(f"Wrote {output}.")


@with_options(passage=PassageOptions)
def passage_time(
    file: ModelFile,
    passage: dict[str, Any],
    model: ModelName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CSV or NetCDF file for the density.")
    ] = None,
) -> None:
    """Give a saved model's stationary density, and its mean time to pass from --start to --target.

    Without them, the passage is between two stable states, or else from the median to the 95th percentile.
    """
    check_output([file], output)
    fitted = load(file, model)
    start, target = fitted.usual_passage()
    asked = PassageOptions.parse(**{"start": start, "target": target} | passage)
    density = fitted.stationary_density(seed=asked.seed, scheme=asked.scheme)
    console.print(f"{fitted.method}: {fitted.describe()}{'; synthetic data' * fitted.labels.synthetic}.")
    console.print(
        f"Stable states: {', '.join(f'{state:.4g}' for state in fitted.stable_states()) or 'none'}."
    )
    below = (density.cumsum() - density / 2).values * float(density["x"][1] - density["x"][0])
    quantiles = np.interp(SHARES, below, density["x"].values).tolist()
    print_table([f"{share:.0%}" for share in SHARES], [quantiles], f"\nDensity, by {density.attrs['by']}")
    found = fitted.passage_time(**asked.model_dump())
    error = f" ± {found.standard_error:.2g}" if found.standard_error > 0 else ""
    time = f"{found.mean:.4g}{error} ({fitted.labels.time_unit})"
    if np.isinf(found.mean):
        time = "too long to measure"
    console.print(
        f"Mean first-passage time from {asked.start:.4g} to {asked.target:.4g}: {time}, by {found.by}."
    )
    if found.unfinished:
        console.print(
            f"{found.unfinished} of {found.members} runs had not arrived after {asked.steps:,} steps."
        )
    if output:
        write_table(density.to_dataset(), output, "Stationary density")
        console.print(f"Wrote {output}.")
