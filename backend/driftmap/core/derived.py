"""Lazy fields that are computed cell by cell from others."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from driftmap.core.lazy import blocks

# A slice or an array of positions for each dimension, time first.
Key = tuple[Any, ...]
Compute = Callable[[Key], NDArray[Any]]


class _Derived(BackendArray):
    def __init__(self, compute: Compute, shape: tuple[int, ...], cost_per_time: int) -> None:
        self.compute, self.shape, self.cost_per_time = compute, shape, cost_per_time
        self.dtype = np.dtype(np.float32)

    def __deepcopy__(self, memo: object) -> "_Derived":
        return self

    def __getitem__(self, key: indexing.ExplicitIndexer) -> NDArray[Any]:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._get)

    def _get(self, key: Key) -> NDArray[Any]:
        positions = [np.atleast_1d(np.arange(size)[part]) for size, part in zip(self.shape, key, strict=True)]
        shape = [part.size for part in positions]
        values = np.empty(shape, self.dtype)
        if values.size:
            cells = [as_slice(part) for part in positions[1:]]
            runs = list(blocks((shape[0], values[0].size + self.cost_per_time)))
            if len(runs) == 1:
                values = self.compute((as_slice(positions[0]), *cells)).astype(self.dtype, copy=False)
            else:
                for run in runs:
                    values[run] = self.compute((as_slice(positions[0][run]), *cells))
        return values.reshape(
            [size for size, part in zip(shape, key, strict=True) if np.ndim(part) or isinstance(part, slice)]
        )


def as_slice(positions: NDArray[Any]) -> Any:
    """Consecutive positions as a slice, which reads without a copy."""
    return slice(int(positions[0]), int(positions[-1]) + 1) if (np.diff(positions) == 1).all() else positions


def derive(
    like: xr.DataArray, compute: Compute, name: str, attrs: dict[str, Any], cost_per_time: int = 0
) -> xr.DataArray:
    """A lazy array on the coordinates of ``like``. Only the times and cells that are asked for are computed.

    ``cost_per_time`` is how many values ``compute`` holds for each time, besides those of the cells.
    """
    lazy = indexing.LazilyIndexedArray(_Derived(compute, like.shape, cost_per_time))
    return xr.DataArray(xr.Variable(like.dims, lazy, attrs), like.coords, name=name)
