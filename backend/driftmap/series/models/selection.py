"""Which process and which measurement explain a series.

A diffusion is fitted first. If its innovations are correlated, a filter, observation noise and memory compete
to explain that. A season and jumps are added where tests find them.
"""

from dataclasses import replace

import numpy as np

from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.series import inspection
from driftmap.series.equation import Equation
from driftmap.series.filters import Smoothing, find_smoothing
from driftmap.series.lags import LagRegression, autocorrelation, longest_memory, oscillates
from driftmap.series.models.base import Forecasts
from driftmap.series.models.diffusion import DiffusionFit, Parameters, is_coarse, is_correctable
from driftmap.series.models.estimate import Estimate, maximise
from driftmap.series.models.memory import MOST_NOISE_LAGS, MemoryFit
from driftmap.series.models.warp import normalising_warp
from driftmap.series.observation import Filter, Observation
from driftmap.series.options import MeasurementOptions
from driftmap.series.regular import RegularSeries, Stretch
from driftmap.series.season import supported_weights

TESTED_VALUES = 2**16  # tests on more would find only what is too weak to matter
SETTLING = 1000  # steps, in which the Kalman filter forgets where it began
LONG_SERIES = 5000  # increments
LONG_STEP = 0.3  # of the way back to the mean
SIGNIFICANT = 3.0  # standard errors
CLEAR_GAIN = 10.0  # twice the log-likelihood that one more parameter must gain
MEANS_CORRELATION = 0.27  # the most that the innovations of time means have at lag 1
WIDEST_JUMPING = 10.0  # times the variance without jumps
SMALLEST_JUMP, COMMONEST_JUMP = 2.5, 0.2  # standard deviations of a step; a share of the steps


