"""Fitting what the main level leaves: EMR's residual levels, and the size and covariance of the noise."""

import numpy as np

from driftmap.core.arrays import Doubles, Indices
from driftmap.core.errors import InputError
from driftmap.systems.dynamics import SMALLEST_NOISE, Noise
from driftmap.systems.regression import SUPPORT, Sums, group_penalties, own_and_others

MOST_LEVELS = 3
ROWS_PER_TERM = 3
NOISE_SUPPORT = 10.0  # at SUPPORT, one in five records of constant noise would get a part that it lacks


def fit_levels(
    states: Doubles, residuals: Doubles, asked: int | None, shrink: bool | None
) -> tuple[Doubles, Doubles]:
    """The regression of each residual on the state and the last residuals, and what it leaves, by slot.

    ``p`` residuals span the same terms as ``p`` levels of empirical model reduction (Kravtsov, Kondrashov
    and Ghil 2005, Journal of Climate 18, 4404). Levels are added while held-out blocks support them.
    """
    size, spread = states.shape[1], np.nanstd(residuals, axis=0).clip(1e-150)
    scaled = residuals / spread
    feedback, left = np.zeros((size, size)), residuals
    for levels in range(1, MOST_LEVELS + 1) if asked is None else [asked] * bool(asked):
        padded = np.pad(scaled, ((levels, 0), (0, 0)), constant_values=np.nan)
        terms = np.hstack([states, *(padded[levels - lag : -lag] for lag in range(1, levels + 1))])
        rows = np.isfinite(terms.sum(axis=1) + scaled[:, 0])
        if rows.sum() < ROWS_PER_TERM * terms.shape[1]:
            if asked:
                raise InputError(
                    f"{levels} levels of {size} variables need {ROWS_PER_TERM * terms.shape[1]} steps with "
                    f"no gap before them, and there are {rows.sum()}. Choose fewer levels.",
                    "levels",
                )
            break
        sums = Sums.of(terms[rows], scaled[rows])
        penalties = group_penalties(sums, own_and_others(size, list(range(1, levels + 2))), shrink)
        fewer = size * levels if levels > 1 else 0
        gain = sums.first(fewer).deviance(penalties[:, :fewer]) - sums.deviance(penalties)
        if not asked and gain < SUPPORT:
            break
        fitted = sums.solve(penalties).coefficients * spread[:, None]
        feedback = fitted / np.append(np.ones(size), np.tile(spread, levels))
        left = residuals - terms @ fitted.T
    return feedback, left


def fit_noise(
    residuals: Doubles,
    states: Doubles,
    waves: Doubles,
    seasonal: bool | None,
    state_noise: bool | None,
    shrink: bool | None,
) -> tuple[Noise, Doubles]:
    """The noise, and its size at each row.

    The size is a regression of the absolute residuals, which heavy tails disturb less than one of their
    squares. The seasonal ``waves`` and the state each join if forced, or if held-out blocks support them.
    """
    size, count = states.shape[1], waves.shape[1]
    amounts = np.abs(residuals) + 1e-150
    terms = waves if state_noise is False else np.hstack([waves, states, np.abs(states)])
    sums = Sums.of(terms, amounts / amounts.mean(axis=0))
    of_waves = np.tile((np.arange(count) + 1) // 2, (size, 1))
    groups = np.hstack([of_waves, own_and_others(size, [count, count + 1])])[:, : terms.shape[1]]
    penalties = group_penalties(sums, groups, shrink)
    choices = [
        np.append(np.arange(waves_kept), np.arange(count, terms.shape[1] if by_state else 0))
        for waves_kept in ([count] if seasonal else {1, count})
        for by_state in ([False, True] if state_noise is None else [state_noise])
    ]

    def cost(kept: Indices) -> float:
        parts = np.count_nonzero((kept == 1) | (kept == count))
        return sums.only(kept).deviance(penalties[:, kept]) + NOISE_SUPPORT * parts

    kept = min(choices, key=cost)
    fit, found = sums.only(kept).solve(penalties[:, kept]), np.zeros((2, size, count + 2 * size))
    found[:, :, kept] = fit.coefficients, np.sqrt(np.diagonal(fit.covariance, axis1=1, axis2=2))
    sizes = (terms[:, kept] @ fit.coefficients.T).clip(SMALLEST_NOISE)
    standard, waves_kept = residuals / sizes, np.count_nonzero(kept < count)
    errors = np.delete(found[1], np.s_[waves_kept:count], axis=1)
    return Noise(
        found[0, :, :waves_kept], found[0, :, count:], standard.T @ standard / len(sizes), errors
    ), sizes
