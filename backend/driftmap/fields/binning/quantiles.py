"""Exact quantiles of a whole record, in bounded memory, by radix selection.

One pass counts values by the leading bits of their ``sort_key``, which tells the bucket of every rank that is
wanted; a second counts single values in those buckets. Both counts add up over shards.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays, Stage, split
from driftmap.core.arrays import Doubles, Indices
from driftmap.core.kernel import kernel
from driftmap.fields.binning.record import FieldRecord
from driftmap.stats.elementary import sort_key, value_of

Keys = NDArray[np.uint32]

# Few enough buckets to stay in cache, and enough that only a few values in a hundred reach the second count.
TRAILING_BITS = 11
BUCKETS = 2 ** (32 - TRAILING_BITS)


def quantile_stages(record: FieldRecord, states: int) -> list[Stage]:
    """Stages that leave ``edges``: NumPy's default quantiles at ``k / states``, with tied ones merged."""
    shards = split(record.steps + 1, record.cells)
    return [
        Stage("Ranking the values", shards, partial(_count_buckets, record), partial(_find_buckets, states)),
        Stage("Finding the quantiles", shards, partial(_count_values, record), _find_edges),
    ]


def _bits(record: FieldRecord, times: slice) -> Iterator[Keys]:
    for block in record.blocks(times):
        yield record.frames(block.start, block.stop).reshape(-1).view(np.uint32)


def _count_buckets(record: FieldRecord, state: Arrays, times: slice) -> Arrays:
    counts = np.zeros(BUCKETS, np.uint32)
    for bits in _bits(record, times):
        _add_to_buckets(bits, counts)
    filled = np.flatnonzero(counts != 0)
    return {"bucket": filled.astype(np.uint32), "count": counts[filled]}


def _find_buckets(states: int, state: Arrays, parts: Iterable[Arrays]) -> Arrays:
    buckets, counts = merge_tallies((part["bucket"], part["count"]) for part in parts)
    reached = np.cumsum(counts)
    below, remainder = np.divmod((reached[-1] - 1) * np.arange(states + 1), states)
    ranks = np.stack([below, below + (remainder > 0)], axis=1).ravel()
    found = reached.searchsorted(ranks, "right")
    return {
        "bucket": buckets[found],
        "rank": ranks - (reached - counts)[found],
        "fullest": counts[found].max(keepdims=True),
        "fraction": remainder / states,
    }


def _count_values(record: FieldRecord, state: Arrays, times: slice) -> Arrays:
    """A ``place`` counts through the values that the wanted buckets can hold."""
    buckets, is_wanted = np.unique(state["bucket"]), np.zeros(BUCKETS, np.uint8)
    is_wanted[buckets] = 1
    keys = np.concatenate([_in_buckets(bits, is_wanted) for bits in _bits(record, times)])
    keys.sort()
    places, counts = _tally(keys, buckets)
    return {"place": places, "count": counts}


def _find_edges(state: Arrays, parts: Iterable[Arrays]) -> Arrays:
    buckets, rows = np.unique(state["bucket"], return_inverse=True)
    counts = np.zeros(buckets.size << TRAILING_BITS, np.uint32 if state["fullest"] < 2**32 else np.uint64)
    for part in parts:
        _add_at(counts, part["place"], part["count"])
    below, above = _ranked(counts.reshape(buckets.size, -1), buckets, rows, state["rank"]).reshape(-1, 2).T
    edges = np.unique(below + (above - below) * state["fraction"])
    return {"edges": edges.repeat(2) if edges.size == 1 else edges}


def merge_tallies(tallies: Iterable[tuple[Keys, NDArray[np.integer]]]) -> tuple[Keys, NDArray[np.int64]]:
    """Add up counts that are listed by ascending key."""
    keys, counts = (np.concatenate(column) for column in zip(*tallies, strict=True))
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    first = np.flatnonzero(np.diff(keys, prepend=~keys[:1]))
    return keys[first], np.add.reduceat(counts[order].astype(np.int64), first)


@kernel()
def _add_to_buckets(bits: Keys, counts: Keys) -> None:
    for i in range(bits.size):
        if bits[i] & 0x7F800000 != 0x7F800000:  # finite
            counts[sort_key(bits[i]) >> np.uint32(TRAILING_BITS)] += 1


@kernel()
def _in_buckets(bits: Keys, is_wanted: NDArray[np.uint8]) -> Keys:
    keys = np.empty(bits.size + 1, np.uint32)
    found = np.uint64(0)
    for i in range(bits.size):
        key = sort_key(bits[i])
        keys[found] = key
        found += is_wanted[key >> np.uint32(TRAILING_BITS)]
    return keys[:found].copy()


@kernel()
def _tally(ordered: Keys, buckets: Keys) -> tuple[Keys, Keys]:
    """The distinct places of sorted keys, and their counts."""
    places, counts = np.empty(ordered.size, np.uint32), np.zeros(ordered.size, np.uint32)
    row, last = 0, -1
    for i in range(ordered.size):
        while buckets[row] < ordered[i] >> TRAILING_BITS:
            row += 1
        last += (i == 0) | (ordered[i] != ordered[i - 1])
        places[last] = row << TRAILING_BITS | ordered[i] & (2**TRAILING_BITS - 1)
        counts[last] += 1
    return places[: last + 1], counts[: last + 1]


@kernel()
def _add_at(counts: NDArray[Any], places: Keys, found: Keys) -> None:
    for i in range(places.size):
        counts[places[i]] += found[i]


@kernel()
def _ranked(counts: NDArray[Any], buckets: Keys, rows: Indices, ranks: Indices) -> Doubles:
    """The value of each rank within the bucket of its row."""
    values = np.empty(ranks.size)
    for n in range(ranks.size):
        trailing, reached = 0, np.int64(counts[rows[n], 0])
        while reached <= ranks[n]:
            trailing += 1
            reached += np.int64(counts[rows[n], trailing])
        values[n] = value_of(np.uint32(buckets[rows[n]] << TRAILING_BITS | trailing))
    return values
