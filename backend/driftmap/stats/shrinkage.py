"""Shrinkage of noisy estimates: groups of coefficients towards 0, and cells towards their neighbours."""

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles

SEGMENTS = 16  # the batches of a record whose disagreement measures sampling noise
CAUTION = 3  # a group of terms starts to count when its power is this many times its sampling noise
RADII = (1, 2, 4, 8)  # cells
FARTHEST_MOVE = 3  # standard errors, so that a cell which truly differs keeps its own value
FEWEST_CELLS = 9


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


def shrink_to_neighbours(
    values: Doubles, noise: Doubles, error: Doubles, where: NDArray[np.bool_]
) -> tuple[Doubles, float]:
    """``value + weight (Gaussian average - value)``, and the share of the sampling noise that is left.

    The first three arrays list the cells that are true in the map ``where``. ``noise`` is half the difference
    between the estimates from two halves of the record: a draw of the sampling error, with its correlation in
    space. The radius and the weight minimise Stein's unbiased estimate of the squared error (Stein 1981).
    """
    from scipy.ndimage import gaussian_filter

    def blurred(by_cell: Doubles, radius: int) -> Doubles:
        grid = np.zeros(where.shape, np.float32)
        grid[where] = by_cell
        return gaussian_filter(grid, radius, mode="nearest", truncate=3)[where]

    if values.size < FEWEST_CELLS or not noise.any():
        return values, 1.0
    # Theory understates the error of noise that comes in bursts, and the halves that of a very short record.
    excess = np.sqrt(np.mean((noise / error) ** 2))
    noise, error = noise / min(excess, 1), error * max(excess, 1)
    trust = np.minimum(np.median(error) / error, 1) ** 2
    best, blended, left = 0.0, values, 1.0
    for radius in RADII:
        total = blurred(trust, radius)
        move, noise_move = (blurred(trust * field, radius) / total - field for field in (values, noise))
        move = move.clip(-FARTHEST_MOVE * error, FARTHEST_MOVE * error)
        size, removed = trust @ move**2, -(trust * noise) @ noise_move
        weight = np.clip(removed / size, 0, 1) if size else 0
        saving = weight * (2 * removed - weight * size)
        if saving > best:
            best, blended = saving, values + weight * move
            left = np.sqrt(trust @ (noise + weight * noise_move) ** 2 / (trust @ noise**2))
    return blended, float(left)
