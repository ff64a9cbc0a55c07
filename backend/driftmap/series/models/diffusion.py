"""A diffusion as it was measured: ``F``, ``log b``, a season, observation noise and jumps, fitted together.

The curves are penalised cubic splines, and the likelihood is that of ``kalman``. Values are standardised, and
time is counted in the fit's own steps.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Indices
from driftmap.series.equation import Equation, Jumps
from driftmap.series.models import kalman
from driftmap.series.models.base import Forecasts
from driftmap.series.models.transitions import increment_moments
from driftmap.series.models.warp import Warp
from driftmap.series.observation import Observation, wrap
from driftmap.series.regular import LONGEST_BRIDGE, RegularSeries
from driftmap.series.season import HARMONICS, Season, harmonics
from driftmap.stats.splines import (
    knot_count,
    place_knots,
)

NODES_PER_STD, FEWEST_NODES, MOST_NODES = 16, 96, 768
FEWEST_KNOTS = 7
NUDGE = 1e-6
PAIRS_AT_ONCE = 2048
SHORT_STEP = 0.04  # of the relaxation time: below it one Euler step is within 2% of the diffusion
FINE_STEP = 0.02  # of the relaxation time: Euler's error in the variance is then 1%
FEWEST_MEAN_SUBSTEPS, MOST_SUBSTEPS = 10, 200
FAINTEST_CORRELATION = 0.1


@dataclass(frozen=True, eq=False)
class Parameters:
    """``pull`` and ``log_scale`` are ``F`` and ``log b`` at the knots, and ``noise`` is a variance."""

    pull: Doubles
    log_scale: Doubles
    seasonal_rate: Doubles = field(default_factory=lambda: np.empty(0))
    seasonal_noise: Doubles = field(default_factory=lambda: np.empty(0))
    noise: float = 0.0
    jumps: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The rate, the mean size and its variance."""

    @cached_property
    def vector(self) -> Doubles:
        return np.r_[self.pull, self.log_scale, self.seasonal_rate, self.seasonal_noise, self.noise]

    def moved(self, step: Doubles) -> "Parameters":
        ends = np.cumsum([self.pull.size, self.pull.size, self.seasonal_rate.size, self.seasonal_noise.size])
        pull, log_scale, rate, loudness, (noise,) = np.split(self.vector + step, ends)
        return Parameters(pull, log_scale, rate, loudness, float(noise), self.jumps)


