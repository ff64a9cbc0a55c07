"""Empirical model reduction: the Kramers-Moyal drift, then levels of regression on what is left.

With ``r0 = d - h F(x)``, level ``l`` regresses ``r(l)[n+1] - r(l)[n]`` on ``[1, x, r0 ... r(l)]`` and leaves
``r(l+1)``, until that is white (Kravtsov, Kondrashov and Ghil 2005).
"""

from dataclasses import replace

import numpy as np
from pydantic import Field

from driftmap.core import limits
from driftmap.core.arrays import Doubles
from driftmap.series.equation import Equation
from driftmap.series.lags import longest_memory, require_history
from driftmap.series.models.base import Estimator
from driftmap.series.options import FitOptions

MOST_CHOSEN_LEVELS = 10
NEGLIGIBLE_CORRELATION = 0.005
ROWS_AT_ONCE = 65_536


class EmrOptions(FitOptions):
    levels: int | None = Field(
        None,
        ge=0,
        le=limits.MAX_MODEL_ORDER,
        title="EMR levels",
        description="How many times the residual is regressed. Omit it to stop when the residual is white.",
    )


class EmrEstimator(Estimator[EmrOptions]):
    title = "Empirical model reduction"
    colour, dash = "var(--series-3)", "2px,3px"
    options_type = EmrOptions
    lag_options = ("levels",)
    additive = True
    noise_lag_noun = "level"

    def fit(self) -> Equation:
        series, markov, levels = self.series, self.markov, self.options.levels
        if levels is not None:
            require_history(series, levels, "levels")
        first = markov.drift_residuals(series.values)
        spread = series.statistics.std
        size = max(float(np.sqrt(np.nanmean(first**2))), 1e-9 * spread)
        columns = [np.ones(first.size), (series.values[:-1] - markov.mean) / spread, first / size]
        most = min(MOST_CHOSEN_LEVELS, longest_memory(series)) if levels is None else levels
        # Each column as weights on (1, x, r0) at times n, n + 1, ..., so the levels fold into one recursion.
        expansions = list(np.eye(3)[:, :, None] * np.eye(1, most + 1))
        for _ in range(most):
            change = np.diff(columns[-1], append=np.nan)
            weights = _regress(change, columns)
            residual = change - sum(weight * column for weight, column in zip(weights, columns, strict=True))
            if levels is None and _is_white(columns[-1], change, residual):
                break
            expansions.append(
                np.roll(expansions[-1], 1, axis=1) - expansions[-1] - np.tensordot(weights, expansions, 1)
            )
            columns.append(residual)
        constant, on_value, on_noise = expansions[-1]
        depth = len(expansions) - 3
        return replace(
            markov,
            diffusion_table=np.full(markov.states.size, size / np.sqrt(series.step)),
            noise_memory=-on_noise[:depth][::-1],
            noise_feedback=-on_value[:depth][::-1] / spread,
            noise_offset=-float(constant.sum()),
            innovation_scale=max(float(np.sqrt(np.nanmean(columns[-1] ** 2))), 1e-9),
        )


def _regress(target: Doubles, columns: list[Doubles]) -> Doubles:
    sums = np.zeros((len(columns) + 1, len(columns) + 1))
    for start in range(0, target.size, ROWS_AT_ONCE):
        block = np.stack([column[start : start + ROWS_AT_ONCE] for column in (*columns, target)])
        block[:, np.isnan(block[-1])] = 0
        sums += block @ block.T
    return np.linalg.lstsq(sums[:-1, :-1], sums[:-1, -1], rcond=None)[0].astype(float)


def _is_white(level: Doubles, change: Doubles, next_level: Doubles) -> bool:
    """White noise has no lag-1 correlation, and the regression of its increment has an R^2 of 1/2."""
    products = level[:-1] * level[1:]
    variance, pairs = np.nanmean(level**2), np.sum(~np.isnan(products))
    if variance < 1e-12:
        return True
    tolerance = max(NEGLIGIBLE_CORRELATION, 3 / np.sqrt(pairs))
    r_squared = 1 - np.nanmean(next_level**2) / np.nanmean(change**2)
    return bool(abs(np.nanmean(products)) / variance < tolerance and abs(r_squared - 0.5) < tolerance / 2)
