"""One forecast model: fitted to a sample of the cells, then carried to every cell."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.step import scattered
from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Indices, Singles
from driftmap.fields.forecast.axis import YEARS_FOR_SLOW_STATE, ForecastAxis
from driftmap.fields.forecast.climate import Climate, fit_climate, fit_shared_climate
from driftmap.fields.forecast.correction import Correction, fit_correction
from driftmap.fields.forecast.linear import Dynamics, Seasons, cell_dynamics, look_ahead, pooled_dynamics
from driftmap.fields.local.cell_fit import CellFitter
from driftmap.fields.local.design import TimeFunctions
from driftmap.stats import autoregression as ar

Cases = tuple[NDArray[np.intp], NDArray[np.intp]]
"""Cells, and the times from which they are forecast."""

FITTED_CASES = 48_000
TRIAL_CASES = 12_000
USUAL_STEPS = 256  # are averaged for a season's usual slope and noise
FEWEST_STEPS = ar.FEWEST_INCREMENTS


class ForecastModel(NamedTuple):
    """``climate`` is shared by all cells, or None if each has its own. A series has no ``pooled``."""

    climate: Climate | None
    pooled: Dynamics | None
    correction: Correction

    def to_arrays(self, prefix: str) -> Arrays:
        parts = {part: values._asdict() for part, values in self._asdict().items() if values is not None}
        return {f"{prefix}_{part}_{name}": each[name] for part, each in parts.items() for name in each}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> "ForecastModel":
        def part(name: str, kind: Any) -> Any:
            keys = [f"{prefix}_{name}_{field}" for field in kind._fields]
            return kind(*(arrays[key] for key in keys)) if keys[0] in arrays else None

        return cls(part("climate", Climate), part("pooled", Dynamics), part("correction", Correction))


class Prediction(NamedTuple):
    """In the data's units, ``(case, lead)``: the outcome is ``location + scale *`` the class's mixture."""

    location: Singles
    scale: Singles
    classes: NDArray[np.intp]


@dataclass(frozen=True)
class Training:
    """The first ``fitted`` times of an axis, as what a model learns from."""

    axis: ForecastAxis
    fitted: int
    narrow: bool = False

    @property
    def fitter(self) -> CellFitter:
        return self.axis.fitter(self.fitted)

    @cached_property
    def functions(self) -> TimeFunctions:
        """The axis gives a short record only the terms that can go on past its end."""
        return replace(self.fitter.design.functions, holds_ends=False)

    @cached_property
    def in_season(self) -> NDArray[np.bool_]:
        return self.axis.in_season(self.fitted, self.narrow)

    def climate_at(self, climate: Climate, times: slice | Indices) -> tuple[Singles, Singles]:
        """Its mean and spread at some times of the axis, which may go on into the leads."""
        return climate.at(self.functions, self.axis.steps[times])

    def standardise(self, values: Singles, climate: Climate, times: slice | Indices) -> Singles:
        mean, spread = self.climate_at(climate, times)
        return (values - mean) / spread

    def seasons(self, climate: Climate, cases: Cases) -> Seasons:
        """How the steps from each case on differ from the season's usual one."""
        cells, steps = cases[0] % len(climate.mean), self.axis.steps
        ahead = steps[cases[1], None] + np.arange(-1, self.axis.leads)
        slope, noise = climate.one_step(self.functions, cells, ahead)
        times = np.flatnonzero(self.in_season[: self.fitted])
        usual = steps[None, times[scattered(times.size, USUAL_STEPS)]]
        usual_slope, usual_noise = (
            each.mean(axis=1, keepdims=True)[cells]
            for each in climate.one_step(self.functions, np.arange(len(climate.mean)), usual)
        )
        # In a cycle that the record holds only once, the weather would pass for a seasonal rate.
        repeats = not self.functions.harmonics or self.axis.years(self.fitted) >= YEARS_FOR_SLOW_STATE
        return Seasons((slope - usual_slope) * repeats, noise / usual_noise)

    def sums(self, series: Singles, climate: Climate | None = None) -> ar.Sums:
        """Over the season's increments of standardised anomalies, or of values with this climate."""
        joined = self.axis.clock.step.joined[: self.fitted - 1]
        in_season = joined & self.in_season[: self.fitted - 1]
        used = in_season if in_season.any() else joined
        times = np.flatnonzero(np.append(used, False) | np.append(False, used))
        values = series.take(times, axis=1)
        anomalies = values if climate is None else self.standardise(values, climate, times)
        return ar.lag_sums(anomalies, np.ones(len(series)), used[times[:-1]])

    def cases(self, sample: Singles, times: slice, limit: int) -> Cases:
        """At most ``limit`` cases with a value, in time order, from the season if it has any."""
        valid = np.isfinite(sample[:, times]).T
        in_season = valid & self.in_season[times, None]
        found = np.flatnonzero(in_season if in_season.any() else valid)
        if found.size > limit:
            found = np.sort(np.random.default_rng(0).choice(found, limit, replace=False))
        return found % len(sample), found // len(sample) + times.start


