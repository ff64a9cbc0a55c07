"""One forecast model: fitted to a sample of the cells, then carried to every cell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Singles
from driftmap.fields.forecast.axis import YEARS_FOR_SLOW_STATE, ForecastAxis
from driftmap.fields.forecast.correction import Correction, fit_correction
from driftmap.fields.forecast.linear import Dynamics, cell_dynamics, look_ahead, pooled_dynamics
from driftmap.stats import autoregression as ar
from driftmap.stats.climatology import Basis
from driftmap.stats.standardisation import Climate, fit_climate, fit_shared_climate

Cases = tuple[NDArray[np.intp], NDArray[np.intp]]
"""Cells, and the times from which they are forecast."""

FITTED_CASES = 48_000
TRIAL_CASES = 12_000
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
    def basis(self) -> Basis:
        return self.axis.basis(self.fitted)

    @cached_property
    def in_season(self) -> NDArray[np.bool_]:
        return self.axis.in_season(self.fitted, self.narrow)

    def sums(self, anomalies: Singles) -> ar.Sums:
        joined = self.axis.clock.step.joined[: self.fitted - 1]
        in_season = joined & self.in_season[: self.fitted - 1]
        return ar.lag_sums(anomalies, np.ones(len(anomalies)), in_season if in_season.any() else joined)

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
    dynamics: Dynamics
    training: Training
    mean: Singles
    scale: Singles
    anomalies: Singles

    def predict(self, cases: Cases, later: NDArray[np.intp]) -> Prediction:
        axis = self.training.axis
        linear = look_ahead(self.anomalies, axis.slots, cases, self.dynamics, axis.leads)
        location, scale, classes = self.model.correction.apply(linear)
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
    known = sample[:, :fitted].copy()
    climate = (fit_shared_climate if alike else fit_climate)(known, training.basis)
    sums = training.sums(known)
    pooled = pooled_dynamics(sums) if len(sample) > 1 else None
    dynamics = pooled if alike and pooled else cell_dynamics(sums, pooled)
    cases = training.cases(known, slice(0, fitted - 1), TRIAL_CASES if trial else FITTED_CASES)
    linear = look_ahead(known, axis.slots, cases, dynamics, axis.leads)
    correction = fit_correction(
        linear,
        outcomes(known, cases, axis.later(cases[1], fitted)),
        tails=not trial,
        slow=axis.years(fitted) >= YEARS_FOR_SLOW_STATE,
    )
    mean, scale = climate.at(training.basis.at(slice(sample.shape[1])))
    model = ForecastModel(climate if alike else None, pooled, correction)
    return SampleFit(model, dynamics, training, mean, scale, (sample - mean) / scale)


def varies(series: Singles) -> NDArray[np.bool_]:
    """Which cells have enough values, and not all the same, to learn from."""
    differ = np.fmax.reduce(series, axis=1) > np.fmin.reduce(series, axis=1)
    return differ & (np.isfinite(series).sum(axis=1) >= FEWEST_STEPS)


def forecast_cells(model: ForecastModel, training: Training, history: Singles, recent: Singles) -> Arrays:
    """Every cell's forecast from its ``recent`` values, which end at the start.

    ``history`` holds the training times. It is overwritten unless the model has one climate for all.
    """
    axis, (count, length) = training.axis, recent.shape
    if model.climate and model.pooled:
        climate, dynamics = model.climate, model.pooled
    else:
        climate = fit_climate(history, training.basis)
        dynamics = cell_dynamics(training.sums(history), model.pooled)
    mean, unit = climate.at(training.basis.at(slice(-length - axis.leads, None)))
    anomalies = (recent - mean[:, :length]) / unit[:, :length]
    cases = np.arange(count), np.full(count, length - 1)
    linear = look_ahead(anomalies, axis.slots[-length:], cases, dynamics, axis.leads)
    location, scale, classes = model.correction.apply(linear)
    mean, unit = mean[:, length:], unit[:, length:]
    return {
        "location": mean + unit * location,
        "scale": (unit * scale).clip(np.finfo(np.float32).tiny),
        "climatology": np.broadcast_to(mean, location.shape).copy(),
        "state": classes.astype(np.int8),
        "own_fit": np.broadcast_to(dynamics.is_own, count).copy(),
    }
