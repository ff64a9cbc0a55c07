"""Mori-Zwanzig: the Kramers-Moyal drift, a linear memory kernel and additive white noise."""

from dataclasses import replace

import numpy as np

from driftmap.series.equation import Equation
from driftmap.series.lags import LagRegression, longest_memory, require_history
from driftmap.series.record import Floats, Record


def fit_mz(record: Record, markov: Equation, memory: int | None) -> Equation:
    """Solve ``h sum_j K[j] C[|k - j|] = -G[k]`` for ``k = 0 ... memory``.

    ``C`` and ``G`` are summed over the same increments, those with unbroken history, so the system stays
    positive definite whatever the gaps.
    """
    y = record.values - markov.mean
    unexplained = unexplained_moves(record, markov)
    if memory is None:
        # Standardised, or the few increments where the noise is loudest would pass for memory.
        standardised = markov.invert(record.values).innovation
        memory = LagRegression(standardised, y, longest_memory(record)).supported_memory()
    require_history(record, memory, "memory")
    regression = LagRegression(unexplained, y, memory)
    weights = regression.coefficients()
    left = max(regression.total - weights @ regression.cross, 1e-12 * regression.total)
    variance = left / (regression.rows - weights.size)
    return replace(
        markov,
        kernel=-weights / record.step**2,
        diffusion_table=np.full(markov.states.size, np.sqrt(variance / record.step)),
    )


def mori_kernel(record: Record, markov: Equation, memory: int) -> Floats:
    """The paper's one-sided recursion, ``K[k] = -(G[k] / h + sum_{j<k} K[j] C[k - j]) / C[0]``.

    It is for looking at. Simulated with white noise, this kernel misses the series' variance.
    """
    regression = LagRegression(unexplained_moves(record, markov), record.values - markov.mean, memory)
    covariance, forcing = regression.gram[0], regression.cross / record.step**2
    kernel = np.zeros(memory + 1)
    for k in range(memory + 1):
        kernel[k] = -(forcing[k] + kernel[:k] @ covariance[k:0:-1]) / covariance[0]
    return kernel


def unexplained_moves(record: Record, markov: Equation) -> Floats:
    """``d[n] - h F(x[n])``."""
    residuals = markov.invert(record.values)
    return residuals.noise * residuals.scale
