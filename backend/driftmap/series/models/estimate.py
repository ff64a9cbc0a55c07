"""The maximum of a ``DiffusionFit``'s penalised likelihood: by Fisher scoring, with an EM step for jumps."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.series.equation import Equation
from driftmap.series.models.base import Forecasts
from driftmap.series.models.diffusion import NUDGE, DiffusionFit, Parameters
from driftmap.series.regular import RegularSeries
from driftmap.stats.splines import bends, is_flat, penalised_inverse, smoothing_penalty

MOST_ITERATIONS = 40
CONVERGED = 0.5  # twice the log-likelihood that one more step would gain
BALANCED, UNBALANCED = 0.004, 0.1  # of the standard deviation
TOLERATED_MISSES = (0.04, 0.15)  # a record's variance hangs on its few extremes
DEAREST_BALANCE = 12.0  # twice the log-likelihood
TOLERATED_LOSS = 0.5  # the gradient is not quite exact
STEEPEST_NOISE = 0.5  # the prior spread of the change in log b from knot to knot
RIGIDITY = 1e5
NOISE_FLOOR = 1e-3  # of the increments' spread: the floor of b where a series stands still


class Estimate(NamedTuple):
    """A maximum of a likelihood."""

    likelihood: DiffusionFit
    parameters: Parameters
    loss: float
    """The negative log-likelihood."""
    curvature: Doubles
    inverse: Doubles
    """Of the penalised curvature."""

    @property
    def noise(self) -> float:
        """The standard deviation of the noise that was added after any filter, in the series' units."""
        filtered = self.likelihood.filter.noise_variance if self.likelihood.filter else 0
        variance = self.parameters.noise * self.likelihood.size**2
        return float(np.sqrt(variance - filtered)) if variance > filtered * (1 + 1e-9) else 0.0

    def on_knots(self, knots: Doubles) -> Parameters:
        found = self.parameters
        pull, log_scale = (
            np.interp(knots, self.likelihood.knots, curve) for curve in (found.pull, found.log_scale)
        )
        return replace(found, pull=pull, log_scale=log_scale)

    def equation(self) -> Equation:
        return self.likelihood.equation(self.parameters)

    def forecasts(self, series: RegularSeries) -> Forecasts:
        return self.likelihood.forecasts(self.parameters, series)

    def simplified(self) -> "Estimate":
        """With one ``b`` for all states, unless a Wald test rejects that."""
        log_scale, own = self.parameters.log_scale, self.likelihood.scale_terms
        if not is_flat(log_scale, self.curvature[own, own], self.inverse[own, own]):
            return self
        level = np.log(self._over_knots(np.exp(2 * log_scale))) / 2
        return self._replace(parameters=replace(self.parameters, log_scale=np.full(log_scale.size, level)))

    def balanced(self) -> "Estimate":
        """The nearest estimate with the record's mean and variance, if the likelihood allows it.

        Increments hardly tell how a process shares its time between wells, which the record shows directly.
        """
        likelihood, found = self.likelihood, self.parameters
        size = 2 * found.pull.size
        if not likelihood.has_stationary_density(found):
            return self
        change, inverse = np.zeros(found.vector.size), self.inverse[:, :size].copy()
        if not np.ptp(found.log_scale):
            inverse[likelihood.scale_terms] = 0
        for turn in range(MOST_ITERATIONS):
            nudged = (found.vector + change)[:size, None] + NUDGE * np.eye(size, size + 1, 1)
            misses = likelihood.stationary_misses(nudged, found.noise)
            if (np.abs(misses[:, 0]) < (BALANCED if turn else TOLERATED_MISSES)).all():
                affordable = turn and change @ self.curvature @ change < DEAREST_BALANCE
                return self._replace(parameters=found.moved(change)) if affordable else self
            slopes = (misses[:, 1:] - misses[:, :1]) / NUDGE
            step = -inverse @ slopes.T @ np.linalg.lstsq(slopes @ inverse[:size] @ slopes.T, misses[:, 0])[0]
            step[size:] = 0
            change += step / max(1, np.sqrt(abs(step @ self.curvature @ step)))
        return self

    def misses_density(self) -> bool:
        """Whether the process has no stationary density, or one far from the record's."""
        likelihood, found = self.likelihood, self.parameters
        if not likelihood.has_stationary_density(found):
            return True
        return bool(
            np.abs(likelihood.stationary_misses(found.vector[:, None], found.noise)).max() > UNBALANCED
        )

    @property
    def linear_variance(self) -> float:
        """``(b^2 + jump rate * jump size^2) / (2 rate)``: about its variance over the record's."""
        likelihood, (chance, mean, variance) = self.likelihood, self.parameters.jumps
        squares = np.exp(2 * np.interp(likelihood.states, likelihood.knots, self.parameters.log_scale))
        strength = np.average(squares, weights=likelihood.markov.counts) + chance * (mean**2 + variance)
        return float(strength / (2 * likelihood.rate(self.parameters)))

    def at_speed(self, strength: float) -> "Estimate":
        """The process with the same stationary density whose mean ``b^2`` times the step is ``strength``."""
        equation, found = self.equation(), self.parameters
        loudness = np.exp(found.seasonal_noise @ found.seasonal_noise)
        speed = strength / (
            equation.step * loudness * np.average(equation.diffusion_table**2, 0, equation.counts)
        )
        return self._replace(
            parameters=replace(found, pull=found.pull * speed, log_scale=found.log_scale + np.log(speed) / 2)
        )

    def resample(self, count: int, seed: int) -> tuple[Doubles, Doubles]:
        """The change in ``F`` and ``log b`` on (state, draw), by the large-sample distribution."""
        spreads, axes = np.linalg.eigh(self.curvature)
        draws = np.random.default_rng(seed).standard_normal((len(axes), count))
        changes, own = self.inverse @ (axes * np.sqrt(spreads.clip(0))) @ draws, self.likelihood.scale_terms
        if not np.ptp(self.parameters.log_scale):
            changes[own] = self._over_knots(changes[own])
        vectors = self.parameters.vector[:, None] + np.c_[np.zeros(len(axes)), changes]
        drift, diffusion = self.likelihood.tables(self.parameters, vectors)
        return drift[:, 1:] - drift[:, :1], np.log(diffusion[:, 1:] / diffusion[:, :1])

    def _over_knots(self, heights: Doubles) -> Doubles:
        """The mean, by what the data tells of ``b`` at each knot."""
        own = self.likelihood.scale_terms
        return np.average(heights, 0, self.curvature[own, own].sum(axis=0).clip(1e-300))


