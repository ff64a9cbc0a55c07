"""Events beyond a threshold and return levels, counted alike in the record and in its surrogates."""

import warnings
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
import xarray as xr
from pydantic import Field

from driftmap.axes.step import has_dates
from driftmap.core.arrays import Doubles, Indices
from driftmap.core.errors import InputError
from driftmap.core.labels import compound_units, label, on_the_scale_of
from driftmap.core.parameters import Parameters, Seed
from driftmap.series.answers.sampling import Members, Record, over_surrogates
from driftmap.series.bands import BAND
from driftmap.series.lags import runs_of

if TYPE_CHECKING:
    from driftmap.series.questions import Questions

SOURCES = ["observed", "modelled", "lower", "upper"]
USUAL_QUANTILE = 0.9
LONGEST_PERIOD = 10  # records
EXCURSIONS_PER_PERIOD = 2


class ExtremeOptions(Parameters):
    below: bool = Field(False, title="Below", description="Look at low values instead of high ones.")
    members: Members = None
    seed: Seed = 0

    @property
    def sign(self) -> int:
        return -1 if self.below else 1


class EventOptions(ExtremeOptions):
    """The options of a series model's ``events``."""

    threshold: float | None = Field(
        None,
        title="Threshold",
        description="In the series' units. Omit it for the value that a tenth of the record passes.",
    )
    shortest: int = Field(
        1, ge=1, le=10**9, title="Shortest event", description="How many values in a row make an event."
    )


class ReturnOptions(ExtremeOptions):
    """The options of a series model's ``return_levels``."""

    periods: tuple[Annotated[float, Field(gt=0)], ...] = Field(
        (),
        max_length=100,
        title="Return periods",
        description="In years if the series has dates, else in its unit of time. Omit them for a round set.",
    )


class Runs(NamedTuple):
    """Runs of consecutive values above a threshold: ``values[first:stop]``, and the highest of each."""

    first: Indices
    stop: Indices
    peak: Doubles

    @classmethod
    def above(cls, values: Doubles, threshold: float, shortest: int = 1) -> "Runs":
        first, stop = runs_of(values > threshold).T
        long = stop - first >= shortest
        return cls(first[long], stop[long], np.maximum.reduceat(values, first)[long])


def events(model: "Questions", asked: EventOptions) -> xr.Dataset:
    """Each statistic on ``source``, and the record's own events on ``time``, which is their start."""
    record, labels, sign = Record.of(model), model.labels, asked.sign
    level = (
        np.quantile(sign * record.values, USUAL_QUANTILE)
        if asked.threshold is None
        else sign * asked.threshold
    )
    clock, (per, unit) = record.clock, _long_unit(model, record)

    def statistics(values: Doubles) -> list[float]:
        first, stop, peak = Runs.above(sign * values, float(level), asked.shortest)
        lasted = clock[stop] - clock[first]
        sizes = (
            [lasted.mean(), lasted.max(), sign * peak.mean(), sign * peak.max()]
            if peak.size
            else 4 * [np.nan]
        )
        return [peak.size, peak.size * per / clock[-1], lasted.sum() / clock[-1], *sizes]

    runs = np.array(over_surrogates(model, record, statistics, asked.members, asked.seed))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # no run may have an event
        table = np.vstack([statistics(record.values), np.nanmean(runs, 0), np.nanquantile(runs, BAND, 0)])
    scaled = partial(on_the_scale_of, labels.long_name)
    about = {
        "count": ("number of events", "1"),
        "rate": ("rate of events", compound_units("", 0, unit, -1)),
        "share": ("share of the time", "1"),
        "mean_duration": ("mean duration", labels.time_unit),
        "longest_duration": ("longest duration", labels.time_unit),
        "mean_peak": (scaled("mean peak"), labels.units),
        "extreme_peak": (scaled(f"{'lowest' if asked.below else 'highest'} peak"), labels.units),
    }
    own = Runs.above(sign * record.values, float(level), asked.shortest)
    variables: dict[str, Any] = {
        name: ("source", column, label(*words))
        for (name, words), column in zip(about.items(), table.T, strict=True)
    }
    variables["duration"] = labels.variable("time", clock[own.stop] - clock[own.first], "duration", 0, 1)
    variables["peak"] = labels.variable("time", sign * own.peak, scaled("peak"), 1)
    attrs = _attrs(model, asked, len(runs)) | {"threshold": float(sign * level), "shortest": asked.shortest}
    return xr.Dataset(variables, {"source": SOURCES, "time": record.time[own.first].variable}, attrs)