@dataclass(frozen=True)
class SampleFit:
    """A model with the sample's own coefficients, which can forecast the sample from any of its times."""

    model: ForecastModel
    coefficients: Climate
    dynamics: Dynamics
    training: Training
    mean: Singles
    scale: Singles
    anomalies: Singles

    def predict(self, cases: Cases, later: NDArray[np.intp]) -> Prediction:
        seasons = self.training.seasons(self.coefficients, cases)
        linear = look_ahead(self.anomalies, self.training.axis.slots, cases, self.dynamics, seasons)
        location, scale, classes = self.model.correction.apply(linear)
        scale *= self.coefficients.widening(cases[0], self.dynamics.lag_one, self.training.axis.leads)
        mean, unit = self.climate(cases, later)
        return Prediction(mean + unit * location, unit * scale, classes)

    def climate(self, cases: Cases, later: NDArray[np.intp]) -> tuple[Singles, Singles]:
        """The climate's mean and scale at the cases' leads."""
        cells = cases[0][:, None] % len(self.mean)
        return self.mean[cells, later], self.scale[cells, later]


def outcomes(series: Singles, cases: Cases, later: NDArray[np.intp]) -> Singles:
    """What followed each case, ``(case, lead)``."""
    return np.where(later < 0, np.float32(np.nan), series[cases[0][:, None], later])


def fit_sample(sample: Singles, training: Training, *, alike: bool, trial: bool = False) -> SampleFit:
    """Fit to the training times of a sample. A ``trial`` fit is rougher and quicker."""
    axis, fitted = training.axis, training.fitted
    climate = (fit_shared_climate if alike else fit_climate)(sample[:, :fitted].copy(), training.fitter)
    mean, scale = training.climate_at(climate, slice(sample.shape[1]))
    anomalies = (sample - mean) / scale
    known = anomalies[:, :fitted].copy()
    sums = training.sums(known)
    pooled = pooled_dynamics(sums) if len(sample) > 1 else None
    dynamics = pooled if alike and pooled else cell_dynamics(sums, pooled)
    cases = training.cases(known, slice(0, fitted - 1), TRIAL_CASES if trial else FITTED_CASES)
    linear = look_ahead(known, axis.slots, cases, dynamics, training.seasons(climate, cases))
    correction = fit_correction(
        linear,
        outcomes(known, cases, axis.later(cases[1], fitted)),
        tails=not trial,
        slow=axis.years(fitted) >= YEARS_FOR_SLOW_STATE,
    )
    model = ForecastModel(climate if alike else None, pooled, correction)
    return SampleFit(model, climate, dynamics, training, mean, scale, anomalies)


def varies(series: Singles) -> NDArray[np.bool_]:
    """Which cells have enough values, and not all the same, to learn from."""
    differ = np.fmax.reduce(series, axis=1) > np.fmin.reduce(series, axis=1)
    return differ & (np.isfinite(series).sum(axis=1) >= FEWEST_STEPS)


def forecast_cells(model: ForecastModel, training: Training, history: Singles, recent: Singles) -> Arrays:
    """Every cell's forecast from its ``recent`` values, which end at the start.

    ``history`` holds the training times.
    """
    axis, (count, length) = training.axis, recent.shape
    if model.climate and model.pooled:
        climate, dynamics = model.climate, model.pooled
    else:
        climate = fit_climate(history, training.fitter)
        dynamics = cell_dynamics(training.sums(history, climate), model.pooled)
    mean, unit = training.climate_at(climate, slice(-length - axis.leads, None))
    anomalies = (recent - mean[:, :length]) / unit[:, :length]
    cases = np.arange(count), np.full(count, length - 1)
    seasons = training.seasons(climate, (cases[0], np.full(count, axis.start)))
    linear = look_ahead(anomalies, axis.slots[-length:], cases, dynamics, seasons)
    location, scale, classes = model.correction.apply(linear)
    scale *= climate.widening(cases[0], dynamics.lag_one, axis.leads)
    mean, unit = mean[:, length:], unit[:, length:]
    return {
        "location": mean + unit * location,
        "scale": (unit * scale).clip(np.finfo(np.float32).tiny),
        "climatology": np.broadcast_to(mean, location.shape).copy(),
        "state": classes.astype(np.int8),
        "own_fit": np.broadcast_to(dynamics.is_own, count).copy(),
    }
