"""The hybrid model with memory: noise that depends on the state and is coloured, and a kernel if needed.

``F`` and ``log b`` are penalised linear splines. They, the kernel and the noise's autoregression are fitted
together, by Gauss-Newton steps on the conditional likelihood ``-sum(e^2 / 2 + log(b sqrt(h)))``. Orders are
chosen by likelihood-ratio tests and by the Bayesian information criterion (Schwarz 1978).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.series.bands import BlockBootstrap
from driftmap.series.equation import Equation, Residuals
from driftmap.series.lags import LagRegression, longest_memory, require_history
from driftmap.series.models.estimate import CONVERGED, NOISE_FLOOR
from driftmap.series.regular import RegularSeries, Stretch
from driftmap.series.season import HARMONICS, harmonics, supported_weights
from driftmap.stats.splines import (
    bends,
    is_flat,
    knot_count,
    penalised_inverse,
    place_knots,
    smoothing_penalty,
)

MOST_NOISE_LAGS = 6
MOST_ITERATIONS = 30
NOISELESS, RUNAWAY = 1e-8, 100.0  # the innovations' variance, which a fit brings to 1
LARGE_STEP = 3.0  # of the series' standard deviation
ROWS_AT_ONCE = 4096
SEASON_TURNS = 3
LONGEST_REFITTED_KERNEL = 8


@dataclass(frozen=True, eq=False)
class MemoryParameters:
    """``mean_terms`` holds ``h F`` at the knots, the weights on ``x[n-j] - x[n]``, then ``phi``."""

    mean_terms: Doubles
    log_scale: Doubles
    memory: int = 0
    noise_lags: int = 0

    @property
    def history(self) -> int:
        """How many earlier increments an innovation needs."""
        return self.memory + self.noise_lags

    def split(self) -> list[Doubles]:
        return np.split(self.mean_terms, [self.log_scale.size, self.log_scale.size + self.memory])

    def resized(self, memory: int, noise_lags: int) -> "MemoryParameters":
        pull, lagged, phi = self.split()
        terms = [pull, np.pad(lagged, (0, memory - lagged.size)), np.pad(phi, (0, noise_lags - phi.size))]
        return MemoryParameters(np.concatenate(terms), self.log_scale, memory, noise_lags)


@dataclass(frozen=True)
class NormalEquations:
    """Of a step's two regressions, each with the target as its last column."""

    mean_terms: Doubles
    log_scale: Doubles
    powers: Doubles
    """The sums of the innovations' powers 0, 2 and 4."""

    def __add__(self, other: "NormalEquations") -> "NormalEquations":
        return NormalEquations(
            self.mean_terms + other.mean_terms, self.log_scale + other.log_scale, self.powers + other.powers
        )

    @property
    def gradients(self) -> list[Doubles]:
        return [sums[:-1, -1].copy() for sums in (self.mean_terms, self.log_scale)]

    @property
    def variance(self) -> float:
        return float(self.powers[1] / (self.powers[0] or np.nan))


class NewtonStep(NamedTuple):
    change: Doubles
    curvature: Doubles
    inverse: Doubles
    """Of the penalised curvature."""
    dispersion: float

    @property
    def gain(self) -> float:
        return float(self.change @ self.curvature @ self.change)


