"""Lazy fields that are computed cell by cell from others."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.lazy import Positions, as_slice, blocks, concatenate_runs, lazy_like

# A slice or an array of positions for each dimension, time first.
Key = tuple[Any, ...]
Compute = Callable[[Key], NDArray[Any]]


def derive(
    like: xr.DataArray, compute: Compute, name: str, attrs: dict[str, Any], cost_per_time: int = 0
) -> xr.DataArray:
    """A lazy array on the coordinates of ``like``. Only the times and cells that are asked for are computed.

    ``cost_per_time`` is how many values ``compute`` holds for each time, besides those of the cells.
    """

    def select(positions: Positions) -> NDArray[Any]:
        times, *cells = positions
        cost = prod(axis.size for axis in cells) + cost_per_time
        runs = [times[block] for block in blocks((times.size, cost))]
        return concatenate_runs(
            lambda run: np.asarray(compute((as_slice(run), *map(as_slice, cells))), np.float32), runs
        )

    return lazy_like(like, select, name, attrs)
