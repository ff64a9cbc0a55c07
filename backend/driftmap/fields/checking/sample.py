"""The part of a record on which a fit is checked as it ends: a coarser grid, over at most so many times."""

from math import ceil, prod, sqrt
from typing import NamedTuple

import numpy as np
import xarray as xr

from driftmap.core.arrays import Indices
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
    """The record's last times, at rows and columns that are spread evenly over its cells with data."""
    first = max(0, data.shape[0] - MOST_TIMES)
    data, cells = data[first:], np.arange(prod(data.shape[1:])).reshape(data.shape[1:])
    values = np.clip(data.size // ONE_VALUE_IN, FEWEST_VALUES, MOST_VALUES)
    wanted = int(np.clip(values // data.shape[0], FEWEST_CELLS, MOST_CELLS))
    if cells.size > wanted:
        spied = spaced(data.shape[0], SPIED_FRAMES)
        seen = np.any([np.isfinite(data.variable[index].values) for index in spied], axis=0)
        seen |= not seen.any()
        across = min(seen.any(axis=0).sum(), ceil(sqrt(wanted)))
        rows = _spread_over(seen.sum(axis=1), wanted // across)
        columns = _spread_over(seen[rows].sum(axis=0), wanted // rows.size)
        data, cells = data[:, rows, columns], cells[np.ix_(rows, columns)]
    blocks = FieldRecord.of(data).blocks(slice(0, data.shape[0]))
    held = data.copy(data=np.concatenate([data.variable[times].values for times in blocks]))
    return CellSample(held, first, cells.reshape(-1))


def _spread_over(counts: Indices, wanted: int) -> Indices:
    """At most ``wanted`` positions, at equal quantiles of the counts."""
    if np.count_nonzero(counts) <= wanted:
        return np.flatnonzero(counts)
    return np.unique(counts.cumsum().searchsorted(spaced(counts.sum(), wanted), "right"))
