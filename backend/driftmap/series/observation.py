"""How a process was measured, and the same measurement of a simulated run."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from driftmap.core.arrays import Doubles, Indices

FilterShape = Literal["running mean", "low-pass", "time mean"]
POINTS_IN_STEP = 32


@dataclass(frozen=True, eq=False)
class Filter:
    """A linear filter whose ``weights`` sum to 1. A time mean averages the process within each step."""

    shape: FilterShape
    weights: Doubles = field(default_factory=lambda: np.ones(1))
    noise: float = 0.0
    """The standard deviation of white noise that went through the filter too."""

    @property
    def width(self) -> float:
        """``1 / sum(weights^2)``, in steps: the length of the running mean that damps white noise as much."""
        return round(float(1 / (self.weights @ self.weights)), 2)

    @property
    def noise_variance(self) -> float:
        """What is left of that ``noise``."""
        return float(self.noise**2 * (self.weights @ self.weights))

    def covariances(self, rates: Doubles, lag: int) -> tuple[Doubles, Doubles]:
        """Those of a filtered OU process of unit variance, at lags 0 and ``lag``, for rates a step."""
        weights, spacing = self.weights, 1.0
        if self.shape == "time mean":
            weights, spacing = np.full(POINTS_IN_STEP, 1 / POINTS_IN_STEP), 1 / POINTS_IN_STEP
        overlaps, apart = (
            np.convolve(weights, weights[::-1]),
            np.arange(1 - weights.size, weights.size) * spacing,
        )
        variance, lagged = (np.exp(-np.outer(rates, np.abs(apart + shift))) @ overlaps for shift in (0, lag))
        return variance, lagged


@dataclass(frozen=True, kw_only=True, eq=False)
class Observation:
    """What stands between the process and its record, in the order of the fields."""

    filter: Filter | None = None
    noise: float = 0.0
    """The standard deviation of white observation noise, the error of rounding included."""
    resolution: float = 0.0
    """Values are rounded to ``origin`` plus a multiple of this."""
    origin: float = 0.0
    lowest_angle: float | None = None
    """Angles are recorded from here to one period above."""
    bounds: tuple[float | None, float | None] = (None, None)
    censored: bool = False
    """Whether a value beyond a bound is recorded as the bound, as a dry day is. If not, it is reflected."""
    set_aside: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    """The positions of the spikes that the fit left out. Runs have none."""

    @property
    def limits(self) -> tuple[float, float]:
        """The bounds, infinite where there is none."""
        low, high = self.bounds
        return -np.inf if low is None else low, np.inf if high is None else high


class Instrument:
    """Measures one run, piece by piece. ``past`` is the run before its first piece, as the filter needs."""

    def __init__(
        self, observation: Observation, period: float | None, random: np.random.Generator, past: Doubles
    ) -> None:
        # A stream for each noise, so that a run does not depend on the lengths of its pieces.
        self.observation, self.period, (self.early, self.late) = observation, period, random.spawn(2)
        self.past = self._before_filter(past)

    def measure(self, values: Doubles) -> Doubles:
        seen = self.observation
        if seen.filter and self.past.size:
            from scipy.signal import convolve

            whole = np.concatenate([self.past, self._before_filter(values)])
            values, self.past = convolve(whole, seen.filter.weights, "valid"), whole[values.size :]
        if (unrounded := seen.noise**2 - seen.resolution**2 / 12) > 0:
            values = values + np.sqrt(unrounded) * self.late.standard_normal(values.size)
        if seen.resolution:
            values = seen.origin + seen.resolution * np.rint((values - seen.origin) / seen.resolution)
        if self.period and seen.lowest_angle is not None:
            values = wrap(values, seen.lowest_angle, self.period)
        if seen.bounds == (None, None):
            return values
        inside = np.clip(values, *seen.limits)
        return inside if seen.censored else np.clip(2 * inside - values, *seen.limits)

    def _before_filter(self, values: Doubles) -> Doubles:
        noise = self.observation.filter.noise if self.observation.filter else 0
        return values + noise * self.early.standard_normal(values.size) if noise else values


def wrap(angles: Doubles, lowest: float, period: float) -> Doubles:
    """The same angles, from ``lowest`` to one period above."""
    return angles - period * np.floor((angles - lowest) / period)
