"""A system's time, counted in steps from a fixed epoch, so that any record has the same seasons."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.axes.clock import Clock, times_ahead
from driftmap.axes.step import Step, find_step
from driftmap.axes.timeline import DAY, Timeline, month_starts
from driftmap.core import limits
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.stats.climatology import regressors

PARTS_OF_YEAR = 12
MONTHS_PER_UNIT = {"month": 1, "year": 12}


class Record(NamedTuple):
    """Standardised states ``(slot, variable)`` one step apart, with NaN in gaps, and each slot's step."""

    states: Doubles
    steps: Doubles

    @property
    def complete(self) -> NDArray[np.bool_]:
        return np.isfinite(self.states.sum(axis=1))

    def pairs(self, lag: int = 1) -> NDArray[np.intp]:
        """The slots that are complete, as is the one ``lag`` steps later."""
        complete = self.complete
        return np.flatnonzero(complete[:-lag] & complete[lag:])


@dataclass(frozen=True)
class Axis:
    """One step is ``size`` times ``unit``. ``year`` and ``day`` are in steps, or None for no such cycle.

    ``first`` and ``last`` are the steps at which the training record begins and ends.
    """

    size: float
    unit: str
    calendar: str | None
    year: float | None
    day: float | None
    first: float
    last: float

    @classmethod
    def of(cls, time: xr.DataArray, clock: Clock) -> Self:
        first, last = _positions(time[[0, -1]], clock.step.unit) / clock.step.size
        return cls(clock.step.size, clock.step.unit, dates.calendar(time), clock.year, clock.day, first, last)

    @property
    def label(self) -> str:
        return self.clock(np.empty(0)).step.label

    def clock(self, steps: Doubles) -> Clock:
        return Clock(Step(self.size, self.unit, np.empty(0, bool)), steps, self.year, self.day)

    def steps(self, time: xr.DataArray) -> Doubles:
        return _positions(time, self.unit) / self.size

    def unseen(self, steps: Doubles) -> NDArray[np.bool_]:
        """Which steps lie outside the training period."""
        return (steps > self.last + 0.5) | (steps < self.first - 0.5)

    def place(self, time: xr.DataArray) -> tuple[NDArray[np.intp], Doubles]:
        """Each time's slot in a record, and the step of every slot. The axis must be like this one."""
        own, other = (name and dates.days_per_year(name) for name in (self.calendar, dates.calendar(time)))
        if own != other:
            kinds = [
                f"the {name} calendar" if name else "plain numbers"
                for name in (self.calendar, dates.calendar(time))
            ]
            raise InputError(
                "The system's times are in {}, and this data's are in {}.".format(*kinds), "data"
            )
        steps = self.steps(time)
        if time.size == 1:
            return np.zeros(1, np.intp), steps
        step = find_step(time)
        if not np.isclose(step.size, self.size) or (self.calendar and step.unit != self.unit):
            raise InputError(
                f"The system has a step of {self.label}, and this data one of {step.label}. Resample it.",
                "data",
            )
        slots = Clock(step, steps, None, None).slots(limits.MAX_SYSTEM_LEADS + 1)
        cure = "Use a longer step or a shorter period."
        limits.require_at_most(slots[-1] + 1, limits.MAX_SYSTEM_VALUES, "Steps, gaps included", cure, "data")
        return slots, np.interp(np.arange(slots[-1] + 1), slots, steps)

    def climate_terms(self, steps: Doubles, harmonics: int) -> Doubles:
        """The climatology's regressors at any steps, on a new last axis."""
        groups = regressors(self.clock(steps), steps.ravel(), np.array([self.first, self.last]), harmonics)
        return np.concatenate(groups).T.reshape(*steps.shape, -1)

    def waves(self, steps: Doubles, harmonics: int) -> Doubles:
        """1 and each harmonic's cosine and sine, halfway through the steps that begin at ``steps``."""
        return seasonal_waves((steps + 0.5) / (self.year or np.inf), harmonics)

    def months(self, steps: Doubles) -> NDArray[np.intp]:
        """The twelfth of the cycle, from 1, in which each step falls."""
        return (steps / (self.year or np.inf) % 1 * PARTS_OF_YEAR + 1e-6).astype(np.intp) % PARTS_OF_YEAR + 1

    def ahead(self, past: xr.DataArray, count: int) -> NDArray[Any]:
        """The times that follow some, stamped as they are if the last two show how."""
        steps = self.steps(past[-2:])
        is_regular = steps.size == 2 and round(steps[1] - steps[0]) == 1
        return times_ahead(past[-2:], count) if is_regular else self.after(steps[-1], count).values

    def after(self, step: float, count: int) -> xr.DataArray:
        """The next times after a step, however many. Months are stamped on their first day."""
        positions = (step + np.arange(1, count + 1)) * self.size
        if not self.calendar:
            return xr.DataArray(positions, dims="time", attrs={"units": self.unit})
        if self.unit == "day":
            ticks = (positions * DAY / 1000).round().astype(np.int64) * 1000
        else:
            ticks = month_starts((positions * MONTHS_PER_UNIT[self.unit]).astype(np.int64), self.calendar)
        return Timeline(ticks, self.calendar).coordinate()


def seasonal_waves(years: Doubles, harmonics: int) -> Doubles:
    """``1, cos(2 pi t), sin(2 pi t), cos(4 pi t), ...`` on a new last axis, for ``t`` in years."""
    angles = 2 * np.pi * years
    waves = [wave(order * angles) for order in range(1, harmonics + 1) for wave in (np.cos, np.sin)]
    return np.stack([np.ones_like(angles), *waves], axis=-1)


def month_centres() -> Doubles:
    """In years."""
    return (np.arange(PARTS_OF_YEAR) + 0.5) / PARTS_OF_YEAR


def _positions(time: xr.DataArray, unit: str) -> Doubles:
    """Times in the step's unit. A month's value stands at its middle, wherever it is stamped."""
    timeline = Timeline.of(time)
    if not timeline.calendar:
        return time.values / np.timedelta64(1, "D") if time.dtype.kind == "m" else time.values.astype(float)
    return timeline.ticks / DAY if unit == "day" else (timeline.months() + 0.5) / MONTHS_PER_UNIT[unit]
