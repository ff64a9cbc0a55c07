"""The local model's functions of time, and the classes of steps over which its sums are kept."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.clock import Clock
from driftmap.core.arrays import Classes, Doubles, Indices, Singles
from driftmap.stats.climatology import (
    WHOLE_YEAR,
    by_blocks,
    lag_one_cosines,
    make_basis,
    regressors,
    time_blocks,
)

MEAN_HARMONICS = 6
CYCLE_HARMONICS = 2  # of the rate, the spread and the noise
STEPS_PER_CYCLE_TERM = 24  # a variance needs more steps than a mean does
SEASONS = 12
BOUND_SEASONS = 24  # ice comes and goes within a month
HOURS = 24
FEWEST_BLOCKS, MOST_BLOCKS = 16, 48
MOST_SLOW_TERMS = 15
YEARS_PER_SLOW_TERM, STEPS_PER_SLOW_TERM = 1.5, 40


def default_harmonics(clock: Clock) -> int:
    """Shrinkage removes needless harmonics, so only a record of under a year is given fewer."""
    years = (clock.steps[-1] + 1) / clock.year if clock.year else 0
    return MEAN_HARMONICS if years > WHOLE_YEAR else int(3 * years)


@dataclass(frozen=True)
class TimeFunctions:
    """Terms at any steps of the record's clock. Over the record each set is orthonormal, and starts with 1.

    ``mean_transform`` and ``cycle_transform`` turn ``regressors`` into those terms.
    """

    clock: Clock
    harmonics: int
    mean_transform: Doubles
    cycle_transform: Doubles
    slow_terms: int
    trend: bool = True
    holds_ends: bool = True

    def mean(self, steps: Doubles) -> Singles:
        """``(term, time)``: the constant, the trend, and the daily and seasonal cycles."""
        return self._terms(self.mean_transform, steps, self.harmonics, self.trend)

    def cycle(self, steps: Doubles) -> Singles:
        """The constant, the daily cycle and the first seasonal harmonics."""
        return self._terms(self.cycle_transform, steps, min(self.harmonics, CYCLE_HARMONICS), False)

    def slow(self, steps: Doubles) -> Singles:
        """A cosine series over the record. Outside it, their means over its nearest third."""
        waves = np.pi * np.arange(1, self.slow_terms + 1)[:, None]
        first_third = 3 * np.sin(waves / 3) / waves

        def terms(times: slice) -> Doubles:
            position = steps[times] / self.clock.steps[-1]
            found = np.cos(waves * position)
            found[:, position < 0], found[:, position > 1] = first_third, first_third * np.cos(waves)
            return np.sqrt(2) * found

        return by_blocks(terms, steps.size)

    def noise(self, steps: Doubles) -> Singles:
        """The cycle's terms, and then the slow ones."""
        return np.vstack([self.cycle(steps), self.slow(steps)])

    def season(self, steps: Doubles, parts: int) -> Indices:
        """Which of so many parts of the year each step is in."""
        return _phase(steps, self.clock.year if self.harmonics else None, parts)

    def _terms(self, transform: Doubles, steps: Doubles, harmonics: int, trend: bool) -> Singles:
        steps, ends = self._within_reach(steps), self.clock.steps[[0, -1]]

        def terms(times: slice) -> Doubles:
            return transform @ np.vstack(regressors(self.clock, steps[times], ends, harmonics, trend))

        return by_blocks(terms, steps.size)

    def _within_reach(self, steps: Doubles) -> Doubles:
        """A record of under a year says nothing of other seasons, so its ends hold, at the same hour."""
        clock, last = self.clock, self.clock.steps[-1] + 1
        if not self.holds_ends or (self.harmonics and clock.year and last > WHOLE_YEAR * clock.year):
            return steps
        beyond, day = steps - steps.clip(0, last), clock.day or 1
        return steps - np.sign(beyond) * day * np.ceil(np.abs(beyond) / day)


