"""The one lazy array: values are read or computed on request, in bounded blocks of time, without dask."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from math import prod
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike, NDArray
from xarray.backends import BackendArray
from xarray.core import indexing  # noqa: TID251

Read = Callable[[int, int], NDArray[Any]]
"""Whole frames of the first axis, from a start to a stop."""
Positions = Sequence[NDArray[np.intp]]
"""For each axis, at least one position, in ascending order."""
Select = Callable[[Positions], NDArray[Any]]
Key = tuple[Any, ...]
"""A slice or an array of positions for each dimension, time first."""
Compute = Callable[[Key], NDArray[Any]]
Value = TypeVar("Value")

BLOCK_VALUES = 2**22

_shared: ContextVar[dict[Hashable, Any] | None] = ContextVar("shared", default=None)


def block_length(shape: Sequence[int], values: int = BLOCK_VALUES) -> int:
    """How many times of an array fill one block."""
    return max(1, values // max(1, prod(shape[1:])))


def blocks(shape: Sequence[int], values: int = BLOCK_VALUES) -> Iterator[slice]:
    """Consecutive slices of the first axis, each of at most ``values`` values or else one time."""
    length = block_length(shape, values)
    return (slice(start, min(start + length, shape[0])) for start in range(0, shape[0], length))


def lazy_variable(
    dims: Sequence[Hashable],
    shape: Sequence[int],
    read: Read,
    dtype: DTypeLike = np.float32,
    attrs: dict[Any, Any] | None = None,
) -> xr.Variable:
    """A variable whose ``read(start, stop)`` returns whole frames of the first axis.

    Any indexing works, and long requests are read in bounded blocks, so one point's series fits in memory.
    ``read`` must be safe under threads. Nothing is cached.
    """
    return indexed_variable(dims, shape, partial(select_from_frames, read, shape), dtype, attrs)


def indexed_variable(
    dims: Sequence[Hashable],
    shape: Sequence[int],
    select: Select,
    dtype: DTypeLike = np.float32,
    attrs: dict[Any, Any] | None = None,
) -> xr.Variable:
    """A variable whose ``select(positions)`` returns the values at every combination of the positions."""
    return xr.Variable(dims, indexing.LazilyIndexedArray(_LazyArray(select, shape, dtype)), attrs)


def lazy_like(like: xr.DataArray, select: Select, name: Hashable, attrs: dict[Any, Any]) -> xr.DataArray:
    """A float32 ``indexed_variable`` on the coordinates of ``like``."""
    return xr.DataArray(indexed_variable(like.dims, like.shape, select, attrs=attrs), like.coords, name=name)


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


@contextmanager
def sharing() -> Iterator[None]:
    """While this thread takes one block of several arrays, what they have ``shared`` is made only once."""
    token = _shared.set({})
    try:
        yield
    finally:
        _shared.reset(token)


def shared(owner: object, key: Key, make: Callable[[], Value]) -> Value:
    """What ``make`` gives for a part of something that outlives the ``sharing``."""
    if (made := _shared.get()) is None:
        return make()
    parts = ((part.start, part.stop) if isinstance(part, slice) else part.tobytes() for part in key)
    name = id(owner), *parts
    if name not in made:
        made[name] = make()
    return made[name]


def select_from_frames(read: Read, shape: Sequence[int], positions: Positions) -> NDArray[Any]:
    """The values at some positions of an array of ``shape``, cut from blocks of whole frames."""
    times, cells = positions[0], [as_slice(axis) for axis in positions[1:]]
    is_cut = prod(axis.size for axis in positions[1:]) < prod(shape[1:])
    length = block_length(shape, BLOCK_VALUES if is_cut else 4 * BLOCK_VALUES)  # joining runs is a copy
    # Never read across a long jump: an average year asks for one day in 365.
    jumps = np.flatnonzero(np.diff(times) > block_length(shape, 2**14)) + 1
    runs = [run[at : at + length] for run in np.split(times, jumps) for at in range(0, run.size, length)]

    def cut(run: NDArray[np.intp]) -> NDArray[Any]:
        block = read(int(run[0]), int(run[-1]) + 1)
        for axis, index in enumerate(cells, 1):
            block = block[(slice(None),) * axis + (index,)]
        return block[as_slice(run - run[0])]

    values = concatenate_runs(cut, runs)
    return values.copy() if is_cut and len(runs) == 1 else values  # a view would keep the whole block alive


def concatenate_runs(
    values_at: Callable[[NDArray[np.intp]], NDArray[Any]], runs: Sequence[NDArray[np.intp]]
) -> NDArray[Any]:
    """The values at each run of times, joined. Unlike ``np.concatenate``, it holds one run at a time."""
    values = values_at(runs[0])
    if len(runs) > 1:
        stops = np.cumsum([run.size for run in runs])
        first, values = values, np.empty((stops[-1], *values.shape[1:]), values.dtype)
        values[: stops[0]] = first
        del first
        for run, stop in zip(runs[1:], stops[1:], strict=True):
            values[stop - run.size : stop] = values_at(run)
    return values


def as_slice(positions: NDArray[np.intp]) -> Any:
    """Consecutive positions as a slice, which reads without a copy. Others are returned as they are."""
    is_run = positions.size == 1 or (positions[1:] - positions[:-1] == 1).all()
    return slice(int(positions[0]), int(positions[-1]) + 1) if is_run else positions


class _LazyArray(BackendArray):
    """The adapter to xarray's indexing, which is not public and so is used nowhere else."""

    def __init__(self, select: Select, shape: Sequence[int], dtype: DTypeLike) -> None:
        self.select, self.shape, self.dtype = select, tuple(shape), np.dtype(dtype)

    def __deepcopy__(self, memo: object) -> "_LazyArray":
        return self  # read-only, and ``select`` may hold locks and open files

    def __getitem__(self, key: indexing.ExplicitIndexer) -> NDArray[Any]:
        parts = zip(key.tuple, self.shape, strict=True)
        if any(isinstance(part, slice) and not range(size)[part] for part, size in parts):
            return self._get(key.tuple)  # the adapter fails on an empty slice that runs backward
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._get)

    def _get(self, key: tuple[Any, ...]) -> NDArray[Any]:
        positions = [
            np.arange(*part.indices(size)) if isinstance(part, slice) else np.asarray(part)
            for part, size in zip(key, self.shape, strict=True)
        ]
        shape = [axis.size for axis in positions if axis.ndim]  # an integer drops its axis
        if 0 in shape:
            return np.empty(shape, self.dtype)
        values = self.select([axis.ravel() for axis in positions])
        return values.astype(self.dtype, copy=False).reshape(shape)
