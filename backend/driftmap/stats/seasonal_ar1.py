"""The plain baseline: in each cell an AR(1) around the climatology, with a seasonal slope and variance.

    y = x - m(t)        y(t + 1) - y(t) = slope(t) y(t) + noise(t) e

Each part is a least-squares harmonic regression, without shrinkage: the usual climatology for ``m``, one
harmonic for the slope and two for the variance.
"""

from dataclasses import dataclass, replace

import numpy as np

from driftmap.axes.clock import Clock
from driftmap.core.arrays import Doubles, Singles
from driftmap.core.lazy import blocks
from driftmap.stats.climatology import fit_terms, make_basis, remove_terms, usual_harmonics

SLOPE_HARMONICS, VARIANCE_HARMONICS = 1, 2
LOWEST_VARIANCE = 0.1  # of its mean: a sum of harmonics may dip below zero
RIDGE = 1e-4  # holds back the terms that gaps leave undetermined
YEARS_FOR_A_TREND = 10  # a shorter record's line is mostly weather, and would handicap the baseline
VALUES_AT_ONCE = 2**18


@dataclass(frozen=True)
class SeasonalFit:
    """Each is ``(term, cell)``."""

    mean: Doubles
    slope: Doubles
    variance: Doubles


class SeasonalAR1:
    """Fitted to the first ``trained`` times of a clock, and evaluated at any of them but the last."""

    def __init__(self, clock: Clock, trained: int) -> None:
        harmonics = usual_harmonics(replace(clock, steps=clock.steps[:trained]))
        trend = bool(clock.year and clock.steps[trained - 1] >= YEARS_FOR_A_TREND * clock.year)
        self.trained, self.joined = trained, clock.step.joined
        self.mean_terms, self.slope_terms, self.variance_terms = (
            make_basis(clock, clock.steps, min(harmonics, most), fitted=trained, trend=line).terms
            for most, line in ((harmonics, trend), (SLOPE_HARMONICS, False), (VARIANCE_HARMONICS, False))
        )

    def fit(self, series: Singles) -> SeasonalFit:
        """``series`` is ``(cell, time)``."""
        parts = [self._fit(series[cells, : self.trained]) for cells in blocks(series.shape, VALUES_AT_ONCE)]
        return SeasonalFit(*(np.concatenate(each).T for each in zip(*parts, strict=True)))

    def predict(self, fitted: SeasonalFit, steps: slice, values: Singles) -> tuple[Doubles, Doubles]:
        """The mean and the standard deviation of the increments that start at ``values[step, cell]``."""
        climatology = self.mean_terms[:, steps.start : steps.stop + 1].T @ fitted.mean
        pull = self.slope_terms[:, steps].T @ fitted.slope * (values - climatology[:-1])
        variance = self.variance_terms[:, steps].T @ fitted.variance
        floor = LOWEST_VARIANCE * np.abs(fitted.variance[0])
        return np.diff(climatology, axis=0) + pull, np.sqrt(np.maximum(variance, floor))

    def _fit(self, series: Singles) -> tuple[Doubles, Doubles, Doubles]:
        anomalies, steps = series.copy(), self.trained - 1
        mean = remove_terms(anomalies, np.ascontiguousarray(self.mean_terms[:, : self.trained]), RIDGE)
        change = np.diff(anomalies).astype(float)
        valid = np.isfinite(change) & self.joined[:steps]
        y, change = np.where(valid, anomalies[:, :-1], 0).astype(float), np.where(valid, change, 0)

        terms = self.slope_terms[:, :steps].astype(float)
        gram = np.stack([y * y @ (terms * term).T for term in terms], axis=1)
        gram += (RIDGE * gram[:, :1, :1] + 1e-300) * np.eye(len(terms))
        slope = np.linalg.solve(gram, (y * change @ terms.T)[..., None])[..., 0]

        squares = (change - slope @ terms * y) ** 2
        unit = squares.max(axis=1, keepdims=True) + 1e-300  # so that float32 can hold them
        scaled = np.full(series.shape, np.nan, np.float32)
        np.copyto(scaled[:, :-1], squares / unit, where=valid)
        variance_terms = np.ascontiguousarray(self.variance_terms[:, : self.trained])
        mean[~valid.any(axis=1)] = np.nan
        return mean, slope, unit * fit_terms(scaled, variance_terms, ridge=RIDGE)
