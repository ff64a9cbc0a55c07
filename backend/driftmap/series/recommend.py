"""Which model the held-out half supports.

The density and the autocorrelation of one half of a series are noisy, so they tell only gross misfits.
The logarithmic score ``-log p(x[n+1] | past)`` (Good 1952), which results call the surprise, is far sharper.
The recommended model is the simplest that ties with the best on all three.
"""

from typing import NamedTuple

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.series.equation import Equation
from driftmap.series.model import Model
from driftmap.series.options import ModelName
from driftmap.series.regular import RegularSeries
from driftmap.series.scores import EnsembleScore

NEGLIGIBLE_SURPRISE = 0.003  # nats a step; a lag-1 correlation of 0.08 left in the noise costs as much
SMOOTHING_SURPRISE = 0.05  # what a Markov model may lose to a rival that found no memory and is smoother
STANDARD_ERRORS = 2.0
TIED_RATIO = 1.5
BATCHES = 30
FEWEST_SCORED = 10


class HeldOutScores(NamedTuple):
    """One model's scores on the held-out half. ``surprise`` is its excess over the best model's."""

    surprise: float
    surprise_error: float
    pdf: EnsembleScore
    acf: EnsembleScore
    model: Model


def log_scores(
    models: dict[ModelName, Model], series: RegularSeries, first: int
) -> dict[ModelName, tuple[float, float]]:
    """Each model's mean surprise over the best one's from step ``first`` on, with its batch-means error."""
    losses = np.array([_losses(model.one_step(), series.values)[first:] for model in models.values()])
    losses = losses[:, ~np.isnan(losses).any(axis=0)]
    if losses.shape[1] < FEWEST_SCORED:
        return {}
    excess = losses - losses[losses.mean(axis=1).argmin()]
    # Batches, because the losses are serially correlated.
    batches = np.array(
        [batch.mean(axis=1) for batch in np.array_split(excess, min(BATCHES, excess.shape[1]), 1)]
    )
    errors = batches.std(axis=0, ddof=1) / np.sqrt(len(batches))
    return dict(zip(models, zip(excess.mean(axis=1).tolist(), errors.tolist(), strict=True), strict=True))


def _losses(equation: Equation, values: Doubles) -> Doubles:
    _, innovation, scale = equation.invert(values)
    return innovation**2 / 2 + np.log(scale * equation.innovation_scale)


def recommend(scores: dict[ModelName, HeldOutScores]) -> tuple[ModelName, str]:
    """The model and the reason. ``scores`` runs from the simplest model."""
    best = min(scores.values(), key=lambda own: own.surprise)
    predicts = [method for method, own in scores.items() if not _predicts_worse(own, best)]
    rivals = [scores[method] for method in predicts]
    faults = {
        method: _mismatch(own, rivals) if method in predicts else "predicts the next value better"
        for method, own in scores.items()
    }
    chosen = next((method for method in scores if not faults[method]), predicts[0])
    simpler = list(scores)[: list(scores).index(chosen)]
    if not simpler:
        return chosen, "it is the simplest, and on the held-out half no other model does clearly better."
    grouped = {fault: [m for m in simpler if faults[m] == fault] for fault in (faults[m] for m in simpler)}
    reasons = " and ".join(f"it {fault} than {listed(methods)}" for fault, methods in grouped.items())
    tied = [method for method in scores if not faults[method] and method != chosen]
    rest = f", and {listed(tied)} {'does' if len(tied) == 1 else 'do'} no better" if tied else ""
    return chosen, f"on the held-out half {reasons}{rest}."


def _predicts_worse(own: HeldOutScores, best: HeldOutScores) -> bool:
    both_markov = not own.model.estimator.lag_options and not best.model.depth
    allowed = SMOOTHING_SURPRISE if both_markov else NEGLIGIBLE_SURPRISE
    return own.surprise > max(allowed, STANDARD_ERRORS * own.surprise_error)


def _mismatch(own: HeldOutScores, rivals: list[HeldOutScores]) -> str:
    """How a rival beats this model's statistics, or nothing on a tie."""
    for name, title in (("acf", "autocorrelation"), ("pdf", "density")):
        match: EnsembleScore = getattr(own, name)
        # Twice the spread, because the half that was fitted is a noisy sample too.
        if match.error > max(
            TIED_RATIO * min(getattr(rival, name).error for rival in rivals), 2 * match.spread
        ):
            return f"matches the {title} better"
    return ""


def listed(methods: list[ModelName]) -> str:
    return " and ".join(filter(None, [", ".join(methods[:-1]), methods[-1]]))
