"""A fitted system as a map from one step to the next, in standardised anomalies ``z``:

    z' = z + A(season) z + (I + theta A) N(z + theta (A z + N(z))) + r
    r = W [z, the last residuals] + size(season, z) e,        e ~ Normal(0, covariance)

``I + A`` is the exact propagator of the linear part. With ``theta = 1/2`` the quadratic part ``N`` enters by
the exponential midpoint rule, so that it is the step times that of continuous time, to second order.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Indices
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.systems.axis import Axis, Record, seasonal_waves

SMALLEST_NOISE = 0.2  # of the mean size
BOUND_RANGES = 2  # a run that may diverge is held within this many observed ranges beyond the data
FLOQUET_PHASES = 24
TRIAL_RUNS, TRIAL_STEPS, MOST_OUTSIDE = 8, 400, 0.05


@dataclass(frozen=True)
class Drift:
    """The main level. ``linear`` is ``A`` on ``(wave, effect, cause)``.

    ``N`` is ``constant`` plus ``quadratic``, ``(effect, pair)``, times the products that ``pairs`` lists. It
    sees values clipped to ``reach``, so that it is not extrapolated far beyond the data.
    """

    linear: Doubles
    constant: Doubles
    quadratic: Doubles
    pairs: Indices
    theta: float
    reach: Doubles

    @classmethod
    def of(cls, coefficients: Doubles, pairs: Indices, theta: float, reach: Doubles) -> "Drift":
        """From a regression on the linear terms and, if there are pairs, on 1 and their products."""
        size, count = len(coefficients), coefficients.shape[1] - len(pairs) - bool(len(pairs))
        linear = coefficients[:, :count].reshape(size, -1, size).swapaxes(0, 1)
        rest = coefficients[:, count:] / (1 + theta * np.diag(linear[0]))[:, None]
        return cls(linear, rest[:, 0] if len(pairs) else np.zeros(size), rest[:, 1:], pairs, theta, reach)

    @property
    def harmonics(self) -> int:
        return len(self.linear) // 2

    @property
    def is_euler(self) -> bool:
        """Whether the data follows a discrete map, whose coefficients are then read as they are."""
        return bool(len(self.pairs)) and not self.theta

    @property
    def mixing(self) -> Doubles:
        return np.eye(self.constant.size) + self.theta * self.linear[0]

    def nonlinear(self, states: Doubles) -> Doubles:
        return self.constant + products(states.clip(*self.reach), self.pairs) @ self.quadratic.T

    def linear_change(self, states: Doubles, waves: Doubles) -> Doubles:
        return sum(waves[:, [wave]] * (states @ matrix.T) for wave, matrix in enumerate(self.linear))  # type: ignore[return-value]

    def midpoints(self, states: Doubles, waves: Doubles, theta: float) -> Doubles:
        return states + theta * (self.linear_change(states, waves) + self.nonlinear(states))

    def change(self, states: Doubles, waves: Doubles) -> Doubles:
        """The expected increments from ``(row, variable)``."""
        middle = self.midpoints(states, waves, self.theta)
        return self.linear_change(states, waves) + self.nonlinear(middle) @ self.mixing.T

    def residuals(self, record: Record, axis: Axis) -> Doubles:
        """Of the step that begins at each slot. NaN unless both of its ends are complete."""
        increments = np.diff(record.states, axis=0, append=np.nan)
        found = increments - self.change(record.states, axis.waves(record.steps, self.harmonics))
        return np.where(np.isfinite(found).all(axis=1, keepdims=True), found, np.nan)


@dataclass(frozen=True)
class Noise:
    """``size = season . waves + state . [z, |z|]``, about 1 on average. Rows are the equations."""

    season: Doubles
    state: Doubles
    covariance: Doubles
    errors: Doubles
    """The standard errors of ``season`` and ``state``, side by side."""

    @property
    def harmonics(self) -> int:
        return self.season.shape[1] // 2


@dataclass(frozen=True)
class Dynamics:
    """``feedback`` is ``W``: EMR's residual levels, each substituted into the one above it."""

    drift: Drift
    feedback: Doubles
    noise: Noise
    axis: Axis

    @property
    def size(self) -> int:
        return len(self.feedback)

    @property
    def levels(self) -> int:
        return self.feedback.shape[1] // self.size - 1

    @cached_property
    def linear_growth(self) -> float:
        """The largest Floquet multiplier of the linear part with its levels, for one step."""
        size, whole, year = self.size, self.feedback.shape[1], self.axis.year or 1
        phases = min(round(year), FLOQUET_PHASES) if self.drift.harmonics else 1
        repeats = min(round(year / phases), FLOQUET_PHASES) if self.drift.harmonics else 1
        product, waves = np.eye(whole), seasonal_waves((np.arange(phases) + 1) / phases, self.drift.harmonics)
        for matrix in np.tensordot(waves, self.drift.linear, 1):
            companion = np.eye(whole, k=-size)
            companion[: 2 * size] = np.tile(self.feedback, (2, 1))[:whole]
            companion[:size, :size] += np.eye(size) + matrix
            product = np.linalg.matrix_power(companion, repeats) @ product
        return float(np.abs(np.linalg.eigvals(product)).max() ** (1 / (phases * repeats)))

    def is_stable(self, record: Record) -> bool:
        """Whether a linear model decays, or the runs of a quadratic one keep to the range of the data."""
        if not len(self.drift.pairs):
            return self.linear_growth < 1
        paths = self.simulate(record, TRIAL_STEPS, TRIAL_RUNS, np.random.default_rng(0)).swapaxes(1, 2)
        return bool((paths != paths.clip(*self.drift.reach)).mean(axis=(0, 1)).max() <= MOST_OUTSIDE)

    def simulate(self, record: Record, steps: int, members: int, random: np.random.Generator) -> Doubles:
        """Free runs ``(step, variable, member)`` that follow the training, each from an observed state."""
        states = record.states[random.choice(np.flatnonzero(record.complete), members)]
        first = np.zeros((1, self.feedback.shape[1], members))
        first[0, : self.size] = states.T
        normals = random.standard_normal((1, steps, self.size, members))
        return self._run(first, np.array([self.axis.last]), normals)[0]

    def forecast(self, record: Record, starts: NDArray[np.intp], normals: Doubles) -> Doubles:
        """Runs from some slots. ``normals``, ``(start, lead, variable, member)``, is overwritten with them.

        A residual that a gap hides is taken as zero. An incomplete start gives NaN.
        """
        states, memory = record.states[starts], []
        if self.levels:
            residuals = np.nan_to_num(self.drift.residuals(record, self.axis))
            padded = np.pad(residuals, ((self.levels, 0), (0, 0)))
            memory = [padded[starts + self.levels - lag] for lag in range(1, self.levels + 1)]
        first = np.nan_to_num(np.hstack([states, *memory]))[..., None].repeat(normals.shape[-1], axis=2)
        paths = self._run(first, record.steps[starts], normals)
        paths[~record.complete[starts]] = np.nan
        return paths

    def _run(self, first: Doubles, steps: Doubles, normals: Doubles) -> Doubles:
        drift, noise = self.drift, self.noise
        waves = self.axis.waves(
            steps[:, None] + np.arange(normals.shape[1]), max(drift.harmonics, noise.harmonics)
        )
        margin = BOUND_RANGES * np.ptp(drift.reach, axis=0) + (
            0 if len(drift.pairs) or self.linear_growth >= 1 else np.inf
        )
        variances, directions = np.linalg.eigh(noise.covariance)
        arrays = (
            *(waves, drift.linear, drift.constant, drift.quadratic, drift.mixing, drift.reach, self.feedback),
            *(noise.season, noise.state, directions * np.sqrt(variances.clip(0)) @ directions.T),
            drift.reach + np.array([-margin, margin]),
        )
        pairs = np.array(drift.pairs, np.int64, order="C")
        _integrate(
            normals, first, pairs, float(drift.theta), *(np.array(each, float, order="C") for each in arrays)
        )
        return normals


