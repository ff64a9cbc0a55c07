"""Runs of nearby steps that share their bins, so that a window's sums are the sums of its steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import numpy as np

from driftmap.core.analysis import split
from driftmap.core.arrays import Indices, Singles
from driftmap.fields.binning.record import FieldRecord

SHORTEST_RUN = 32
WINDOWS_PER_RUN = 4  # a run also reads half a window on each side, which this keeps to a quarter more
FINEST_WINDOW = 128  # a window of twice this or more moves several steps at a time
SAMPLED_FRAMES = 8
SAMPLED_VALUES = 2**15


@dataclass(frozen=True)
class Run:
    """The increments in ``reach`` fall in groups, and window ``n`` pools ``first[n]`` up to ``stop[n]``."""

    reach: slice
    group_of_step: Indices
    group_count: int
    first: Indices
    stop: Indices
    window_of_row: Indices

    def groups(self, steps: slice) -> Indices:
        """The group of each of some increments; -1 for one that does not exist."""
        return self.group_of_step[steps.start - self.reach.start : steps.stop - self.reach.start]

    def sample(self, record: FieldRecord) -> Singles:
        return sample_values(record, self.reach)


def sample_values(record: FieldRecord, steps: slice) -> Singles:
    """Starting values from all over some steps."""
    if record.held is not None:
        values = record.frames(steps.start, steps.stop).reshape(-1)
    else:
        times = np.unique(np.linspace(steps.start, steps.stop - 1, SAMPLED_FRAMES).astype(int))
        values = np.concatenate([record.frames(time, time + 1)[0] for time in times])
    stride = max(1, values.size // SAMPLED_VALUES)
    while np.gcd(stride, record.cells) > 1:  # or it would visit the same cells at every time
        stride += 1
    return values[::stride]


def window_shards(record: FieldRecord, window: int, states: int) -> list[slice]:
    """Shards long enough that the steps which two of them both read are the lesser part."""
    shards = split(record.steps, max(record.cells, 16 * states))
    most = max(1, record.steps // (2 * window))
    return shards if len(shards) <= most else _even(slice(0, record.steps), most)


def runs(record: FieldRecord, window: int, shard: slice) -> Iterator[Run]:
    """Cut a shard into runs."""
    first, stop = record.windows(window)
    grain = max(1, min(window, record.steps) // FINEST_WINDOW)
    length = max(SHORTEST_RUN, WINDOWS_PER_RUN * window)
    for rows in _even(shard, ceil((shard.stop - shard.start) / length)):
        low = (first[rows] + grain // 2) // grain
        high = np.where(stop[rows] == record.steps, stop[rows] + grain - 1, stop[rows] + grain // 2) // grain
        low = np.minimum(low, np.arange(rows.start, rows.stop) // grain)
        high = np.maximum(high, np.arange(rows.start, rows.stop) // grain + 1)
        moved = np.diff(low + high, prepend=-1) > 0
        reach = slice(int(low[0]) * grain, min(int(high[-1]) * grain, record.steps))
        groups = np.where(record.step.joined[reach], np.arange(reach.stop - reach.start) // grain, -1)
        yield Run(
            reach,
            groups,
            int(high[-1] - low[0]),
            low[moved] - low[0],
            high[moved] - low[0],
            moved.cumsum() - 1,
        )


def _even(steps: slice, count: int) -> list[slice]:
    bounds = np.linspace(steps.start, steps.stop, count + 1).astype(int).tolist()
    return [slice(*pair) for pair in pairwise(bounds)]
