"""Scores on held-out time, beside persistence, climatology and AR(1) (Gneiting and Raftery 2007)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Singles
from driftmap.core.tiles import spaced
from driftmap.fields.forecast.axis import ForecastAxis
from driftmap.fields.forecast.choices import choose
from driftmap.fields.forecast.distribution import NORMAL, PredictiveMixture
from driftmap.fields.forecast.linear import cell_dynamics
from driftmap.fields.forecast.model import Cases, SampleFit, Training, outcomes, varies

MODELS = ("driftmap", "persistence", "climatology", "ar1")
HELD_OUT = 0.2
SCORED_CASES = 20_000
PERSISTENCE_TIMES = 2000
BINS = 10
INTERVAL = 0.9
EVENT = 1.2816  # standard deviations above the climate's mean: one time in ten, were it normal

SCORES = {
    "crps": "Continuous ranked probability score",
    "coverage": "Share of outcomes inside the 90% interval",
    "brier": "Brier score of an unusually high value",
    "rank_share": "Share of outcomes in each tenth of the forecast distribution",
    "event_forecast": "Mean forecast probability of an unusually high value",
    "event_observed": "Observed frequency of an unusually high value",
    "event_cases": "Forecasts in the bin of probability",
}


def first_held_out(steps: int) -> int:
    return int(steps * (1 - HELD_OUT))


class Trial(NamedTuple):
    """Forecasts of held-out cases, ``(case, lead)``: each model's location and scale, and what happened."""

    times: NDArray[np.intp]
    observed: Singles
    forecasts: list[tuple[NDArray[Any], NDArray[Any]]]
    mixture: Doubles
    classes: NDArray[np.intp]

    def only(self, cases: NDArray[np.bool_]) -> "Trial":
        forecasts = [(location[cases], scale[cases]) for location, scale in self.forecasts]
        return Trial(self.times[cases], self.observed[cases], forecasts, self.mixture, self.classes[cases])


def hold_out(sample: Singles, axis: ForecastAxis) -> Trial | None:
    """Repeat the whole fit, with every choice, on the sample's first times, and forecast the rest."""
    stop = sample.shape[1]
    training = Training(axis, first_held_out(stop))
    sample = sample[varies(sample[:, : training.fitted])]
    if not len(sample):
        return None
    chosen = choose(sample, training)
    cases = chosen.own.training.cases(sample, slice(training.fitted, stop), SCORED_CASES)
    later = axis.later(cases[1], stop)
    location, scale, classes = chosen.predict(cases, later)
    forecasts = [(location, scale), *_baselines(sample, chosen.own, cases, later)]
    return Trial(cases[1], outcomes(sample, cases, later), forecasts, chosen.choice.mixture, classes)


def score(trial: Trial | None, leads: int) -> Arrays:
    """Each of ``SCORES`` by model and lead, with NaN where there are no cases."""
    shape = (len(MODELS), leads)
    scores = {name: np.full(shape + (BINS,) * ("_" in name), np.nan) for name in SCORES}
    if trial is None:
        return scores | {"cases": np.zeros(leads, np.int32)}
    _, observed, forecasts, mixtures, classes = trial
    threshold = forecasts[2][0] + EVENT * forecasts[2][1]
    for lead in range(leads):
        known = np.isfinite(observed[:, lead])
        mixture = PredictiveMixture(*mixtures[:, lead])
        for index, (location, scale) in enumerate(forecasts if known.any() else ()):
            centre, unit = location[known, lead], scale[known, lead].astype(float).clip(1e-300)
            outcome, event = ((values[known, lead] - centre) / unit for values in (observed, threshold))
            own = mixture.take(classes[known]) if index == 0 else NORMAL
            apart = mixture.self_distance()[classes[known]] if index == 0 else NORMAL.self_distance()
            scores["crps"][index, lead] = np.mean(unit * (own.distance(outcome) - apart / 2))
            for name, value in _reliability(own.below(outcome), own.above(event), outcome > event).items():
                scores[name][index, lead] = value
    return scores | {"cases": np.isfinite(observed).sum(axis=0, dtype=np.int32)}


def as_dataset(arrays: Arrays, units: str) -> xr.Dataset:
    """The scores that ``score`` gave, on ``(model, lead)`` and ``(model, lead, bin)``."""
    table = {
        name: (
            ("model", "lead", "bin")[: arrays[name].ndim],
            arrays[name].astype(np.float32),
            {"long_name": words, "units": units if name == "crps" else "1"},
        )
        for name, words in SCORES.items()
    }
    cases = ("lead", arrays["cases"], {"long_name": "Forecasts scored", "units": "1"})
    return xr.Dataset({**table, "cases": cases}, {"model": list(MODELS)})


def _baselines(
    sample: Singles, fit: SampleFit, cases: Cases, later: NDArray[np.intp]
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """The mean and standard deviation of each normal baseline, fitted to the same times and season."""
    training, cells = fit.training, cases[0]
    own = cell_dynamics(training.sums(fit.anomalies[:, : training.fitted].copy()), None)
    mean, unit = fit.climate(cases, later)
    spread = unit * np.sqrt(own.variance[cells, None])
    changes = _typical_changes(sample, training)[cells]
    yield np.broadcast_to(sample[cases][:, None], later.shape), np.where(changes > 0, changes, spread)
    yield mean, spread
    kept = (own.lag_one[:, None] ** np.arange(1, later.shape[1] + 1))[cells]
    yield mean + unit * kept * fit.anomalies[cases][:, None], spread * np.sqrt(1 - kept**2)


def _typical_changes(sample: Singles, training: Training) -> Doubles:
    """The root mean square of each cell's change over each lead."""
    times = np.flatnonzero(training.in_season[: training.fitted])
    times = times[spaced(times.size, PERSISTENCE_TIMES)]
    now, squares = sample[:, times].astype(float), []
    for later in training.axis.later(times, training.fitted).T:
        changes = np.where(later < 0, np.nan, sample[:, later] - now)
        squares.append(np.nansum(changes**2, axis=1) / np.isfinite(changes).sum(axis=1).clip(1))
    return np.sqrt(squares).T


def _reliability(ranks: Doubles, probability: Doubles, happened: NDArray[np.bool_]) -> dict[str, Any]:
    rank_bins, bins = ((values * BINS).astype(int).clip(max=BINS - 1) for values in (ranks, probability))
    cases = np.bincount(bins, minlength=BINS)
    divisor = np.where(cases, cases, np.nan)
    return {
        "coverage": np.mean(np.abs(ranks - 0.5) <= INTERVAL / 2),
        "brier": np.mean((probability - happened) ** 2),
        "rank_share": np.bincount(rank_bins, minlength=BINS) / ranks.size,
        "event_forecast": np.bincount(bins, probability, BINS) / divisor,
        "event_observed": np.bincount(bins, happened, BINS) / divisor,
        "event_cases": cases.astype(float),
    }
