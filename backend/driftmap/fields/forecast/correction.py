"""What the linear forecast misses, pooled over cells: nonlinear drift, state-dependent noise, tails."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Singles
from driftmap.fields.forecast.linear import LinearForecast
from driftmap.stats.climatology import orthonormalise
from driftmap.stats.mixture import fit_mixture
from driftmap.stats.shrinkage import SEGMENTS, shrink_groups

# The anomaly's quantiles at which the curves may bend, from coarse to fine.
KNOTS = (0.15, 0.85, 0.5, 0.03, 0.35, 0.65, 0.97)
# Of the features: the constant, the anomaly, the knots, the last increment, the recent mean, the activity.
GROUPS = np.array([1, 2, 3, 3, 4, 5, 5, 5, 5, 6, 7, 8])
SLOW = GROUPS >= 7
RANGE = (0.001, 0.999)
CAUTION = 2
SMALLEST_FACTOR = 0.2
MEAN_ABSOLUTE_NORMAL = np.sqrt(2 / np.pi)
COMPONENTS = 4
CASES_PER_COMPONENT = 200
EM_TOLERANCE = 1e-5  # the likelihood barely feels the far tails, which are the point
FEWEST_CASES = 200  # and 20 for each step of lead: fewer say less about the tails than a normal does
# With at least this many cases, the shape differs between the classes that these quantiles divide.
CLASSES = ((20_000, (0.15, 0.4, 0.6, 0.85)), (3000, (1 / 3, 2 / 3)), (0, ()))


class Correction(NamedTuple):
    """``shift`` and ``stretch`` are ``(lead, feature)``; ``mixture`` is ``(3, lead, class, component)``."""

    limits: Doubles
    knots: Doubles
    shift: Doubles
    stretch: Doubles
    class_edges: Doubles
    mixture: Doubles

    @property
    def class_count(self) -> int:
        return self.class_edges.size + 1

    def apply(self, linear: LinearForecast) -> tuple[Singles, Singles, NDArray[np.intp]]:
        """The location and scale, ``(case, lead)``, and each case's class."""
        features = _features(linear.state, self.limits, self.knots) * linear.freshness
        location = linear.mean + linear.spread * _combine(self.shift, features)
        scale = linear.spread * _factor(
            self.stretch, features, _beyond(linear.state, self.limits, self.knots) * linear.freshness
        )
        return location, scale, self.class_edges.searchsorted(linear.state[0])


def fit_correction(
    linear: LinearForecast, outcomes: Singles, *, tails: bool = True, slow: bool = True
) -> Correction:
    """Fit to cases in time order and their outcomes, ``(case, lead)``.

    Without ``tails`` it stays normal, and without ``slow`` it ignores the recent mean and activity.
    """
    cases, leads = outcomes.shape
    state = linear.state if cases else np.zeros((len(linear.state), 1))
    limits, knots = np.quantile(state, RANGE, axis=1), np.quantile(state[0], KNOTS)
    class_edges = np.quantile(state[0], next(edges for least, edges in CLASSES if cases >= least))
    mixture = np.zeros((3, leads, class_edges.size + 1, COMPONENTS))
    mixture[0, ..., 0], mixture[2] = 1, 1
    if cases < FEWEST_CASES:
        unchanged = np.zeros((leads, GROUPS.size))
        return Correction(limits, knots, unchanged, unchanged, class_edges, mixture)

    used = (~SLOW | slow)[:, None]
    features = _features(state, limits, knots) * used
    residuals = (outcomes - linear.mean) / linear.spread
    shift = _regress(features, residuals)
    residuals -= _combine(shift, features)
    beyond = _beyond(state, limits, knots) * used
    stretch = _regress(beyond, np.abs(residuals) / np.float32(MEAN_ABSOLUTE_NORMAL) - 1)
    if tails:
        residuals /= _factor(stretch, features, beyond)
        classes = class_edges.searchsorted(state[0])
        for number in range(class_edges.size + 1):
            _fit_tails(residuals[classes == number], mixture[:, :, number])
    return Correction(limits, knots, shift, stretch, class_edges, mixture)


def _fit_tails(residuals: Singles, mixture: Doubles) -> None:
    """Fill ``(3, lead, component)`` with mixtures of mean 0, so that the drift alone sets the mean."""
    for lead, sample in enumerate(residuals.T):
        sample = sample[np.isfinite(sample)]
        if sample.size >= FEWEST_CASES + 20 * lead and np.ptp(sample) > 0:
            count = min(COMPONENTS, sample.size // CASES_PER_COMPONENT)
            mixture[:, lead, :count] = fit_mixture(sample - sample.mean(), count, tolerance=EM_TOLERANCE)[:3]


def _features(state: Doubles, limits: Doubles, knots: Doubles) -> Doubles:
    """Beyond the range that was seen, a correction stays at its last value."""
    anomaly, *others = state.clip(limits[0, :, None], limits[1, :, None])
    return np.array([np.ones_like(anomaly), anomaly, *np.abs(anomaly - knots[:, None]), *others])


def _beyond(state: Doubles, limits: Doubles, knots: Doubles) -> Doubles:
    """The features with no limit on the anomaly."""
    return _features(state, np.column_stack([(-np.inf, np.inf), limits[:, 1:]]), knots)


def _regress(features: Doubles, targets: NDArray[np.floating]) -> Doubles:
    """Least squares for every lead, with James-Stein shrinkage of each group of features."""
    transform, kept = orthonormalise(features)
    valid = np.isfinite(targets)
    terms, targets = (transform @ features).astype(np.float32), np.where(valid, targets, 0)
    parts = zip(np.array_split(terms, SEGMENTS, axis=1), np.array_split(targets, SEGMENTS), strict=True)
    sums, grams = (np.array(each, float) for each in zip(*((t @ y, t @ t.T) for t, y in parts), strict=True))
    count = valid.sum(axis=0).clip(1)
    fitted = sums.sum(axis=0) / count
    # Cases overlap and neighbours agree, so the noise comes from batch means over time.
    scores = sums - grams @ fitted * count / len(valid)
    noise = (scores**2).sum(axis=0) / count**2 * SEGMENTS / (SEGMENTS - 1)
    return shrink_groups(fitted.T, noise.T, GROUPS[kept], CAUTION) @ transform


def _combine(coefficients: Doubles, features: Doubles) -> Singles:
    return (features.T @ coefficients.T).astype(np.float32)


def _factor(stretch: Doubles, features: Doubles, beyond: Doubles) -> Singles:
    """Noise that grows towards the edge of the range that was seen goes on growing past it."""
    return (1 + np.maximum(_combine(stretch, features), _combine(stretch, beyond))).clip(SMALLEST_FACTOR)
