"""States: the intervals between ascending edges, and the sums that are kept for each.

State ``k`` holds ``edges[k] <= x < edges[k + 1]``. The outer states also take what lies beyond them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.kernel import kernel

Index = tuple[Singles, NDArray[np.uint16], np.float32, np.float32]

SLOTS_PER_STATE = 24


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
    """A bucket index: equal slots over the inner edges, which spare most ``lookups`` a binary search."""
    states = max(1, count_edges(edges) - 1)
    upper = np.empty(states, np.float32)
    for state in range(states - 1):
        upper[state] = edges[state + 1]
    upper[-1] = np.nan  # no value compares as beyond it
    slots = max(1, min(SLOTS_PER_STATE * states, lookups // 4))
    low, scale = np.float32(0), np.float32(0)
    if states > 2:
        low, scale = upper[0], np.float32(min(slots / np.float64(upper[-2] - upper[0]), 1e37))
    first_state = np.zeros(slots + 1, np.uint16)
    for state in range(states - 1):
        first_state[_slot(upper[state], low, scale, np.float32(slots - 1)) + np.uint32(1)] += 1
    for slot in range(slots):
        first_state[slot + 1] += first_state[slot]
    return upper, first_state, low, scale


@kernel(inline="always")
def _slot(value: np.float32, low: np.float32, scale: np.float32, last: np.float32) -> np.uint32:
    place = (value - low) * scale
    place = place if place > np.float32(0) else np.float32(0)
    return np.uint32(np.int32(place if place < last else last))


@kernel()
def assign_states(values: Singles, index: Index, states: NDArray[np.uint32]) -> None:
    """Write each value's state. A missing value gets state 0."""
    upper, first_state, low, scale = index
    last = np.float32(first_state.size - 2)
    for i in range(values.size):
        states[i] = _slot(values[i], low, scale, last)
    for i in range(values.size):
        value, slot = values[i], states[i]
        state = np.uint32(first_state[slot])
        state = np.uint32(state + np.uint32(value >= upper[state]))
        if value >= upper[state]:
            highest = np.uint32(first_state[slot + np.uint32(1)])
            while state < highest:
                middle = np.uint32((state + highest) >> np.uint32(1))
                if value >= upper[middle]:
                    state = np.uint32(middle + np.uint32(1))
                else:
                    highest = middle
        states[i] = state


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
    mapped = np.empty(values.shape, np.float32)
    states = np.empty(values.shape[1], np.uint32)
    index = state_index(edges[0], values.size if len(edges) == 1 else values.shape[1])
    for row in range(len(values)):
        x, y, knots, out = values[row], table[row], edges[min(row, len(edges) - 1)], mapped[row]
        if row and len(edges) > 1:
            index = state_index(knots, x.size)
        assign_states(x, index, states)
        if interpolate and count_edges(knots) > 1:
            _interpolate(x, states, knots[: count_edges(knots)], y, squared, out)
        else:
            for i in range(x.size):
                out[i] = y[states[i]] + x[i] * np.float32(0)  # a missing value stays missing
    return mapped


@kernel(fastmath={"contract"})
def _interpolate(
    x: Singles, states: NDArray[np.uint32], knots: Singles, y: Singles, squared: bool, out: Singles
) -> None:
    unit = np.float32(1e-30)  # squares are taken of y / unit, so that float32 can hold them
    for k in range(knots.size):
        unit = abs(y[k]) if abs(y[k]) > unit else unit
    segments = np.empty((knots.size - 1, 4), np.float32)
    for k in range(knots.size - 1):
        left, right = ((y[k] / unit) ** 2, (y[k + 1] / unit) ** 2) if squared else (y[k], y[k + 1])
        segments[k, 0], segments[k, 2], segments[k, 3] = knots[k], left, right - left
        segments[k, 1] = min(1 / np.float64(knots[k + 1] - knots[k]), 1e37)
    first, last = knots[0], knots[-1]
    for i in range(x.size):
        inside = first if x[i] < first else x[i]
        out[i] = (last if inside > last else inside) + x[i] * np.float32(0)
    for i in range(x.size):
        k = states[i]
        out[i] = segments[k, 2] + (out[i] - segments[k, 0]) * segments[k, 1] * segments[k, 3]
    for i in range(x.size if squared else 0):
        out[i] = unit * np.sqrt(abs(out[i]))
