"""Batches of consecutive steps that share their bins, so that a window's sums are the sums of its steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np

from driftmap.core.analysis import equal_parts, split
from driftmap.core.arrays import Indices
from driftmap.fields.binning.record import FieldRecord

SHORTEST_BATCH = 32
WINDOWS_PER_BATCH = 4  # a batch also reads half a window on each side, which this keeps to a quarter more
FINEST_WINDOW = 128  # a window of twice this or more moves several steps at a time


@dataclass(frozen=True)
class Batch:
    """The ``steps_read`` fall in groups, and window ``n`` pools groups ``first[n]`` up to ``stop[n]``."""

    steps_read: slice
    group_of_step: Indices
    group_count: int
    first: Indices
    stop: Indices
    window_of_row: Indices

    def groups(self, steps: slice) -> Indices:
        """The group of each of some increments; -1 for one that does not exist."""
        return self.group_of_step[steps.start - self.steps_read.start : steps.stop - self.steps_read.start]


def window_shards(record: FieldRecord, window: int, states: int) -> list[slice]:
    """Shards long enough that the steps which two of them both read are the lesser part."""
    shards = split(record.steps, max(record.cells, 16 * states))
    most = max(1, record.steps // (2 * window))
    return shards if len(shards) <= most else equal_parts(slice(0, record.steps), most)


def batches(record: FieldRecord, window: int, shard: slice) -> Iterator[Batch]:
    """Cut a shard into batches. In a long window, each ``stride`` steps make one group."""
    first, stop = record.windows(window)
    stride = max(1, min(window, record.steps) // FINEST_WINDOW)
    length = max(SHORTEST_BATCH, WINDOWS_PER_BATCH * window)
    for rows in equal_parts(shard, ceil((shard.stop - shard.start) / length)):
        low = (first[rows] + stride // 2) // stride
        high = (stop[rows] + np.where(stop[rows] == record.steps, stride - 1, stride // 2)) // stride
        low = np.minimum(low, np.arange(rows.start, rows.stop) // stride)
        high = np.maximum(high, np.arange(rows.start, rows.stop) // stride + 1)
        moved = np.diff(low + high, prepend=-1) > 0
        read = slice(int(low[0]) * stride, min(int(high[-1]) * stride, record.steps))
        groups = np.where(record.step.joined[read], np.arange(read.stop - read.start) // stride, -1)
        first_group, stop_group = low[moved] - low[0], high[moved] - low[0]
        yield Batch(read, groups, int(high[-1] - low[0]), first_group, stop_group, moved.cumsum() - 1)
