"""The one climatology: a mean, a linear trend, and seasonal and daily cycles, by harmonic regression.

    m(t) = c + s t + sum_k [a_k cos(2 pi k t / year) + b_k sin(2 pi k t / year)] + the same for the day

All the terms are fitted together by least squares, because a cycle alone tilts a line and a trend alone
bends a cycle. This module fits cells' whole series, and ``trend`` fits the same terms to streams of frames.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.clock import Clock
from driftmap.core.arrays import Doubles, Singles
from driftmap.core.kernel import VECTOR_MATH, kernel

HARMONICS = 4
MONTHLY_HARMONICS = 6  # all that twelve values have: the same as a mean for each calendar month
DAILY_HARMONICS = 3
WHOLE_YEAR = 0.97
STEPS_PER_TERM = 8  # a shorter record gets fewer terms
COLLINEAR = 1e-4  # a term that adds less than this share of its own variance is left out
CHUNK = 1024  # float32 sums stay accurate, and the work stays in the fastest cache


@dataclass(frozen=True)
class Basis:
    """Functions of time, ``(term, time)``, orthonormal over the times that are fitted. The first is 1.

    Terms with the same number in ``groups`` belong together, such as a harmonic's sine and cosine.
    """

    terms: Singles
    groups: NDArray[np.intp]
    transform: Doubles
    """Makes them of the ``regressors``."""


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
    groups = regressors(clock, steps, steps[[0, fitted - 1]], harmonics, trend)
    functions, numbers = np.vstack(groups), np.repeat(np.arange(len(groups)), [len(each) for each in groups])
    transform, kept = orthonormalise(functions[:, :fitted], floor=0.05)
    used = slice(max(1, fitted // steps_per_term))
    return Basis((transform[used] @ functions).astype(np.float32), numbers[kept[used]], transform[used])


def orthonormalise(functions: Doubles, floor: float = 0.0) -> tuple[Doubles, NDArray[np.intp]]:
    """Gram-Schmidt: the matrix that makes rows orthonormal in their order, and the rows that it keeps.

    A row is left out when what it adds is small beside its own mean square, or beside ``floor``.
    """
    gram = functions @ functions.T / functions.shape[1]
    transform, kept = np.empty((0, len(gram))), []
    for index, row in enumerate(np.eye(len(gram))):
        row = row - (transform @ gram @ row) @ transform
        added = row @ gram @ row
        if added > COLLINEAR * max(gram[index, index], floor):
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
        gram = _gram(series, np.ascontiguousarray(terms.T), gappy, counts)
        gram += np.diag([1e-30] + [ridge * length] * (len(terms) - 1))
        coefficients[gappy] = np.linalg.solve(gram, sums[gappy, 0, :, None])[..., 0]
    coefficients[:, 0] += origin
    return coefficients


def remove_terms(series: Singles, terms: Singles, ridge: float = 1e-9) -> Doubles:
    """Turn series into their least-squares residuals, in place. Gives the coefficients."""
    coefficients = fit_terms(series, terms, ridge=ridge)
    subtract_terms(series, terms, coefficients)
    return coefficients


@kernel()
def _first_values(series: Singles) -> NDArray[np.float32]:
    first = np.zeros(len(series), np.float32)
    for cell in range(len(series)):
        for value in series[cell]:
            if value == value:
                first[cell] = value
                break
    return first


@kernel(fastmath=VECTOR_MATH)
def project(
    series: Singles, terms: Singles, origin: NDArray[np.float32], edges: NDArray[np.intp]
) -> tuple[Doubles, NDArray[np.intp]]:
    """Sums of term times value between the edges, ``(cell, segment, term)``, and each cell's count."""
    sums = np.zeros((len(series), edges.size - 1, len(terms)))
    counts = np.zeros(len(series), np.intp)
    work = np.empty(CHUNK, np.float32)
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
                    for k in range(min(4, len(terms) - index)):
                        sums[cell, segment, index + k] += (on_a, on_b, on_c, on_d)[k]
    return sums, counts


@kernel(fastmath=VECTOR_MATH)
def _gram(series: Singles, by_time: Singles, cells: NDArray[np.intp], counts: NDArray[np.intp]) -> Doubles:
    """The terms' products summed over each cell's valid times, or what its gaps take from all of them."""
    length, size = by_time.shape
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
            for n in range(found):
                for i in range(size):
                    picked[i, n] = by_time[times[n], i]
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


@kernel(fastmath=VECTOR_MATH)
def subtract_terms(series: Singles, terms: Singles, coefficients: Doubles) -> None:
    """Take each cell's fitted curve from its series, in place."""
    factors = np.zeros((len(series), len(terms) + 3), np.float32)
    for cell, index in np.ndindex(coefficients.shape):
        factors[cell, index] = coefficients[cell, index]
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
