"""A time axis counted in steps, with the lengths of its seasonal and daily cycles."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.axes.step import Step, find_step, has_dates
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError


@dataclass(frozen=True)
class Clock:
    """``steps`` counts from the first time. ``year`` and ``day`` are in steps, or None for no such cycle."""

    step: Step
    steps: Doubles
    year: float | None
    day: float | None

    def slots(self, longest_gap: int | None = None) -> NDArray[np.intp]:
        """The times in whole steps, so that absent ones leave holes of at most ``longest_gap``."""
        jumps = np.where(self.step.joined, 1, np.diff(self.steps).round().clip(2, longest_gap))
        return np.append(0, jumps.astype(np.intp).cumsum())


def make_clock(time: xr.DataArray, cycle: float | None = None, step: Step | None = None) -> Clock:
    """``cycle`` is the seasonal cycle's length in the step's unit: None for a year of dates, 0 for none."""
    step = step or find_step(time)
    steps, year, day = dates.elapsed(time)[0] / step.size, None, None
    if has_dates(time):
        days = dates.days_per_year(dates.calendar(time))
        per_year = {"day": days, "month": 12, "year": 1}[step.unit]
        steps, year = steps * per_year, per_year / step.size
        if step.unit != "day":
            steps = steps.round()
        elif step.size < 1:
            day = 1 / step.size
    return Clock(step, steps, year if cycle is None else cycle / step.size or None, day)


def any_clock(time: xr.DataArray) -> Clock:
    """The clock of an axis that may have no regular step. Uneven times count in their median interval."""
    try:
        return make_clock(time)
    except InputError:
        elapsed, unit = dates.elapsed(time)
        if has_dates(time):
            elapsed, unit = elapsed * dates.days_per_year(dates.calendar(time)), "day"
        size = np.median(np.diff(elapsed)) if time.size > 1 else 0
        return make_clock(time, step=Step(float(size) or 1.0, unit, np.zeros(time.size - 1, bool)))


def times_ahead(past: xr.DataArray, leads: int) -> NDArray[Any]:
    """The next ``leads`` times after an axis ends, in its own calendar or numbers."""
    step, last = find_step(past), past.values[-1]
    ahead = np.arange(1, leads + 1) * step.size
    if past.dtype.kind not in "MOm":
        return last + ahead
    if past.dtype.kind == "m":
        return last + np.array([timedelta(days) for days in ahead], "m8[us]")
    is_numpy = past.dtype.kind == "M"
    stamps = past.values[-2:].astype("M8[us]").tolist() if is_numpy else past.values[-2:]
    if step.unit == "day":
        times = [stamps[1] + timedelta(milliseconds=round(days * 86_400_000)) for days in ahead]
    else:
        times = [_months_later(stamps, step, lead) for lead in range(1, leads + 1)]
    return np.array(times, "M8[us]" if is_numpy else object)


def _months_later(stamps: Any, step: Step, lead: int) -> Any:
    """Month-end stamps stay at the month's end."""

    def first_of(stamp: Any, months: int) -> Any:
        year, month = divmod(12 * stamp.year + stamp.month - 1 + months, 12)
        return stamp.replace(year=year, month=month + 1, day=1)

    months = round(lead * step.size * (12 if step.unit == "year" else 1))
    first, end = first_of(stamps[1], months), first_of(stamps[1], months + 1) - timedelta(1)
    at_end = all(first_of(stamp, 1) - timedelta(1) == stamp for stamp in stamps)
    return end if at_end else min(end, first + timedelta(stamps[1].day - 1))
