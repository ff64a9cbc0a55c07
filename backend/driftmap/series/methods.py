"""The series models as jobs: fit on the whole series and on parts of it, then score by ensembles."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from pydantic import Field

from driftmap.core import citations, limits
from driftmap.core.analysis import Arrays, Inputs, Progress, Stage, concatenate, merge, run, split
from driftmap.core.errors import InputError
from driftmap.core.parameters import choose
from driftmap.series.comparison import BATCHES, IN_SAMPLE, SAMPLES, comparison, named, part
from driftmap.series.cross_validation import fold_count, fold_scores
from driftmap.series.diagnostics import diagnose
from driftmap.series.fitting import as_model, fit_regular
from driftmap.series.lags import require_history
from driftmap.series.model import Model
from driftmap.series.models import ESTIMATORS
from driftmap.series.models.emr import EmrOptions
from driftmap.series.models.hybrid import HybridOptions
from driftmap.series.models.km import KmOptions
from driftmap.series.models.mz import MzOptions
from driftmap.series.options import Bootstrap, FitOptions, ModelName, SchemeChoice
from driftmap.series.preparation import spikes_of
from driftmap.series.record import with_record
from driftmap.series.regular import RegularSeries, as_regular
from driftmap.series.scores import LONGEST_MEMBER, ScoringSetup, member_statistics
from driftmap.series.simulation import Simulator
from driftmap.series.source import SeriesAnalysis, as_modelled

DEFAULT_ENSEMBLE_STEPS = 32_000_000
FEWEST_DEFAULT_MEMBERS, MOST_DEFAULT_MEMBERS = 32, 100
MEMBER_OVERHEAD = 5000  # what starting and scoring a member costs, in steps
FIT_COST = 50  # of a value, in steps
KERNEL_DRIFT = (
    "The drift was the conditional mean of the increments per unit of time, by Gaussian kernel regression."
)


class ScoredFit(SeriesAnalysis, FitOptions):
    kind: ClassVar[str] = "series"

    members: int | None = Field(
        None,
        ge=2,
        le=limits.MAX_COMPARED_MEMBERS,
        title="Members",
        description="The size of the ensembles that are scored. Omit it for 100, or fewer on a long series.",
    )
    scheme: SchemeChoice = "euler"
    bootstrap: Bootstrap = 200

    @property
    def models(self) -> list[ModelName]:
        return [cast(ModelName, self.method)]

    def regular(self, inputs: Inputs) -> RegularSeries:
        return as_regular(self.series(inputs), self.dt)

    def models_of(self, series: RegularSeries) -> list[ModelName]:
        """Of several, only the hybrid takes uneven times."""
        return self.models[-1:] if series.samples else self.models

    def scored(self, series: RegularSeries) -> RegularSeries:
        """The values that models are judged on: no model is meant to imitate spikes."""
        if series.samples or not isinstance(self, HybridOptions):
            return series
        return series.without(spikes) if (spikes := spikes_of(series, self)).size else series

    def check(self, inputs: Inputs) -> None:
        super().check(inputs)
        series = self.regular(inputs)
        if "hybrid" not in self.models:
            series.require_even()
        for name in dict.fromkeys(name for model in self.models for name in ESTIMATORS[model].lag_options):
            if depth := getattr(self, name):
                require_history(series, depth, name)

    def resolve(self, inputs: Inputs) -> Self:
        affordable = DEFAULT_ENSEMBLE_STEPS // inputs[0].size
        members = self.members or min(max(affordable, FEWEST_DEFAULT_MEMBERS), MOST_DEFAULT_MEMBERS)
        return super().resolve(inputs).model_copy(update={"members": members})

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        size, members = inputs[0].size, range(self.members or 0)
        fits = [(sample, method) for method in reversed(self.models) for sample in SAMPLES]
        folds = range(fold_count(size) if len(self.models) > 1 else 0)
        validation = Stage("Cross-validating", list(folds), partial(self._validate, inputs), concatenate)
        work = len(fits) * (min(size, LONGEST_MEMBER) + MEMBER_OVERHEAD) / 2
        return [
            Stage(
                "Fitting",
                [fits[s] for s in split(len(fits), FIT_COST * size)],
                partial(self._fit, inputs),
                merge,
            ),
            *([validation] if folds else []),
            Stage("Simulating", [members[s] for s in split(len(members), work)], self._simulate, concatenate),
        ]

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        series = self.regular(inputs)
        result = comparison(self.series(inputs), self.scored(series), self.models_of(series), state)
        return result.assign_attrs(
            self.provenance(inputs), scheme=self.scheme, members=self.members, seed=self.seed
        )

    def _fit(self, inputs: Inputs, _: Arrays, fits: list[tuple[str, ModelName]]) -> Arrays:
        series = self.regular(inputs)
        whole = self.scored(series)
        found: Arrays = {}
        for sample, method in fits:
            if method not in self.models_of(series):
                continue
            if sample == IN_SAMPLE:
                fitted = ESTIMATORS[method](series, self)
                model, scored = as_model(fitted, method), whole
                found |= named(diagnose(fitted, model, whole, self.seed, self.scheme), "shown", method)
            else:
                try:
                    first, scored = series.halves()[0].checked(), whole.halves()[1].checked()
                    model = fit_regular(first, method, self.model_copy(update={"bootstrap": 0}))
                except InputError:
                    continue  # the whole series has a model all the same, and the result says what is missing
            found |= named(model.to_arrays(), "model", sample, method)
            found[f"target.{sample}"] = np.array(ScoringSetup.of(scored))
        return found

    def _validate(self, inputs: Inputs, _: Arrays, fold: int) -> Arrays:
        series = self.regular(inputs)
        if series.samples:
            return {BATCHES: np.empty((0, 1))}
        return {BATCHES: fold_scores(series, self.scored(series), self.models, self, fold)}

    def _simulate(self, state: Arrays, members: range) -> Arrays:
        found: Arrays = {}
        for sample in SAMPLES:
            for method in self.models:
                if arrays := part(state, "model", sample, method):
                    model = Model.from_arrays(arrays)
                    simulator = Simulator(model, self.scheme, model.observation)
                    setup = ScoringSetup.from_array(state[f"target.{sample}"])
                    found |= named(
                        member_statistics(simulator, setup, self.seed, members), "members", sample, method
                    )
        return found


class Compare(ScoredFit, KmOptions, EmrOptions, HybridOptions):
    """Fit all four series models, check and cross-validate them, and recommend one."""

    title: ClassVar[str] = "All four series models"
    procedure: ClassVar[str] = (
        "Four stochastic models were fitted: a Markov model from the Kramers-Moyal coefficients (km), a "
        "generalised Langevin equation with a memory kernel (mz), empirical model reduction (emr), and a "
        "hybrid with state-dependent noise, memory and a model of the measurement, by penalised maximum "
        "likelihood. Their innovations were tested, and their one-step forecasts were compared by the "
        "logarithmic score under blocked cross-validation."
    )
    references: ClassVar[tuple[str, ...]] = (
        citations.SERIES_PAPER,
        citations.KRAMERS_MOYAL,
        citations.ZWANZIG,
        citations.MORI,
        citations.MODEL_REDUCTION,
        citations.SCORING_RULES,
    )
    method: Literal["compare"] = "compare"

    @property
    def models(self) -> list[ModelName]:
        return list(ESTIMATORS)


class Hybrid(ScoredFit, HybridOptions):
    """The process behind a measured series: it finds noise, filters, spikes, jumps, seasons and memory."""

    title: ClassVar[str] = "Hybrid series model"
    procedure: ClassVar[str] = (
        "The drift and the logarithm of the diffusion were fitted as penalised splines by maximum "
        "likelihood. Observation noise, rounding, a filter, jumps, a seasonal cycle, coloured noise and a "
        "memory kernel were added where they were asked for or the data supported them."
    )
    references: ClassVar[tuple[str, ...]] = (citations.SERIES_PAPER, citations.KRAMERS_MOYAL)
    method: Literal["hybrid"] = "hybrid"


class KramersMoyal(ScoredFit, KmOptions):
    """Drift and diffusion from the increments' conditional moments. It has no memory."""

    title: ClassVar[str] = "Kramers-Moyal model"
    procedure: ClassVar[str] = (
        "The drift and the squared diffusion of a Markov model were the conditional mean and variance of the "
        "increments per unit of time, by Gaussian kernel regression."
    )
    references: ClassVar[tuple[str, ...]] = (citations.SERIES_PAPER, citations.KRAMERS_MOYAL)
    method: Literal["km"] = "km"


