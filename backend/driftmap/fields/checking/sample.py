"""The part of a record on which a method is chosen, or a fit is checked as it ends."""

from math import ceil, prod, sqrt
from typing import NamedTuple

import numpy as np
import xarray as xr

from driftmap.core.analysis import SHARDS_TO_FILL_CORES
from driftmap.core.arrays import Indices
from driftmap.core.lazy import Key
from driftmap.core.threads import map_in_threads
from driftmap.core.tiles import SPIED_FRAMES, spaced
from driftmap.fields.binning.record import FieldRecord

FEWEST_VALUES, MOST_VALUES = 2**17, 2**20
ONE_VALUE_IN = 256
FEWEST_CELLS, MOST_CELLS = 9, 1024
MOST_TIMES = 2**16


class CellSample(NamedTuple):
    data: xr.DataArray
    first: int
    """The position of its first time in the record."""
    cells: Indices
    """Its cells' positions in a flattened map of the record."""


def take_sample(data: xr.DataArray) -> CellSample:
    """For the check: the record's last times, on a coarser grid."""
    first = max(0, data.shape[0] - MOST_TIMES)
    values = np.clip(data.size // ONE_VALUE_IN, FEWEST_VALUES, MOST_VALUES)
    wanted = int(np.clip(values // (data.shape[0] - first), FEWEST_CELLS, MOST_CELLS))
    grid = coarser_grid(data[first:], wanted)
    cells = np.arange(prod(data.shape[1:])).reshape(data.shape[1:])[np.ix_(*grid)]
    return CellSample(read_cells(data[first:], grid), first, cells.reshape(-1))


def coarser_grid(data: xr.DataArray, wanted: int) -> tuple[Indices, ...]:
    """The rows and columns of about ``wanted`` cells, spread evenly over those with data."""
    if prod(data.shape[1:]) <= wanted:
        return tuple(map(np.arange, data.shape[1:]))
    spied = spaced(data.shape[0], SPIED_FRAMES)
    seen = np.any([np.isfinite(data.variable[index].values) for index in spied], axis=0)
    seen |= not seen.any()
    across = min(seen.any(axis=0).sum(), ceil(sqrt(wanted)))
    rows = _spread_over(seen.sum(axis=1), wanted // across)
    return rows, _spread_over(seen[rows].sum(axis=0), wanted // rows.size)


def read_cells(data: xr.DataArray, grid: tuple[Indices, ...]) -> xr.DataArray:
    """Read on every core, because a few cells of a file cost nearly as much as whole frames."""
    chosen = data[(slice(None), *grid)]
    # In a file that xarray opened they cost far more, since each cell is a read of its own.
    source, cells = (data, np.ix_(*grid)) if "source" in data.encoding else (chosen, ())
    cut: Key = (slice(None), *cells)
    parts = FieldRecord.of(source).blocks(slice(0, len(data)), ceil(len(data) / SHARDS_TO_FILL_CORES))
    values = map_in_threads(lambda times: source.variable[times].values[cut], parts)
    return chosen.copy(data=np.concatenate(list(values)))


def _spread_over(counts: Indices, wanted: int) -> Indices:
    """At most ``wanted`` positions, at equal quantiles of the counts."""
    if np.count_nonzero(counts) <= wanted:
        return np.flatnonzero(counts)
    return np.unique(counts.cumsum().searchsorted(spaced(counts.sum(), wanted), "right"))
