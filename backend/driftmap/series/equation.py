"""The one equation that holds all four models, and the kernels that run it forwards and backwards.

With step ``h`` and ``y = x - mean``::

    x[n+1] - x[n] = h F(x[n]) - h^2 sum_j K[j] y[n-j] + b(x[n]) sqrt(h) u[n]
    u[n] = offset + sum_i (phi[i] u[n-1-i] + gamma[i] y[n-1-i]) + sigma e[n]

``e`` is standard normal. ``km`` uses only ``F`` and ``b``; ``mz`` has ``K`` and a constant ``b``;
``emr`` has ``phi``, ``gamma`` and a constant ``b``; ``hybrid`` has ``K``, ``phi`` and a varying ``b``,
and may have jumps, a season and a period.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from driftmap.core.arrays import Doubles
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.series.observation import wrap
from driftmap.series.season import Season

ESCAPE = 100  # a run this many observed ranges from the mean has diverged
STIFFEST_RETURN = 0.5  # of the way back to the observed range in one step


def _none() -> Doubles:
    return np.empty(0)


def extrapolation_slope(slope: float, relative_variance: Doubles) -> Doubles:
    """The slope of ``h F`` where data is lacking: the overall slope times ``max(1, b^2 / <b^2>)``.

    Under the overall slope alone, a run would stay long where the noise is much stronger than usual.
    """
    return np.clip(slope * relative_variance, min(slope, -STIFFEST_RETURN) if slope < 0 else slope, slope)


class Jumps(NamedTuple):
    """A compound Poisson process: ``rate`` jumps in a unit of time, of normally distributed sizes."""

    rate: float
    mean: float
    std: float


class StepTerms(NamedTuple):
    """An equation as the kernels take it: about the mean, per step, and with the oldest lag first."""

    lines: Doubles  # (cell, [intercept and slope of h F, then of b sqrt(h)]); the end cells reach outwards
    cell_of_zero: float
    cells_per_unit: float
    lagged: Doubles
    phi: Doubles
    gamma: Doubles
    offset: float
    sigma: float
    jumps: Jumps  # its rate is per step
    turn: tuple[float, float]  # the lowest angle and the period, which is 0 on a line
    seasons: Doubles  # Season.table
    cycles_per_step: float


class Residuals(NamedTuple):
    """Per increment of a series: ``u``, ``e`` and ``b sqrt(h)``. NaN where a gap hides the history."""

    noise: Doubles
    innovation: Doubles
    scale: Doubles


@dataclass(frozen=True, kw_only=True, eq=False)
class Equation:
    """``F`` and ``b`` are tables on ``states``, which span the observed range evenly."""

    step: float
    mean: float
    states: Doubles
    counts: Doubles
    """How many observed increments start nearest to each state."""
    drift_table: Doubles
    diffusion_table: Doubles
    kernel: Doubles = field(default_factory=_none)
    noise_memory: Doubles = field(default_factory=_none)
    noise_feedback: Doubles = field(default_factory=_none)
    noise_offset: float = 0.0
    innovation_scale: float = 1.0
    substeps: int = 1
    jumps: Jumps | None = None
    period: float | None = None
    """Of an angle. The states then span one period, and meet where the series is rarest."""
    season: Season | None = None

    @property
    def memory(self) -> int:
        """How many past values the kernel reaches."""
        return max(self.kernel.size - 1, 0)

    @property
    def depth(self) -> int:
        """How many past steps the next one depends on."""
        return max(self.memory, self.noise_memory.size)

    @property
    def noise_strength(self) -> float:
        """The noise's power at zero frequency, which is 1 if it is white."""
        return float(self.innovation_scale / max(1 - self.noise_memory.sum(), 1e-3)) ** 2

    @cached_property
    def mean_slope(self) -> float:
        """The least-squares slope of ``F`` over the observed values."""
        centred = self.states - np.average(self.states, weights=self.counts)
        spread = np.sum(self.counts * centred**2)
        return float(np.sum(self.counts * centred * self.drift_table) / spread) if spread else 0.0

    @property
    def relative_variance(self) -> Doubles:
        """``b^2`` at each state over its mean."""
        return self.diffusion_table**2 / np.average(self.diffusion_table**2, weights=self.counts)

    @cached_property
    def outer_slopes(self) -> tuple[float, float]:
        """The slopes of ``F`` below and above the observed range, where ``b`` keeps its last value."""
        step = self.step / self.substeps
        steep = (extrapolation_slope(step * self.mean_slope, self.relative_variance[[0, -1]]) / step).tolist()
        below, above = (slope if self._is_stationary(slope) else self.mean_slope for slope in steep)
        return below, above

    @cached_property
    def stable(self) -> bool:
        """Whether the linearised equation is stationary, so that a run comes back from far away."""
        return bool(self.period) or self._is_stationary(self.mean_slope)

    def _is_stationary(self, slope: float) -> bool:
        """Whether the linear recursion with this slope has all its roots inside the unit circle."""
        step = self.step / self.substeps
        own = np.concatenate([[1.0], step**2 * self.kernel if self.kernel.size else [0.0]])
        own[1] -= 1 + step * slope
        whole = np.convolve(own, np.concatenate([[1.0], -self.noise_memory]))
        feedback = self.diffusion_table[0] * np.sqrt(step) * self.noise_feedback
        whole[2 : 2 + feedback.size] -= feedback
        while whole.size > 1:  # the Schur-Cohn test
            reflection = whole[-1] / whole[0]
            if not abs(reflection) < 1:
                return False
            whole = (whole[:-1] - reflection * whole[:0:-1]) / (1 - reflection**2)
        return True

    def drift(self, x: ArrayLike) -> Doubles:
        """``F(x)``, in the series' units per unit of time."""
        x, (below, above) = self.on_states(x), self.outer_slopes
        under, over = np.subtract(x, self.states[0]), np.subtract(x, self.states[-1])
        inside = np.interp(x, self.states, self.drift_table)
        return below * np.minimum(under, 0) + above * np.maximum(over, 0) + inside

    def diffusion(self, x: ArrayLike) -> Doubles:
        """``b(x)``, the factor on noise of unit variance. Kramers-Moyal's ``D2`` is ``b^2 / 2``."""
        return np.interp(self.on_states(x), self.states, self.diffusion_table)

    def on_states(self, x: ArrayLike) -> Doubles:
        """The values, with angles turned by whole periods to lie among the states."""
        values = np.asarray(x, dtype=float)
        return wrap(values, self.states[0], self.period) if self.period else values

    def quantiles(self, shares: ArrayLike) -> Doubles:
        """The states below which these shares of the observed values lie."""
        return self.states[
            np.searchsorted(np.cumsum(self.counts)[:-1], np.multiply(shares, self.counts.sum()))
        ]

    def terms(self, outer_slopes: tuple[float, float]) -> StepTerms:
        step = self.step / self.substeps
        gamma = self.noise_feedback if self.noise_feedback.size else np.zeros(self.noise_memory.size)
        y, spacing = self.states - self.mean, np.ptp(self.states) / (self.states.size - 1)
        columns, (rate, mean, std) = [], self.jumps or (0.0, 0.0, 0.0)
        for table, outer, factor in (
            (self.drift_table, outer_slopes, step),
            (self.diffusion_table, (0, 0), step**0.5),
        ):
            slopes = np.concatenate([outer[:1], np.diff(table) / spacing, outer[1:]])
            columns += [factor * (np.r_[table[0], table] - slopes * np.r_[y[0], y]), factor * slopes]
        return StepTerms(
            np.column_stack(columns),
            float(1 - y[0] / spacing),
            float(1 / spacing),
            -(step**2) * self.kernel[::-1],
            self.noise_memory[::-1].copy(),
            gamma[::-1].copy(),
            float(self.noise_offset),
            float(self.innovation_scale),
            Jumps(float(rate * step), float(mean), float(std)),
            (float(y[0]), float(self.period or 0)),
            self.season.table(step) if self.season else np.empty((0, 2)),
            step / self.season.length if self.season else 0.0,
        )

    def invert(self, values: Doubles, elapsed: Doubles | None = None) -> Residuals:
        """The residuals: the noise that would have produced these values, in one step each.

        ``elapsed`` is the time of each since the record's first, which a season needs if they are not even.
        """
        cycles = _none()
        if self.season:
            times = np.arange(values.size, dtype=float) * self.step if elapsed is None else elapsed
            values = values - self.season.at(self.season.mean, times)
            cycles = (times + self.step / 2) / self.season.length
        inside = not (np.fmin.reduce(values) < self.states[0] or np.fmax.reduce(values) > self.states[-1])
        found = Residuals(*(np.empty(values.size - 1) for _ in Residuals._fields))
        _invert(self.terms((0.0, 0.0) if inside else self.outer_slopes), values - self.mean, cycles, *found)
        return found

    def drift_residuals(self, values: Doubles) -> Doubles:
        """``b sqrt(h) u``: what the drift and the kernel leave of each increment."""
        residuals = self.invert(values)
        return residuals.noise * residuals.scale


