"""Correlations and regressions over lags, none of which reaches across a gap."""

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.series.regular import RegularSeries

LONGEST_CHOSEN_MEMORY = 200
LONGEST_SWING = 2000
TEST_LEVEL = 5e-4  # for each longer memory that is tested against a shorter one
FFT_BLOCK, BLOCKS_AT_ONCE = 16_384, 8
RIDGE = 1e-11  # keeps a noiseless series solvable


def lagged_products(a: NDArray[np.floating], lags: int) -> Doubles:
    """``sum_n a[n] a[n + k]`` for ``k = 0 ... lags``, along the last axis.

    A long series goes in overlapping blocks that fit the cache. A pair is then counted twice exactly when
    both of its values lie in an overlap, so the overlaps' own products are subtracted.
    """
    from scipy import fft

    def within_blocks(blocks: NDArray[np.floating]) -> Doubles:
        size = fft.next_fast_len(blocks.shape[-1] + lags, real=True)
        parts = fft.rfft(blocks, size).view(blocks.dtype)
        power = np.einsum("...ij,...ij->...j", parts, parts).astype(float)
        return fft.irfft(power[..., ::2] + power[..., 1::2], size)[..., : lags + 1]

    if a.shape[-1] <= 2 * FFT_BLOCK:
        return within_blocks(a[..., None, :])
    stride, total = FFT_BLOCK - 2 * lags, np.zeros((*a.shape[:-1], lags + 1))
    for start in range(0, a.shape[-1], BLOCKS_AT_ONCE * stride):
        piece = a[..., start : start + BLOCKS_AT_ONCE * stride + lags]
        length = stride * min(BLOCKS_AT_ONCE, -(-piece.shape[-1] // stride)) + lags
        if piece.shape[-1] < length:
            piece = np.concatenate([piece, np.zeros((*a.shape[:-1], length - piece.shape[-1]), a.dtype)], -1)
        blocks = np.lib.stride_tricks.sliding_window_view(piece, stride + lags, axis=-1)[..., ::stride, :]
        total += within_blocks(blocks) - within_blocks(blocks[..., 0 if start else 1 :, :lags])
    return total


def autocorrelation(values: Doubles, lags: int) -> Doubles:
    """The sample autocorrelation, which divides by ``N``. With gaps it is scaled up for the absent pairs."""
    valid = ~np.isnan(values)
    count = int(valid.sum())
    products = lagged_products(np.where(valid, values - values[valid].mean(), 0), lags)
    if count < values.size:
        pairs = np.rint(lagged_products(valid.astype(float), lags))
        products *= (count - np.arange(lags + 1)) / np.where(pairs > 0, pairs, np.nan)
    return products / (products[0] or np.nan)


def oscillates(values: Doubles) -> bool:
    """Whether the autocorrelation swings well below zero, which that of a diffusion on a line never does.

    The standard error is Bartlett's, for a series whose correlation ends where it first reaches zero.
    """
    values = values[: 10 * LONGEST_SWING]
    count = int(np.sum(~np.isnan(values)))
    correlation = np.nan_to_num(autocorrelation(values, min(max(count // 10, 1), LONGEST_SWING)))
    positive = correlation[: np.argmax(correlation <= 0)]
    error = np.sqrt(max(2 * float(positive @ positive) - 1, 1) / count)
    return bool(correlation.min() < -max(6 * error, 0.2 * correlation[1]) and correlation[1] > 0)


def longest_memory(series: RegularSeries) -> int:
    """The longest memory worth testing: short beside the series, and whole for half of its increments."""
    reach = _run_lengths(series.values)
    return int(min(LONGEST_CHOSEN_MEMORY, series.statistics.valid // 15, np.median(reach[reach > 1]) - 2))


def require_history(series: RegularSeries, depth: int, field: str) -> None:
    """Refuse a memory that the series cannot support."""
    usable, needed = int(np.sum(_run_lengths(series.values) >= depth + 2)), 3 * depth + 10
    if usable < needed:
        raise InputError(
            f"Looking {depth} steps back needs {needed} increments with that much unbroken history, and the "
            f"series has {usable}. Lower {field}, or leave it out to have it chosen.",
            field,
        )


class LagRegression:
    """Least squares of ``target[n]`` on ``y[n], ..., y[n - m]``, for every ``m`` up to ``longest``."""

    def __init__(self, target: Doubles, y: Doubles, longest: int) -> None:
        usable = ~np.isnan(target) & (_run_lengths(y)[: target.size] > longest)
        edges = np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2)
        self.rows = int(usable.sum())
        self.gram, self.cross, self.total = _lag_sums(target, y, edges, longest)
        self.gram[np.diag_indices(longest + 1)] *= 1 + RIDGE

    def coefficients(self, terms: int | None = None) -> Doubles:
        """Of the whole regression, or of that on its first ``terms``, which ``supported_terms`` gave."""
        if terms:
            return np.linalg.solve(self.gram[:terms, :terms], self.cross[:terms]).astype(float)
        return np.linalg.lstsq(self.gram, self.cross, rcond=None)[0].astype(float)

    def supported_terms(self) -> int:
        """The smallest order that no larger one rejects in a likelihood-ratio test.

        ``N log(RSS[n] / RSS[m])`` is chi-square with ``m - n`` degrees of freedom (Wilks 1938).
        """
        from scipy.linalg import solve_triangular
        from scipy.special import chdtri

        if self.rows < 2 * self.cross.size or not self.gram.diagonal().min() > 0:
            return 0
        explained = solve_triangular(np.linalg.cholesky(self.gram), self.cross, lower=True) ** 2
        left = np.maximum(self.total - np.cumsum([0, *explained]), RIDGE * self.total + 1e-300)
        deviance = (self.rows - left.size / 2) * np.log(left)
        needed = chdtri(np.arange(1, left.size), TEST_LEVEL)
        beaten = (
            np.any(deviance[n] - deviance[n + 1 :] > needed[: needed.size - n]) for n in range(left.size)
        )
        return next(order for order, is_beaten in enumerate(beaten) if not is_beaten)


@kernel()
def _run_lengths(values: Doubles) -> NDArray[np.int32]:
    """How many valid values in a row end at each place."""
    lengths, length = np.empty(values.size, np.int32), 0
    for n in range(values.size):
        length = length + 1 if values[n] == values[n] else 0
        lengths[n] = length
    return lengths


@kernel(fastmath=VECTOR_MATH)
def _lag_sums(
    target: Doubles, y: Doubles, runs: NDArray[np.intp], longest: int
) -> tuple[Doubles, Doubles, float]:
    """The exact normal equations in O(N m): down a diagonal, a sum changes only at the ends of each run."""
    gram, cross, total = np.zeros((longest + 1, longest + 1)), np.zeros(longest + 1), 0.0
    for start, stop in runs:
        for first in range(start, stop, 2048):
            last = min(first + 2048, stop)
            now, wanted = y[first:last], target[first:last]
            total += np.sum(wanted * wanted)
            for lag in range(longest + 1):
                past, own, other = y[first - lag : last - lag], 0.0, 0.0
                for n in range(now.size):
                    own += now[n] * past[n]
                    other += wanted[n] * past[n]
                gram[0, lag] += own
                cross[lag] += other
        for i in range(1, longest + 1):
            for j in range(i, longest + 1):
                gram[i, j] += y[start - i] * y[start - j] - y[stop - i] * y[stop - j]
    for i in range(longest + 1):
        for j in range(i, longest + 1):
            if i:
                gram[i, j] += gram[i - 1, j - 1]
            gram[j, i] = gram[i, j]
    return gram, cross, total
