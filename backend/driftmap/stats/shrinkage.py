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
    together = groups[:, None] == groups
    signal = np.maximum(coefficients**2 @ together, 1e-300)
    return coefficients * np.where(
        groups == 0, 1, 1 - np.minimum(caution * noise @ together, signal) / signal
    )
