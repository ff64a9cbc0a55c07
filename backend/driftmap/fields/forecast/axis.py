"""The times up to a forecast's start and after it. Nothing here sees a later time of the data."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.clock import Clock
from driftmap.fields.local.cell_fit import CellFitter
from driftmap.fields.local.design import LocalDesign

SEASON_REACH = 1 / 8  # of a year to either side: about 45 days
SEASON_STEPS = 1000  # the season widens until each cell has this many steps,
SEASON_VALUES = 5000  # and all of them together have this many
NARROW_STEPS = 300  # or only this many, where the drift plainly changes with the season
YEARS_FOR_CYCLE = 2 / 3  # one wave bridges the rest of the year, where more would swing wildly
YEARS_FOR_TREND = 3
# In less, slow changes are the march of the seasons, and one season would teach its direction to the next.
YEARS_FOR_SLOW_STATE = 2


@dataclass(frozen=True)
class ForecastAxis:
    """A clock of the past, which ends with the start, and then ``leads`` more steps.

    The season that a fit learns from lies around the time at ``centre``, which is usually the start.
    """

    clock: Clock
    leads: int
    harmonics: int
    cells: int
    centre: int = -1
    _fitters: dict[int, CellFitter] = field(default_factory=dict, repr=False)

    @cached_property
    def slots(self) -> NDArray[np.intp]:
        return self.clock.slots()

    @property
    def start(self) -> int:
        return self.slots.size - 1

    @cached_property
    def steps(self) -> NDArray[np.float64]:
        """Of the past, and then of the leads."""
        return np.append(self.clock.steps, self.clock.steps[-1] + np.arange(1, self.leads + 1))

    def fitter(self, fitted: int) -> CellFitter:
        """The local model of the first times."""
        if fitted not in self._fitters:
            years, step = self.years(fitted), self.clock.step
            harmonics = self.harmonics if years >= 1 else min(self.harmonics, int(years >= YEARS_FOR_CYCLE))
            clock = replace(
                self.clock,
                steps=self.clock.steps[:fitted],
                step=replace(step, joined=step.joined[: fitted - 1]),
            )
            self._fitters[fitted] = CellFitter(LocalDesign(clock, harmonics, years >= YEARS_FOR_TREND))
        return self._fitters[fitted]

    def years(self, fitted: int) -> float:
        """How many seasonal cycles the first times span: without end, if there is no such cycle."""
        past, year = self.clock.steps, self.clock.year
        return float(past[fitted] - past[0]) / year if year else np.inf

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
        years = (self.clock.steps - self.clock.steps[self.centre]) / (self.clock.year or np.inf)
        return np.abs(years - years.round())
