"""The recommended model: the simplest that passes its checks and foresees held-out values as well as any.

The reason states only what was tested.
"""

from typing import NamedTuple

import numpy as np

from driftmap.figures.words import and_joined
from driftmap.series.model import Model
from driftmap.series.options import ModelName

NEGLIGIBLE_SURPRISE = 0.003  # nats a step; a lag-1 correlation of 0.08 left in the noise costs as much
SMOOTHING_SURPRISE = 0.05  # what km may lose to a hybrid that is the same kind of model, only smoother
STANDARD_ERRORS = 2.0


class Evidence(NamedTuple):
    """What is known of one model. ``surprise`` is its cross-validated excess over the best model's."""

    model: Model
    surprise: float
    surprise_error: float
    omissions: list[str]
    """What the hybrid found in the series, and this model lacks."""
    faults: list[str]
    """The checks of its innovations and runs that it fails."""

    @property
    def failures(self) -> list[str]:
        return ([f"ignores {and_joined(self.omissions)}"] if self.omissions else []) + self.faults


def omissions(model: Model, hybrid: Model) -> list[str]:
    """The traits of the series that would bias this model's curves."""
    if model is hybrid:
        return []
    seen = hybrid.observation
    traits = {
        "the observation noise": seen.noise and not seen.resolution,
        "the rounding": seen.resolution,
        "the smoothing": seen.filter,
        "the spikes": seen.set_aside.size,
        "the jumps": hybrid.jumps,
        "the period": hybrid.period,
        "the bounds": hybrid.bounds,
        "the season": hybrid.season,
        "the length of the step": hybrid.finite_time and not model.finite_time,
    }
    return [name for name, found in traits.items() if found]


def recommend(evidence: dict[ModelName, Evidence], folds: int) -> tuple[ModelName, str]:
    """The model, and the sentences that say why. ``evidence`` runs from the simplest model."""
    standing = {method: (bool(own.omissions), len(own.faults)) for method, own in evidence.items()}
    sound = [method for method in evidence if standing[method] == min(standing.values())]
    best = min(
        (evidence[method] for method in sound), key=lambda own: np.nan_to_num(own.surprise, nan=np.inf)
    )
    chosen = next(method for method in sound if not _foresees_worse(evidence[method], best))
    own, rivals = evidence[chosen], [method for method in sound if method != chosen]
    if own.failures:
        reasons = [
            f"no model passes every check, and this comes nearest, though it {and_joined(own.failures)}"
        ]
    else:
        reasons = ["it passes its checks" if rivals or len(evidence) == 1 else "it alone passes its checks"]
    worse = [method for method in rivals if _foresees_worse(evidence[method], own)]
    tied = [method for method in rivals if method not in worse and np.isfinite(evidence[method].surprise)]
    held_out = [f"it foresees the next value better than {and_joined(worse)}"] * bool(worse)
    held_out += [f"{and_joined(tied)} {'does' if len(tied) == 1 else 'do'} not do clearly better"] * bool(
        tied
    )
    if held_out:
        reasons.append(f"In cross-validation over {folds} blocks {', and '.join(held_out)}")
    name = own.model.estimator.title or own.model.describe()
    return chosen, f"Use {chosen} ({name}): {'. '.join(reasons)}."


def _foresees_worse(own: Evidence, other: Evidence) -> bool:
    same_kind = own.model.method == "km" and other.model.is_diffusion
    allowed = SMOOTHING_SURPRISE if same_kind else NEGLIGIBLE_SURPRISE
    error = np.hypot(own.surprise_error, other.surprise_error)
    return bool(own.surprise - other.surprise > max(allowed, STANDARD_ERRORS * error))
