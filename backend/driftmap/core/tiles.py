"""Cells' whole series, read a bounded tile of the grid at a time."""

from math import ceil

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.analysis import LARGEST_SHARD, split
from driftmap.core.arrays import Singles
from driftmap.core.kernel import kernel
from driftmap.core.threads import map_in_threads

Tile = tuple[slice, slice]
"""One row of values per cell."""

LARGEST_TILE = 2**14  # cells: on a short record, what is kept per cell outweighs the values
READ_VALUES = 2**20
SPIED_FRAMES = 12
PATCH = 16


def grid_shape(data: xr.DataArray) -> tuple[int, int]:
    """Rows and columns. A plain series is one cell."""
    return (data.shape[1], data.shape[2]) if data.ndim == 3 else (1, 1)


def tiles(data: xr.DataArray, times: int) -> list[Tile]:
    """Bands of whole rows, or parts of single rows when a row is too much."""
    rows, columns = grid_shape(data)
    cell_work = max(times, LARGEST_SHARD // LARGEST_TILE)
    if columns * cell_work > LARGEST_SHARD:
        parts = split(columns, cell_work)
        return [(slice(row, row + 1), part) for row in range(rows) for part in parts]
    return [(band, slice(0, columns)) for band in split(rows, columns * cell_work)]


def read_tile(
    data: xr.DataArray, tile: Tile, times: NDArray[np.intp], only: NDArray[np.intp] | slice = slice(None)
) -> tuple[NDArray[np.intp], Singles]:
    """The flat numbers of a tile's cells, or ``only`` some, and their series at ascending time indices."""
    rows, columns = (np.arange(part.start, part.stop) for part in tile)
    cells = (rows[:, None] * grid_shape(data)[1] + columns).ravel()
    series = np.empty((cells[only].size, times.size), np.float32)
    length = max(1, READ_VALUES // cells.size)
    # A season leaves long stretches out, which are worth skipping on all but the smallest tiles.
    jumps = np.flatnonzero(np.diff(times) > max(1, length // 64)) + 1
    done = 0
    for run in np.split(times, jumps):
        for wanted in np.split(run, run.searchsorted(np.arange(run[0] + length, run[-1] + 1, length))):
            if wanted.size:
                block = data.variable[(slice(wanted[0], wanted[-1] + 1), *tile)[: data.ndim]].values
                block = np.require(block.reshape(-1, cells.size)[:, only], np.float32, ["C", "W"])
                _transpose(block, wanted - wanted[0], series, done)
                done += wanted.size
    return cells[only], series


def read_sample(data: xr.DataArray, times: NDArray[np.intp], cells: int, rows: int) -> Singles:
    """The series of at most ``cells`` cells with data at these times, spread over about ``rows`` rows."""
    seen = np.zeros(grid_shape(data), bool)
    for index in times[spaced(times.size, SPIED_FRAMES)]:
        seen |= np.isfinite(data.variable[index].values)
    if seen.size <= cells or not seen.any():
        seen[:] = True
    row_of_cell = np.nonzero(seen)[0]
    if row_of_cell.size > cells:
        chosen = row_of_cell[spaced(row_of_cell.size, max(rows, ceil(cells / seen.sum(axis=1).max())))]
        seen[~np.isin(np.arange(len(seen)), chosen)] = False
    row, column = (index[spaced(index.size, cells)] for index in np.nonzero(seen))
    stretch = row * seen.shape[1] + column // max(1, LARGEST_SHARD // times.size)

    def read(near: NDArray[np.intp]) -> Singles:
        top, left, right = row[near[0]], column[near[0]], column[near[-1]]
        return read_tile(data, (slice(top, top + 1), slice(left, right + 1)), times, column[near] - left)[1]

    stretches = [np.flatnonzero(stretch == one) for one in np.unique(stretch)]
    series = np.concatenate(list(map_in_threads(read, stretches)))
    return np.where(np.isinf(series), np.float32(np.nan), series)


def spaced(length: int, count: int) -> NDArray[np.intp]:
    """At most ``count`` indices, evenly spread over ``range(length)``."""
    count = min(count, length)
    return ((np.arange(count) + 0.5) * length / count).astype(np.intp)


def drop_sparse(cells: NDArray[np.intp], series: Singles, least: int) -> tuple[NDArray[np.intp], Singles]:
    """The cells with at least ``least`` values. ``series`` is overwritten."""
    kept = _pack(series, least)
    return cells[kept], series[: kept.sum()]


def on_grid(data: xr.DataArray, cells: NDArray[np.intp], values: NDArray[np.floating]) -> Singles:
    """Values by cell (the first axis) as maps (the last axes), with NaN at the other cells."""
    maps = np.full((*values.shape[1:], np.prod(grid_shape(data))), np.nan, np.float32)
    maps[..., cells] = values.T
    return maps.reshape(values.shape[1:] + data.shape[1:])


@kernel(interpreted=20_000)
def _transpose(block: Singles, rows: NDArray[np.intp], series: Singles, at: int) -> None:
    for first in range(0, block.shape[1], PATCH):
        for start in range(0, rows.size, PATCH * PATCH):
            some = rows[start : start + PATCH * PATCH]
            for cell in range(first, min(first + PATCH, block.shape[1])):
                column, target = block[:, cell], series[cell, at + start :]
                for n in range(some.size):
                    target[n] = column[np.uintp(some[n])]


@kernel(interpreted=20_000)
def _pack(series: Singles, least: int) -> NDArray[np.bool_]:
    kept = np.zeros(len(series), np.bool_)
    filled = 0
    for cell in range(len(series)):
        source, target = series[cell], series[filled]
        count, infinite = np.int32(0), np.int32(0)
        for n in range(source.size):
            count += np.int32(abs(source[n]) < np.float32(np.inf))
            infinite += np.int32(abs(source[n]) == np.float32(np.inf))
        if count >= least:
            if filled < cell or infinite:
                for n in range(source.size):
                    target[n] = source[n] if abs(source[n]) < np.float32(np.inf) else np.float32(np.nan)
            kept[cell] = True
            filled += 1
    return kept
