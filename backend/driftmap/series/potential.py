"""The wells of a potential: its local minima, less the shallow ones that sampling error makes."""

import numpy as np

from driftmap.core.arrays import Doubles

SHALLOWEST_WELL = 0.1  # in units of the noise: the density dips by a tenth between two such wells
LEAST_OCCUPIED = 0.02


def find_wells(height: Doubles, counts: Doubles) -> list[int]:
    """The indices of the minima with a prominence of ``SHALLOWEST_WELL``, whose basins hold some data."""
    bottoms = np.flatnonzero((height[1:-1] < height[:-2]) & (height[1:-1] <= height[2:])) + 1
    wells = []
    for bottom in bottoms:
        reaches = []
        for side in (height[bottom::-1], height[bottom:]):
            deeper = np.flatnonzero(side < height[bottom])
            rise = side[: deeper[0]] if deeper.size else side
            if not deeper.size or rise.max() - height[bottom] >= SHALLOWEST_WELL:
                reaches.append(int(rise.argmax()))
        if (
            len(reaches) == 2
            and counts[bottom - reaches[0] : bottom + reaches[1] + 1].sum() >= LEAST_OCCUPIED * counts.sum()
        ):
            wells.append(int(bottom))
    return wells
