"""Tests of a mean or a slope in every cell, from a few blocks of whole maps.

Each cell gets Student's t over the blocks, widened for their lag-1 correlation, or Welch's t for two records.
Its p-value is the larger of Student's and that of a studentised block bootstrap, which allows for skew.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles

BLOCKS_TO_RESAMPLE = 8
SKEW_ALLOWANCE = 1.5  # on Student's p-value, where there are too few blocks to resample
SHIFT_PENALTY = 8  # terms, as the BIC counts them; with fewer, persistent noise passes for a shift
RESAMPLED_STATISTICS = 2**21
RESAMPLED_CELLS = 4096


@dataclass(frozen=True)
class BlockTest:
    """Each cell's ``estimate``, whose standard error is ``scale`` times the spread of the ``residuals``.

    ``basis`` is orthonormal. Its last row gives the mean or the slope of the blocks.
    """

    basis: Doubles
    scale: float
    estimate: Doubles
    residuals: Doubles
    memory: float
    removed: int = 0

    @classmethod
    def of(cls, values: NDArray[Any], times: Doubles, trend: bool, parts: int = 1) -> "BlockTest":
        """The least-squares mean or slope of ``values[block, cell]``, less a cycle of ``parts`` blocks."""
        cycle, removed = np.eye(parts)[times.astype(int) % parts], parts - 1
        design = np.array([np.ones(times.size), _unexplained(times, cycle)][: 1 + trend])
        lengths = np.linalg.norm(design, axis=1)
        basis = design / lengths[:, None]
        fitted = basis @ values
        residuals = values - basis.T @ fitted
        if removed:
            residuals *= np.sqrt(1 + removed / (times.size - len(basis) - removed))
        steady = _less_shift(residuals, np.column_stack([cycle, times])) if trend else residuals
        memory = _memory(steady, len(basis))
        return cls(basis, 1 / lengths[-1], fitted[-1] / lengths[-1], residuals, memory, removed)

    @property
    def size(self) -> int:
        return self.basis.shape[1]

    @property
    def freedom(self) -> float:
        independent = self.size * (1 - self.memory**2) / (1 + self.memory**2)
        return max(1, independent - len(self.basis) - self.removed)

    def variance(self, squares: Doubles) -> Doubles:
        """Of the estimate, from summed squared residuals, were the blocks independent."""
        return squares / (self.size - len(self.basis)) * self.scale**2

    def resample(self, draws: int, every: int, random: np.random.Generator) -> tuple[Doubles, Doubles]:
        """Estimates and variances under the null, from whole blocks of residuals drawn with replacement."""
        residuals = self.residuals[:, ::every]
        drawn = random.integers(self.size, size=(draws, self.size)) + self.size * np.arange(draws)[:, None]

        def by_block(weights: Doubles) -> NDArray[Any]:
            """For each draw, the total weight of the places that a block was drawn into."""
            return np.bincount(drawn.ravel(), np.tile(weights, draws), drawn.size).reshape(drawn.shape)

        fitted = np.stack([by_block(row) for row in self.basis], axis=1) @ residuals
        squares = by_block(np.ones(self.size)) @ residuals**2 - (fitted**2).sum(axis=1)
        return fitted[:, -1] * self.scale, self.variance(squares.clip(0))


def _unexplained(values: Doubles, terms: Doubles) -> Doubles:
    return values - terms @ np.linalg.lstsq(terms, values)[0]


def _less_shift(residuals: Doubles, terms: Doubles) -> Doubles:
    """Take out one shift that the cells share, if it explains them clearly better than persistence does.

    About a line, a step looks like strong persistence, so that the larger it is the less it would stand out.
    """
    size, power = len(residuals), (residuals**2).sum(axis=0)
    if size < BLOCKS_TO_RESAMPLE or not power.any():
        return residuals
    scaled = residuals[:, power > 0] / np.sqrt(power[power > 0])
    products = scaled @ scaled.T / scaled.shape[1]
    # A shift may fall between two blocks or inside one.
    steps = (np.arange(size)[:, None] - np.arange(0, size - 1.75, 0.25)).clip(0, 1)
    shifts = _unexplained(steps, terms)
    shifts /= np.maximum(np.linalg.norm(shifts, axis=0), 1e-6)
    explained = (shifts * (products @ shifts)).sum(axis=0)
    without_shift = _unexplained(np.eye(size), shifts[:, [explained.argmax()]])
    left = without_shift @ products @ without_shift
    left_by_persistence = 1 - np.trace(products, offset=1) ** 2
    # Cells that vary apart are more evidence than cells that move as one.
    independent_cells = np.trace(left) ** 2 / max((left**2).sum(), 1e-30)
    margin = size ** (-SHIFT_PENALTY / size / np.sqrt(max(1, independent_cells)))
    return without_shift @ residuals if np.trace(left) < margin * left_by_persistence else residuals


def _memory(residuals: Doubles, fitted: int) -> float:
    """The lag-1 correlation between blocks, pooled over the cells and corrected for the fit's bias."""
    size, power = len(residuals), (residuals**2).sum(axis=0)
    if size < 6 or not power.any():
        return 0.0
    measured = np.mean((residuals[1:] * residuals[:-1]).sum(axis=0)[power > 0] / power[power > 0])
    return float(np.clip((size * measured + fitted) / (size - fitted - 3), 0, 0.85))


def _freedom(tests: list[BlockTest], variances: list[Doubles]) -> Doubles:
    """Welch and Satterthwaite's degrees of freedom, and no more than they give for the cells' mean shares.

    A short record whose scatter is small by chance gives a large statistic, and alone also too many degrees.
    """
    total, each = sum(variances), np.array([test.freedom for test in tests])
    varies = np.flatnonzero(total > 0)
    freedom, shares = np.ones(np.size(total)), np.array(variances)[:, varies] / np.take(total, varies)
    if varies.size:
        freedom[varies] = 1 / np.maximum((1 / each) @ shares**2, (1 / each) @ shares.mean(axis=1) ** 2)
    return freedom


def p_values(tests: list[BlockTest]) -> Doubles:
    """Two-sided, for the hypothesis that one test's estimate is 0, or that two tests' are equal."""
    from scipy.special import stdtr

    def statistic(estimates: list[Doubles], variances: list[Doubles]) -> Doubles:
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.nan_to_num(np.abs(estimates[0] - sum(estimates[1:])) / np.sqrt(sum(variances)))

    variances = [t.variance((t.residuals**2).sum(axis=0)) * (1 + t.memory) / (1 - t.memory) for t in tests]
    observed = statistic([test.estimate for test in tests], variances)
    student = 2 * stdtr(_freedom(tests, variances), -observed)
    if min(test.size for test in tests) < BLOCKS_TO_RESAMPLE:
        return np.minimum(1, SKEW_ALLOWANCE * student)
    every, random = 1 + observed.size // RESAMPLED_CELLS, np.random.default_rng(0)
    draws = min(2000, RESAMPLED_STATISTICS // observed[::every].size)
    resampled = [test.resample(draws, every, random) for test in tests]
    null = np.sort(statistic([each[0] for each in resampled], [each[1] for each in resampled]), axis=None)
    return np.maximum(student, 1 - null.searchsorted(observed) / null.size)