class MoriZwanzig(ScoredFit, MzOptions):
    """The Kramers-Moyal drift, a memory kernel and additive noise."""

    title: ClassVar[str] = "Mori-Zwanzig model"
    procedure: ClassVar[str] = (
        f"{KERNEL_DRIFT} The linear memory kernel of a generalised Langevin equation with additive white "
        "noise was solved for from the covariances of its residuals with earlier values."
    )
    references: ClassVar[tuple[str, ...]] = (citations.SERIES_PAPER, citations.ZWANZIG, citations.MORI)
    method: Literal["mz"] = "mz"


class ModelReduction(ScoredFit, EmrOptions):
    """The Kramers-Moyal drift, and levels of regression that model what it leaves as coloured noise."""

    title: ClassVar[str] = "Empirical model reduction"
    procedure: ClassVar[str] = (
        f"{KERNEL_DRIFT} Its residuals were modelled by empirical model reduction: each level regressed the "
        "increment of the last residual on the state and on the residuals of the levels before."
    )
    references: ClassVar[tuple[str, ...]] = (citations.SERIES_PAPER, citations.MODEL_REDUCTION)
    method: Literal["emr"] = "emr"


SCORED_FITS = (Compare, Hybrid, KramersMoyal, MoriZwanzig, ModelReduction)


def compare(
    series: xr.DataArray | ArrayLike,
    method: str = "compare",
    progress: Progress | None = None,
    **options: Any,
) -> xr.Dataset:
    """Fit the four models of one series, score them by cross-validation and simulation, and recommend one.

    Args:
        series: As for ``fit``.
        method: "compare" for all four, or the name of one.
        progress: Called with the fraction done.
        **options: Those of ``fit``, and ``anomaly``, ``members`` and ``scheme``.

    Returns:
        Each model's curves and scores. The attribute ``recommendation`` is the verdict, and ``load(result)``
            gives that model.
    """
    known = {each.name(): each for each in SCORED_FITS}
    analysis = choose(known, method, "series method").parse(**options)
    given = analysis.read(series)
    result = run(analysis, (given,), progress)
    return with_record(result, as_modelled(given, result.attrs["anomaly"] == "true"))
