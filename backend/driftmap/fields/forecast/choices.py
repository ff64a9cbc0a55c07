"""The choices that the data makes: how narrow the season is, and which cells need a model of their own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Singles
from driftmap.fields.forecast.climate import fit_climate
from driftmap.fields.forecast.distribution import NORMAL
from driftmap.fields.forecast.linear import TINY
from driftmap.fields.forecast.model import (
    TRIAL_CASES,
    Cases,
    ForecastModel,
    Prediction,
    SampleFit,
    Training,
    fit_sample,
    forecast_cells,
    outcomes,
    varies,
)
from driftmap.stats import autoregression as ar

TRIAL_SHARE = 0.25
SEASON_EVIDENCE = 3  # standard errors
# A cell leaves the common model when its misfit is this many times that of nine in ten sampled cells.
MISFIT_MARGIN = 4


@dataclass(frozen=True)
class Choice:
    """``own`` gives each cell its own climate. ``common``, if there is one, serves the cells that fit it."""

    narrow: bool
    own: ForecastModel
    common: ForecastModel | None = None
    tolerance: float = 0.0

    @property
    def mixture(self) -> Doubles:
        """``(3, lead, class, component)``. The common model's classes follow those of the other."""
        return np.concatenate(
            [model.correction.mixture for model in (self.own, self.common) if model], axis=2
        )

    def to_arrays(self) -> Arrays:
        arrays = {"narrow": np.array([self.narrow]), "tolerance": np.array([self.tolerance])}
        return arrays | self.own.to_arrays("own") | (self.common.to_arrays("common") if self.common else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        common = ForecastModel.from_arrays(arrays, "common") if "common_climate_mean" in arrays else None
        return cls(
            bool(arrays["narrow"][0]),
            ForecastModel.from_arrays(arrays, "own"),
            common,
            arrays["tolerance"][0],
        )

    def forecast(self, training: Training, history: Singles, recent: Singles) -> Arrays:
        """Every cell's forecast."""
        training = replace(training, narrow=self.narrow)
        if self.common is None:
            return forecast_cells(self.own, training, history, recent)
        unlike = _likelihood_ratio(self.common, training, history) > self.tolerance
        found = forecast_cells(self.common, training, history, recent)
        found["state"] += self.own.correction.class_count
        for name, values in forecast_cells(self.own, training, history[unlike], recent[unlike]).items():
            found[name][unlike] = values
        return found


@dataclass(frozen=True)
class FittedChoice:
    """A choice with the fits to the sample behind it, which can forecast the sample's later times."""

    choice: Choice
    own: SampleFit
    common: SampleFit | None = None
    unlike: NDArray[np.bool_] | None = None

    def predict(self, cases: Cases, later: NDArray[np.intp]) -> Prediction:
        own = self.own.predict(cases, later)
        if self.common is None or self.unlike is None:
            return own
        location, scale, classes = self.common.predict(cases, later)
        unlike = self.unlike[cases[0]]
        classes += self.choice.own.correction.class_count
        location[unlike], scale[unlike], classes[unlike] = (values[unlike] for values in own)
        return Prediction(location, scale, classes)


def choose(sample: Singles, training: Training) -> FittedChoice:
    """Fit to the sample's training times, and make every choice from them alone."""
    known = sample[:, : training.fitted]
    training = replace(training, narrow=_season_matters(known, training))
    own = fit_sample(sample, training, alike=False)
    if not _cells_are_alike(known, training):
        return FittedChoice(Choice(training.narrow, own.model), own)
    common = fit_sample(sample, training, alike=True)
    misfit = _likelihood_ratio(common.model, training, known)
    tolerance = MISFIT_MARGIN * max(float(np.quantile(misfit, 0.9)), 1)
    return FittedChoice(
        Choice(training.narrow, own.model, common.model, tolerance), own, common, misfit > tolerance
    )


def _season_matters(sample: Singles, training: Training) -> bool:
    """Whether anomalies decay at another rate near the start's date than in the rest of the year."""
    axis, fitted = training.axis, training.fitted
    if axis.reach(fitted, narrow=True) == axis.reach(fitted, narrow=False):
        return False
    anomalies = training.standardise(sample, fit_climate(sample.copy(), training.fitter), slice(fitted))
    joined, near = axis.clock.step.joined[: fitted - 1], axis.in_season(fitted, True)[: fitted - 1]
    if not ((joined & near).any() and (joined & ~near).any()):
        return False
    sums = [ar.lag_sums(anomalies, np.ones(len(sample)), joined & part).whole() for part in (near, ~near)]
    # The arcsine of a correlation has variance 1 / n. Cells may share their noise, so they add nothing to n.
    inside, outside = (np.arcsin(ar.burg(each).lag_one) for each in sums)
    error = np.sqrt(sum(1 / each.n.clip(1) for each in sums))
    return bool(np.sqrt(np.mean(((inside - outside) / error) ** 2)) > SEASON_EVIDENCE)


def _cells_are_alike(sample: Singles, whole: Training) -> bool:
    """Whether one climate and one drift for the whole grid forecast the sample's last quarter better."""
    training = replace(whole, fitted=int(whole.fitted * (1 - TRIAL_SHARE)))
    sample = sample[varies(sample[:, : training.fitted])]
    if len(sample) < 2:
        return False
    cases = training.cases(sample, slice(training.fitted, whole.fitted), TRIAL_CASES)
    later = training.axis.later(cases[1], whole.fitted)
    observed = outcomes(sample, cases, later)

    def crps(alike: bool) -> float:
        location, scale, _ = fit_sample(sample, training, alike=alike, trial=True).predict(cases, later)
        distance = NORMAL.distance((observed - location) / scale)
        return np.nansum(scale * (distance - NORMAL.self_distance() / 2))

    return bool(crps(True) < crps(False))


def _likelihood_ratio(common: ForecastModel, training: Training, history: Singles) -> Doubles:
    """The likelihood-ratio statistic of each cell's own mean, relaxation and noise against the common."""
    assert common.climate
    assert common.pooled
    sums = training.sums(history, common.climate).whole()
    count, decay = sums.n.clip(1), 1 - common.pooled.lag_one
    expected = common.pooled.variance * (1 - common.pooled.lag_one**2)
    common_error = (sums.dd + 2 * decay * sums.xd + decay**2 * sums.xx) / count
    own_error = (sums.dd - sums.xd**2 / (sums.xx - sums.x**2 / count).clip(TINY)) / count
    gain = sums.n * (common_error / expected - 1 - np.log((own_error / expected).clip(TINY)))
    return np.nan_to_num(gain, nan=np.inf)
