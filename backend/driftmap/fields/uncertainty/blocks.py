"""A window cut into blocks that are nearly independent, for the jackknife.

A block is a span of whole maps that is longer than the residuals' memory. If the window holds few such spans,
the maps are also cut into tiles.
"""

from collections.abc import Callable
from math import ceil, isqrt

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Singles
from driftmap.fields.binning import lines
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.uncertainty.effective_size import effective_size

BLOCKS = 20
ENOUGH_SPANS = 8  # with this many, no map is cut
SAMPLES_PER_TILE = 5


def block_sums(
    record: FieldRecord, steps: slice, edges: Singles, transform: Callable[[Singles], Singles] | None = None
) -> Doubles:
    """The ``BinSums.sums`` of each block that holds increments, after any ``transform`` of the values."""
    size, length = effective_size(record), steps.stop - steps.start
    spans = int(np.clip(length // size.block_steps, 1, BLOCKS))
    wanted = 1 if spans >= ENOUGH_SPANS else min(ceil(BLOCKS / spans), int(size.over(1) // SAMPLES_PER_TILE))
    bins = lines.BinSums(edges, spans * max(1, wanted))
    tiles: list[slice | NDArray[np.intp]] = []
    for block in record.blocks(steps):
        frames, joined = record.increments(block)
        tiles = tiles or _tiles(record, frames, wanted)
        if transform:
            frames = transform(frames)
        span = (np.arange(block.start, block.stop) - steps.start) * spans // length
        for number, cells in enumerate(tiles):
            bins.add(np.ascontiguousarray(frames[:, cells]), np.where(joined, number * spans + span, -1))
    return bins.sums[bins.sums[..., lines.N].any(axis=1)]


def _tiles(record: FieldRecord, frames: Singles, wanted: int) -> list[slice | NDArray[np.intp]]:
    """At most ``wanted`` compact sets of cells, with about as many valid ones in each."""
    if wanted < 2:
        return [slice(None)]
    valid, (rows, columns) = np.isfinite(frames).sum(axis=0) > 0, record.data.shape[1:]
    bands = int(np.clip(isqrt(wanted * rows // columns), 1, wanted))

    def cut(cells: NDArray[np.intp], parts: int) -> list[NDArray[np.intp]]:
        seen = np.cumsum(valid[cells])
        return np.split(cells, seen.searchsorted(np.arange(1, parts) * seen[-1:].sum() / parts))

    by_column = (
        band[np.argsort(band % columns, kind="stable")] for band in cut(np.arange(valid.size), bands)
    )
    return [tile for band in by_column for tile in cut(band, wanted // bands)]
