"""Arrays that are computed a block of time at a time, on request, without dask."""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike, NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

Read = Callable[[int, int], NDArray[Any]]

BLOCK_VALUES = 2**22


def block_length(shape: Sequence[int], values: int = BLOCK_VALUES) -> int:
    """How many times of an array fill one block."""
    return max(1, values // max(1, prod(shape[1:])))


def blocks(shape: Sequence[int], values: int = BLOCK_VALUES) -> Iterator[slice]:
    """Consecutive slices of the first axis, each of at most ``values`` values or else one time."""
    length = block_length(shape, values)
    return (slice(start, min(start + length, shape[0])) for start in range(0, shape[0], length))


class _Blocks(BackendArray):
    def __init__(self, read: Read, shape: Sequence[int], dtype: DTypeLike) -> None:
        self.read, self.shape, self.dtype = read, tuple(shape), np.dtype(dtype)

    def __deepcopy__(self, memo: object) -> "_Blocks":
        # Read-only, and ``read`` may hold locks and open files.
        return self

    def __getitem__(self, key: indexing.ExplicitIndexer) -> NDArray[Any]:
        if not isinstance(key, indexing.VectorizedIndexer):
            return self._get(key.tuple)
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._get)

    def _get(self, key: tuple[Any, ...]) -> NDArray[Any]:
        def within(block: NDArray[Any]) -> NDArray[Any]:
            for axis in range(len(key) - 1, 0, -1):
                block = block[(slice(None),) * axis + (key[axis],)]
            return block

        times = np.atleast_1d(np.arange(self.shape[0])[key[0]])
        length = block_length(self.shape, 4 * BLOCK_VALUES)
        # Never read across a long jump: an average year asks for one day in 365.
        jumps = np.flatnonzero(np.abs(np.diff(times)) > block_length(self.shape, 2**14)) + 1
        runs = [run[at : at + length] for run in np.split(times, jumps) for at in range(0, run.size, length)]

        def part(run: NDArray[Any]) -> NDArray[Any]:
            start, stop = int(run.min()), int(run.max()) + 1
            block = within(self.read(start, stop))
            return block if np.array_equal(run, np.arange(start, stop)) else block[run - start]

        frame = within(np.empty((0, *self.shape[1:]), self.dtype)).shape[1:]
        if len(runs) == 1:
            values = part(runs[0]).astype(self.dtype, copy=False)
            if prod(frame) < prod(self.shape[1:]):
                values = values.copy()  # a view would keep the whole block alive
        else:
            values = np.empty((times.size, *frame), self.dtype)
            done = 0
            for run in runs:
                values[done : done + run.size] = part(run)
                done += run.size
        return values[0, ...] if isinstance(key[0], int | np.integer) else values


def lazy_variable(
    dims: Sequence[str],
    shape: Sequence[int],
    read: Read,
    dtype: DTypeLike = np.float32,
    attrs: dict[str, Any] | None = None,
) -> xr.Variable:
    """A variable whose ``read(start, stop)`` returns whole frames of the first axis.

    Any indexing works, and long requests are read in bounded blocks, so one point's series fits in memory.
    ``read`` must be safe under threads. Nothing is cached.
    """
    return xr.Variable(dims, indexing.LazilyIndexedArray(_Blocks(read, shape, dtype)), attrs)