@kernel(fastmath=VECTOR_MATH)
def _look_up(lines: Doubles, cell_of_zero: float, cells_per_unit: float, y: float) -> tuple[float, float]:
    place = cell_of_zero + y * cells_per_unit
    place = place if place > 0 else 0.0  # also for NaN
    cell = np.uint64(int(place if place < lines.shape[0] - 1 else lines.shape[0] - 1.0))
    return lines[cell, 0] + lines[cell, 1] * y, lines[cell, 2] + lines[cell, 3] * y


@kernel(fastmath=VECTOR_MATH)
def in_season(seasons: Doubles, cycles: float) -> tuple[float, float]:
    """The row of a ``Season.table`` for a time in cycles."""
    if not seasons.size:
        return 0.0, 1.0
    row = min(int((cycles - np.floor(cycles)) * len(seasons)), len(seasons) - 1)
    return seasons[row, 0], seasons[row, 1]


@kernel(fastmath=VECTOR_MATH)
def _weigh(weights: Doubles, values: Doubles, stop: int) -> float:
    """The weighted sum of the values just before ``stop``. Unsigned indices let the loop vectorise."""
    total, first = 0.0, np.uint64(stop - weights.size)
    for lag in range(weights.size):
        total += weights[np.uint64(lag)] * values[first + np.uint64(lag)]
    return total


