"""The correlation of the two noises, as an additive model: ``rho = rho0 + f(time) + g(state) + h(place)``.

One window and one state hold too few independent samples for a correlation, so each effect is estimated from
the whole record. It is kernel-smoothed and shrunk, with the width and the factor chosen by two-fold
cross-validation: an effect that is only noise vanishes. Backfitting (Hastie and Tibshirani 1990, *Generalized
Additive Models*) keeps a place's effect from being credited to its states too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles
from driftmap.fields.joint.planes import RESIDUAL_COUNT, UU, UV, VV, U, V

BINS = 12  # along each variable
MOST_PERIODS = 2048
MOST_TILES = 2048
BACKFITTING_ROUNDS = 6
THRESHOLD = 8  # an effect counts only beyond about this many sampling variances
WIDTHS = (0, 0.7, 1.5, 3, 6, 12, 24, 48, 96)  # of the smoothing, in bins, periods or cells


def period_of_step(steps: int) -> NDArray[np.int64]:
    """Long records are summed over periods of several steps."""
    return np.arange(steps) // ceil(steps / MOST_PERIODS)


def tile_of_cell(shape: Sequence[int]) -> NDArray[np.int64]:
    """Square tiles, few enough to be counted against the states."""
    rows, columns = shape or (1, 1)
    side = ceil(sqrt(rows * columns / MOST_TILES))
    return (np.arange(rows)[:, None] // side * ceil(columns / side) + np.arange(columns) // side).ravel()


@dataclass
class _Effect:
    """Each group's correlation less the mean, and its number of residuals, in each half of the record."""

    deviations: Doubles
    weights: Doubles
    width: float | None = None

    @classmethod
    def of(cls, sums: Doubles, shape: Sequence[int]) -> "_Effect":
        correlation = _correlation(sums)
        weights = np.where(np.isfinite(correlation), np.maximum(sums[..., RESIDUAL_COUNT] - 3, 0), 0)
        correlation = np.nan_to_num(correlation)
        mean = (weights * correlation).sum() / max(weights.sum(), 1)
        return cls((correlation - mean).reshape(2, *shape), weights.reshape(2, *shape))

    def fit(self, explained: Doubles) -> Doubles:
        """The smoothed and shrunk effect on the partial residuals. The first call fixes the width."""
        rest = self.deviations - explained.reshape(self.deviations.shape[1:])
        widths = [w for w in WIDTHS if w <= max(rest.shape[1:]) / 4] if self.width is None else [self.width]
        _, self.width, factor = max(self._cross_validate(rest, width) for width in widths)
        total = self.weights.sum(axis=0)
        smooth = _smooth((rest * self.weights).sum(axis=0), total, self.width)
        return (2 * factor / (1 + factor) * smooth).ravel()  # Spearman-Brown, from a half to both

    def _cross_validate(self, rest: Doubles, width: float) -> tuple[float, float, float]:
        """How much of each half the other explains, the width, and the factor that explains the most."""
        other = np.array([_smooth(rest[h] * self.weights[h], self.weights[h], width) for h in (1, 0)])
        shared, power = (self.weights * other * rest).sum(), (self.weights * other**2).sum()
        # The null variance of that sum: its mean square against the halves' difference, over every shift.
        noise = self.weights[0] * rest[0] - self.weights[1] * rest[1]
        null = (np.abs(np.fft.fftn(other.sum(axis=0)) * np.fft.fftn(noise)) ** 2).sum() / noise.size**2 / 4
        factor = float(np.clip((shared - THRESHOLD * null / shared) / power, 0, 1)) if shared > 0 else 0.0
        # The whole record has half the noise of either half, so it needs less smoothing than they do.
        excess = (self.weights * (other[0] - other[1]) ** 2).sum() / 4
        return 2 * factor * shared - factor**2 * (power - excess), width, factor


def fit_correlation(sums: Arrays, shape: Sequence[int]) -> tuple[Doubles, Doubles, Doubles]:
    """The correlation of each period, and what each state and each cell adds to it."""
    tiles, by_cell = tile_of_cell(shape), sums["by_cell"].astype(float)
    period_states, tile_states = sums["period_states"].astype(float), sums["tile_states"].astype(float)
    in_state = np.maximum(period_states.sum(axis=0), 1)
    in_cell = by_cell[..., RESIDUAL_COUNT].sum(axis=0)
    time = _Effect.of(sums["by_period"], [len(period_states)])
    state, place = _Effect.of(sums["by_state"], [BINS, BINS]), _Effect.of(by_cell, shape or [1])
    of_state = np.zeros(BINS * BINS)
    for _ in range(BACKFITTING_ROUNDS):
        of_time = time.fit(period_states @ of_state / np.maximum(period_states.sum(axis=1), 1))
        of_place = place.fit((tile_states @ of_state / np.maximum(tile_states.sum(axis=1), 1))[tiles])
        of_tile = np.bincount(tiles, of_place * in_cell) / np.maximum(np.bincount(tiles, in_cell), 1)
        of_state = state.fit((of_time @ period_states + of_tile @ tile_states) / in_state)
    # About each cell's own mean: where the pooled drift misses a place, it misses both variables alike.
    overall = _correlation(_centred(by_cell.sum(axis=0)).sum(axis=0))
    return overall + of_time, of_state.reshape(BINS, BINS), of_place.reshape(shape)


def _centred(sums: Doubles) -> Doubles:
    centred, count = sums.copy(), np.maximum(sums[..., RESIDUAL_COUNT], 1)
    for product, first, second in ((UU, U, U), (VV, V, V), (UV, U, V)):
        centred[..., product] -= np.where(count > 3, sums[..., first] * sums[..., second] / count, 0)
    centred[..., [U, V]] = 0
    return centred


def _correlation(sums: Doubles) -> Doubles:
    centred = _centred(sums)
    with np.errstate(invalid="ignore", divide="ignore"):
        return centred[..., UV] / np.sqrt(centred[..., UU] * centred[..., VV])


def _smooth(weighted: Doubles, weights: Doubles, width: float) -> Doubles:
    """The Nadaraya-Watson mean under a Gaussian kernel of that width; 0 where there is no weight."""
    from scipy.ndimage import gaussian_filter, uniform_filter

    def blur(values: Doubles) -> Doubles:
        if width <= 3:
            return gaussian_filter(values, width, mode="constant")
        for _ in range(3):  # three boxes make nearly the same kernel, at a cost that does not grow with it
            values = uniform_filter(values, int(2 * width) | 1, mode="constant")
        return values

    total = blur(weights)
    return np.divide(blur(weighted), total, out=np.zeros(total.shape), where=total > 1e-6)
