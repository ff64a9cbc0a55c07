"""The local model's kernels. They take a few cells at a time, so that every sum stays in the fastest cache.

Those that allocate nothing are compiled without reference counts, which would cost as much as their loops.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Singles
from driftmap.core.kernel import kernel
from driftmap.fields.local.shape import Tabulated, look_up_in_place
from driftmap.stats.elementary import aligned_rows, exp2

ANOMALY, DRIFT, NOISE = range(3)
CELLS_AT_ONCE = 512
TERMS_AT_ONCE = 5
LARGEST_LOGARITHM = 60
LOGARITHMS = (-LARGEST_LOGARITHM, LARGEST_LOGARITHM)

Curves = tuple[Tabulated, Tabulated, Tabulated]
Shaped = tuple[np.bool_, np.bool_, np.bool_]
"""Whether each of ``g``, ``h`` and ``k`` is other than flat."""


class Terms(NamedTuple):
    """On ``(time, term)``."""

    mean: Singles
    mean_changes: Singles
    cycle: Singles
    noise: Singles


class Cells(NamedTuple):
    """Variables of the table, with the cells along the last axis."""

    mean: Singles
    rate: Singles
    spread: Singles
    noise: Singles
    scale: Singles
    offset: Singles


@kernel()
def product(terms: Singles, coefficients: Singles) -> Singles:
    found = np.empty((len(terms), coefficients.shape[1]), np.float32)
    for first in range(0, coefficients.shape[1], CELLS_AT_ONCE):
        near = _near(coefficients, first, True)
        for time in range(len(terms)):
            _sum_terms(terms[time], near, found[time, first : first + CELLS_AT_ONCE])
    return found


@kernel()
def evaluate(
    part: int, x: Singles, terms: Terms, cells: Cells, curves: Curves, shaped: Shaped, factor: np.float32
) -> Singles:
    """The anomaly, or one step's drift or noise, times ``factor``. It is missing where ``x`` is."""
    found, work = np.empty_like(x), aligned_rows(5, CELLS_AT_ONCE)
    for first in range(0, x.shape[1], CELLS_AT_ONCE):
        near = Cells(
            _near(cells.mean, first, True),
            _near(cells.rate, first, part == DRIFT),
            _near(cells.spread, first, part != ANOMALY),
            _near(cells.noise, first, part == NOISE),
            cells.scale[first:],
            cells.offset[first:],
        )
        _evaluate(part, x, first, terms, near, curves, shaped, factor, work, work[4].view(np.uint32), found)
    return found


@kernel()
def _near(coefficients: Singles, first: int, needed: bool) -> Singles:
    """A copy for the next few cells, on cache lines."""
    near = aligned_rows(len(coefficients) * needed, CELLS_AT_ONCE)
    for term in range(len(near)):
        source, target = coefficients[term, first : first + CELLS_AT_ONCE], near[term]
        for n in range(source.size):
            target[n] = source[n]
    return near


@kernel(_nrt=False)
def _evaluate(
    part: int,
    x: Singles,
    first: int,
    terms: Terms,
    cells: Cells,
    curves: Curves,
    shaped: Shaped,
    factor: np.float32,
    work: Singles,
    scratch: NDArray[np.uint32],
    found: Singles,
) -> None:
    (g, h, k), (has_g, has_h, has_k) = curves, shaped
    size, level = min(CELLS_AT_ONCE, x.shape[1] - first), cells.mean[0]
    anomaly, spread, other, sums = work[0, :size], work[1, :size], work[2, :size], work[3, :size]
    for time in range(len(x)):
        value, out = x[time, first:], found[time, first:]
        if part != NOISE or has_h:
            # The climatology's constant goes first, so that a large one costs no precision.
            _sum_terms(terms.mean[time, 1:], cells.mean[1:], anomaly)
            for n in range(size):
                anomaly[n] = value[n] - level[n] - anomaly[n]
        if has_g if part == DRIFT else part == NOISE and has_h:
            _sum_terms(terms.cycle[time], cells.spread, spread)
            _exponentiate(spread)
            for n in range(size):
                other[n] = anomaly[n] / spread[n]
            look_up_in_place(g if part == DRIFT else h, other, scratch)
        if part == DRIFT:
            _sum_terms(terms.mean_changes[time], cells.mean, sums)
            for n in range(size if has_g else 0):
                sums[n] += other[n] * spread[n] * cells.scale[n] + cells.offset[n]
            _sum_terms(terms.cycle[time], cells.rate, other)
            for n in range(size):
                sums[n] -= other[n] * anomaly[n]
        elif part == NOISE:
            _sum_terms(terms.noise[time], cells.noise, sums)
            _exponentiate(sums)
            for n in range(size if has_h else 0):
                sums[n] *= other[n]
            if has_k:
                for n in range(size):
                    other[n] = value[n]
                look_up_in_place(k, other, scratch)
                for n in range(size):
                    sums[n] *= other[n]
        source = anomaly if part == ANOMALY else sums
        for n in range(size):
            out[n] = source[n] * factor + value[n] * np.float32(0)


@kernel(fastmath={"contract"}, _nrt=False)
def _sum_terms(terms: Singles, coefficients: Singles, sums: Singles) -> None:
    """``terms @ coefficients``, in the terms' order. Several to a loop save most of its stores."""
    for n in range(0 if terms.size else sums.size):
        sums[n] = 0
    for term in range(0, terms.size, TERMS_AT_ONCE):
        a, of_a = _term(terms, coefficients, term)
        b, of_b = _term(terms, coefficients, term + 1)
        c, of_c = _term(terms, coefficients, term + 2)
        d, of_d = _term(terms, coefficients, term + 3)
        e, of_e = _term(terms, coefficients, term + 4)
        for n in range(sums.size):
            so_far = sums[n] if term else np.float32(0)
            sums[n] = so_far + a * of_a[n] + b * of_b[n] + c * of_c[n] + d * of_d[n] + e * of_e[n]


@kernel(_nrt=False)
def _term(terms: Singles, coefficients: Singles, term: int) -> tuple[np.float32, Singles]:
    """Past the last term, that one again with a factor of zero."""
    last = terms.size - 1
    return terms[term] if term <= last else np.float32(0), coefficients[min(term, last)]


@kernel(fastmath={"contract"}, _nrt=False)
def _exponentiate(logarithms: Singles) -> None:
    largest = np.float32(LARGEST_LOGARITHM / np.log(2))
    for n in range(logarithms.size):
        power = logarithms[n] * np.float32(1 / np.log(2))
        # A cell without a fit stays missing.
        logarithms[n] = exp2(largest if power > largest else power, -largest) + power * np.float32(0)
