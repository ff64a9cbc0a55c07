"""Steadier maps from a short record, by moving each cell towards its neighbours as far as that helps."""

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles

RADII = (1, 2, 4, 8)  # cells
FARTHEST_MOVE = 3  # standard errors, so that a cell which truly differs keeps its own value
FEWEST_CELLS = 9


def borrow(
    values: Doubles, noise: Doubles, error: Doubles, where: NDArray[np.bool_]
) -> tuple[Doubles, float]:
    """The blended values, and the share of their sampling noise that is left.

    The first three arrays list the cells that are true in the map ``where``. ``noise`` is half the difference
    between the estimates from two halves of the record: a draw of the sampling error, with its correlation in
    space. It gives Stein's estimate of the squared error for each radius and weight, and the least one wins.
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
