"""Mori-Zwanzig: the Kramers-Moyal drift, a linear memory kernel and additive white noise."""

from dataclasses import replace

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.series.equation import Equation
from driftmap.series.lags import LagRegression, longest_memory, require_history
from driftmap.series.record import RegularSeries

UNREACHED_LOUDNESS = 25.0
QUIETEST = 1e-10  # of the observed range: b divides residuals, so it cannot be zero


def fit_mz(record: RegularSeries, markov: Equation, memory: int | None) -> Equation:
    """Solve ``h sum_j K[j] C[|k - j|] = -G[k]`` for ``k = 0 ... memory``.

    ``C`` and ``G`` are summed over the same increments, those with unbroken history, so the system stays
    positive definite whatever the gaps.
    """
    y, markov = record.values - markov.mean, _straightened(markov)
    unexplained = unexplained_moves(record, markov)
    if memory is None:
        terms = LagRegression(unexplained, y, longest_memory(record)).supported_terms()
        if not terms:
            return _additive(markov, float(np.nanmean(unexplained**2)))
        memory = terms - 1
    require_history(record, memory, "memory")
    regression = LagRegression(unexplained, y, memory)
    weights = regression.coefficients()
    variance = (regression.total - weights @ regression.cross) / (regression.rows - weights.size)
    return replace(_additive(markov, float(variance)), kernel=-weights / record.step**2)


def _straightened(markov: Equation) -> Equation:
    """``F`` made a straight line in states that additive noise never reaches.

    What the series does there is then left to the kernel, the only term that can imitate it.
    """
    kept = 1 / (1 + (markov.loudness / UNREACHED_LOUDNESS) ** 4)
    reached = replace(markov, counts=markov.counts * kept)
    line = reached.mean_slope * markov.states
    line += np.average(markov.drift_table - line, weights=reached.counts)
    return replace(markov, drift_table=kept * markov.drift_table + (1 - kept) * line)


def _additive(markov: Equation, variance: float) -> Equation:
    floor = (QUIETEST * np.ptp(markov.states)) ** 2
    return replace(
        markov, diffusion_table=np.full(markov.states.size, np.sqrt(max(variance, floor) / markov.step))
    )


def mori_kernel(record: RegularSeries, markov: Equation, memory: int) -> Doubles:
    """The paper's one-sided recursion, ``K[k] = -(G[k] / h + sum_{j<k} K[j] C[k - j]) / C[0]``.

    It is for looking at. Simulated with white noise, this kernel misses the series' variance.
    """
    regression = LagRegression(unexplained_moves(record, markov), record.values - markov.mean, memory)
    covariance, forcing = regression.gram[0], regression.cross / record.step**2
    kernel = np.zeros(memory + 1)
    for k in range(memory + 1):
        kernel[k] = -(forcing[k] + kernel[:k] @ covariance[k:0:-1]) / covariance[0]
    return kernel


def unexplained_moves(record: RegularSeries, markov: Equation) -> Doubles:
    """``d[n] - h F(x[n])``."""
    residuals = markov.invert(record.values)
    return residuals.noise * residuals.scale
