"""Mori-Zwanzig: the Kramers-Moyal drift, a linear memory kernel and additive white noise.

This is the generalised Langevin equation (Zwanzig 1961; Mori 1965). With ``C`` the autocovariance and
``G[k] = <(d[n] / h - F(x[n])) y[n-k]>``, the kernel solves ``h sum_j K[j] C[|k - j|] = -G[k]``.
"""

from dataclasses import replace

import numpy as np
from pydantic import Field

from driftmap.core import limits
from driftmap.core.arrays import Doubles
from driftmap.series.equation import Equation
from driftmap.series.lags import LagRegression, longest_memory, require_history
from driftmap.series.models.base import Estimator
from driftmap.series.options import FitOptions
from driftmap.series.regular import RegularSeries

UNREACHED_VARIANCE = 25.0  # b^2 over its mean
NOISE_FLOOR = 1e-10  # of the observed range: b divides residuals, so it cannot be zero


class MzOptions(FitOptions):
    memory: int | None = Field(
        None,
        ge=0,
        le=limits.MAX_MEMORY_STEPS,
        title="Memory",
        description="How many past steps the memory kernel reaches. Omit it to have it chosen from the data.",
    )


class MzEstimator(Estimator[MzOptions]):
    title = "Mori-Zwanzig"
    colour, dash = "var(--series-5)", "6px,3px"
    options_type = MzOptions
    lag_options = ("memory",)
    additive = True

    def fit(self) -> Equation:
        """``C`` and ``G`` are summed over the same increments, those with unbroken history, so the system
        stays positive definite whatever the gaps."""
        series, markov, memory = self.series, _straightened(self.markov), self.options.memory
        y, residuals = series.values - markov.mean, markov.drift_residuals(series.values)
        if memory is None:
            terms = LagRegression(residuals, y, longest_memory(series)).supported_terms()
            if not terms:
                return _additive(markov, float(np.nanmean(residuals**2)))
            memory = terms - 1
        require_history(series, memory, "memory")
        regression = LagRegression(residuals, y, memory)
        weights = regression.coefficients()
        variance = (regression.total - weights @ regression.cross) / (regression.rows - weights.size)
        return replace(_additive(markov, float(variance)), kernel=-weights / series.step**2)

    @staticmethod
    def mori_kernel(series: RegularSeries, markov: Equation, memory: int) -> Doubles:
        """The series paper's Volterra recursion, ``K[k] = -(G[k] / h + sum_{j<k} K[j] C[k - j]) / C[0]``.

        It is only shown. Simulated with white noise, this kernel misses the series' variance.
        """
        regression = LagRegression(markov.drift_residuals(series.values), series.values - markov.mean, memory)
        covariance, forcing = regression.gram[0], regression.cross / series.step**2
        kernel = np.zeros(memory + 1)
        for k in range(memory + 1):
            kernel[k] = -(forcing[k] + kernel[:k] @ covariance[k:0:-1]) / covariance[0]
        return kernel


def _straightened(markov: Equation) -> Equation:
    """``F`` made a straight line in states that additive noise never reaches.

    What the series does there is then left to the kernel, the only term that can imitate it.
    """
    kept = 1 / (1 + (markov.relative_variance / UNREACHED_VARIANCE) ** 4)
    reached = replace(markov, counts=markov.counts * kept)
    line = reached.mean_slope * markov.states
    line += np.average(markov.drift_table - line, weights=reached.counts)
    return replace(markov, drift_table=kept * markov.drift_table + (1 - kept) * line)


def _additive(markov: Equation, variance: float) -> Equation:
    floor = (NOISE_FLOOR * np.ptp(markov.states)) ** 2
    return replace(
        markov, diffusion_table=np.full(markov.states.size, np.sqrt(max(variance, floor) / markov.step))
    )
