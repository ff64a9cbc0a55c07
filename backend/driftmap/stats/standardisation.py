"""Standardised anomalies ``(x - mean) / scale``, where the mean and the scale are both climatologies.

The scale is fitted to the absolute anomalies. Each group of terms is shrunk by its sampling noise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Singles
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.stats.climatology import CHUNK, Basis, fit_terms, project, remove_terms, subtract_terms
from driftmap.stats.shrinkage import SEGMENTS, shrink_groups

RIDGE = 1e-4
SMALLEST_SCALE = 0.15  # of the cell's average
# The size of an anomaly has at most half the sampling noise of the anomaly itself.
SIZE_NOISE = 0.5


class Climate(NamedTuple):
    """Coefficients, ``(cell, term)``. One row serves every cell."""

    mean: Doubles
    scale: Doubles

    def at(self, terms: Singles) -> tuple[Singles, Singles]:
        """The mean and the scale, ``(cell, time)``."""
        shape = (len(self.mean), terms.shape[1])
        mean, inverse = np.zeros(shape, np.float32), np.ones(shape, np.float32)
        subtract_terms(mean, terms, -self.mean)
        _divide(inverse, terms, self.scale)
        return mean, np.reciprocal(inverse)


def fit_climate(series: Singles, basis: Basis) -> Climate:
    """Each cell's own climate. ``series`` becomes its standardised anomalies."""
    terms = basis.at(slice(series.shape[1]))
    mean, noise = _fit_mean(series, terms, basis.groups)
    scale = shrink_groups(
        fit_terms(series, terms, absolute=True, ridge=RIDGE), SIZE_NOISE * noise, basis.groups
    )
    climate = Climate(mean, _positive(scale))
    _divide(series, terms, climate.scale)
    return climate


def fit_shared_climate(series: Singles, basis: Basis) -> Climate:
    """One climate for all the cells. ``series`` becomes its standardised anomalies."""
    terms = basis.at(slice(series.shape[1]))
    mean, _ = _fit_mean(_average(series), terms, basis.groups)
    subtract_terms(series, terms, mean.repeat(len(series), axis=0))
    scale = _positive(_fit_mean(_average(np.abs(series)), terms, basis.groups)[0])
    _divide(series, terms, scale.repeat(len(series), axis=0))
    return Climate(mean, scale)


def standardise(series: Singles, basis: Basis, shared: Climate) -> None:
    """Turn series into their standardised anomalies from a shared climate, in place."""
    terms = basis.at(slice(series.shape[1]))
    subtract_terms(series, terms, shared.mean.repeat(len(series), axis=0))
    _divide(series, terms, shared.scale.repeat(len(series), axis=0))


def _fit_mean(series: Singles, terms: Singles, groups: NDArray[np.intp]) -> tuple[Doubles, Doubles]:
    """The shrunk coefficients and their sampling variance. ``series`` becomes its anomalies."""
    fitted = remove_terms(series, terms, RIDGE)
    # Batch means: how the record's segments disagree gives the noise, whatever the series' own memory.
    edges = np.arange(SEGMENTS + 1) * series.shape[1] // SEGMENTS
    scores, counts = project(series, terms, np.zeros(len(series), np.float32), edges, False)
    absorbed = (np.add.reduceat(terms, edges[:-1], axis=1) ** 2 / np.diff(edges)).sum() / series.shape[1]
    noise = (scores**2).sum(axis=1) / counts.clip(1)[:, None] ** 2 / max(1 - absorbed / SEGMENTS, 0.3)
    shrunk = shrink_groups(fitted, noise, groups)
    subtract_terms(series, terms, shrunk - fitted)
    return shrunk, noise


def _positive(scale: Doubles) -> Doubles:
    """A constant cell gets a scale too small to see."""
    scale[:, 0] = np.maximum(scale[:, 0], 1e-30)
    return scale


def _average(series: Singles) -> Singles:
    count = np.isfinite(series).sum(axis=0)
    return (np.nansum(series, axis=0, dtype=float) / np.where(count, count, np.nan)).astype(np.float32)[None]


@kernel(fastmath=VECTOR_MATH)
def _divide(series: Singles, terms: Singles, coefficients: Doubles) -> None:
    scale = np.empty(CHUNK, np.float32)
    for start in range(0, series.shape[1], CHUNK):
        for cell in range(len(series)):
            values = series[cell, start : start + CHUNK]
            average = np.float32(coefficients[cell, 0])
            for n in range(values.size):
                scale[n] = average
            for index in range(1, len(terms)):
                term, factor = terms[index, start : start + CHUNK], np.float32(coefficients[cell, index])
                for n in range(values.size if factor else 0):
                    scale[n] += factor * term[n]
            least = np.float32(SMALLEST_SCALE) * average
            for n in range(values.size):
                values[n] /= scale[n] if scale[n] > least else least
