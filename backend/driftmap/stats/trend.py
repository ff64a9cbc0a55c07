"""The climatology and its trend, fitted to whole frames as they stream by, in bounded memory.

The model is that of ``climatology``. Each cell's normal equations are summed in one pass and solved by the
sweep operator (Goodnight 1979, The American Statistician 33, 149), which can leave out collinear terms.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.clock import Clock, any_clock
from driftmap.core.arrays import Doubles, Singles
from driftmap.core.effort import declare_heavy
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.core.lazy import block_length, blocks
from driftmap.core.threads import map_in_threads
from driftmap.stats.climatology import regressors, usual_harmonics
from driftmap.stats.reductions import BLOCK_VALUES, Rows, ratio, read_frames

Part = Literal["trend", "cycle", "both"]
Bits = NDArray[np.uint32]

CACHED_VALUES = 2**19  # of curves, which are subtracted while still in the cache
HELD_PRODUCTS = 2**24  # of cells with gaps; those that find no room take another pass
FRAMES = 32  # float32 sums of this many stay accurate, and a bit for each fills a word
TILE = 1040  # cells whose sums stay in the cache; rows of a power of two would collide there
COLLINEAR = 1e-6
SEPARABLE = 0.05  # the share of the line's variance that the cycles must leave; one whole year leaves 0.13
SHARED, DEFERRED = -1, -2  # in place of the row that holds a cell's own products


@dataclass(frozen=True)
class Design:
    """The regressors of a whole record: 1, the line, and then the cycles."""

    clock: Clock
    harmonics: int

    @classmethod
    def of(cls, time: xr.DataArray) -> "Design":
        clock = any_clock(time)
        return cls(clock, usual_harmonics(clock))

    def at(self, times: slice) -> Doubles:
        """``(term, time)``."""
        steps = self.clock.steps
        return np.concatenate(regressors(self.clock, steps[times], steps[[0, -1]], self.harmonics))

    def subtract(self, frames: NDArray[np.floating], start: int, coefficients: NDArray[np.floating]) -> None:
        """Take curves, ``(term, cell)``, from the frames ``(time, cell)`` that begin at ``start``."""
        design = self if len(coefficients) > 2 else Design(replace(self.clock, day=None), 0)
        for block in blocks((len(frames), max(32, frames.shape[1])), CACHED_VALUES):
            terms = design.at(slice(start + block.start, start + block.stop))
            frames[block] -= terms.T.astype(frames.dtype) @ coefficients


@dataclass(frozen=True)
class Fit:
    """A least-squares climatology by cell.

    ``rise`` is the trend over the whole record. Under white noise its variance is the noise's over
    ``leverage``, and ``rank`` terms were fitted with it. Where a cell's times cannot separate the line from
    the cycles, ``rise`` is the plain line's and ``coefficients`` hold no line. ``centre`` is the mean of the
    line's regressor. ``means`` holds the mean departure from the cell's first value between the given edges.
    """

    design: Design
    coefficients: Doubles
    count: Doubles
    mean: Doubles
    centre: Doubles
    rise: Doubles
    leverage: Doubles
    rank: Doubles
    means: Singles

    @property
    def slope(self) -> Doubles:
        """The trend per decade, or per unit of an axis of numbers. NaN for a cell of under two values."""
        return np.where(self.leverage > 0, self.rise / self.duration, np.nan)

    @property
    def duration(self) -> float:
        """The record's length in the slope's unit of time."""
        clock = self.design.clock
        return (float(clock.steps[-1]) or 1) * (0.1 / clock.year if clock.year else clock.step.size)

    def curve(self, part: Part) -> Singles:
        """The coefficients of the mean with the trend, the cycles or both. What they leave has mean 0."""
        if part == "trend":
            return np.array([self.mean - self.rise * self.centre, self.rise], np.float32)
        curve = self.coefficients.astype(np.float32)
        if part == "cycle":
            curve[0], curve[1] = self.coefficients[0] + self.coefficients[1] * self.centre, 0
        return curve

    def residuals(self, data: xr.DataArray, part: Part) -> xr.DataArray:
        """The fitted data less a part of the fit, in memory."""
        values = data.values.astype(np.promote_types(data.dtype, np.float32), order="C")
        self.design.subtract(values.reshape(len(values), -1), 0, self.curve(part))
        return data.copy(data=values)


def fit_field(field: xr.DataArray, design: Design | None = None, edges: Sequence[int] = ()) -> Fit:
    """The fit to a grid or a series, which is read on every core."""
    if field[0].size > 1:
        declare_heavy()
    design = design or Design.of(field["time"])
    return fit_frames(lambda *ends: read_frames(field, slice(*ends)), field[0].size, design, edges, True)


def fit_frames(
    read: Callable[[int, int], Singles],
    cells: int,
    design: Design,
    edges: Sequence[int] = (),
    threaded: bool = False,
    only: NDArray[np.intp] | slice = slice(None),
) -> Fit:
    """The fit to the frames that ``read(start, stop)`` gives, or to ``only`` some of their cells."""
    length, size = design.clock.steps.size, len(design.at(slice(1)))
    pairs = size * (size + 1) // 2
    each = max(4, block_length((length, max(cells, pairs)), BLOCK_VALUES))
    each -= each % 8 if each > 8 else 0  # frames are added eight at a time
    spans = list(pairwise(np.unique([*range(0, length, each), *edges, length]).tolist()))
    mapped: Callable[..., Iterable[Any]] = map_in_threads if threaded and len(spans) > 1 else map

    def block(span: tuple[int, int]) -> tuple[Singles, Doubles]:
        values = read(*span).reshape(span[1] - span[0], -1)[:, only]
        return np.ascontiguousarray(values), np.ascontiguousarray(design.at(slice(*span)).T)

    sums, total, origin = np.zeros((size + 6, cells)), np.zeros(pairs), np.full(cells, np.nan, np.float32)
    valid, rows, used = np.zeros(cells, bool), np.full(cells, SHARED, np.int32), 0
    own = np.zeros((min(cells, 1 + HELD_PRODUCTS // pairs), pairs))  # rows take memory only once used
    means, before = np.empty((len(edges), cells), np.float32), (0.0, 0.0)
    for (_, stop), (values, terms) in zip(spans, mapped(block, spans), strict=True):
        used = _add_frames(values, terms, sums, total, origin, valid, rows, own, used)
        if stop in edges:
            now = sums[0].copy(), sums[size] + valid * total[0]
            means[list(edges).index(stop)], before = ratio(now[0] - before[0], now[1] - before[1]), now
    _solve(sums, total, origin, valid, rows, own)
    del own
    if (deferred := np.flatnonzero(rows == DEFERRED)).size:
        chosen = deferred if isinstance(only, slice) else only[deferred]
        rest = fit_frames(read, deferred.size, design, (), threaded, chosen)
        scalars = rest.count, rest.mean, rest.centre, rest.rise, rest.leverage, rest.rank
        sums[:size, deferred], sums[size:, deferred] = rest.coefficients, scalars
    count, mean, centre, rise, leverage, rank = sums[size:]
    return Fit(design, sums[:size], count, mean, centre, rise, leverage, rank, means)


@kernel(fastmath=VECTOR_MATH)
def _add_frames(
    values: Singles,
    terms: Doubles,
    sums: Doubles,
    total: Doubles,
    origin: Singles,
    valid: NDArray[np.bool_],
    rows: NDArray[np.int32],
    own: Doubles,
    used: int,
) -> int:
    """Add term times value to ``sums``, and the terms' products to ``total``. Gives the rows in use.

    A cell's own products are those of ``total`` between the ends of its runs of valid values, so only the
    edges of a gap cost anything. Cells whose edges fall alike within eight frames share one sum over them.
    """
    filled, length = np.empty(len(values), np.intp), 0
    for time in range(len(values)):  # a frame without any value is left out, and is no cell's gap
        for value in values[time]:
            if abs(value) < np.inf:
                filled[length], length = time, length + 1
                break
    running, table = np.empty((FRAMES, total.size)), np.empty((4 * 256, total.size))
    entries, signs = np.empty(4, np.uintp), np.empty(4)
    for start in range(0, length, FRAMES):
        times, known = filled[start : min(start + FRAMES, length)], np.zeros(len(table), np.bool_)
        present = _add_moments(values, terms, times, origin, sums)
        for cell in range(0 if total[0] else valid.size):  # the start of the record is no edge
            valid[cell] = present[cell] & 1
        _running_products(terms, times, total, running)
        for cell in range(valid.size):
            before = np.int64(present[cell]) << 1 | valid[cell]
            edges = (present[cell] ^ before) & ((1 << times.size) - 1)
            if not edges:
                continue
            valid[cell] = before >> times.size & 1
            if rows[cell] == SHARED:
                rows[cell], used = (used, used + 1) if used < len(own) else (DEFERRED, used)
            for byte in range(4):
                pattern = edges >> 8 * byte & 255
                entry = entries[byte] = 256 * byte + pattern
                if not known[entry]:
                    known[entry] = True
                    _alternating_sum(running[8 * byte :], pattern, table[entry])
                signs[byte] = 2.0 * (before >> 8 * byte & 1) - 1  # a run's end adds, and its start subtracts
                sums[-6, cell] += signs[byte] * table[entry, 0]
            row = rows[cell]
            a, b, c, d = entries[0], entries[1], entries[2], entries[3]
            sa, sb, sc, sd = signs[0], signs[1], signs[2], signs[3]
            for n in range(total.size if row >= 0 else 0):
                own[row, n] += sa * table[a, n] + sb * table[b, n] + sc * table[c, n] + sd * table[d, n]
    return used


@kernel()
def _alternating_sum(rows: Doubles, chosen: int, into: Doubles) -> None:
    """The first of the rows whose bits are set in ``chosen``, less the second, plus the third, and so on."""
    into[:], sign = 0, 1.0
    for bit in range(8):
        if chosen >> bit & 1:
            for n in range(into.size):
                into[n] += sign * rows[bit, n]
            sign = -sign


@kernel(fastmath=VECTOR_MATH)
def _add_moments(values: Singles, terms: Doubles, times: Rows, origin: Singles, sums: Doubles) -> Bits:
    """Add term times value at up to ``FRAMES`` times. Gives a bit for each at which a cell is valid.

    Measured from its first value, its ``origin``, a constant cell is fitted exactly.
    """
    size, width = terms.shape[1], min(TILE, origin.size)
    singles, present = np.zeros((FRAMES, size + 1), np.float32), np.zeros(origin.size, np.uint32)
    for step, k in np.ndindex(times.size, size):
        singles[step, k] = terms[times[step], k]
    work, found = np.zeros((8, width), np.float32), np.zeros((size + 1, width), np.float32)
    for first in range(0, origin.size, TILE):
        zero, bits = origin[first : first + TILE], present[first : first + TILE]
        for step in range(times.size):
            frame, into, bit = values[times[step], first : first + TILE], work[step % 8], np.uint32(1 << step)
            for n in range(frame.size):
                value, base = frame[n], zero[n]
                finite = abs(value) < np.float32(np.inf)
                zero[n] = base = value if finite & (base != base) else base
                into[n] = value - base if finite else np.float32(0)
                bits[n] |= bit if finite else np.uint32(0)
            if step % 8 == 7 or step == times.size - 1:
                _add_eight(singles[step - step % 8 :], work, found, frame.size)
        for k in range(size):
            target, source = sums[k, first : first + TILE], found[k]
            for n in range(target.size):
                target[n], source[n] = target[n] + source[n], 0
    return present


@kernel(fastmath=VECTOR_MATH)
def _add_eight(terms: Singles, work: Singles, found: Singles, cells: int) -> None:
    """``found += terms[:8].T @ work``. Eight frames and two terms to a loop save most of its loads."""
    for k in range(0, len(found) - 1, 2):
        one, other = found[k], found[k + 1]
        a0, a1, a2, a3, a4, a5, a6, a7 = terms[:8, k]
        b0, b1, b2, b3, b4, b5, b6, b7 = terms[:8, k + 1]
        for n in range(cells):
            w0, w1, w2, w3 = work[0, n], work[1, n], work[2, n], work[3, n]
            w4, w5, w6, w7 = work[4, n], work[5, n], work[6, n], work[7, n]
            one[n] += a0 * w0 + a1 * w1 + a2 * w2 + a3 * w3 + a4 * w4 + a5 * w5 + a6 * w6 + a7 * w7
            other[n] += b0 * w0 + b1 * w1 + b2 * w2 + b3 * w3 + b4 * w4 + b5 * w5 + b6 * w6 + b7 * w7


@kernel()
def _running_products(terms: Doubles, times: Rows, total: Doubles, running: Doubles) -> None:
    """Add each time's products of terms to ``total``, and keep it in ``running`` as it stood before each."""
    for step in range(times.size):
        row, pair = terms[times[step]], np.uintp(0)
        for i in range(row.size):
            for j in range(i + 1):
                running[step, pair] = total[pair]
                total[pair] += row[i] * row[j]
                pair += np.uintp(1)


