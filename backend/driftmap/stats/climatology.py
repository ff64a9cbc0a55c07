"""The one climatology: a mean, a linear trend, and seasonal and daily cycles, by harmonic regression.

    m(t) = c + s t + sum_k [a_k cos(2 pi k t / year) + b_k sin(2 pi k t / year)] + the same for the day

All the terms are fitted together by least squares, because a cycle alone tilts a line and a trend alone
bends a cycle. This module fits cells' whole series, and ``trend`` fits the same terms to streams of frames.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.clock import Clock
from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.core.lazy import blocks

HARMONICS = 4
MONTHLY_HARMONICS = 6  # all that twelve values have: the same as a mean for each calendar month
DAILY_HARMONICS = 3
WHOLE_YEAR = 0.97
STEPS_PER_TERM = 8  # a shorter record gets fewer terms
COLLINEAR = 1e-4  # a term that adds less than this share of its own variance is left out
TIMES_AT_ONCE = 2**14
CHUNK = 1024  # float32 sums stay accurate, and the work stays in the fastest cache


@dataclass(frozen=True)
class Basis:
    """Functions of time, ``(term, time)``, orthonormal over the times that are fitted. The first is 1.

    Terms with the same number in ``groups`` belong together, such as a harmonic's sine and cosine.
    """

    regressors: Callable[[slice], Doubles]
    length: int
    groups: NDArray[np.intp]
    transform: Doubles
    """Makes them of the ``regressors``."""

    @cached_property
    def terms(self) -> Singles:
        return by_blocks(lambda times: self.transform @ self.regressors(times), self.length)


def usual_harmonics(clock: Clock) -> int:
    """The harmonics that describe a record's seasonal cycle. Under a year shows none."""
    if not clock.year or clock.year < 2 or clock.steps[-1] + 1 <= WHOLE_YEAR * clock.year:
        return 0
    return MONTHLY_HARMONICS if clock.step.unit == "month" else HARMONICS


def regressors(
    clock: Clock, steps: Doubles, ends: Doubles, harmonics: int, trend: bool = True
) -> list[list[Doubles]]:
    """The terms at some of a clock's steps, in groups. The line rises by 1 between the record's ``ends``."""

    def waves(length: float | None, count: int) -> list[list[Doubles]]:
        found: list[list[Doubles]] = []
        if length and count and length > 1.99:
            wave = first = np.exp(2j * np.pi / length * steps)
            for _ in range(min(count, int(length / 1.99))):  # up to the Nyquist frequency
                found.append([wave.real, wave.imag])
                wave = wave * first
        return found

    span = ends[1] - ends[0]
    daily, yearly = waves(clock.day, DAILY_HARMONICS), waves(clock.year, harmonics)
    line = [[(steps - ends[0]) / (span or 1) - 0.5]] if trend else []
    groups = [[np.ones(steps.size)], *line, *daily, *yearly]
    if daily and yearly and clock.year and span > clock.year / 2:  # the daily cycle swells in summer
        groups += [[a * b for a in pair for b in yearly[0]] for pair in daily[:2]]
    return groups


