"""Shrinkage of groups of noisy coefficients towards 0."""

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles

SEGMENTS = 16  # the batches of a record whose disagreement measures sampling noise
CAUTION = 3  # a group of terms starts to count when its power is this many times its sampling noise


def shrink_groups(
    coefficients: Doubles, noise: Doubles, groups: NDArray[np.intp], caution: float = CAUTION
) -> Doubles:
    """Positive-part James-Stein shrinkage (James and Stein 1961) of each group of orthonormal terms.

    A group is multiplied by ``max(0, 1 - caution sum(noise) / sum(coefficient^2))``, where ``noise`` is each
    coefficient's sampling variance. Group 0 is left as it is.
    """
    return coefficients * _kept(coefficients, noise, groups, caution)


def optimism(
    coefficients: Doubles, noise: Doubles, groups: NDArray[np.intp], caution: float = CAUTION
) -> Doubles:
    """How much the mean squared error on new data exceeds that of the fit, after ``shrink_groups``.

    It is twice each coefficient's variance times the shrunk one's derivative by it (Stein 1981).
    """
    kept, sizes = _kept(coefficients, noise, groups, caution), np.bincount(groups)[groups]
    return 2 * (noise * np.where(kept > 0, kept + 2 * (1 - kept) / sizes, 0)).sum(axis=-1)


def _kept(coefficients: Doubles, noise: Doubles, groups: NDArray[np.intp], caution: float) -> Doubles:
    together = groups[:, None] == groups
    signal = np.maximum(coefficients**2 @ together, 1e-300)
    return np.where(groups == 0, 1, 1 - np.minimum(caution * noise @ together, signal) / signal)
