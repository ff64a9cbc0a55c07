"""Exact quantiles of a whole record, in bounded memory, by radix selection.

A float32's bits, with the negative ones flipped, sort as the numbers do. One pass counts values by their
leading bits, which tells the bucket of every rank that is wanted; a second counts single values in those
buckets. Both counts add up over shards.
"""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays, Stage, split
from driftmap.core.kernel import kernel
from driftmap.fields.binning.record import FieldRecord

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
    buckets, counts = _merge((part["bucket"], part["count"]) for part in parts)
    reached = np.cumsum(counts)
    below, remainder = np.divmod((reached[-1] - 1) * np.arange(states + 1), states)
    ranks = np.stack([below, below + (remainder > 0)])
    found = reached.searchsorted(ranks, "right")
    wanted = np.unique(found)
    skipped = (reached[wanted] - np.cumsum(counts[wanted]))[wanted.searchsorted(found)]
    return {"wanted": buckets[wanted], "ranks": ranks - skipped, "fraction": remainder / states}


def _count_values(record: FieldRecord, state: Arrays, times: slice) -> Arrays:
    wanted = np.zeros(BUCKETS, np.uint8)
    wanted[state["wanted"]] = 1
    keys, counts = _merge(
        np.unique(_in_buckets(bits, wanted), return_counts=True) for bits in _bits(record, times)
    )
    return {"key": keys, "count": counts.astype(np.uint32)}


def _find_edges(state: Arrays, parts: Iterable[Arrays]) -> Arrays:
    wanted = state["wanted"]
    row = np.zeros(BUCKETS, np.uint16)
    row[wanted] = np.arange(wanted.size)
    counts = np.zeros((wanted.size, 2**TRAILING_BITS), np.int64)
    for part in parts:
        _add_to_values(part["key"], part["count"], row, counts)
    reached = np.cumsum(counts, out=counts.reshape(-1))
    bucket, trailing = np.divmod(reached.searchsorted(state["ranks"], "right"), 2**TRAILING_BITS)
    keys = wanted[bucket] << TRAILING_BITS | trailing.astype(np.uint32)
    below, above = np.where(keys >> 31, keys & 0x7FFFFFFF, ~keys).view(np.float32).astype(float)
    edges = np.unique(below + (above - below) * state["fraction"])
    return {"edges": edges.repeat(2) if edges.size == 1 else edges}


def _merge(tallies: Iterable[tuple[Keys, NDArray[np.integer]]]) -> tuple[Keys, NDArray[np.int64]]:
    """Add up counts that are listed by ascending key."""
    keys, counts = (np.concatenate(column) for column in zip(*tallies, strict=True))
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    first = np.flatnonzero(np.diff(keys, prepend=~keys[:1]))
    return keys[first], np.add.reduceat(counts[order].astype(np.int64), first)


@kernel(inline="always")
def _key(bits: np.uint32) -> np.uint32:
    return np.uint32(bits ^ (np.uint32(np.int32(bits) >> 31) | np.uint32(0x80000000)))


@kernel()
def _add_to_buckets(bits: Keys, counts: Keys) -> None:
    for i in range(bits.size):
        if bits[i] & 0x7F800000 != 0x7F800000:  # finite
            counts[_key(bits[i]) >> np.uint32(TRAILING_BITS)] += 1


@kernel()
def _in_buckets(bits: Keys, wanted: NDArray[np.uint8]) -> Keys:
    keys = np.empty(bits.size + 1, np.uint32)
    found = np.uint64(0)
    for i in range(bits.size):
        key = _key(bits[i])
        keys[found] = key
        found += wanted[key >> np.uint32(TRAILING_BITS)]
    return keys[:found]


@kernel()
def _add_to_values(keys: Keys, found: Keys, row: NDArray[np.uint16], counts: NDArray[np.int64]) -> None:
    for i in range(keys.size):
        counts[row[keys[i] >> TRAILING_BITS], keys[i] & (2**TRAILING_BITS - 1)] += found[i]
