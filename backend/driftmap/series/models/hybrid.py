"""The hybrid model: noise that depends on the state and is coloured, with a memory kernel if needed.

``F`` and ``log b`` are penalised linear splines. They, the kernel and the noise's autoregression are fitted
together, by Gauss-Newton steps on the conditional likelihood ``-sum(e^2 / 2 + log(b sqrt(h)))``. Orders are
chosen by likelihood-ratio tests and by the Bayesian information criterion (Schwarz 1978).
"""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from driftmap.core import limits
from driftmap.core.arrays import Doubles
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.series.bands import BlockBootstrap
from driftmap.series.equation import Equation, Residuals
from driftmap.series.lags import LagRegression, longest_memory, require_history
from driftmap.series.models.base import Estimator
from driftmap.series.models.mz import MzOptions
from driftmap.stats.splines import bends, place_knots, smoothest_step

MOST_NOISE_LAGS = 6
MOST_ITERATIONS = 30
CONVERGED = 0.5  # twice the log-likelihood that one more step would gain
NOISE_FLOOR = 1e-3  # of the increments' spread: the floor of b where a series stands still
NOISELESS, RUNAWAY = 1e-8, 100.0  # the innovations' variance, which a fit brings to 1
LARGE_STEP = 3.0  # of the series' standard deviation
ROWS_AT_ONCE = 4096


class HybridOptions(MzOptions):
    noise_lags: int | None = Field(
        None,
        ge=0,
        le=limits.MAX_MODEL_ORDER,
        title="Noise lags",
        description="The order of the hybrid's autoregressive noise. Omit it to have it chosen.",
    )


@dataclass(frozen=True, eq=False)
class HybridParameters:
    """``mean_terms`` holds ``h F`` at the knots, the weights on ``x[n-j] - x[n]``, then ``phi``."""

    mean_terms: Doubles
    log_scale: Doubles
    memory: int = 0
    noise_lags: int = 0

    def split(self) -> list[Doubles]:
        return np.split(self.mean_terms, [self.log_scale.size, self.log_scale.size + self.memory])

    def resized(self, memory: int, noise_lags: int) -> "HybridParameters":
        pull, lagged, phi = self.split()
        terms = [pull, np.pad(lagged, (0, memory - lagged.size)), np.pad(phi, (0, noise_lags - phi.size))]
        return HybridParameters(np.concatenate(terms), self.log_scale, memory, noise_lags)