class MemoryFit:
    """``markov`` gives the states, the first guess, and the length of any season."""

    def __init__(self, series: RegularSeries, markov: Equation) -> None:
        self.series, self.markov = series, markov
        self.knots = place_knots(markov.states, markov.counts, knot_count(series.statistics.increments))
        self.places = np.interp(series.values, self.knots, np.arange(self.knots.size))
        self.bends = bends(self.knots)
        self.holds_kernel = False

    def of_orders(self, memory: int | None, noise_lags: int | None) -> Self:
        """Fit these orders. One that is omitted is chosen."""
        self.best = self._select_orders(memory, noise_lags)
        return self

    def of_oscillation(self) -> Self:
        """Start from the autoregression that the data supports, and keep its kernel if that is long.

        An oscillation is a kernel's work, so the search among noise lags is spared.
        """
        regression = self._on_the_past(lambda part: np.diff(part.values), longest_memory(self.series))
        weights = regression.coefficients(max(regression.supported_terms(), 1))
        variance = (regression.total - weights @ regression.cross[: weights.size]) / regression.rows
        scale = max(np.sqrt(max(float(variance), 0)), NOISE_FLOOR * self.series.statistics.increment_std)
        terms = np.r_[weights.sum() * (self.knots - self.markov.mean), weights[1:]]
        self.holds_kernel = weights.size > LONGEST_REFITTED_KERNEL
        self.best = self._maximise(
            MemoryParameters(terms, np.full(self.knots.size, np.log(scale)), weights.size - 1)
        )
        return self

    def follow_season(self) -> None:
        """Give the rate and the noise the harmonics that the innovations support, and fit the rest again."""
        if not (season := self.markov.season):
            return
        waves = harmonics((self.series.elapsed[:-1] + self.series.step / 2) / season.length, HARMONICS)
        rate, log_noise = (supported_weights(*problem) for problem in self._season_problems(waves))
        for _ in range(SEASON_TURNS * bool(rate.size or log_noise.size)):
            season = season._replace(rate=tuple(rate.tolist()), log_noise=tuple(log_noise.tolist()))
            self.markov = replace(self.markov, season=season)
            self.best = self._maximise(self.best)
            for weights, problem in zip((rate, log_noise), self._season_problems(waves), strict=True):
                weights += supported_weights(*problem, weights.size)

    def _season_problems(self, waves: Doubles) -> list[tuple[Doubles, Doubles]]:
        """The targets and regressors of a scoring step, for the rate and for ``log b``."""
        _, innovation, scale = _residuals(self._equation(self.best), self.series)
        pulls = (self.markov.mean - self.series.values[:-1]) * self.series.step / scale * waves
        whitened = np.array([np.convolve(row, [1, *-self.best.split()[2]])[: row.size] for row in pulls])
        return [(innovation, whitened), ((innovation**2 - 1) / 2, waves)]

    def simplify(self) -> None:
        """Give all states one ``b``, unless a Wald test rejects that. ``equation`` sets its level."""
        log_scale, step = self.best.log_scale, self._steps(self.best, self._all_sums(self.best))[1]
        if is_flat(log_scale, step.curvature, step.inverse):
            self.best = replace(self.best, log_scale=np.full(log_scale.size, np.median(log_scale)))

    def _select_orders(self, memory: int | None, noise_lags: int | None) -> MemoryParameters:
        """Add noise lags while the innovations are correlated, then test a kernel with and without them."""
        require_history(self.series, (memory or 0) + (noise_lags or 0), "memory" if memory else "noise_lags")
        longest = longest_memory(self.series)
        pull = self.series.step * np.interp(self.knots, self.markov.states, self.markov.drift_table)
        scale = np.sqrt(self.series.step) * self.markov.diffusion(self.knots)
        scale = np.maximum(scale, 0.1 * self.series.statistics.increment_std)
        white = self._maximise(MemoryParameters(pull, np.log(scale)).resized(memory or 0, 0))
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

    def _maximise(self, trial: MemoryParameters) -> MemoryParameters:
        """Gauss-Newton at fixed orders. On a series with no noise the steps diverge, and are taken back."""
        floor = np.log(NOISE_FLOOR * self.series.statistics.increment_std)
        previous, best = trial, np.inf
        for _ in range(MOST_ITERATIONS):
            sums = self._all_sums(trial)
            variance = sums.variance
            if not NOISELESS < variance < RUNAWAY * max(best, 1):
                return trial if variance <= NOISELESS else previous
            previous, best = trial, min(best, variance)
            move, rescale = self._steps(trial, sums)
            log_scale = np.maximum(trial.log_scale + np.clip(rescale.change, -1, 1), floor)
            moved = trial.mean_terms + np.pad(move.change, (0, trial.mean_terms.size - move.change.size))
            trial = replace(trial, mean_terms=moved, log_scale=log_scale)
            if move.gain + rescale.gain < CONVERGED:
                break
        return trial

    def _equation(self, trial: MemoryParameters) -> Equation:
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

    def equation(self) -> Equation:
        """Scale the noise to unit variance, and leave the noisiest states to Kramers-Moyal.

        Where one step's noise dwarfs the whole series' spread, a step is no longer small and a few
        points are all there is. Their local averages are safer there than an extended line.
        """
        equation, markov = self._equation(self.best), self.markov

        def powers(stretch: Stretch) -> Doubles:
            return np.array(
                [_powers(part[stretch.lead :]) for part in _residuals(equation, stretch.series)[:2]]
            )

        counts, squares, _ = self.series.add_up(powers, self.best.history).T
        size, fresh = np.sqrt(np.maximum(squares / counts, NOISELESS)).tolist()
        diffusion = equation.diffusion_table * size
        kept = 1 / (
            1 + (diffusion * np.sqrt(self.series.step) / (LARGE_STEP * self.series.statistics.std)) ** 8
        )
        kept = kept if np.ptp(self.best.log_scale) else 1.0
        return replace(
            equation,
            drift_table=kept * equation.drift_table + (1 - kept) * markov.drift_table,
            diffusion_table=kept * diffusion + (1 - kept) * markov.diffusion_table,
            innovation_scale=fresh / size,
        )

    def resample(self, bootstrap: BlockBootstrap) -> tuple[Doubles, Doubles]:
        """The one-step bootstrap: each resample gets a single Newton step from the fit."""
        trial, equation, changes = self.best, self._equation(self.best), []
        stretches = (self.series.stretch(slice(*block), trial.history) for block in bootstrap.blocks)
        blocks = (self._sums(trial, equation, stretch).gradients for stretch in stretches)
        for gradients, step in zip(
            zip(*blocks, strict=True), self._steps(trial, self._all_sums(trial)), strict=True
        ):
            at_knots = ((bootstrap.draws - 1) @ np.array(gradients) @ step.inverse / step.dispersion)[
                :, : self.knots.size
            ]
            changes.append(np.array([np.interp(self.markov.states, self.knots, row) for row in at_knots]).T)
        if not np.ptp(trial.log_scale):
            changes[1] = np.average(changes[1], 0, self.markov.counts)[None]
        return changes[0] / self.series.step, changes[1]

    def _steps(self, trial: MemoryParameters, found: NormalEquations) -> list[NewtonStep]:
        variance = max(found.variance, 1e-12)
        scatter = float(found.powers[2] / found.powers[0]) - found.variance**2
        # Heavy tails make a variance less certain. Where the noise is strong, the drift may bend more.
        dispersions = variance, max(1.0, scatter / variance**2 / 2)
        roughnesses = self.bends * np.exp(-trial.log_scale[1:-1, None]), self.bends
        steps = []
        for sums, current, roughness, dispersion in zip(
            (found.mean_terms, found.log_scale),
            (trial.mean_terms, trial.log_scale),
            roughnesses,
            dispersions,
            strict=True,
        ):
            curvature, gradient = sums[:-1, :-1] / dispersion, sums[:-1, -1] / dispersion
            current = current[: gradient.size]
            penalty = smoothing_penalty(curvature, gradient, current, roughness)
            inverse = penalised_inverse(curvature + penalty)
            steps.append(NewtonStep(inverse @ (gradient - penalty @ current), curvature, inverse, dispersion))
        return steps

    def _all_sums(self, trial: MemoryParameters) -> NormalEquations:
        return self.series.add_up(partial(self._sums, trial, self._equation(trial)), trial.history)

    @np.errstate(over="ignore", invalid="ignore")  # a trial that has run away is refused by its variance
    def _sums(self, trial: MemoryParameters, equation: Equation, stretch: Stretch) -> NormalEquations:
        noise, innovation, scale = _residuals(equation, stretch.series)
        x, places, knots = stretch.series.values, self.places[stretch.within], self.knots.size

        def regression(target: Doubles, weight: Doubles, phi: Doubles, memory: int) -> Doubles:
            others = memory + phi.size + 1
            sums, block = np.zeros((knots + others, knots + others)), np.empty((ROWS_AT_ONCE, others))
            room = np.empty(2 * phi.size + 2, np.uint64), np.empty(2 * phi.size + 2)
            for first in range(stretch.lead, target.size, ROWS_AT_ONCE):
                rows = block[: target.size - first]
                rows[:] = 0
                _add_rows(sums, rows, first, x, places, target, weight, noise, phi, *room)
                sums[knots:, knots:] += rows.T @ rows
            sums[knots:, :knots] = sums[:knots, knots:].T
            return sums

        squares = innovation**2
        # 1 + e^2 in place of its expectation, 2, bounds the step that one outlier can ask for.
        weight = np.sqrt(1 + squares)
        return NormalEquations(
            regression(innovation, 1 / scale, trial.split()[2], 0 if self.holds_kernel else trial.memory),
            regression((squares - 1) / weight, weight, np.empty(0), 0),
            _powers(innovation[stretch.lead :]),
        )

    def _on_the_past(
        self, target: Callable[[RegularSeries], Doubles], longest: int, history: int = 0
    ) -> LagRegression:
        """The regression on the series' own past of a target for each increment, which needs ``history``."""

        def regression(stretch: Stretch) -> LagRegression:
            own = target(stretch.series)
            own[: stretch.lead] = np.nan
            return LagRegression(own, stretch.series.values - self.markov.mean, longest)

        return self.series.add_up(regression, max(longest, history))

    def _noise_is_coloured(self, trial: MemoryParameters) -> bool:
        equation = self._equation(trial)
        lags = max(min(MOST_NOISE_LAGS, longest_memory(self.series) - trial.history), 1)

        def regression(stretch: Stretch) -> LagRegression:
            innovation = _residuals(equation, stretch.series).innovation[max(stretch.lead - lags, 0) :]
            return LagRegression(innovation[1:], innovation, lags - 1)

        return self.series.add_up(regression, trial.history + lags).supported_terms() > 0

    def _with_kernel(self, trial: MemoryParameters, longest: int) -> MemoryParameters:
        equation = self._equation(trial)
        regression = self._on_the_past(
            lambda part: _residuals(equation, part).innovation, longest, trial.history
        )
        terms = regression.supported_terms()
        return self._maximise(trial.resized(terms - 1, trial.noise_lags)) if terms > 1 else trial

    def _lowest_bic(self, trials: list[MemoryParameters]) -> MemoryParameters:
        """The stable trial with the best Bayesian information criterion. The first wins a near tie."""
        if len(trials) == 1:
            return trials[0]
        equations = [self._equation(trial) for trial in trials]

        def sums(stretch: Stretch) -> Doubles:
            fits = (_residuals(equation, stretch.series) for equation in equations)
            deviances = np.array([fit.innovation**2 + 2 * np.log(fit.scale) for fit in fits])[
                :, stretch.lead :
            ]
            shared = ~np.isnan(deviances).any(axis=0)
            return np.append(shared.sum(), deviances.sum(axis=1, where=shared))

        totals = self.series.add_up(sums, max(trial.history for trial in trials))
        sizes = np.array([trial.mean_terms.size for trial in trials]) + np.arange(len(trials)) / 2
        costs = totals[1:] + np.log(max(totals[0], 1)) * sizes
        return trials[min(range(len(trials)), key=lambda i: (not equations[i].stable, costs[i]))]


def _residuals(equation: Equation, series: RegularSeries) -> Residuals:
    return equation.invert(series.values, series.times)


def _powers(residuals: Doubles) -> Doubles:
    """The sums of the powers 0, 2 and 4 of those that are known."""
    squares = residuals[~np.isnan(residuals)] ** 2
    return np.array([squares.size, squares.sum(), squares @ squares])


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
    nodes: NDArray[np.uint64],
    heights: Doubles,
) -> None:
    """Add the sparse knot columns to ``sums``, and leave the dense ones in ``rows`` for BLAS.

    Every regressor is weighted and then whitened by ``phi``, as the innovation itself is.
    """
    others = rows.shape[1]
    knots, memory = sums.shape[0] - others, others - phi.size - 1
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