def make_basis(
    clock: Clock,
    steps: Doubles,
    harmonics: int,
    *,
    fitted: int | None = None,
    trend: bool = True,
    steps_per_term: int = STEPS_PER_TERM,
) -> Basis:
    """The orthonormal terms at ``steps``, of which all, or the first ``fitted``, hold the data."""
    fitted = fitted or steps.size

    def groups(times: slice) -> list[list[Doubles]]:
        return regressors(clock, steps[times], steps[[0, fitted - 1]], harmonics, trend)

    def functions(times: slice) -> Doubles:
        return np.vstack(groups(times))

    gram = mean_products(functions, fitted)
    transform, kept = gram_schmidt(gram, COLLINEAR * gram.diagonal().clip(0.05))
    numbers = np.array([number for number, group in enumerate(groups(slice(1))) for _ in group])
    used = slice(max(1, fitted // steps_per_term))
    return Basis(functions, steps.size, numbers[kept[used]], transform[used])


def time_blocks(length: int) -> Iterator[slice]:
    """Stretches of a record whose terms take little memory."""
    return blocks((length,), TIMES_AT_ONCE)


def by_blocks(rows: Callable[[slice], NDArray[np.floating]], length: int) -> Singles:
    """``(row, time)``, computed a stretch at a time, so that a long record holds only the outcome."""
    if length <= TIMES_AT_ONCE:
        return rows(slice(length)).astype(np.float32, copy=False)
    whole = np.empty((len(rows(slice(1))), length), np.float32)
    for times in time_blocks(length):
        whole[:, times] = rows(times)
    return whole


def mean_products(rows: Callable[[slice], Doubles], length: int) -> Doubles:
    """The Gram matrix of rows that are computed a stretch at a time."""
    return np.sum([part @ part.T for part in map(rows, time_blocks(length))], axis=0) / length


def lag_one_cosines(terms: Singles, joined: NDArray[np.bool_]) -> Doubles:
    """Each orthonormal term's correlation with itself one step later."""
    return np.array([1 - np.mean(np.diff(term)[joined] ** 2, dtype=float) / 2 for term in terms])


def orthonormalise(functions: NDArray[np.floating], floor: float = 0.0) -> tuple[Doubles, NDArray[np.intp]]:
    """Gram-Schmidt: the matrix that makes rows orthonormal in their order, and the rows that it keeps.

    A row is left out when what it adds is small beside its own mean square, or beside ``floor``.
    """
    gram = mean_products(lambda times: functions[:, times].astype(float, copy=False), functions.shape[1])
    return gram_schmidt(gram, COLLINEAR * gram.diagonal().clip(floor))


def gram_schmidt(gram: Doubles, least: Doubles) -> tuple[Doubles, NDArray[np.intp]]:
    """The same from the rows' products, with the square that each must add."""
    transform, kept = np.empty((0, len(gram))), []
    for index, row in enumerate(np.eye(len(gram))):
        row = row - (transform @ gram @ row) @ transform
        added = row @ gram @ row
        if added > least[index]:
            transform = np.vstack([transform, row / np.sqrt(added)])
            kept.append(index)
    return transform, np.array(kept, np.intp)


def fit_terms(series: Singles, terms: Singles, *, ridge: float = 1e-9) -> Doubles:
    """Least-squares coefficients, ``(cell, term)``.

    ``ridge`` holds back the terms that a cell's gaps leave undetermined.
    """
    length = series.shape[1]
    # Measured from one of its own values, a cell keeps its precision and a constant one is fitted exactly.
    origin = _first_values(series)
    sums, counts = project(series, terms, origin, np.array([0, length]))
    coefficients = sums[:, 0] / length
    gappy = np.flatnonzero(counts < length)
    if gappy.size:
        gram = _gram(series, terms, gappy, counts)
        gram += np.diag([1e-30] + [ridge * length] * (len(terms) - 1))
        coefficients[gappy] = np.linalg.solve(gram, sums[gappy, 0, :, None])[..., 0]
    coefficients[:, 0] += origin
    return coefficients


def remove_terms(series: Singles, terms: Singles, ridge: float = 1e-9) -> Doubles:
    """Turn series into their least-squares residuals, in place. Gives the coefficients."""
    coefficients = fit_terms(series, terms, ridge=ridge)
    subtract_terms(series, terms, coefficients)
    return coefficients


def _first_values(series: Singles) -> Singles:
    first = series[:, 0].copy()
    late = np.flatnonzero(np.isnan(first))
    first[late] = series[late, np.isnan(series[late]).argmin(axis=1)]
    return np.where(np.isnan(first), np.float32(0), first)


def project(series: Singles, terms: Singles, origin: Singles, edges: Indices) -> tuple[Doubles, Indices]:
    """Sums of term times value between the edges, ``(cell, segment, term)``, and each cell's count."""
    sums, counts = np.zeros((len(series), edges.size - 1, len(terms) + 3)), np.zeros(len(series), np.intp)
    _project(series, terms, origin, edges, np.empty(CHUNK, np.float32), sums, counts)
    return sums[..., : len(terms)], counts


@kernel(fastmath=VECTOR_MATH)
def _project(
    series: Singles,
    terms: Singles,
    origin: Singles,
    edges: Indices,
    work: Singles,
    sums: Doubles,
    counts: Indices,
) -> None:
    for segment in range(edges.size - 1):
        for start in range(edges[segment], edges[segment + 1], CHUNK):
            stop = min(start + CHUNK, edges[segment + 1])
            for cell in range(len(series)):
                values, zero, count = series[cell, start:stop], origin[cell], np.float32(0)
                for n in range(values.size):
                    value = values[n] - zero
                    work[n] = value if value == value else np.float32(0)
                    count += np.float32(1) if value == value else np.float32(0)
                counts[cell] += int(count)
                for index in range(0, len(terms), 4):
                    a, b, c, d = _four(terms, index, start)
                    on_a = on_b = on_c = on_d = np.float32(0)
                    for n in range(values.size):
                        on_a, on_b = on_a + a[n] * work[n], on_b + b[n] * work[n]
                        on_c, on_d = on_c + c[n] * work[n], on_d + d[n] * work[n]
                    for k, total in enumerate((on_a, on_b, on_c, on_d)):
                        sums[cell, segment, index + k] += total


@kernel(fastmath=VECTOR_MATH)
def _gram(series: Singles, terms: Singles, cells: NDArray[np.intp], counts: NDArray[np.intp]) -> Doubles:
    """The terms' products summed over each cell's valid times, or what its gaps take from all of them."""
    size, length = terms.shape
    gram = np.zeros((cells.size, size, size))
    picked = np.empty((size, CHUNK))
    times = np.empty(CHUNK + 1, np.intp)
    for index, cell in enumerate(cells):
        over_gaps = 2 * counts[cell] > length
        for start in range(0, length, CHUNK):
            found = 0
            for n in range(start, min(start + CHUNK, length)):
                times[found] = n
                found += np.isnan(series[cell, n]) == over_gaps
            for i in range(size):
                for n in range(found):
                    picked[i, n] = terms[i, np.uintp(times[n])]
            for i in range(size):
                for j in range(i + 1):
                    total = 0.0
                    for n in range(found):
                        total += picked[i, n] * picked[j, n]
                    gram[index, i, j] += -total if over_gaps else total
                    gram[index, j, i] = gram[index, i, j]
        for i in range(size if over_gaps else 0):
            gram[index, i, i] += length
    return gram


def subtract_terms(series: Singles, terms: Singles, coefficients: Doubles) -> None:
    """Take each cell's fitted curve from its series, in place."""
    factors = np.zeros((len(series), len(terms) + 3), np.float32)
    factors[:, : coefficients.shape[1]] = coefficients
    _subtract(series, terms, factors)


@kernel(fastmath=VECTOR_MATH)
def _subtract(series: Singles, terms: Singles, factors: Singles) -> None:
    for start in range(0, series.shape[1], CHUNK):
        for cell in range(len(series)):
            values = series[cell, start : start + CHUNK]
            for index in range(0, len(terms), 4):
                a, b, c, d = _four(terms, index, start)
                of_a, of_b, of_c, of_d = factors[cell, index : index + 4]
                for n in range(values.size if of_a or of_b or of_c or of_d else 0):
                    values[n] -= of_a * a[n] + of_b * b[n] + of_c * c[n] + of_d * d[n]


@kernel(inline="always")
def _four(terms: Singles, index: int, start: int) -> tuple[Singles, Singles, Singles, Singles]:
    """Four terms to a loop save most of its loads and stores. Past the end, the last one repeats."""
    last = len(terms) - 1
    return (
        terms[index, start:],
        terms[min(index + 1, last), start:],
        terms[min(index + 2, last), start:],
        terms[min(index + 3, last), start:],
    )