def maximise(likelihood: DiffusionFit, trial: Parameters, least_noise: float | None = None) -> Estimate:
    """The noise stays as it is unless its ``least_noise`` is given. A step that loses is halved."""
    loss, gradient, curvature, jumps = likelihood.sums(trial)
    for _ in range(MOST_ITERATIONS):
        penalty = _penalty(likelihood, trial, gradient, curvature)
        gradient = gradient - penalty @ trial.vector
        inverse = _inverse(curvature + penalty, least_noise is not None)
        if least_noise is not None and trial.noise <= least_noise and inverse[-1] @ gradient <= 0:
            inverse = _inverse(curvature + penalty, False)
        step, best = inverse @ gradient, Estimate(likelihood, trial, loss, curvature, inverse)
        gain = float(step @ curvature @ step) + _jump_gain(likelihood, trial.jumps, jumps)
        step, start = (
            _bounded(likelihood, step, trial, least_noise, inverse[-1, -1]),
            replace(trial, jumps=jumps),
        )
        if gain < CONVERGED:
            return best._replace(parameters=start.moved(step), loss=loss - gain / 2)
        worst = loss + trial.vector @ penalty @ trial.vector / 2 + TOLERATED_LOSS
        for share in 1, 1 / 2, 1 / 4, 1 / 16:
            trial = start.moved(share * step)
            with np.errstate(over="ignore", invalid="ignore"):  # such a trial is refused
                loss, gradient, curvature, jumps = likelihood.sums(trial)
            if loss + trial.vector @ penalty @ trial.vector / 2 < worst and np.isfinite(curvature).all():
                break
        else:
            break
    return best


def _penalty(likelihood: DiffusionFit, trial: Parameters, gradient: Doubles, curvature: Doubles) -> Doubles:
    """Where the noise is strong, the drift may bend more. Where the data says nothing, ``b`` stays level."""
    size, scale = likelihood.knots.size, likelihood.scale_terms
    penalty, roughness, rises = (
        np.zeros(curvature.shape),
        bends(likelihood.knots),
        np.diff(np.eye(size), axis=0),
    )
    if likelihood.rigid:
        penalty[:size, :size], penalty[scale, scale] = roughness.T @ roughness, rises.T @ rises
        return penalty * RIGIDITY * curvature.diagonal().max()
    for own, rough in (slice(size), roughness * np.exp(-trial.log_scale[1:-1, None])), (scale, roughness):
        penalty[own, own] = smoothing_penalty(curvature[own, own], gradient[own], trial.vector[own], rough)
    penalty[scale, scale] += rises.T @ rises / STEEPEST_NOISE**2
    return penalty


def _bounded(
    likelihood: DiffusionFit, step: Doubles, trial: Parameters, least_noise: float | None, doubt: float
) -> Doubles:
    """No step changes ``b`` much. The noise reaches its least only from within its ``doubt``, a variance."""
    scale, floor = likelihood.scale_terms, np.log(NOISE_FLOOR * likelihood.move)
    usual = np.average(
        np.interp(likelihood.states, likelihood.knots, step[scale]), weights=likelihood.markov.counts
    )
    step = step / max(1, 2 * abs(usual))
    step[scale] = np.maximum(step[scale].clip(-1, 1), floor - trial.log_scale)
    if least_noise is not None:
        room = trial.noise - least_noise
        step[-1] = np.clip(step[-1], -room if room**2 < doubt else -0.75 * room, (1 - trial.noise) / 2)
    return step


def _jump_gain(
    likelihood: DiffusionFit, before: tuple[float, float, float], after: tuple[float, float, float]
) -> float:
    """The squared step in the jumps' rate and variance, in standard errors."""
    if not before[0]:
        return 0.0
    count = after[0] * likelihood.series.statistics.increments / likelihood.stride
    return float(count * (np.log(after[0] / before[0]) ** 2 + np.log(after[2] / before[2]) ** 2 / 2))


def _inverse(curvature: Doubles, with_noise: bool) -> Doubles:
    """The inverse. Unless ``with_noise``, the last parameter is held."""
    free, inverse = slice(None if with_noise else -1), np.zeros(curvature.shape)
    inverse[free, free] = penalised_inverse(curvature[free, free])
    return inverse
