"""Percentile bands by the non-overlapping block bootstrap (Carlstein 1986).

Each block is summed once, so a resample is only a weighted sum of blocks.
"""

from itertools import pairwise

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.series.equation import Equation
from driftmap.series.moments import BinnedMoments, bin_increments
from driftmap.series.regular import RegularSeries

BAND = (0.05, 0.95)
WIDEST = 10.0  # in log b: around a lone outlier a linearised change has no bound
MOST_BLOCKS = 200
RESAMPLES_AT_ONCE = 100


class BlockBootstrap:
    """A series cut into blocks of at least ``sqrt(N)`` increments, and how often each resample draws each."""

    def __init__(self, series: RegularSeries, count: int, seed: int) -> None:
        self.series = series
        starts = np.flatnonzero(~np.isnan(np.diff(series.values)))
        blocks = min(int(np.sqrt(starts.size)), MOST_BLOCKS)
        edges = [*starts[np.arange(blocks) * starts.size // blocks].tolist(), series.values.size - 1]
        self.blocks = list(pairwise(edges))
        self.draws = (
            np.random.default_rng(seed).multinomial(blocks, np.full(blocks, 1 / blocks), count).astype(float)
        )

    def kernel_changes(self, moments: BinnedMoments) -> tuple[Doubles, Doubles]:
        """The change in Kramers-Moyal's ``F`` and ``log b``, on (state, resample)."""
        values = self.series.values
        sums = np.stack(
            [
                bin_increments(values[a:b], values[a + 1 : b + 1], moments.states)[:, :3]
                for a, b in self.blocks
            ],
            axis=2,
        )
        batches = np.array_split(self.draws, 1 + len(self.draws) // (RESAMPLES_AT_ONCE + 1))
        means, variances = map(
            np.hstack, zip(*(moments.mean_and_variance(sums @ d.T) for d in batches), strict=True)
        )
        mean, variance = moments.mean_and_variance()
        return (means - mean[:, None]) / self.series.step, np.log(variances / variance[:, None]) / 2

    def additive_change(self, equation: Equation) -> Doubles:
        """The same for ``log b`` where ``b`` is one number."""
        squares = equation.invert(self.series.values).noise ** 2
        sums = np.array([(np.nansum(squares[a:b]), np.sum(squares[a:b] >= 0)) for a, b in self.blocks])
        total, count = (self.draws @ sums).T
        return np.log(np.maximum(total / np.maximum(count, 1) / (np.nanmean(squares) or 1), 1e-12))[None] / 2


def bands(equation: Equation, drift_changes: Doubles, log_changes: Doubles) -> Doubles:
    """The lower and upper limit of ``F``, then of ``b``, on (limit, state)."""
    drift = equation.drift_table + np.quantile(drift_changes, BAND, axis=1)
    factors = np.exp(np.clip(np.quantile(log_changes, BAND, axis=1), -WIDEST, WIDEST))
    return np.vstack([drift, equation.diffusion_table * factors])
