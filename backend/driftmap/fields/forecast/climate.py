"""The local model as a forecast takes it: the climatology, and the seasons of the spread, rate and noise."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.fields.local.cell_fit import Anomalies, CellFitter
from driftmap.fields.local.design import TimeFunctions
from driftmap.fields.local.model import combine, exponential
from driftmap.fields.local.shape import SharedCurves
from driftmap.stats.autoregression import typical_size
from driftmap.stats.climatology import by_blocks
from driftmap.stats.shrinkage import optimism, shrink_groups

SMALLEST_SPREAD = 0.04  # of a large anomaly of the cell, for a season that rests at a bound
QUIETEST = 0.01  # noise of a step, over the spread


class Climate(NamedTuple):
    """Coefficients, ``(cell, term)``; of the logarithms for ``spread`` and ``noise``. One row serves all."""

    mean: Doubles
    spread: Doubles
    rate: Doubles
    noise: Doubles
    least_spread: Singles
    optimism: Doubles
    """The share by which standardised anomalies vary more in new times than in the fitted ones."""

    def at(self, functions: TimeFunctions, steps: Doubles) -> tuple[Singles, Singles]:
        """The mean and the spread, ``(cell, time)``."""
        return (
            by_blocks(lambda times: combine(self.mean, functions.mean(steps[times])), steps.size),
            by_blocks(lambda times: self._spread(functions.cycle(steps[times])), steps.size),
        )

    def one_step(self, functions: TimeFunctions, cells: Indices, steps: Doubles) -> tuple[Singles, Singles]:
        """The lag-1 slope and the noise's variance of standardised anomalies, at ``steps[cell, time]``."""
        distinct, places = np.unique(steps, return_inverse=True)
        terms, later = functions.cycle(distinct), self._spread(functions.cycle(distinct + 1))
        slope = (1 - combine(self.rate, terms)) * self._spread(terms) / later
        noise = (exponential(combine(self.noise, terms)) / later).clip(QUIETEST, 1 / QUIETEST)
        return slope[cells[:, None], places], noise[cells[:, None], places] ** 2

    def widening(self, cells: Indices, lag_one: Doubles, leads: int) -> Singles:
        """The factor of a forecast's spread, ``(case, lead)``, for the coefficients' sampling error."""
        kept = np.abs(lag_one)[:, None] ** np.arange(1, leads + 1)
        factor = np.sqrt(1 + self.optimism[:, None] * (1 - kept) / (1 + kept)).astype(np.float32)
        return factor[cells % len(factor)]

    def _spread(self, terms: Singles) -> Singles:
        return np.maximum(exponential(combine(self.spread, terms)), self.least_spread)


def fit_climate(series: Singles, fitter: CellFitter) -> Climate:
    """Each cell's own, with every group of terms shrunk by its sampling noise."""
    cells, groups = fitter.anomalies(series), fitter.design.cycle_groups
    fits = [
        (fit.coefficients[:, : groups.size], fit.variance[:, : groups.size], groups)
        for fit in fitter.dynamics(cells, SharedCurves.flat(np.zeros(1)))[:2]
    ]
    rate, noise = (shrink_groups(*fit, caution=1) for fit in fits)
    of_rate, of_noise = (optimism(*fit, caution=1) for fit in fits)
    mean, of_mean = _shrunk_mean(cells, fitter)
    variance = np.mean(fitter.spreads(cells) ** 2, axis=1, dtype=float)
    # At long leads the variance is noise^2 / (2 rate), so the errors of both count as well.
    excess = _share(of_mean, variance) + 2 * of_noise + _share(of_rate / 2, rate[:, 0] ** 2)
    return Climate(mean, cells.spread, rate, noise, _least_spread(cells.anomalies), excess.clip(max=1))


def fit_shared_climate(series: Singles, fitter: CellFitter) -> Climate:
    """One for all the cells: the climatology of their average, and the spread of them all about it."""
    design = fitter.design
    mean, excess = _shrunk_mean(fitter.anomalies(_average(series).astype(np.float32)), fitter)
    squares = _average((series - mean @ design.mean_terms) ** 2)
    known = np.flatnonzero((design.class_of_step >= 0) & np.isfinite(squares[0, :-1]))
    sums, counts = (
        np.bincount(design.class_of_step[known], weights, design.class_sizes.size)[None].astype(float)
        for weights in (squares[0, known], np.ones(known.size))
    )
    spread = fitter.spread(sums, counts)
    least = _least_spread(np.sqrt(squares).astype(np.float32))
    return Climate(mean, spread, 0 * spread, spread, least, _share(excess, sums.sum() / max(1, counts.sum())))


def _shrunk_mean(cells: Anomalies, fitter: CellFitter) -> tuple[Doubles, Doubles]:
    """Its coefficients, and the optimism of their fit."""
    fit = cells.mean.coefficients, cells.mean.variance, fitter.design.mean_groups
    return shrink_groups(*fit), optimism(*fit)


def _share(excess: Doubles, variance: Doubles) -> Doubles:
    return excess / np.maximum(variance, excess).clip(1e-300)


def _average(series: NDArray[np.floating]) -> Doubles:
    count = np.isfinite(series).sum(axis=0)
    return (np.nansum(series, axis=0, dtype=float) / np.where(count, count, np.nan))[None]


def _least_spread(anomalies: Singles) -> Singles:
    return np.float32(SMALLEST_SPREAD) * typical_size(anomalies).astype(np.float32)[:, None]