def products(states: Doubles, pairs: Indices) -> Doubles:
    return states[:, pairs[:, 0]] * states[:, pairs[:, 1]]


@kernel(fastmath=VECTOR_MATH)
def _integrate(
    paths: Doubles,
    first: Doubles,
    pairs: Indices,
    theta: float,
    waves: Doubles,
    linear: Doubles,
    constant: Doubles,
    quadratic: Doubles,
    mixing: Doubles,
    reach: Doubles,
    feedback: Doubles,
    noise_season: Doubles,
    noise_state: Doubles,
    noise_root: Doubles,
    bounds: Doubles,
) -> None:
    """Turn standard normals into paths. Members are the last axis of every array, so its loops vectorise."""
    starts, steps, size, members = paths.shape
    matrix, terms = np.empty((size, size)), np.empty((len(pairs), members))
    change, pull, residual = np.empty((size, members)), np.empty((size, members)), np.empty((size, members))
    scale, seen = np.empty((size, members)), np.empty((2 * size, members))
    for start in range(starts):
        state = first[start]
        for step in range(steps):
            path, wave = paths[start, step], waves[start, step]
            for i in range(size):
                level = 0.0
                for k in range(noise_season.shape[1]):
                    level += noise_season[i, k] * wave[k]
                for j in range(size):
                    total = 0.0
                    for k in range(len(linear)):
                        total += linear[k, i, j] * wave[k]
                    matrix[i, j] = total
                for m in range(members):
                    value = min(max(state[i, m], reach[0, i]), reach[1, i])
                    seen[i, m], seen[size + i, m] = value, abs(value)
                    change[i, m], residual[i, m], scale[i, m] = 0.0, 0.0, level
            _add_product(scale, noise_state, seen)
            _add_product(residual, noise_root, path)
            _add_product(change, matrix, state)
            for _ in range(2 if len(pairs) else 0):  # at the start of the step, and then halfway
                for k in range(len(pairs)):
                    for m in range(members):
                        terms[k, m] = seen[pairs[k, 0], m] * seen[pairs[k, 1], m]
                for i in range(size):
                    for m in range(members):
                        pull[i, m] = constant[i]
                _add_product(pull, quadratic, terms)
                for i in range(size):
                    for m in range(members):
                        value = state[i, m] + theta * (change[i, m] + pull[i, m])
                        seen[i, m] = min(max(value, reach[0, i]), reach[1, i])
            if len(pairs):
                _add_product(change, mixing, pull)
            for i in range(size):
                for m in range(members):
                    residual[i, m] *= max(scale[i, m], SMALLEST_NOISE)
            _add_product(residual, feedback, state)
            for i in range(len(state) - 1, size - 1, -1):
                for m in range(members):
                    state[i, m] = state[i - size, m] if i >= 2 * size else residual[i - size, m]
            for i in range(size):
                for m in range(members):
                    value = state[i, m] + change[i, m] + residual[i, m]
                    path[i, m] = state[i, m] = min(max(value, bounds[0, i]), bounds[1, i])


@kernel(fastmath=VECTOR_MATH)
def _add_product(total: Doubles, matrix: Doubles, columns: Doubles) -> None:
    """``total += matrix @ columns``, passing over the matrix's zeros."""
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            factor = matrix[i, j]
            if factor:
                for m in range(total.shape[1]):
                    total[i, m] += factor * columns[j, m]
