"""The indicators of early warning in a moving window, with their jackknife errors.

With ``C`` the autocovariance of the detrended series in a window, at two lags ``s < t``::

    rate = log(C(s) / C(t)) / (t - s)          noise^2 = 2 rate C(s) exp(rate s)

These are ``r`` and ``b^2`` of ``dX = -r X dt + b dW``. The variance, ``b^2 / 2r``, rises with either change.
"""

from typing import TYPE_CHECKING

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.series.answers.sampling import Record, is_blurred
from driftmap.series.lags import autocorrelation
from driftmap.series.observation import wrap
from driftmap.series.regular import LONGEST_LAG

if TYPE_CHECKING:
    from driftmap.series.questions import Questions

# Each indicator's name in words, and the powers of the series' unit and of time.
INDICATORS = {
    "rate": ("restoring rate", 0, -1),
    "noise": ("noise", 1, -0.5),
    "variance": ("variance", 2, 0),
    "autocorrelation": ("lag-1 autocorrelation", 0, 0),
}
MOST_BLOCKS, FEWEST_IN_BLOCK, FEWEST_IN_WINDOW = 80, 3, 25
SHARE_PAST_MEMORY = 0.85  # the autocorrelation by which the noise's own colour has mostly died away
SHORTEST_LAGS = (0, 1)
SPOILT = 3  # standard errors
LEAST_DECAY = 0.6
FAINTEST_CORRELATION = 0.02
LEAST_COVERED = 0.75


