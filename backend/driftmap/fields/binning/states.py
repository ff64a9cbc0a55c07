"""States: the intervals between ascending edges, and the sums that are kept for each.

State ``k`` holds ``edges[k] <= x < edges[k + 1]``. The outer states also take what lies beyond them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.kernel import kernel

Index = tuple[Singles, NDArray[np.uint16], np.float32, np.float32]

SLOTS_PER_STATE = 256
SPLIT = 2**15  # marks a slot that holds an edge


def midpoints(edges: NDArray[Any]) -> Doubles:
    """The value that stands for each state."""
    return (edges[:-1].astype(float) + edges[1:]) / 2


@kernel()
def round_up(edge: float) -> np.float32:
    """The float32 that splits float32 values exactly where ``edge`` does."""
    rounded = np.float32(edge)
    return np.nextafter(rounded, np.float32(np.inf)) if rounded < edge else rounded


@kernel()
def float32_edges(edges: Doubles) -> Singles:
    """Each edge, rounded up."""
    rounded = np.empty(edges.size, np.float32)
    for k in range(edges.size):
        rounded[k] = round_up(edges[k])
    return rounded


@kernel()
def count_edges(edges: NDArray[Any]) -> int:
    """How many edges come before the NaN that pad a row whose tied edges have merged."""
    count = edges.size
    while count and np.isnan(edges[count - 1]):
        count -= 1
    return count


@kernel()
def state_index(edges: Singles, lookups: int) -> Index:
    """A bucket index: equal slots over the inner edges, so narrow that few of the ``lookups`` must search."""
    return _index(edges[1 : max(1, count_edges(edges) - 1)], lookups)


@kernel()
def _index(cuts: Singles, lookups: int) -> Index:
    """Its table holds the number of ``cuts`` below each slot. The outer slots take what lies beyond them."""
    slots = max(1, min(SLOTS_PER_STATE * cuts.size, lookups))
    low, scale = np.float32(0), np.float32(0)
    if cuts.size:
        low, scale = cuts[0], np.float32(min(slots / np.float64(cuts[-1] - cuts[0]), 1e37))
    table, filled = np.empty(slots + 4, np.uint16), np.int64(0)
    for state in range(cuts.size):
        slot = np.int64(_slot(cuts[state], low, scale, np.float32(slots + 2)))
        if slot >= filled:
            table[filled:slot].fill(state)
            table[slot], filled = state + SPLIT, slot + 1
    table[filled:].fill(cuts.size)
    return cuts, table, low, scale


@kernel(inline="always")
def _slot(value: np.float32, low: np.float32, scale: np.float32, last: np.float32) -> np.uint32:
    place = (value - low) * scale + np.float32(1.5)
    place = place if place > np.float32(0) else np.float32(0)
    return np.uint32(np.int32(place if place < last else last))


@kernel()
def _find_slots(values: Singles, index: Index, slots: NDArray[np.uint32]) -> None:
    """The first half of a search. It has its own loop, which vectorises."""
    _, table, low, scale = index
    last = np.float32(table.size - 2)
    for i in range(values.size):
        slots[i] = _slot(values[i], low, scale, last)


@kernel(_nrt=False)  # counting references to its arrays would take fifty times as long as the search
def _state_in_slot(value: np.float32, slot: np.uint32, cuts: Singles, table: NDArray[np.uint16]) -> np.uint64:
    """The second half, on the first two parts of an index. A missing value gets state 0."""
    state = np.uint64(table[slot])
    if state >= np.uint64(SPLIT):
        state, highest = state - np.uint64(SPLIT), np.uint64(table[slot + np.uint32(1)] % SPLIT)
        while state < highest:
            middle = (state + highest) >> np.uint64(1)
            state, highest = (middle + np.uint64(1), highest) if value >= cuts[middle] else (state, middle)
    return state


@kernel()
def assign_states(values: Singles, index: Index, states: NDArray[np.uint32]) -> None:
    """Write each value's state."""
    cuts, table, _, _ = index
    _find_slots(values, index, states)
    for i in range(values.size):
        states[i] = _state_in_slot(values[i], states[i], cuts, table)


