"""A series as the models see it: float64 values a step apart, with NaN in every gap."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import isfinite
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from driftmap.axes.clock import Clock, any_clock
from driftmap.axes.step import duration_label
from driftmap.core import limits
from driftmap.core.arrays import Doubles, Indices
from driftmap.core.errors import InputError
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.core.labels import compound_units, is_synthetic, label
from driftmap.core.threads import map_pieces
from driftmap.readers.preparing.ready import without_zone

Sums = TypeVar("Sums")

LONGEST_LAG = 1000
LONGEST_BRIDGE = 50  # median intervals


class SeriesLabels(NamedTuple):
    """What a series is called, and its units."""

    name: str
    long_name: str
    units: str
    time_unit: str
    synthetic: bool

    def attrs(self) -> dict[str, str]:
        return {"long_name": self.long_name, "units": self.units} | self.mark()

    def mark(self) -> dict[str, str]:
        return {"synthetic": "true"} if self.synthetic else {}

    def description(self, step: float, uneven: bool = False) -> dict[str, Any]:
        """The attributes by which a result names its series and its step."""
        return {
            "variable": self.name,
            "variable_long_name": self.long_name,
            "variable_units": self.units,
            "step": "about " * uneven + duration_label(step, self.time_unit),
            "step_size": step,
            "time_unit": self.time_unit,
        } | self.mark()

    def unit(self, power: int, time_power: float) -> str:
        """The series' unit to one power, times the unit of time to another."""
        return compound_units(self.units, power, self.time_unit, time_power)

    def variable(
        self, dims: Any, values: ArrayLike, long_name: str, power: int = 0, time_power: float = 0
    ) -> xr.Variable:
        """A result's variable, in the ``unit`` with these powers."""
        return xr.Variable(dims, values, label(long_name, self.unit(power, time_power)))


class SampleStatistics(NamedTuple):
    """The counts of valid values and increments, and their moments and range."""

    valid: int
    increments: int
    mean: float
    std: float
    low: float
    high: float
    increment_std: float