class Blocks:
    """The record cut into blocks of equally many values, and the slow mean through them."""

    def __init__(self, record: Record, window: float, detrend: float) -> None:
        size, self.elapsed = record.values.size, record.elapsed
        if size * window < FEWEST_IN_WINDOW:
            raise InputError(
                f"A window holds {size * window:.0f} of the {size} values, and needs "
                f"{FEWEST_IN_WINDOW}. Widen it, or use a longer series.",
                "window",
            )
        self.edges = np.linspace(0, size, min(MOST_BLOCKS, size // FEWEST_IN_BLOCK) + 1).astype(int)
        self.sizes = np.diff(self.edges).astype(float)
        self.centres = self.sums(self.elapsed) / self.sizes
        self.knots = np.concatenate([self.elapsed[:1], self.centres, self.elapsed[-1:]])
        self.smoother = _local_linear(self.centres, self.knots, detrend * np.ptp(self.elapsed))

    def sums(self, values: Doubles) -> Doubles:
        return np.add.reduceat(values, self.edges[:-1])

    def slow_mean(self, values: Doubles) -> Doubles:
        return np.interp(self.elapsed, self.knots, self.smoother @ (self.sums(values) / self.sizes))


class Windows:
    """Every run of blocks that holds this ``share`` of the record."""

    def __init__(self, model: "Questions", record: Record, blocks: Blocks, share: float) -> None:
        self.model, self.blocks, season, elapsed = model, blocks, model.season, record.elapsed
        count, width = blocks.sizes.size, round(share * blocks.sizes.size)
        later = np.arange(count) - np.arange(count - width + 1)[:, None]
        self.holds, self.ends = ((later >= 0) & (later < width)).astype(float), blocks.edges[width:] - 1
        self.samples = 1 - np.eye(count + 1, count, -1)  # all blocks, and then all but each
        middles = self.holds @ blocks.centres / width / np.ptp(elapsed)
        line = np.column_stack([np.ones(middles.size), middles])
        # Generalised least squares: two windows' errors are correlated as far as they overlap.
        weighted = np.linalg.solve(self.holds @ self.holds.T, line).T
        self.slope = np.linalg.solve(weighted @ line, weighted)[1] / np.ptp(elapsed)
        self.cycle = season.at(season.mean, elapsed) if season and season.mean else 0.0
        self.lags = _lags(model, self.detrended(record.values), min(int(blocks.sizes.min()), LONGEST_LAG))
        self.pairs = {lag: _pairs(record, lag) for lag in {1, *self.lags} - {0}}
        self.sizes = self._totals(np.ones(elapsed.size))
        self.counts = {lag: self._totals(kept) for lag, kept in self.pairs.items()}
        self.intervals = {0: 0.0} | {
            lag: self._totals(kept * (elapsed[lag:] - elapsed[:-lag])) / self.counts[lag]
            for lag, kept in self.pairs.items()
        }
        if self.lags != SHORTEST_LAGS:
            # A changing rate can pass for memory or observation noise. The shortest lags are most precise,
            # so they serve unless the windows themselves show them to be spoilt.
            later, shortest = (self._at(record.values, lags)[0] for lags in (self.lags, SHORTEST_LAGS))
            excess = (shortest - later).mean(axis=1)
            if abs(excess[0]) < SPOILT * jackknife_error(excess[None])[0]:
                self.lags = SHORTEST_LAGS

    def detrended(self, values: Doubles) -> Doubles:
        values = self.model.on_states(values - self.cycle)
        return values - self.blocks.slow_mean(values)

    def indicators(self, values: Doubles) -> Doubles:
        """``INDICATORS`` and then the size of one step's shock, on (indicator, sample, window).

        The first sample is whole, and each other one lacks a block.
        """
        return self._at(values, self.lags)

    def _at(self, values: Doubles, lags: tuple[int, int]) -> Doubles:
        left = self.detrended(values)
        variance = self._totals(left**2) / self.sizes
        covariance = {0: variance}
        for lag in {1, *lags} - {0}:
            moves, period = left[lag:] - left[:-lag], self.model.period
            squares = self.pairs[lag] * (wrap(moves, -period / 2, period) if period else moves) ** 2
            covariance[lag] = variance - self._totals(squares) / self.counts[lag] / 2
        (s, t), floor = lags, FAINTEST_CORRELATION * variance
        near = np.maximum(covariance[s], floor)
        decay = np.clip(covariance[t] / near, FAINTEST_CORRELATION, 1)
        rate = -np.log(decay) / (self.intervals[t] - self.intervals[s])
        process = near * np.exp(rate * self.intervals[s])
        shock = np.sqrt(-np.expm1(-2 * rate * self.intervals[1]) * process)
        return np.stack([rate, np.sqrt(2 * rate * process), variance, covariance[1] / variance, shock])

    def trends(self, indicators: Doubles) -> tuple[Doubles, Doubles]:
        """Each indicator's slope per unit of time, and its standard error."""
        slopes = indicators @ self.slope
        return slopes[:, 0], jackknife_error(slopes)

    def _totals(self, values: Doubles) -> Doubles:
        """The sums over each window, on (sample, window)."""
        return (self.samples * self.blocks.sums(values)) @ self.holds.T


def jackknife_error(estimates: Doubles) -> Doubles:
    """From estimates on (indicator, sample, ...), whose first sample is the whole."""
    return np.sqrt((estimates.shape[1] - 2) * estimates[:, 1:].var(axis=1))


def _local_linear(x: Doubles, at: Doubles, width: float) -> Doubles:
    """The weights of a local linear regression with a Gaussian kernel. It has no bias at a trend's ends."""
    offsets = (x - at[:, None]) / width
    weights = np.exp(-(offsets**2 - (offsets**2).min(axis=1, keepdims=True)) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    centre = np.sum(weights * offsets, axis=1, keepdims=True)
    spread = np.sum(weights * (offsets - centre) ** 2, axis=1, keepdims=True)
    return weights * (1 - centre * (offsets - centre) / (spread + 1e-9))


def _pairs(record: Record, lag: int) -> Doubles:
    """1 where a value and the one ``lag`` places later have little gap between them, and else 0."""
    covered = record.clock[lag:-1] - record.clock[: -lag - 1]
    return (covered > LEAST_COVERED * (record.elapsed[lag:] - record.elapsed[:-lag])).astype(float)


def _lags(model: "Questions", values: Doubles, longest: int) -> tuple[int, int]:
    """The first lag that the measurement and the noise's colour leave alone, and a later one.

    The more correlation is lost by the first, the farther off the second must be to tell the decay.
    """
    if not (model.depth or is_blurred(model)):
        return SHORTEST_LAGS
    correlation, seen = autocorrelation(values, longest), model.observation

    def falls_to(level: float) -> int:
        return int(np.argmax(np.append(correlation[:-1] <= level, True)))

    first = max(bool(seen.noise), min(seen.filter.weights.size, 2 * seen.filter.width) if seen.filter else 0)
    if model.depth and correlation[1] > SHARE_PAST_MEMORY:
        first = max(first, falls_to(SHARE_PAST_MEMORY))
    first = min(int(first), longest // 2)
    return first, max(falls_to(correlation[first] * max(correlation[first], LEAST_DECAY)), first + 1)