class Selection:
    """``observation`` holds the bounds and the resolution, and ``markov`` any period and season's length."""

    def __init__(
        self, series: RegularSeries, markov: Equation, observation: Observation, asked: MeasurementOptions
    ) -> None:
        self.series, self.markov, self.observation, self.asked = series, markov, observation, asked
        first = int(np.argmax(~np.isnan(series.values)))
        self.tested = series.part(slice(first, first + TESTED_VALUES))
        self._forecast: dict[Parameters, Forecasts] = {}
        self.is_linear = not (series.uneven or markov.period or observation.censored)
        """Whether values can be regressed on their own past, as filters and memory need."""

    def best(self, memory: int | None, noise_lags: int | None) -> Estimate | MemoryFit:
        """The simplest model whose innovations are white, or else the best by the Bayesian criterion."""
        asked, series = self.asked, self.series
        may_remember = self.is_linear and not (asked.observation_noise or asked.filter_width or asked.jumps)
        if memory or noise_lags:
            if not may_remember:
                raise InputError(
                    "Memory cannot be fitted together with observation noise, a filter, jumps, a period, "
                    "a bound that values pile up at, or uneven times. Leave out memory and noise_lags.",
                    "memory" if memory else "noise_lags",
                )
            return MemoryFit(series, self.markov).of_orders(memory, noise_lags)
        if asked.filter_width:
            return self._smoothed(self._given_filter(asked.filter_width))
        may_filter = self.is_linear and asked.filter_width is None
        is_free = may_remember and memory is None and noise_lags is None
        if is_free and series.statistics.increments >= LONG_SERIES and oscillates(self.tested.values):
            smoothing = find_smoothing(series.values) if may_filter else None
            return self._smoothed(smoothing) if smoothing else MemoryFit(series, self.markov).of_oscillation()
        return self._from_diffusion(
            may_filter, may_remember and not memory == noise_lags == 0, memory, noise_lags
        )

    def _from_diffusion(
        self, may_filter: bool, may_remember: bool, memory: int | None, noise_lags: int | None
    ) -> Estimate | MemoryFit:
        asked, series, plain = self.asked, self.series, self._diffusion()
        is_white = self._is_white(plain)
        if may_filter and not is_white and (smoothing := find_smoothing(series.values)):
            return self._smoothed(smoothing)
        normal = self._with_noise(plain, may_filter)
        seasonal = self._with_season(normal)
        best = self._with_jumps(seasonal)
        if best.parameters.jumps[0] and not best.parameters.noise:  # jumps can hide the noise
            best = self._with_noise(best, may_average=False)
        if not self.is_linear or best.likelihood.stride > 1:
            return best
        if is_white if best is plain else self._is_white(best):
            return best
        if best is not seasonal and self._is_white(seasonal) and not asked.jumps:
            return seasonal if seasonal.parameters.noise else best  # noise with heavy tails passes for jumps
        if not may_remember:
            return best
        remembering = MemoryFit(series, self.markov).of_orders(memory, noise_lags)
        return remembering if self._is_better(remembering.equation(), normal) else best

    def _forecasts(self, estimate: Estimate) -> Forecasts:
        """Of the tested values. Several tests ask for the same ones."""
        if estimate.parameters not in self._forecast:
            self._forecast[estimate.parameters] = estimate.forecasts(self.tested)
        return self._forecast[estimate.parameters]

    def _is_white(self, estimate: Estimate) -> bool:
        """Whether neither earlier innovations nor earlier values help to foresee the next."""
        if not self.is_linear or estimate.likelihood.stride > 1:
            return False
        innovation = self._forecasts(estimate).innovation
        longest, y = longest_memory(self.tested), self.tested.values - self.markov.mean
        coloured = LagRegression(innovation[1:], innovation, max(min(MOST_NOISE_LAGS, longest) - 1, 0))
        return not coloured.supported_terms() and LagRegression(innovation, y, longest).supported_terms() <= 1

    def _is_better(self, remembering: Equation, normal: Estimate) -> bool:
        """By the Bayesian criterion. Neither has jumps or a season here."""

        def gain(stretch: Stretch) -> float:
            gains = normal.forecasts(stretch.series).loss - Forecasts.of(remembering, stretch.series).loss
            return float(np.nansum(gains[stretch.lead :]))

        if not remembering.depth:
            return False
        added = remembering.memory + remembering.noise_memory.size - bool(normal.parameters.noise)
        gained = self.series.add_up(gain, remembering.memory + remembering.noise_memory.size + SETTLING)
        return bool(2 * gained > added * np.log(self.series.values.size - 1))

    @property
    def _rounding_variance(self) -> float:
        return 0.0 if self.observation.censored else self.observation.resolution**2 / 12

    def _diffusion(self) -> Estimate:
        """With the observation noise that is given, or that rounding makes."""
        seen, series, markov, given = self.observation, self.series, self.markov, self.asked.observation_noise
        variance, stride, warp = self._rounding_variance if given is None else given**2, 1, None
        if variance >= series.statistics.std**2:
            field = "resolution" if given is None else "observation_noise"
            raise InputError("So much noise is more than the whole spread of the series.", field)
        if seen.resolution and variance and self.is_linear:
            stride = inspection.rounding_stride(series.values, seen.resolution)
        if seen.censored and seen.bounds[0] is not None and seen.bounds[1] is None and not variance:
            warp = normalising_warp(inspection.sample_of(series.values), seen.bounds[0])

        def fitted(exact: bool, rigid: bool = False) -> Estimate:
            likelihood = DiffusionFit(series, markov, seen, exact, stride, warp, rigid)
            guess = likelihood.first_guess(noisy=bool(variance))
            return maximise(likelihood, replace(guess, noise=variance / likelihood.size**2))

        if series.uneven:
            # Noise comes first, because without it the shortest intervals could spoil the fit.
            if given is None and not seen.censored:
                noisy = self._noisy(DiffusionFit(series, markov, seen, exact=True))
                if variance or noisy.parameters.noise**2 > SIGNIFICANT**2 * noisy.inverse[-1, -1]:
                    return noisy
            return fitted(exact=True)
        exact = is_coarse(markov) or (bool(variance) and is_correctable(markov))
        is_long = not markov.period and -markov.step * markov.mean_slope > LONG_STEP
        # A long step may not tell free curves. An OU process beyond a bound, or the step itself, is safer.
        if is_long and seen.censored:
            return fitted(exact, rigid=True)
        found = fitted(exact)
        return fitted(exact=False) if exact and is_long and found.balanced().misses_density() else found

    def _noisy(self, likelihood: DiffusionFit) -> Estimate:
        least, guess = self._rounding_variance / likelihood.size**2, likelihood.first_guess(noisy=True)
        noise = max(guess.noise, least, 1e-3 * likelihood.move**2)
        return maximise(likelihood, replace(guess, noise=noise), least)

    def _with_noise(self, plain: Estimate, may_average: bool) -> Estimate:
        """Observation noise if successive innovations are opposed, or time means if they alone are alike."""
        innovation = self._forecasts(plain).innovation
        before, count = plain.parameters, np.sum(~np.isnan(innovation))
        settled = self.series.uneven or self.observation.censored or count < limits.MIN_SERIES_INCREMENTS
        if settled or not is_correctable(self.markov):
            return plain
        (first, second), error = autocorrelation(innovation, 2)[1:], SIGNIFICANT / np.sqrt(count)
        if first < -error / 2 and self.asked.observation_noise is None:
            likelihood = DiffusionFit(
                self.series, self.markov, self.observation, True, plain.likelihood.stride
            )
            if before.jumps[0]:
                noise = -first * np.exp(2 * np.median(before.log_scale))
                found = maximise(likelihood, replace(plain.on_knots(likelihood.knots), noise=noise), 0.0)
            else:
                found = self._noisy(likelihood)
        elif (
            may_average
            and not before.noise
            and error < first < MEANS_CORRELATION + error
            and second < 0.03 + error
        ):
            found = self._filtered(Smoothing(Filter("time mean")))
        else:
            return plain
        return found if 2 * (plain.loss - found.loss) > CLEAR_GAIN else plain

    def _given_filter(self, width: int) -> Smoothing:
        if not self.is_linear:
            raise InputError(
                "A filter cannot be fitted to angles, to uneven times, or to values that pile up at a bound.",
                "filter_width",
            )
        if width * limits.MIN_SERIES_INCREMENTS > self.series.statistics.increments:
            raise InputError("The series is too short for so wide a filter.", "filter_width")
        known = find_smoothing(self.series.values, width) if width > 1 else None
        return known or Smoothing(Filter("time mean"))

    def _smoothed(self, smoothing: Smoothing) -> Estimate:
        """The whole spectrum tells how fast the process runs better than the thinned values do."""
        found = self._with_jumps(self._with_season(self._filtered(smoothing)))
        if smoothing.strength and not found.parameters.jumps[0]:
            return found.at_speed(smoothing.strength)
        return found

    def _filtered(self, smoothing: Smoothing) -> Estimate:
        """Values a filter's width apart are a diffusion's, but for a known shortfall in their variance."""
        found, given = smoothing.filter, self.asked.observation_noise
        seen = replace(self.observation, filter=found)
        likelihood = DiffusionFit(self.series, self.markov, seen, True, round(found.width))
        variance = (smoothing.noise if given is None else given) ** 2 + found.noise_variance
        return maximise(likelihood, replace(likelihood.first_guess(), noise=variance / likelihood.size**2))

    def _refit(self, estimate: Estimate, guess: Parameters) -> Estimate:
        """The noise is fitted again if it was before."""
        least = self._rounding_variance / estimate.likelihood.size**2
        return maximise(estimate.likelihood, guess, least if estimate.inverse[-1, -1] else None)

    def _with_season(self, estimate: Estimate) -> Estimate:
        if not self.markov.season:
            return estimate
        pairs, found = estimate.likelihood.pairs, estimate.forecasts(self.series)
        valid = ~np.isnan(found.innovation)
        pulls = -pairs.before * pairs.lag / found.scale[valid] * pairs.waves.T
        rate = supported_weights(found.innovation[valid], pulls)
        log_noise = supported_weights((found.square[valid] - 1) / 2, pairs.waves.T)
        if not (rate.size or log_noise.size):
            return estimate
        guess = replace(estimate.parameters, seasonal_rate=np.zeros(rate.size), seasonal_noise=log_noise / 2)
        return self._refit(estimate, guess)

    def _with_jumps(self, estimate: Estimate) -> Estimate:
        """Jumps must be rare, far larger than a step, and gain more than the Bayesian criterion asks."""
        likelihood, forced = estimate.likelihood, self.asked.jumps
        if forced is False or self.observation.censored or not (forced or is_correctable(self.markov)):
            return estimate
        found, (low, high) = self._forecasts(estimate), self.markov.quantiles([0.005, 0.995])
        starts = self.tested.values[:: found.stride][:-1]
        # Far out, where b is barely known, a large step says nothing.
        sizes = np.abs(found.innovation[~np.isnan(found.innovation) & (low <= starts) & (starts <= high)])
        usual = np.median(sizes) / 0.6745 if sizes.size else 0
        large = sizes[sizes > 4 * usual]
        if not usual or not (forced or large.size >= 5 + 2e-4 * sizes.size or sizes.max() > 7 * usual):
            return estimate
        variance = (np.nanmedian(found.scale) / likelihood.size) ** 2 * np.mean(
            np.append(large, 4 * usual) ** 2
        )
        level = np.full(likelihood.knots.size, np.median(estimate.parameters.log_scale) + np.log(usual))
        jumps = max(large.size, 1) / sizes.size, 0.0, float(variance)
        jumping = self._refit(estimate, replace(estimate.parameters, log_scale=level, jumps=jumps))
        chance, mean, variance = jumping.parameters.jumps
        step = np.exp(np.median(jumping.parameters.log_scale))
        is_distinct = chance < COMMONEST_JUMP and mean**2 + variance > (SMALLEST_JUMP * step) ** 2
        is_clear = 2 * (estimate.loss - jumping.loss) > 3 * max(np.log(sizes.size), CLEAR_GAIN)
        # Reject jumps that would inflate the variance, as those fitted to a two-level switch do.
        widest = WIDEST_JUMPING * max(estimate.linear_variance, 1)
        is_held = self.markov.period or jumping.linear_variance < widest
        return jumping if forced or (is_distinct and is_clear and is_held) else estimate
