"""Correlations and regressions over lags, none of which reaches across a gap."""

from copy import copy
from typing import Self

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Indices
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
    lengths, runs = np.unique(np.diff(runs_of(~np.isnan(series.values))), return_counts=True)
    # How many increments have a history of each length from 0 or longer, and from that the median history.
    having = runs @ (lengths[:, None] - np.arange(1, 2 * LONGEST_CHOSEN_MEMORY + 3)).clip(0)
    median = np.mean([np.sum(having > middle) - 1 for middle in ((having[0] - 1) // 2, having[0] // 2)])
    return int(min(LONGEST_CHOSEN_MEMORY, series.statistics.valid // 15, median))


def require_history(series: RegularSeries, depth: int, field: str) -> None:
    """Refuse a memory that the series cannot support."""
    lengths = np.diff(runs_of(~np.isnan(series.values)))
    usable, needed = int((lengths - depth - 1).clip(0).sum()), 3 * depth + 10
    if usable < needed:
        raise InputError(
            f"Looking {depth} steps back needs {needed} increments with that much unbroken history, and the "
            f"series has {usable}. Lower {field}, or leave it out to have it chosen.",
            field,
        )


class LagRegression:
    """Least squares of ``target[n]`` on ``y[n], ..., y[n - m]``, for every ``m`` up to ``longest``."""

    def __init__(self, target: Doubles, y: Doubles, longest: int) -> None:
        known = runs_of(~np.isnan(y[: target.size])) + np.array([longest, 0])
        stretches = np.diff(known[known[:, 0] < known[:, 1]].ravel(), prepend=0, append=target.size)
        runs = runs_of(np.repeat(np.arange(stretches.size) % 2 == 1, stretches) & ~np.isnan(target))
        self.rows = int(np.diff(runs).sum())
        self.gram, self.cross = np.zeros((longest + 1, longest + 1)), np.zeros(longest + 1)
        self.total = _add_lag_sums(target, y, runs, self.gram[0], self.cross)
        # The exact normal equations in O(N m): down a diagonal, a sum changes only at the ends of each run.
        entering, leaving = y[runs.T[..., None] - np.arange(1, longest + 1)]
        self.gram[1:, 0], self.gram[1:, 1:] = self.gram[0, 1:], entering.T @ entering - leaving.T @ leaving
        for lag in range(longest):
            self.gram[lag + 1, 1:] += self.gram[lag, :-1]
        self.gram[np.diag_indices(longest + 1)] *= 1 + RIDGE

    def __add__(self, other: Self) -> Self:
        """The regression on the rows of both."""
        both = copy(self)
        both.rows, both.total = self.rows + other.rows, self.total + other.total
        both.gram, both.cross = self.gram + other.gram, self.cross + other.cross
        return both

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


def runs_of(marked: NDArray[np.bool_]) -> Indices:
    """Where each unbroken run of marks starts and stops, on (run, 2)."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


@kernel(fastmath=VECTOR_MATH)
def _add_lag_sums(target: Doubles, y: Doubles, runs: Indices, of_y: Doubles, of_target: Doubles) -> float:
    """Add the products of ``y[n]``, and of ``target[n]``, with ``y[n - lag]``. Gives the target's squares."""
    total = 0.0
    for run in range(runs.shape[0]):
        for first in range(runs[run, 0], runs[run, 1], 2048):
            start, stop = np.uint64(first), np.uint64(min(first + 2048, runs[run, 1]))
            for n in range(start, stop):
                total += target[n] * target[n]
            for lag in range(of_y.size):
                own = other = 0.0
                for n in range(start, stop):
                    own += y[n] * y[n - np.uint64(lag)]
                    other += target[n] * y[n - np.uint64(lag)]
                of_y[lag] += own
                of_target[lag] += other
    return total
