"""The times up to a forecast's start and after it. Nothing here sees a later time of the data."""

from dataclasses import dataclass, field
from datetime import timedelta
from math import ceil
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.step import Step, find_step
from driftmap.stats.climatology import Basis, make_basis
from driftmap.stats.cycle import Clock, make_clock

SEASON_REACH = 1 / 8  # of a year to either side: about 45 days
SEASON_STEPS = 1000  # the season widens until each cell has this many steps,
SEASON_VALUES = 5000  # and all of them together have this many
NARROW_STEPS = 300  # or only this many, where the drift plainly changes with the season
YEARS_FOR_CYCLE = 2 / 3  # one wave bridges the rest of the year, where more would swing wildly
YEARS_FOR_TREND = 3
# In less, slow changes are the march of the seasons, and one season would teach its direction to the next.
YEARS_FOR_SLOW_STATE = 2


@dataclass(frozen=True)
class Timeline:
    """The past, which ends with the start, and then ``leads`` more steps.

    ``slots`` numbers the past in whole steps, so that absent times leave holes.
    """

    clock: Clock
    slots: NDArray[np.intp]
    leads: int
    harmonics: int
    cells: int
    _bases: dict[int, Basis] = field(default_factory=dict, repr=False)

    @property
    def start(self) -> int:
        return self.slots.size - 1

    def basis(self, fitted: int) -> Basis:
        """The terms of a climatology that is fitted to the first times and used on all, the leads too."""
        if fitted not in self._bases:
            self._bases[fitted] = self._make_basis(fitted)
        return self._bases[fitted]

    def years(self, fitted: int) -> float:
        """How many seasonal cycles the first times span: without end, if there is no such cycle."""
        past, year = self.clock.steps, self.clock.year
        return float(past[fitted] - past[0]) / year if year else np.inf

    def _make_basis(self, fitted: int) -> Basis:
        past, year, years = self.clock.steps, self.clock.year, self.years(fitted)
        return make_basis(
            np.append(past, past[-1] + np.arange(1, self.leads + 1)),
            fitted,
            trend=years >= YEARS_FOR_TREND,
            year=year if years >= YEARS_FOR_CYCLE else None,
            day=self.clock.day,
            harmonics=self.harmonics if years >= 1 else min(self.harmonics, 1),
        )

    def reach(self, fitted: int, narrow: bool) -> float:
        """How far the season extends to either side of the start's date, in years. 0.5 is all year."""
        wanted = NARROW_STEPS if narrow else max(SEASON_STEPS, ceil(SEASON_VALUES / self.cells))
        if not self.clock.year or wanted >= fitted:
            return 0.5
        return max(SEASON_REACH, float(np.partition(self._distance()[:fitted], wanted)[wanted]))

    def in_season(self, fitted: int, narrow: bool) -> NDArray[np.bool_]:
        """Which times are in the season of a fit to the first ones."""
        return self._distance() <= self.reach(fitted, narrow) + 1e-9

    def later(self, times: NDArray[np.intp], stop: int) -> NDArray[np.intp]:
        """The indices, ``(time, lead)``, of the steps after each time; -1 if absent or from ``stop`` on."""
        distinct, inverse = np.unique(times, return_inverse=True)
        wanted = self.slots[distinct, None] + np.arange(1, self.leads + 1)
        found = self.slots.searchsorted(wanted).clip(max=stop - 1)
        return np.where(self.slots[found] == wanted, found, -1)[inverse]

    def _distance(self) -> NDArray[np.float64]:
        years = (self.clock.steps - self.clock.steps[-1]) / (self.clock.year or np.inf)
        return np.abs(years - years.round())


def make_timeline(
    past: xr.DataArray, leads: int, cycle: float | None, harmonics: int, cells: int
) -> Timeline:
    clock = make_clock(past, cycle)
    jumps = np.where(clock.step.joined, 1, np.diff(clock.steps).round().clip(2)).astype(np.intp)
    return Timeline(clock, np.append(0, jumps.cumsum()), leads, harmonics, cells)


def valid_times(past: xr.DataArray, leads: int) -> NDArray[Any]:
    """The times that the leads describe, in the axis's own calendar or numbers."""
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