class HybridEstimator(Estimator[HybridOptions]):
    colour = "var(--series-2)"
    options_type = HybridOptions
    lag_options = ("memory", "noise_lags")

    def fit(self) -> Equation:
        number = int(np.clip(3 * self.series.statistics.increments**0.2, 8, 40))
        self.knots = place_knots(self.markov.states, self.markov.counts, number)
        self.places = np.interp(self.series.values, self.knots, np.arange(self.knots.size))
        self.bends = bends(self.knots)
        self.best = self._select_orders(self.options.memory, self.options.noise_lags)
        return self._finish(self.best)

    def _select_orders(self, memory: int | None, noise_lags: int | None) -> HybridParameters:
        """Add noise lags while the innovations are correlated, then test a kernel with and without them."""
        require_history(self.series, (memory or 0) + (noise_lags or 0), "memory" if memory else "noise_lags")
        longest = longest_memory(self.series)
        pull = self.series.step * np.interp(self.knots, self.markov.states, self.markov.drift_table)
        scale = np.sqrt(self.series.step) * self.markov.diffusion(self.knots)
        scale = np.maximum(scale, 0.1 * self.series.statistics.increment_std)
        white = self._maximise(HybridParameters(pull, np.log(scale)).resized(memory or 0, 0))
        coloured = self._maximise(white.resized(white.memory, noise_lags)) if noise_lags else white
        if noise_lags is None:
            for lags in range(1, min(MOST_NOISE_LAGS, longest - white.memory) + 1):
                if not self._noise_is_coloured(coloured):
                    break
                coloured = self._maximise(coloured.resized(white.memory, lags))
        trials = [coloured] if noise_lags is not None or coloured is white else [coloured, white]
        if memory is None:
            trials = [self._with_kernel(trial, longest - trial.noise_lags) for trial in trials]
        return self._lowest_bic(trials)

    def _maximise(self, trial: HybridParameters) -> HybridParameters:
        """Gauss-Newton at fixed orders. On a series with no noise the steps diverge, and are taken back."""
        floor = np.log(NOISE_FLOOR * self.series.statistics.increment_std)
        previous, best = trial, np.inf
        for _ in range(MOST_ITERATIONS):
            residuals = self._residuals(trial)
            variance = float(np.nanmean(residuals.innovation**2))
            if not NOISELESS < variance < RUNAWAY * max(best, 1):
                return trial if variance <= NOISELESS else previous
            previous, best = trial, min(best, variance)
            (move, _, gain), (rescale, _, scale_gain) = self._steps(trial, residuals)
            log_scale = np.maximum(trial.log_scale + np.clip(rescale, -1, 1), floor)
            trial = replace(trial, mean_terms=trial.mean_terms + move, log_scale=log_scale)
            if gain + scale_gain < CONVERGED:
                break
        return trial

    def _equation(self, trial: HybridParameters) -> Equation:
        """The trial as an equation whose innovations, not yet its noise, have unit variance."""
        pull, lagged, phi = trial.split()
        step, states = self.series.step, self.markov.states
        return replace(
            self.markov,
            drift_table=np.interp(states, self.knots, pull) / step,
            diffusion_table=np.exp(np.interp(states, self.knots, trial.log_scale)) / np.sqrt(step),
            kernel=np.concatenate([[lagged.sum()], -lagged]) / step**2 if lagged.size else lagged,
            noise_memory=phi,
        )

    def _residuals(self, trial: HybridParameters) -> Residuals:
        return self._equation(trial).invert(self.series.values)

    def _finish(self, trial: HybridParameters) -> Equation:
        """Scale the noise to unit variance, and leave the noisiest states to Kramers-Moyal.

        Where one step's noise dwarfs the whole series' spread, a step is no longer small and a few
        points are all there is. Their local averages are safer there than an extended line.
        """
        equation, markov = self._equation(trial), self.markov
        residuals = equation.invert(self.series.values)
        size, fresh = (max(float(np.nanmean(part**2)), NOISELESS) ** 0.5 for part in residuals[:2])
        diffusion = equation.diffusion_table * size
        kept = 1 / (
            1 + (diffusion * np.sqrt(self.series.step) / (LARGE_STEP * self.series.statistics.std)) ** 8
        )
        return replace(
            equation,
            drift_table=kept * equation.drift_table + (1 - kept) * markov.drift_table,
            diffusion_table=kept * diffusion + (1 - kept) * markov.diffusion_table,
            innovation_scale=fresh / size,
        )

    def resample(self, bootstrap: BlockBootstrap) -> tuple[Doubles, Doubles]:
        """The one-step bootstrap: each resample gets a single Newton step from the fit."""
        trial, residuals = self.best, self._residuals(self.best)
        changes = []
        for problem, (_, inverse, _) in zip(
            self._problems(trial, residuals), self._steps(trial, residuals), strict=True
        ):
            gradients = np.array([self._sums(*problem, *block)[:-1, -1] for block in bootstrap.blocks])
            at_knots = ((bootstrap.draws - 1) @ gradients @ inverse)[:, : self.knots.size]
            changes.append(np.array([np.interp(self.markov.states, self.knots, row) for row in at_knots]).T)
        return changes[0] / self.series.step, changes[1]

    def _problems(
        self, trial: HybridParameters, residuals: Residuals
    ) -> list[tuple[Doubles, Doubles, Doubles, Doubles, int]]:
        """The two weighted regressions of a step: for the mean terms, and for ``log b``."""
        noise, innovation, scale = residuals
        squares = innovation**2
        # 1 + e^2 in place of its expectation, 2, bounds the step that one outlier can ask for.
        weight = np.sqrt(1 + squares)
        return [
            (innovation, 1 / scale, noise, trial.split()[2], trial.memory),
            ((squares - 1) / weight, weight, noise, np.empty(0), 0),
        ]

    def _steps(self, trial: HybridParameters, residuals: Residuals) -> list[tuple[Doubles, Doubles, float]]:
        """For each regression: the step, the inverse curvature and the gain."""
        squares = residuals.innovation[~np.isnan(residuals.innovation)] ** 2
        variance = max(float(squares.mean()), 1e-12)
        # Heavy tails make a variance less certain. Where the noise is strong, the drift may bend more.
        dispersions = variance, max(1.0, float(squares.var()) / variance**2 / 2)
        roughnesses = self.bends * np.exp(-trial.log_scale[1:-1, None]), self.bends
        steps = []
        for problem, current, roughness, dispersion in zip(
            self._problems(trial, residuals),
            (trial.mean_terms, trial.log_scale),
            roughnesses,
            dispersions,
            strict=True,
        ):
            sums = self._sums(*problem, 0, residuals.noise.size)
            step, inverse = smoothest_step(sums[:-1, :-1], sums[:-1, -1], current, roughness, dispersion)
            steps.append((step, inverse, float(step @ sums[:-1, :-1] @ step) / dispersion))
        return steps

    def _sums(
        self,
        target: Doubles,
        weight: Doubles,
        noise: Doubles,
        phi: Doubles,
        memory: int,
        start: int,
        stop: int,
    ) -> Doubles:
        """The normal equations over some increments, with the target as the last column."""
        knots, others = self.knots.size, memory + phi.size + 1
        sums, block = np.zeros((knots + others, knots + others)), np.empty((ROWS_AT_ONCE, others))
        for first in range(start, stop, ROWS_AT_ONCE):
            rows = block[: min(ROWS_AT_ONCE, stop - first)]
            _add_rows(sums, rows, first, self.series.values, self.places, target, weight, noise, phi)
            sums[knots:, knots:] += rows.T @ rows
        sums[knots:, :knots] = sums[:knots, knots:].T
        return sums

    def _noise_is_coloured(self, trial: HybridParameters) -> bool:
        innovation = self._residuals(trial).innovation
        longest = min(MOST_NOISE_LAGS, longest_memory(self.series) - trial.memory - trial.noise_lags)
        return LagRegression(innovation[1:], innovation, max(longest - 1, 0)).supported_terms() > 0

    def _with_kernel(self, trial: HybridParameters, longest: int) -> HybridParameters:
        innovation = self._residuals(trial).innovation
        terms = LagRegression(innovation, self.series.values - self.markov.mean, longest).supported_terms()
        return self._maximise(trial.resized(terms - 1, trial.noise_lags)) if terms > 1 else trial

    def _lowest_bic(self, trials: list[HybridParameters]) -> HybridParameters:
        """The stable trial with the best Bayesian information criterion. The first wins a near tie."""
        if len(trials) == 1:
            return trials[0]
        equations = [self._equation(trial) for trial in trials]
        fits = (equation.invert(self.series.values) for equation in equations)
        deviances = np.array([fit.innovation**2 + 2 * np.log(fit.scale) for fit in fits])
        deviances = deviances[:, ~np.isnan(deviances).any(axis=0)]
        sizes = np.array([trial.mean_terms.size for trial in trials]) + np.arange(len(trials)) / 2
        costs = deviances.sum(axis=1) + np.log(max(deviances.shape[1], 1)) * sizes
        return trials[min(range(len(trials)), key=lambda i: (not equations[i].stable, costs[i]))]


