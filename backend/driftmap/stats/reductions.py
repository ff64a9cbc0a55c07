"""Passes over a lazy field on every core, in bounded memory, and the kernels that they feed."""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.analysis import split
from driftmap.core.arrays import Singles
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.core.lazy import blocks
from driftmap.core.threads import map_in_threads

Rows = NDArray[np.intp]
Blocks = Iterator[tuple[Rows, Singles]]
Outcome = TypeVar("Outcome")

BLOCK_VALUES = 2**20


def read_frames(field: xr.DataArray, times: Rows | slice) -> Singles:
    """Some times of a field, in ascending order."""
    if not isinstance(times, slice) and times[-1] - times[0] == times.size - 1:
        times = slice(times[0], times[-1] + 1)
    return np.require(field.variable[times].values, np.float32, ["C", "W"])


def read_blocks(field: xr.DataArray, rows: Rows) -> Blocks:
    for block in blocks((rows.size, *field.shape[1:]), BLOCK_VALUES):
        yield rows[block], read_frames(field, rows[block])


def in_shards(
    field: xr.DataArray, work: Callable[[Blocks], Outcome], rows: Rows | None = None
) -> Iterator[Outcome]:
    """Give each shard's blocks to ``work``, and yield what it returns, in order of time."""
    chosen = np.arange(field.shape[0]) if rows is None else rows
    shards = split(chosen.size, prod(field.shape[1:]))
    return map_in_threads(lambda shard: work(read_blocks(field, chosen[shard])), shards)


def per_block(field: xr.DataArray, reduce: Callable[[Rows, Singles], NDArray[Any]]) -> NDArray[Any]:
    """Join what ``reduce`` makes of each block, along the first axis."""
    parts = in_shards(field, lambda shard: np.concatenate([reduce(rows, values) for rows, values in shard]))
    return np.concatenate(list(parts))


def area_mean(values: Singles, weights: NDArray[np.float64]) -> Singles:
    """The mean of each time of ``values[time, lat, lon]`` over its valid cells, given each row's weight."""
    totals, counts = row_sums(values)
    return ratio(totals @ weights, counts @ weights)


def ratio(numerator: NDArray[Any], denominator: NDArray[Any]) -> Singles:
    """NaN where the denominator is not positive."""
    quotient = np.full(np.shape(numerator), np.nan, np.float32)
    return np.divide(numerator, denominator, out=quotient, where=denominator > 0)


@kernel(fastmath=VECTOR_MATH)
def row_sums(values: Singles) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The sum and the count of the valid values along the last of three axes."""
    totals, counts = np.empty(values.shape[:2]), np.empty(values.shape[:2])
    for time in range(values.shape[0]):
        for row in range(values.shape[1]):
            line = values[time, row]
            total, count = 0.0, 0
            for column in range(line.size):
                valid = line[column] == line[column]
                total += line[column] if valid else 0.0
                count += valid
            totals[time, row], counts[time, row] = total, count
    return totals, counts


@kernel()
def add_valid(values: Singles, sums: NDArray[np.float64]) -> None:
    """Add ``values[time, cell]`` to each cell's count and sum, which are the rows of ``sums``."""
    counts, totals = sums[0], sums[1]
    for time in range(values.shape[0]):
        frame = values[time]
        for cell in range(frame.size):
            valid = frame[cell] == frame[cell]
            counts[cell] += 1.0 if valid else 0.0
            totals[cell] += frame[cell] if valid else 0.0


@kernel()
def column_sums(
    values: Singles, weights: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The weighted sum and the total weight of the valid values along the middle of three axes."""
    totals, shares = (
        np.zeros((values.shape[0], values.shape[2])),
        np.zeros((values.shape[0], values.shape[2])),
    )
    for time in range(values.shape[0]):
        total, share = totals[time], shares[time]
        for row in range(values.shape[1]):
            line, weight = values[time, row], weights[row]
            for column in range(line.size):
                valid = line[column] == line[column]
                total[column] += weight * line[column] if valid else 0.0
                share[column] += weight if valid else 0.0
    return totals, shares
