"""The regular step of a time axis, and which neighbours it joins."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.errors import InputError

SECONDS_PER_DAY = 86_400
TOLERANCE = 0.01  # of a step: files round their stamps
SAMPLED_INTERVALS = 20_000
DATED_STEPS = {"1h": 1 / 24, "1D": 1, "1W": 7, "1MS": 31}  # in days
GOLDEN_SECTION = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Step:
    """One step is ``size`` times ``unit``, and coefficients are per ``unit``.

    ``joined[n]`` says whether times ``n`` and ``n + 1`` are exactly one step apart.
    """

    size: float
    unit: str
    joined: NDArray[np.bool_]

    @property
    def label(self) -> str:
        return duration_label(self.size, self.unit)


def duration_label(size: float, unit: str) -> str:
    """A length of time in words, such as "6 hours" or "1 month"."""
    has_plural = unit in ("day", "month", "year", "step")
    if unit == "day":
        days = size
        for unit, per_day in (("day", 1), ("hour", 24), ("minute", 1440), ("second", SECONDS_PER_DAY)):  # noqa: B007
            size = round(days * per_day, 6)
            if size >= 1:
                break
    return f"{size:g} {unit}{'s' if has_plural and size != 1 else ''}"


def has_dates(time: xr.DataArray) -> bool:
    """Whether the axis holds dates, in any calendar, rather than numbers."""
    return time.dtype.kind in "MO"


def find_step(time: xr.DataArray) -> Step:
    """The step of an ascending axis. Absent times are gaps; an axis with no regular step is refused."""
    if time.size < 2:
        raise InputError(
            f"An increment needs two times, and the data has {time.size}. Choose a longer period.", "time"
        )
    if not has_dates(time) and time.dtype.kind != "m":
        intervals = np.diff(time.values.astype(float, copy=False))
        return _regular(intervals, time.attrs.get("units") or "step", dated=False)
    days = np.diff(time.values).astype("timedelta64[us]") / np.timedelta64(1, "D")
    if has_dates(time) and days.min() >= 27 and _follows_months(time):
        step = _regular(np.diff(12.0 * time.dt.year.values + time.dt.month.values), "month", dated=True)
        return Step(step.size / 12, "year", step.joined) if step.size % 12 == 0 else step
    return _regular(days, "day", dated=True)


def scattered(length: int, count: int) -> NDArray[np.intp]:
    """At most ``count`` indices from all over an axis. Unlike a stride, they keep step with no cycle."""
    if length <= count:
        return np.arange(length)
    return (np.arange(count) * GOLDEN_SECTION % 1 * length).astype(np.intp)


def _follows_months(time: xr.DataArray) -> bool:
    """Whether the stamps keep their place in the month: its start, middle or end."""
    day = time.dt.day.values
    return bool(min(np.ptp(day), np.ptp(time.dt.days_in_month.values - day)) <= 3)


def _filled_step(intervals: NDArray[Any], unit: str, dated: bool) -> str:
    """A round step, as the reader takes it, that is longer than most of the sorted intervals."""
    long = float(intervals[intervals.size * 9 // 10])
    if not dated:
        decade = 10.0 ** np.floor(np.log10(long))
        return np.format_float_positional(np.ceil(long / decade) * decade, precision=9, trim="-")
    days = long * (31 if unit == "month" else 1)
    return next((name for name, most in DATED_STEPS.items() if days <= most), f"{np.ceil(days / 366):g}YS")


def _regular(intervals: NDArray[Any], unit: str, dated: bool) -> Step:
    sample = np.sort(intervals[scattered(intervals.size, SAMPLED_INTERVALS)])
    if not intervals.min() > 0:
        raise InputError("Times repeat or are out of order. Sort them and drop the repeats.", "time")
    alike = np.searchsorted(sample, sample * (1 + 2 * TOLERANCE), "right") - np.arange(sample.size)
    first = int(alike.argmax())
    commonest = sample[first : first + alike[first]]
    size = float(commonest[0] if commonest[0] == commonest[-1] else f"{commonest.mean():.10g}")
    share = commonest.size / sample.size
    multiples = sample / size
    on_grid = np.mean(np.abs(multiples - np.maximum(1, np.round(multiples))) <= 2 * TOLERANCE)
    if share < 0.5 and not (share >= 0.2 and on_grid >= 0.95):
        raise InputError(
            f"The times have no regular step: intervals run from {sample[0]:g} to {sample[-1]:g} ({unit}). "
            f'Resample them as the files are read, as with step="{_filled_step(sample, unit, dated)}".',
            "step",
        )
    low, high = size * (1 - 2 * TOLERANCE), size * (1 + 2 * TOLERANCE)
    return Step(size, unit, (intervals >= low) & (intervals <= high))