@kernel()
def _solve(
    sums: Doubles,
    total: Doubles,
    origin: Singles,
    valid: NDArray[np.bool_],
    rows: NDArray[np.int32],
    own: Doubles,
) -> None:
    """Turn ``sums`` into the coefficients and the other rows of ``Fit``, in place."""
    size = len(sums) - 6
    inverse, moments, shared = np.empty((size, size)), np.empty(size), False
    count = centre = plain = leverage = rank = 0.0
    for cell in range(len(rows)):
        if np.isnan(origin[cell]) or rows[cell] == DEFERRED:
            continue
        if not (shared and rows[cell] == SHARED):
            shared, pair = rows[cell] == SHARED, 0
            for i in range(size):
                for j in range(i + 1):
                    product = total[pair] * valid[cell] + (0.0 if shared else own[rows[cell], pair])
                    inverse[i, j] = inverse[j, i] = product
                    pair += 1
            count, centre = inverse[0, 0], inverse[0, 1] / inverse[0, 0]
            rank = _sweep(inverse, 0, 0.0)
            plain = inverse[1, 1] if count > 1 else 0.0
            for k in range(2, size):
                rank += _sweep(inverse, k, COLLINEAR * count)
            leverage = inverse[1, 1]
            joint = _sweep(inverse, 1, SEPARABLE * plain if plain > 0 else np.inf)
            leverage, rank = (leverage, rank + 1) if joint else (plain, 2.0)
        for i in range(size):
            moments[i] = sums[i, cell]
        for i in range(size):
            sums[i, cell] = 0.0 if i else origin[cell]
            for j in range(size):
                sums[i, cell] += inverse[i, j] * moments[j]
        rise = sums[1, cell] if rank > 2 or plain <= 0 else (moments[1] - centre * moments[0]) / plain
        for i, value in enumerate((count, origin[cell] + moments[0] / count, centre, rise, leverage, rank)):
            sums[size + i, cell] = value


@kernel()
def _sweep(matrix: Doubles, k: int, least: float) -> float:
    """Bring term ``k`` into the inverse and give 1, or drop it and give 0 if it adds at most ``least``."""
    pivot = matrix[k, k]
    scale = 1 / pivot if pivot > least else 0.0
    for j in range(len(matrix)):
        matrix[k, j] *= scale
    for i in range(len(matrix)):
        factor = matrix[i, k]
        for j in range(len(matrix) if i != k else 0):
            matrix[i, j] -= factor * matrix[k, j]
        matrix[i, k] = -factor * scale
    matrix[k, k] = scale
    return 1.0 if scale else 0.0