@dataclass(frozen=True)
class RegularSeries:
    """``values`` are ``step`` apart, unless they are ``uneven``: then that is their median interval."""

    values: Doubles
    step: float
    labels: SeriesLabels
    year: float | None = None
    """Its length, if the times are dates."""
    times: Doubles | None = None
    """Since the first, where they are not simply multiples of the step."""
    uneven: bool = False
    samples: "RegularSeries | None" = None
    """The uneven series that these values are interpolated from, for scores and figures."""

    @property
    def elapsed(self) -> Doubles:
        return np.arange(self.values.size, dtype=float) * self.step if self.times is None else self.times

    def part(self, within: slice) -> "RegularSeries":
        """Some successive values."""
        start, stop, _ = within.indices(self.values.size)
        times = None if self.times is None else self.times[within]
        if start and times is None:
            times = np.arange(start, stop, dtype=float) * self.step
        part = replace(self, values=self.values[within], times=times)
        if samples := self.samples:
            return replace(
                part, samples=samples.part(slice(*samples.elapsed.searchsorted(part.elapsed[[0, -1]])))
            )
        return part

    def stretch(self, increments: slice, history: int) -> "Stretch":
        first = max(increments.start - history, 0)
        within = slice(first, increments.stop + 1)
        return Stretch(self.part(within), within, increments.start - first)

    def add_up(self, sums: Callable[["Stretch"], Sums], history: int) -> Sums:
        """Sums over the increments, a stretch at a time on every core, so that they take little memory."""
        parts = map_pieces(lambda piece: sums(self.stretch(piece, history)), self.values.size - 1)
        return reduce(operator.add, parts)

    def without(self, places: slice | Indices) -> "RegularSeries":
        """The series with some values missing."""
        values = self.values.copy()
        values[places] = np.nan
        return replace(self, values=values)

    def require_even(self) -> None:
        if self.uneven or self.samples:
            raise InputError(
                "The times are uneven, and km, mz and emr need one step. Use hybrid, which takes each "
                "interval as it is.",
                "method",
            )

    @cached_property
    def statistics(self) -> SampleStatistics:
        return _summarise(self.values)

    @property
    def longest_lag(self) -> int:
        """How far the autocorrelation is scored."""
        return max(1, min(self.statistics.valid // 15, LONGEST_LAG))

    def halves(self) -> tuple["RegularSeries", "RegularSeries"]:
        """The first and second half of the valid values."""
        middle = int(np.flatnonzero(~np.isnan(self.values))[self.statistics.valid // 2])
        return self.part(slice(middle)), self.part(slice(middle, None))

    def description(self) -> dict[str, Any]:
        increments = (self.samples or self).statistics.increments
        return self.labels.description(self.step, bool(self.samples)) | {"increments": increments}

    def checked(self) -> "RegularSeries":
        """This series, or an error that says what a model needs."""
        statistics = self.statistics
        if statistics.increments < limits.MIN_SERIES_INCREMENTS <= statistics.valid // 4:
            spacing = self.step * float(np.median(np.diff(np.flatnonzero(~np.isnan(self.values)))))
            apart = duration_label(spacing, self.labels.time_unit)
            raise InputError(
                f"The series has {statistics.valid:,} values, but only {statistics.increments} pairs are "
                f"one step apart: most are {apart} apart. Resample it to that step.",
                "step",
            )
        if statistics.increments < limits.MIN_SERIES_INCREMENTS:
            raise InputError(
                f"The series is too short: it has {statistics.increments} valid pairs one step apart, "
                f"and a model needs at least {limits.MIN_SERIES_INCREMENTS}. "
                "Use a longer series, or fewer gaps."
            )
        if not isfinite(statistics.std) or statistics.std > 1e40:
            raise InputError("The series holds infinite or enormous values. Mark them as missing (NaN).")
        if statistics.high == statistics.low:
            raise InputError(
                f"The series is constant: every value is {statistics.low:g}. A model needs values that vary."
            )
        if statistics.increment_std <= 1e-7 * statistics.std:
            raise InputError(
                "The series changes by a constant amount at every step, so it has no noise to model. "
                "Check that it is not a time or counter column."
            )
        return self


class Stretch(NamedTuple):
    """Some increments of a series, after ``lead`` others that are only their history."""

    series: RegularSeries
    within: slice
    """Where its values are in the whole."""
    lead: int


def as_regular(series: xr.DataArray | ArrayLike, dt: float | None = None) -> RegularSeries:
    """Take the step from ``dt``, else from the series' time axis, else count in steps.

    Values at uneven times are interpolated to their median interval, and kept as the ``samples``.
    """
    array = as_series(series)
    values = np.ascontiguousarray(array.values, dtype=np.float64)
    clock = _clock(array["time"]) if "time" in array.coords else None
    size, unit = (clock.step.size, clock.step.unit) if clock else (1.0, "step")
    if dt is not None and dt != size:
        size, unit = dt, "time unit"
    name, attrs = "x" if array.name is None else str(array.name), array.attrs
    long_name, units = str(attrs.get("long_name") or name), str(attrs.get("units") or "")
    labels = SeriesLabels(name, long_name, units, unit, is_synthetic(array))
    whole = RegularSeries(values, float(size), labels, clock.year * size if clock and clock.year else None)
    if not clock or clock.step.joined.all():
        return whole.checked()
    return (_with_gaps(whole, clock) if clock.step.joined.any() else _interpolated(whole, clock)).checked()


def _clock(time: xr.DataArray) -> Clock:
    """It joins no times if they have no regular step."""
    clock = any_clock(time)
    if time.size > 1 and not clock.step.joined.all() and not np.diff(clock.steps).min() > 0:
        raise InputError("Times repeat or are out of order. Sort them and drop the repeats.", "time")
    return clock


def as_series(series: Any) -> xr.DataArray:
    """Any one-dimensional run of numbers as a DataArray along an ascending ``time``."""
    if isinstance(series, xr.Dataset | pd.DataFrame):
        names = ", ".join(map(str, series.keys()))
        raise InputError(f"Pass one variable, not the whole table. Choose one of: {names}.")
    if isinstance(series, np.ma.MaskedArray):
        series = np.ma.filled(series.astype(float), np.nan)
    if isinstance(series, list | tuple):
        series = [np.nan if value is None else value for value in series]
    array = series if isinstance(series, xr.DataArray) else xr.DataArray(series)
    if array.ndim > 1:
        array = array.squeeze()
    if array.ndim != 1:
        raise InputError(
            f"A series has one dimension, and this has the shape {array.shape}. Select one point or column."
        )
    if array.dtype.kind not in "fiub":
        raise InputError(f"A series must hold numbers, and this holds {array.dtype}. Convert it first.")
    limits.require_at_most(
        array.size, limits.MAX_SERIES_VALUES, "Values in the series", "Shorten or resample it."
    )
    if array.dims != ("time",):
        array = array.drop_vars("time", errors="ignore").rename({array.dims[0]: "time"})
    index = array.indexes.get("time")
    if index is None:
        return array
    if isinstance(index, pd.PeriodIndex):
        array = array.assign_coords(time=index.to_timestamp())
    elif isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        array = array.assign_coords(time=without_zone(index))
    elif index.dtype.kind not in "fiuMm" and not isinstance(index, xr.CFTimeIndex):
        raise InputError(
            "The time axis must hold dates or numbers. Convert it, or pass values and dt.", "time"
        )
    return array if index.is_monotonic_increasing else array.sortby("time")


def _with_gaps(series: RegularSeries, clock: Clock) -> RegularSeries:
    """Put NaN where times are absent. A gap longer than any lag in use is shortened to that."""
    places = clock.slots(LONGEST_LAG + 1)
    _require_room(places[-1] + 1)
    spaced = np.full(places[-1] + 1, np.nan)
    spaced[places] = series.values
    times = np.interp(np.arange(spaced.size), places, clock.steps) * series.step
    return replace(series, values=spaced, times=times)


def _interpolated(series: RegularSeries, clock: Clock) -> RegularSeries:
    """A missing value only makes an interval longer. Nothing is drawn across a very long one."""
    valid = ~np.isnan(series.values)
    steps = clock.steps[valid]
    samples = replace(series, values=series.values[valid], times=steps * series.step, uneven=True).checked()
    shortened = np.append(0, np.minimum(np.diff(steps), LONGEST_LAG + 1).cumsum())
    _require_room(int(shortened[-1]))
    grid = np.arange(int(shortened[-1]) + 1)
    values = np.interp(grid, shortened, samples.values)
    values[np.diff(steps)[shortened.searchsorted(grid).clip(1) - 1] > LONGEST_BRIDGE] = np.nan
    return replace(
        series, values=values, times=np.interp(grid, shortened, steps) * series.step, samples=samples
    )


def _require_room(steps: int) -> None:
    limits.require_at_most(
        steps, limits.MAX_SERIES_VALUES, "Steps, gaps included", "Resample the series.", "step"
    )


def _summarise(values: Doubles) -> SampleStatistics:
    # Sums about a value of the series keep their digits when the mean dwarfs the spread.
    origin = next((float(value) for value in values if value == value), 0.0)

    def of_piece(piece: slice) -> tuple[float, ...]:
        own, before = values[piece], values[piece.start - 1] if piece.start else np.nan
        extremes = np.fmin.reduce(own, initial=origin), np.fmax.reduce(own, initial=origin)
        return *extremes, *_power_sums(own, before, origin)

    found = np.array(list(map_pieces(of_piece, values.size)))
    with np.errstate(over="ignore", invalid="ignore"):  # ``checked`` refuses infinite values
        counts, totals, squares = found[:, 2:].sum(axis=0).reshape(3, 2)
        means = totals / counts.clip(1)
        std, increment_std = np.sqrt(abs(squares / counts.clip(1) - means**2)).tolist()
    low, high = float(found[:, 0].min()), float(found[:, 1].max())
    return SampleStatistics(
        int(counts[0]), int(counts[1]), origin + float(means[0]), std, low, high, increment_std
    )


@kernel(fastmath=VECTOR_MATH)
def _power_sums(values: Doubles, before: float, origin: float) -> tuple[float, ...]:
    """The counts, the sums and the sums of squares: each of ``values - origin``, then of the increments."""
    valid = pairs = total = moved = squares = moved_squares = 0.0
    for n in range(values.size):
        y, move = values[n] - origin, values[n] - before
        before = values[n]
        valid, pairs = valid + (1.0 if y == y else 0.0), pairs + (1.0 if move == move else 0.0)
        y, move = y if y == y else 0.0, move if move == move else 0.0
        total, moved = total + y, moved + move
        squares, moved_squares = squares + y * y, moved_squares + move * move
    return valid, pairs, total, moved, squares, moved_squares