def pool_windows(sums: Doubles, first: Indices, stop: Indices) -> Doubles:
    """Row ``n`` is the total of ``sums[first[n]:stop[n]]``, at a cost that does not grow with the window.

    A window is a stored suffix plus a running prefix. Nothing is subtracted, so a huge value leaves no
    rounding behind it. Neither bound may fall.
    """
    return _pool_rows(sums.reshape(len(sums), -1), first, stop).reshape(-1, *sums.shape[1:])


@kernel()
def _pool_rows(sums: Doubles, first: Indices, stop: Indices) -> Doubles:
    width, longest = sums.shape[1], 0
    for n in range(first.size):
        longest = max(longest, stop[n] - first[n])
    pooled, suffixes, prefix = np.empty((first.size, width)), np.empty((longest + 1, width)), np.empty(width)
    split = added = -1
    for n in range(first.size):
        if first[n] >= split:
            split = added = stop[n]
            for j in range(width):
                suffixes[0, j] = prefix[j] = 0
            for back in range(1, split - first[n] + 1):
                for j in range(width):
                    suffixes[back, j] = suffixes[back - 1, j] + sums[split - back, j]
        for row in range(added, stop[n]):
            for j in range(width):
                prefix[j] += sums[row, j]
        added = stop[n]
        for j in range(width):
            pooled[n, j] = suffixes[split - first[n], j] + prefix[j]
    return pooled


@kernel()
def kramers_moyal(count: float, mean: float, variance: float, dt: float, raw: bool) -> tuple[float, float]:
    """``a = mean / dt`` and ``b = sqrt(var / dt)``, from the moments (divisor n) of a state's increments."""
    if raw:
        return mean / dt, np.sqrt((variance + mean * mean) / dt)
    return mean / dt, np.sqrt(variance * count / (count - 1) / dt) if count > 1 else np.nan


@kernel()
def look_up(values: Singles, edges: Singles, table: Singles, interpolate: bool, squared: bool) -> Singles:
    """Apply each row of ``table`` to that row of ``values``. One row of ``edges`` serves every row.

    With ``interpolate`` the table holds values at the edges, joined by lines (their squares, if ``squared``)
    and level beyond the last. Otherwise it holds one value per state.
    """
    mapped, slots = np.empty(values.shape, np.float32), np.empty(values.shape[1], np.uint32)
    for row in range(len(values)):
        x, y, out = values[row], table[row], mapped[row]
        if row < len(edges):
            knots, lookups = edges[row, : count_edges(edges[row])], values.size // len(edges)
            index = _index(knots, lookups) if interpolate else state_index(knots, lookups)
        _find_slots(x, index, slots)
        if interpolate:
            _interpolate(x, slots, index, y, squared, out)
        else:
            _step(x, slots, index, y, out)
    return mapped


@kernel()
def _step(x: Singles, slots: NDArray[np.uint32], index: Index, y: Singles, out: Singles) -> None:
    cuts, table, _, _ = index
    for i in range(x.size):
        # A missing value stays missing.
        out[i] = y[_state_in_slot(x[i], slots[i], cuts, table)] + x[i] * np.float32(0)


@kernel(fastmath={"contract"})
def _interpolate(
    x: Singles, slots: NDArray[np.uint32], index: Index, y: Singles, squared: bool, out: Singles
) -> None:
    knots, table, _, _ = index
    unit = np.float32(1e-30)  # squares are taken of y / unit, so that float32 can hold them
    for k in range(knots.size):
        unit = abs(y[k]) if abs(y[k]) > unit else unit
    lines = np.zeros((3, knots.size + 1), np.float32)  # the first and the last are level
    start, level, slope = lines[0], lines[1], lines[2]
    for k in range(knots.size + 1):
        start[k], level[k] = knots[max(0, k - 1)] if knots.size else 0, y[max(0, k - 1)]
        level[k] = (level[k] / unit) ** 2 if squared else level[k]
    for k in range(1, knots.size):
        rise = np.float64(level[k + 1]) - level[k]
        slope[k] = np.sign(rise) * min(abs(rise) / (knots[k] - start[k]), 1e38)
    for i in range(x.size):
        line = _state_in_slot(x[i], slots[i], knots, table)
        out[i] = level[line] + (x[i] - start[line]) * slope[line]
    for i in range(x.size if squared else 0):
        out[i] = unit * np.sqrt(abs(out[i]))