@kernel(fastmath=VECTOR_MATH)
def _add_rows(
    sums: Doubles,
    rows: Doubles,
    first: int,
    x: Doubles,
    places: Doubles,
    target: Doubles,
    weight: Doubles,
    noise: Doubles,
    phi: Doubles,
) -> None:
    """Add the sparse knot columns to ``sums``, and leave the dense ones in ``rows`` for BLAS.

    Every regressor is weighted and then whitened by ``phi``, as the innovation itself is.
    """
    others = rows.shape[1]
    knots, memory = sums.shape[0] - others, others - phi.size - 1
    nodes, heights = np.empty(2 * phi.size + 2, np.uint64), np.empty(2 * phi.size + 2)
    rows[:] = 0
    for row in range(rows.shape[0]):
        n = first + row
        if target[n] != target[n]:
            continue
        used = 0
        for back in range(phi.size + 1):
            then = n - back
            factor = -phi[back - 1] * weight[then] if back else weight[then]
            node = min(int(places[then]), knots - 2)
            share = places[then] - node
            if not used or nodes[used - 2] != node:
                nodes[used], nodes[used + 1], heights[used], heights[used + 1] = node, node + 1, 0, 0
                used += 2
            heights[used - 2] += factor * (1 - share)
            heights[used - 1] += factor * share
            for lag in range(memory):
                rows[row, lag] += factor * (x[np.uint64(then - 1 - lag)] - x[then])
            if back:
                rows[row, memory + back - 1] = noise[then]
        rows[row, others - 1] = target[n]
        for i in range(used):
            node, height = nodes[i], heights[i]
            for j in range(used):
                sums[node, nodes[j]] += height * heights[j]
            for column in range(others):
                sums[node, np.uint64(knots + column)] += height * rows[row, column]