def list_of_events(table: xr.Dataset) -> xr.Dataset:
    return table.drop_dims("source")


def return_levels(model: "Questions", asked: ReturnOptions) -> xr.Dataset:
    """Peaks over a threshold (Coles 2001, chapters 4 and 5), one peak for each excursion from the median.

    The ``k``-th highest peak in a time ``T`` has the return period ``T / k``. No distribution is fitted.
    """
    if model.period:
        raise InputError("An angle has no highest or lowest value, so it has no return levels.")
    record, sign = Record.of(model), asked.sign
    median, (per, unit) = float(np.median(sign * record.values)), _long_unit(model, record)

    def peaks(values: Doubles) -> Doubles:
        return np.sort(Runs.above(sign * values, median).peak)[::-1]

    def levels(highest: Doubles, ranks: Doubles) -> Doubles:
        return sign * np.interp(ranks, np.arange(highest.size + 1) + 1, [*highest, np.nan], np.nan, np.nan)

    length, own = record.clock[-1] / per, peaks(record.values)
    periods = np.unique(asked.periods) if asked.periods else _round_periods(length, own.size)
    ranks = length / periods
    kept = 4 * int(min(ranks.max(), record.values.size)) + 50
    runs = over_surrogates(
        model, record, lambda values: peaks(values)[:kept].copy(), asked.members, asked.seed
    )
    pooled = levels(np.sort(np.concatenate(runs))[::-1], len(runs) * ranks)
    table = [levels(own, ranks), pooled, *np.quantile([levels(run, ranks) for run in runs], BAND, axis=0)]
    words = on_the_scale_of(model.labels.long_name, "return level")
    return xr.Dataset(
        {"level": model.labels.variable(("source", "period"), table, words, 1)},
        {
            "source": SOURCES,
            "period": ("period", periods, label("return period", unit)),
            "extrapolated": (
                "period",
                (periods > length).astype(np.int8),
                {"long_name": "longer than the record"},
            ),
        },
        _attrs(model, asked, len(runs)),
    )


def _round_periods(length: float, excursions: int) -> Doubles:
    """1, 2 and 5 times the powers of ten, and the record's own length."""
    shortest = length * min(EXCURSIONS_PER_PERIOD / max(excursions, 1), 1)
    powers = 10.0 ** np.arange(np.floor(np.log10(shortest)), np.log10(length) + 2)
    periods = np.union1d(np.outer(powers, [1, 2, 5]), [length])
    return periods[(periods >= shortest) & (periods <= LONGEST_PERIOD * length)]


def _long_unit(model: "Questions", record: Record) -> tuple[float, str]:
    """The unit of rates and return periods, in the model's unit of time and by name."""
    if not record.year:
        return 1, model.labels.time_unit
    # The clock stands still in gaps. If the axis holds only winters, a year must be one winter.
    spans_years = record.elapsed[-1] - record.elapsed[0] > record.year > 11 * model.step
    assert model.record is not None
    months = np.unique(model.record["time"].dt.month).size if spans_years and has_dates(record.time) else 12
    return record.year * months / 12, "year"


def _attrs(model: "Questions", asked: ExtremeOptions, members: int) -> dict[str, Any]:
    side = "below" if asked.below else "above"
    return {"model": model.method, "side": side, "members": members, "seed": asked.seed} | model.labels.mark()
