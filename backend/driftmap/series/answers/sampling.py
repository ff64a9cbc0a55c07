"""A model's record on the model's clock, and surrogates that are sampled as the record is."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, NamedTuple, TypeVar

import numpy as np
import xarray as xr
from pydantic import Field

from driftmap.core import limits
from driftmap.core.analysis import split
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.threads import map_in_threads
from driftmap.series.options import Scheme
from driftmap.series.regular import LONGEST_BRIDGE, as_regular
from driftmap.series.simulation import Trajectory

if TYPE_CHECKING:
    from driftmap.series.questions import Questions

Statistic = TypeVar("Statistic")

DEFAULT_STEPS = 20_000_000  # over all members
FEWEST_MEMBERS, MOST_MEMBERS = 39, 99  # with the record they make 40 and 100, so that a 5% test is exact
MOST_REFINED = 32

Members = Annotated[
    int | None,
    Field(
        ge=19,
        le=limits.MAX_COMPARED_MEMBERS,
        title="Members",
        description="The number of surrogate records. Omit it for 99, or as few as 39 on a long series.",
    ),
]


class Record(NamedTuple):
    """The values that were fitted, without gaps and spikes, with times in the model's unit."""

    values: Doubles
    time: xr.DataArray
    """The record's own axis, such as dates."""
    elapsed: Doubles
    clock: Doubles
    """The time covered before each value, and last in all. It stands still in gaps."""
    year: float | None = None
    uneven: bool = False

    @classmethod
    def of(cls, model: "Questions") -> "Record":
        if (record := model.record) is None:
            raise InputError("This model was saved without its record. Fit and save it again.")
        whole = as_regular(record, model.step)
        series, spikes = whole.samples or whole, model.observation.set_aside
        valid = np.flatnonzero(~np.isnan(series.values))
        kept = ~np.isin(valid, spikes)
        values, elapsed = series.values[valid[kept]], series.elapsed[valid[kept]]
        spans = np.diff(elapsed, append=np.inf)
        spans[spans > (LONGEST_BRIDGE if series.uneven else 1.5) * model.step] = model.step
        if "time" in record.coords:
            time = record["time"][np.flatnonzero(record.notnull())[kept]]
        else:
            time = xr.DataArray(elapsed, dims="time", attrs={"units": model.labels.time_unit})
        return cls(values, time, elapsed, np.append(0, np.cumsum(spans)), series.year, series.uneven)


def has_seasonal_mean(model: "Questions") -> bool:
    return bool(model.season and model.season.mean)


def is_blurred(model: "Questions") -> bool:
    """Whether noise, rounding or a filter stands between the process and its record."""
    return bool(model.observation.noise or model.observation.filter)


def over_surrogates(
    model: "Questions",
    record: Record,
    statistic: Callable[[Doubles], Statistic],
    members: int | None,
    seed: int,
    scheme: Scheme = "euler",
) -> list[Statistic]:
    """A statistic of runs of the model, each seen at the record's times. Runs that diverge are left out."""
    if record.uneven:  # a finer step, so that every time has one near it
        parts = int(np.clip(4 * model.step / np.quantile(np.diff(record.elapsed), 0.1), 1, MOST_REFINED))
        model = replace(model, step=model.step / parts, substeps=-(-model.substeps // parts))
    places = np.rint(record.elapsed / model.step).astype(int)
    steps, simulator = int(places[-1]) + 1, model.simulator(scheme, observed=True)
    numbers = range(
        members or int(np.clip(DEFAULT_STEPS // (steps * model.substeps), FEWEST_MEMBERS, MOST_MEMBERS))
    )
    limits.require_at_most(
        len(numbers) * steps, limits.MAX_PASSAGE_STEPS, "Members times steps", "Lower members.", "members"
    )

    def measure(shard: slice) -> list[Statistic]:
        found = []
        for member in numbers[shard]:
            run = Trajectory(simulator, seed, member)
            values = run.take(steps)[places]
            found += [] if run.diverged else [statistic(values)]
        return found

    kept = [each for part in map_in_threads(measure, split(len(numbers), steps)) for each in part]
    if len(kept) < len(numbers) / 2:
        raise InputError("Most runs of this model diverge, so it has no surrogates. Try another model.")
    return kept
