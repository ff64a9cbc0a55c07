"""Passes over a lazy field on every core, in bounded memory, and the kernels that they feed."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from math import prod
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.analysis import split
from driftmap.core.arrays import Doubles, Singles
from driftmap.core.effort import declare_heavy
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.core.lazy import as_slice, blocks
from driftmap.core.threads import map_in_threads

Rows = NDArray[np.intp]
Blocks = Iterator[tuple[Rows, Singles]]
Outcome = TypeVar("Outcome")

BLOCK_VALUES = 2**21
ROWS_AT_ONCE = 4  # each is read in order, and the sums are loaded and stored once for all


def read_frames(field: xr.DataArray, times: Rows | slice) -> Singles:
    """Some times of a field, in ascending order."""
    return np.require(field.variable[times].values, np.float32, ["C", "W"])


def read_blocks(field: xr.DataArray, rows: Rows) -> Blocks:
    for block in blocks((rows.size, *field.shape[1:]), BLOCK_VALUES):
        yield rows[block], read_frames(field, as_slice(rows[block]))


def in_shards(
    field: xr.DataArray, work: Callable[[Blocks], Outcome], rows: Rows | None = None
) -> Iterator[Outcome]:
    """Give each shard's blocks to ``work``, and yield what it returns, in order of time."""
    chosen = np.arange(field.shape[0]) if rows is None else rows
    if chosen.size == field.shape[0] > 1 and prod(field.shape[1:]) > 1:
        declare_heavy()
    shards = split(chosen.size, prod(field.shape[1:]))
    return map_in_threads(lambda shard: work(read_blocks(field, chosen[shard])), shards)


def per_block(field: xr.DataArray, reduce: Callable[[Rows, Singles], NDArray[Any]]) -> NDArray[Any]:
    """Join what ``reduce`` makes of each block, along the first axis."""
    parts = in_shards(field, lambda shard: np.concatenate([reduce(rows, values) for rows, values in shard]))
    return np.concatenate(list(parts))


def group_sums(field: xr.DataArray, rows: Rows, groups: Rows, dtype: type = float) -> NDArray[Any]:
    """The sum and the count of each cell's valid values at some times, as ``(2, group, cell)``.

    ``groups`` labels every time of the field and never falls. Those that ``rows`` lack are left out.
    """
    cells, present = prod(field.shape[1:]), np.unique(groups[rows])

    def add(shard: Blocks) -> dict[int, Doubles]:
        sums: dict[int, Doubles] = defaultdict(lambda: np.zeros((2, cells)))
        for times, values in shard:
            labels, firsts = np.unique(groups[times], return_index=True)
            for group, run in zip(labels, np.split(values.reshape(-1, cells), firsts[1:]), strict=True):
                add_valid(run, np.ones(len(run)), *sums[group])
        return sums

    totals: NDArray[Any] = np.zeros((2, present.size, cells), dtype)
    for sums in in_shards(field, add, rows):
        for group, own in sums.items():
            totals[:, present.searchsorted(group)] += own
    return totals


def area_mean(values: Singles, weights: Doubles) -> Singles:
    """The mean of each time of ``values[time, lat, lon]`` over its valid cells, given each row's weight."""
    totals, counts = row_sums(values)
    return ratio(totals @ weights, counts @ weights)


def ratio(numerator: NDArray[Any], denominator: NDArray[Any]) -> Singles:
    """NaN where the denominator is not positive."""
    quotient = np.full(np.shape(numerator), np.nan, np.float32)
    return np.divide(numerator, denominator, out=quotient, where=denominator > 0)


@kernel(fastmath=VECTOR_MATH)
def row_sums(values: Singles) -> tuple[Doubles, Doubles]:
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
def add_valid(rows: Singles, weights: Doubles, totals: Doubles, shares: Doubles) -> None:
    """Add each column's weighted valid values to ``totals``, and their weights to ``shares``."""
    last = len(rows) - 1
    for first in range(0, len(rows), ROWS_AT_ONCE):
        for column in range(totals.size):
            total, share = totals[column], shares[column]
            for index in range(first, first + ROWS_AT_ONCE):
                value, weight = rows[min(index, last), column], weights[min(index, last)]
                valid = (value == value) & (index <= last)
                total, share = total + (weight * value if valid else 0.0), share + (weight if valid else 0.0)
            totals[column], shares[column] = total, share


@kernel()
def column_sums(values: Singles, weights: Doubles) -> tuple[Doubles, Doubles]:
    """The weighted sum and the total weight of the valid values along the middle of three axes."""
    sums = np.zeros((2, values.shape[0], values.shape[2]))
    for time in range(len(values)):
        add_valid(values[time], weights, sums[0, time], sums[1, time])
    return sums[0], sums[1]