@kernel(fastmath=VECTOR_MATH)
def integrate(
    terms: StepTerms,
    random: np.random.Generator,
    y: Doubles,
    u: Doubles,
    first: int,
    heun: bool,
    held: bool,
    done: int,
) -> bool:
    """Fill ``y[first + 1:]`` and ``u[first:]`` from their history.

    ``held`` keeps the value still while the noise settles. ``done`` counts the steps before, for the season.
    A run that diverges stays where it escaped, and the result says whether it did. Drawing in this loop is
    nearly free, because each step waits for the one before.
    """
    lines, cell_of_zero, cells_per_unit, lagged, phi, gamma, offset, sigma = terms[:8]
    jumps, (lowest, period), seasons, cycles_per_step = terms[8:]
    limit = ESCAPE * lines.shape[0] / cells_per_unit
    now = y[first]
    for n in range(first, y.size - 1):
        noise = offset + sigma * random.standard_normal()
        if phi.size:
            noise += _weigh(phi, u, n) + _weigh(gamma, y, n)
        u[n] = noise
        if not held:
            base = now + _weigh(lagged, y, n + 1) if lagged.size else now
            if seasons.size:
                restoring, loudness = in_season(seasons, (done + n - first + 0.5) * cycles_per_step)
                base, noise = base - restoring * now, noise * loudness
            if jumps.rate and random.random() < jumps.rate:
                base += jumps.mean + jumps.std * random.standard_normal()
            pull, scale = _look_up(lines, cell_of_zero, cells_per_unit, now)
            now = base + pull + scale * noise
            if heun:
                next_pull, next_scale = _look_up(lines, cell_of_zero, cells_per_unit, now)
                now = base + 0.5 * (pull + next_pull + (scale + next_scale) * noise)
            if period:
                now -= period * np.floor((now - lowest) / period)
            if not abs(now) < limit:
                y[n + 1 :] = limit if now > 0 else -limit
                return True
        y[n + 1] = now
    return False


@kernel(fastmath=VECTOR_MATH)
def _invert(terms: StepTerms, y: Doubles, cycles: Doubles, u: Doubles, e: Doubles, scales: Doubles) -> None:
    lines, cell_of_zero, cells_per_unit, lagged, phi, gamma, offset, sigma = terms[:8]
    for n in range(y.size - 1):
        pull, scales[n] = _look_up(lines, cell_of_zero, cells_per_unit, y[n])
        if cycles.size:
            restoring, loudness = in_season(terms.seasons, cycles[n])
            pull, scales[n] = pull - restoring * y[n], scales[n] * loudness
        u[n] = e[n] = np.nan
        if n + 1 >= lagged.size:
            u[n] = (y[n + 1] - y[n] - pull - _weigh(lagged, y, n + 1)) / scales[n]
        if n >= phi.size:
            e[n] = (u[n] - offset - _weigh(phi, u, n) - _weigh(gamma, y, n)) / sigma