class DiffusionFit:
    """The likelihood of one series, which ``stride`` thins. ``markov`` gives the states and any period.

    ``observation`` gives a filter, and the bounds if they censor. With ``exact``, a step has the diffusion's
    own moments. Without, it is one Euler step. A ``rigid`` fit is an OU process.
    """

    def __init__(
        self,
        series: RegularSeries,
        markov: Equation,
        observation: Observation,
        exact: bool,
        stride: int = 1,
        warp: Warp | None = None,
        rigid: bool = False,
    ) -> None:
        from scipy.interpolate import CubicSpline

        self.series, self.markov, self.exact, self.stride = series, markov, exact, stride
        self.rigid = rigid
        self.filter, self.warp, self.step = observation.filter, warp or Warp(), series.step * stride
        warped = series if self.warp.power == 1 else replace(series, values=self.warp(series.values))
        self.centre, self.size = warped.statistics.mean, warped.statistics.std
        self.period = (markov.period or 0) / self.size
        low, high = observation.limits if observation.censored else (-np.inf, np.inf)
        self.limits = (low - self.centre) / self.size, (high - self.centre) / self.size
        self.is_plain = not (series.uneven or self.filter or observation.censored or self.period)
        self.states = self._standardised(markov.states)
        seen = (low <= markov.states + 1e-9 * self.size) & (markov.states <= high)
        # A long step, noise or a filter blurs the curves, so they get fewer knots.
        number = max(knot_count(series.statistics.increments // stride) // (3 if exact else 1), FEWEST_KNOTS)
        self.knots = place_knots(self.states[seen], markov.counts[seen], number)
        self._spline = CubicSpline(self.knots, np.eye(self.knots.size), bc_type="natural")
        self.scale_terms = slice(self.knots.size, 2 * self.knots.size)
        self.move = min(warped.statistics.increment_std / self.size * np.sqrt(stride), 1.5)
        margin = 0.01 if not exact else 4.0 if series.uneven or observation.censored else 4 * self.move
        low, high = self.states[0] - margin, self.states[-1] + margin
        self.nodes = np.linspace(
            low, high, int(np.clip(NODES_PER_STD * (high - low), FEWEST_NODES, MOST_NODES))
        )
        self.lags = np.ones(1)
        if series.uneven:
            shortest, longest = np.log2(np.quantile(self.pairs.lag, [0.01, 1])).round()
            self.lags = 2 ** np.arange(max(shortest, -6), min(longest, 10) + 1)

    @cached_property
    def pairs(self) -> kalman.Pairs:
        return self._pairs(self.series)[0]

    def first_guess(self, noisy: bool = False) -> Parameters:
        """An OU process, with noise if asked, from the mean squared increments over two lags."""
        values = self._standardised(self.series.values[:: self.stride][: 2**17])

        def correlation(lag: int) -> float:
            moves = values[lag:] - values[:-lag]
            moves = wrap(moves, -self.period / 2, self.period) if self.period else moves
            return float(1 - np.nansum(moves**2) / max(np.sum(moves == moves), 1) / 2)

        kept = first = float(np.clip(correlation(1), 0.05, 1 - 1e-9))
        if noisy:
            lag = 2
            while lag < values.size // 8 and correlation(lag) > max(2 * first - 1, 0.6 * first):
                lag *= 2
            kept = float(np.clip(max(correlation(lag) / first, 0.01) ** (1 / (lag - 1)), first, 1 - 1e-9))
        variance, rate = first / kept, -np.log(kept) if self.exact else 1 - kept
        log_scale = np.log(variance * (2 * rate if self.exact else 1 - kept**2)) / 2
        return Parameters(-rate * self.knots, np.full(self.knots.size, log_scale), noise=1 - variance)

    def forecasts(self, parameters: Parameters, series: RegularSeries) -> Forecasts:
        """The innovation of a jump or of a censored value is its standardised score."""
        pairs, places = self._pairs(series)
        found = np.empty((pairs.lag.size, kalman.COLUMNS))
        process = self._process(parameters, derivatives=False)
        kalman.run_filter(process, pairs, 0, np.zeros((2, 1)), found, np.empty((2, 0, 0)))
        spread = found[:, kalman.SPREAD]
        innovation, square, scale, loss = np.full((4, (series.values.size - 1) // self.stride), np.nan)
        innovation[places] = found[:, kalman.MEAN_SCORE] * np.sqrt(spread)
        square[places] = 1 + 2 * spread * found[:, kalman.VARIANCE_SCORE]
        scale[places] = np.sqrt(spread) * self.size
        loss[places] = found[:, kalman.LOSS] + np.log(self.size)
        return Forecasts(innovation, innovation, square, scale, loss, self.stride)

    def equation(self, found: Parameters) -> Equation:
        """The fitted process in the series' own units. A filter's damping of its amplitude is undone."""
        drift, diffusion = (table[:, 0] for table in self.tables(found, found.vector[:, None]))
        size, season = self.size, self.markov.season
        if season:
            rate, log_noise = (found.seasonal_rate / self.step).tolist(), found.seasonal_noise.tolist()
            season = Season(season.length, season.mean, tuple(rate), tuple(log_noise))
        chance, mean, variance = found.jumps
        fitted = replace(
            self.markov,
            drift_table=drift,
            diffusion_table=diffusion,
            jumps=Jumps(chance / self.step, mean * size, variance**0.5 * size) if chance else None,
            season=season,
        )
        if not self.exact:
            return fitted
        fewest = FEWEST_MEAN_SUBSTEPS if self.filter and self.filter.shape == "time mean" else 1
        relaxation = max(self.relaxation(found), 2 * self.rate(found) * (self.warp.power != 1), chance)
        relaxation /= self.stride
        substeps = np.clip(ceil(relaxation / FINE_STEP) * (relaxation > SHORT_STEP), fewest, MOST_SUBSTEPS)
        return replace(fitted, substeps=int(substeps))

    def relaxation(self, found: Parameters) -> float:
        """``<-F'>`` a step, in a form that needs no derivative. For OU it is the rate."""
        pull, log_scale = (
            np.interp(self.states, self.knots, curve) for curve in (found.pull, found.log_scale)
        )
        typical = 2 * (self.markov.counts @ pull**2) / (self.markov.counts @ np.exp(2 * log_scale))
        return self.rate(found) if found.jumps[0] else max(float(typical), self.rate(found))

    def has_stationary_density(self, found: Parameters) -> bool:
        """Whether the values should have the density that the Fokker-Planck equation gives the curves."""
        extras = self.filter or self.period or found.jumps[0]
        continuous = self.exact or self.rate(found) < SHORT_STEP
        return continuous and not (extras or found.seasonal_rate.size) and float(self._slope @ found.pull) < 0

    def stationary_misses(self, curves: Doubles, noise: float) -> Doubles:
        """The stationary mean and log standard deviation less the record's, on (2, column of ``curves``)."""
        from scipy.integrate import cumulative_trapezoid

        x, (line, level) = self._wide_bases
        variance = np.exp(2 * level @ curves[self.scale_terms])
        height = cumulative_trapezoid(2 * line @ curves[: self.knots.size] / variance, x, axis=0, initial=0)
        density = np.exp(height - height.max(axis=0)) / variance
        x = x.clip(*self.limits)
        mean, square = np.array([x, x**2]) @ density / density.sum(axis=0)
        seen_mean, seen_variance = self._record_moments
        return np.array([mean - seen_mean, np.log((square - mean**2 + noise + 1e-9) / seen_variance) / 2])

    @cached_property
    def _wide_bases(self) -> tuple[Doubles, tuple[Doubles, Doubles]]:
        x = np.linspace(max(self.states[0], self.knots[0] - 6) - 2, self.states[-1] + 2, MOST_NODES)
        return x, self._bases(x)

    @cached_property
    def _record_moments(self) -> tuple[float, float]:
        """Each of uneven values counts for as long as it stands."""
        if not self.series.uneven:
            return 0.0, 1.0
        values, lasting = self.pairs.before, self.pairs.lag.clip(0, LONGEST_BRIDGE)
        mean = np.average(values, weights=lasting)
        return float(mean), float(np.average((values - mean) ** 2, weights=lasting))

    def _standardised(self, x: Doubles) -> Doubles:
        return (self.warp(x) - self.centre) / self.size

    def _pairs(self, series: RegularSeries) -> tuple[kalman.Pairs, NDArray[np.bool_] | slice]:
        """The pairs with no gap in them, and which those are."""
        values = self._standardised(series.values[:: self.stride])
        whole = ~(np.isnan(values[1:]) | np.isnan(values[:-1]))
        places = slice(None) if whole.all() else whole
        before, after = values[:-1][places], values[1:][places]
        weight = np.ones(before.size)
        lag = np.diff(series.elapsed)[places] / self.step if series.uneven else weight
        waves = np.empty((before.size, 0))
        if season := self.markov.season:
            middles = series.elapsed[:: self.stride][:-1][places] + lag * self.step / 2
            waves = np.ascontiguousarray(harmonics(middles / season.length, HARMONICS).T)
        if np.isfinite(self.limits).any():
            # Over short steps the state beyond a bound is far from normal, so pairs from there count less.
            weight = np.where(
                (self.limits[0] < before) & (before < self.limits[1]), 1.0, min(self.move**2, 1)
            )
        return kalman.Pairs(before, after, weight, lag, waves), places

    @cached_property
    def _merged(self) -> tuple[kalman.Pairs, Indices]:
        return kalman.merged(self._standardised(self.series.values[:: self.stride]), self.nodes, self.move)

    @cached_property
    def _slope(self) -> Doubles:
        """The weights on the knots that give a curve's least-squares slope over the observed values."""
        centred = self.states - np.average(self.states, weights=self.markov.counts)
        weights = self.markov.counts * centred
        return weights @ self._basis(self.states) / (weights @ centred or 1)

    def rate(self, found: Parameters) -> float:
        """The overall rate of relaxation, a step."""
        return max(-float(self._slope @ found.pull), 1e-6)

    def _basis(self, x: Doubles) -> Doubles:
        return self._spline(x.clip(self.knots[0], self.knots[-1]))

    def _bases(self, x: Doubles) -> tuple[Doubles, Doubles]:
        """Those of ``F``, which goes on beyond the knots with its overall slope, and of ``log b``."""
        x = wrap(x, self.states[0], self.period * (1 + 1e-9)) if self.period else x
        level = self._basis(x)
        return level + np.outer(x - x.clip(self.knots[0], self.knots[-1]), self._slope), level

    @cached_property
    def _node_bases(self) -> tuple[Doubles, Doubles]:
        return self._bases(self.nodes)

    def tables(self, found: Parameters, vectors: Doubles) -> tuple[Doubles, Doubles]:
        """``F`` and ``b`` in the series' units, on (state, vector)."""
        (line, level), size = self._bases(self.states), self.knots.size
        gain = self._filter_terms(found, self.states)[1][:, None]
        if not np.ptp(found.log_scale):
            gain = np.average(gain, 0, self.markov.counts)
        drift = line @ vectors[:size] * self.size / self.step
        diffusion = (
            np.exp((level @ vectors[size : 2 * size]).clip(-40, 40)) * self.size / np.sqrt(gain * self.step)
        )
        return self.warp.unwarp(self.markov.states[:, None], drift, diffusion)

    def _filter_terms(self, found: Parameters, x: Doubles) -> tuple[Doubles, Doubles]:
        """A filtered OU process has the covariance ``gain exp(-rate lag)`` at long lags, and less at lag 0.

        That shortfall acts as noise of negative variance. This gives it over the variance of a step, and the
        gain, for the rate ``-F'`` that the process feels within a step of each ``x``.
        """
        if not self.filter:
            return np.zeros(x.size), np.ones(x.size)
        reach = min(np.exp(np.median(found.log_scale)), 1)
        below, above = (self._bases(self.knots + side * reach)[0] @ found.pull for side in (-1, 1))
        rates = np.clip((below - above) / (2 * reach), 1e-6, 2)
        variance, lagged = self.filter.covariances(rates / self.stride, self.stride)
        gain = lagged * np.exp(rates)
        share = (gain - variance) / (gain * np.expm1(-2 * rates))
        return np.interp(x, self.knots, share), np.interp(x, self.knots, gain)

    def _process(self, trial: Parameters, derivatives: bool = True) -> kalman.Process:
        size, rate = self.knots.size, min(self.rate(trial), 5)
        curves = trial.vector[: 2 * size, None] + NUDGE * np.eye(2 * size, 1 + 2 * size * derivatives, 1)
        line, level = self._node_bases
        drift, variance = line @ curves[:size], np.exp(2 * level @ curves[size:])
        moments = np.stack([drift, variance], axis=1)[None]
        if self.exact:
            moments = increment_moments(self.nodes, drift, variance, self.lags)
            moments[:, :, 1] = np.maximum(moments[:, :, 1], 0.01 * variance * min(self.lags[0], 1))
        return kalman.Process(
            self.nodes,
            self.lags,
            np.ascontiguousarray(moments[..., 0]),
            (moments[..., 1:] - moments[..., :1]) / NUDGE,
            rate if self.exact else 1e-9,
            trial.seasonal_rate,
            trial.seasonal_noise,
            float(trial.noise),
            self._filter_terms(trial, self.nodes)[0],
            trial.jumps,
            self.limits,
            float(self.period),
        )

    def sums(self, trial: Parameters) -> tuple[float, Doubles, Doubles, tuple[float, float, float]]:
        """The loss, the likelihood's gradient and curvature, and the jumps after an EM step."""
        process, count = self._process(trial), trial.vector.size
        merges = self.is_plain and count == 2 * self.knots.size + 1 and not trial.noise
        pairs = self._merged[0] if merges else self.pairs
        each = pairs.lag.size if merges else PAIRS_AT_ONCE
        state, slopes = np.zeros((2, 1 + count)), np.zeros((2, each, 0 if merges else count))
        gradients, curvatures = np.zeros((2, count)), np.zeros((2, count, count))
        totals, scatter = np.zeros(kalman.COLUMNS), 0.0
        for first in range(0, pairs.lag.size, each):
            weight = pairs.weight[first : first + each]
            found = np.empty((weight.size, kalman.COLUMNS))
            kalman.run_filter(process, pairs, first, state, found, slopes)
            totals += weight @ found
            of_mean, of_variance, information = found[:, kalman.MEAN_SCORE : kalman.INFORMATION + 1].T
            excess = 2 * of_variance * found[:, kalman.SPREAD]
            scatter += weight @ excess**2
            # Half of it follows the squared error, which bounds the step that one outlier can ask for.
            steepness = information**2 / 2 * (1 + excess.clip(-1) / 2)
            terms, rows = (
                weight * np.array([of_mean, of_variance, information, steepness]),
                slopes[:, : weight.size],
            )
            if merges:
                terms = np.array([np.bincount(self._merged[1], term, self.nodes.size) for term in terms])
                rows = np.pad(process.derivatives[0], ((0, 0), (0, 0), (0, 1))).transpose(1, 0, 2)
            for part in range(2):
                gradients[part] += terms[part] @ rows[part]
                scaled = rows[part] * np.sqrt(terms[2 + part])[:, None]
                curvatures[part] += scaled.T @ scaled
        # Heavy tails make a variance less certain.
        shares = np.array([1, 1 / max(1, scatter / pairs.weight.sum() / 2)])
        jumped, size, square = totals[kalman.JUMPED :].tolist()
        jumps = trial.jumps
        if jumped:
            jumps = (
                jumped / float(pairs.weight @ pairs.lag),
                size / jumped,
                square / jumped - (size / jumped) ** 2,
            )
        return float(totals[kalman.LOSS]), shares @ gradients, np.tensordot(shares, curvatures, 1), jumps


def is_correctable(measured: Equation) -> bool:
    """A diffusion keeps a positive correlation over any step, and a faint one no longer tells its rate."""
    noise = 3 / np.sqrt(measured.counts.sum())
    return bool(1 + measured.step * measured.mean_slope > max(FAINTEST_CORRELATION, noise))


def is_coarse(measured: Equation) -> bool:
    """Whether a step is not short beside the relaxation time ``1 / <-F'>``, yet short enough to correct."""
    pull, noise = (measured.counts @ table**2 for table in (measured.drift_table, measured.diffusion_table))
    return bool(2 * measured.step * pull / noise > SHORT_STEP) and is_correctable(measured)