class LocalDesign:
    """A record's time functions, with its increments sorted into classes by block, season and hour.

    Within a class the rate and the noise barely change, so both are fitted to the classes' sums. The blocks
    are consecutive, and how they disagree gives every sampling error.
    """

    def __init__(self, clock: Clock, harmonics: int, trend: bool = True) -> None:
        steps, joined = clock.steps, clock.step.joined
        mean = make_basis(clock, steps, harmonics, trend=trend)
        waves = min(harmonics, CYCLE_HARMONICS)
        cycle = make_basis(clock, steps, waves, trend=False, steps_per_term=STEPS_PER_CYCLE_TERM)
        self._mean, self.mean_groups, self.cycle_groups = mean, mean.groups, cycle.groups
        per_term = max(STEPS_PER_SLOW_TERM, YEARS_PER_SLOW_TERM * (clock.year or 0))
        slow = min(MOST_SLOW_TERMS, int(steps.size / per_term))
        self.functions = TimeFunctions(clock, harmonics, mean.transform, cycle.transform, slow, trend)
        octaves = np.log2(np.arange(1, slow + 1)).astype(int)
        self.noise_groups = np.append(self.cycle_groups, self.cycle_groups.max() + 1 + octaves)

        years = round(steps.size / clock.year) if clock.year else 0
        blocks = min(max(FEWEST_BLOCKS, years, 2 * slow + 2), MOST_BLOCKS, max(1, joined.size // 2))
        self.block_edges = np.arange(blocks + 1) * steps.size // blocks
        keys = np.empty(joined.size, np.int16)
        for times in time_blocks(joined.size):
            block = self.block_edges.searchsorted(np.arange(times.start, times.stop), "right") - 1
            season = self.functions.season(steps[times], SEASONS)
            keys[times] = (block * SEASONS + season) * HOURS + _phase(steps[times], clock.day, HOURS)
        present, sizes = np.unique(keys[joined], return_counts=True)
        self.class_of_step = present.searchsorted(keys).astype(np.int16)
        self.class_of_step[~joined] = -1
        self.class_sizes = sizes.astype(float)
        self.class_edges = (present // (SEASONS * HOURS)).searchsorted(np.arange(blocks + 1))
        """The classes of block ``b`` run from ``class_edges[b]`` to the next."""
        sums = np.zeros((self.noise_groups.size, sizes.size + 1))  # the first column takes the gaps
        for times in time_blocks(joined.size):
            for total, term in zip(sums, self.functions.noise(steps[times]), strict=True):
                total += np.bincount(self.class_of_step[times] + 1, term, total.size)
        self.noise_terms = (sums[:, 1:] / sizes).T
        """``(class, term)``: the class's mean of each cycle term, then of each slow term."""
        self.cycle_terms = np.ascontiguousarray(self.noise_terms[:, : self.cycle_groups.size])

    @property
    def mean_terms(self) -> Singles:
        return self._mean.terms

    @property
    def blocks(self) -> int:
        return self.block_edges.size - 1

    @cached_property
    def runs(self) -> tuple[Indices, Classes]:
        """The edges of the runs of steps in one class, and each run's class: -1 for a gap."""
        edges = np.flatnonzero(np.diff(self.class_of_step, prepend=-2, append=-2))
        return edges, self.class_of_step[edges[:-1]]

    @cached_property
    def bound_seasons(self) -> Classes:
        """Each increment's season, of ``BOUND_SEASONS``: -1 for a gap."""
        seasons = self.functions.season(self.functions.clock.steps[:-1], BOUND_SEASONS)
        return np.where(self.class_of_step >= 0, seasons.astype(np.int16), -1)

    @cached_property
    def mean_leverage(self) -> Doubles:
        return leverage(self.mean_terms.T, np.ones(self.mean_terms.shape[1]), self.block_edges)

    @cached_property
    def mean_cosines(self) -> Doubles:
        return lag_one_cosines(self.mean_terms, self.class_of_step >= 0)


def leverage(terms: NDArray[np.floating], weights: Doubles, edges: Indices) -> Doubles:
    """For each coefficient, the share of the blocks' scatter that the fit itself has absorbed."""
    grams = np.array([(terms[a:b].T * weights[a:b]) @ terms[a:b] for a, b in pairwise(edges)])
    shares = np.linalg.pinv(grams.sum(axis=0), hermitian=True) @ grams
    return np.einsum("bij,bji->i", shares, shares).clip(0, 0.7)


def _phase(steps: Doubles, length: float | None, parts: int) -> Indices:
    if not length or length < 2:
        return np.zeros(steps.size, np.int64)
    return ((steps + 0.01) / length % 1 * parts).astype(np.int64)
