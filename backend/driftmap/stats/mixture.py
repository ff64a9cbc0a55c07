"""Normal mixtures of one variable, fitted by expectation-maximisation (EM).

The density is ``sum(w N(m, s^2))``. The E step gives each component's responsibility for each value, and the
M step takes the moments weighted by those (Dempster, Laird and Rubin 1977, J. R. Statist. Soc. B 39, 1-38).

A sample is standardised in float64 and iterated in float32, in plain loops that the compiler vectorises.
After any M step the mixture's mean and second moment equal the sample's.

The likelihood has no bound where a component shrinks onto one value. A ``prior`` gives each component that
many more values with the sample's own mean and variance, which keeps both moments: a conjugate prior, as in
Fraley and Raftery (2007, J. Classification 24, 155-181).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.errors import InputError
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.stats.elementary import aligned_rows, exp2, log2

TOLERANCE = 7e-4  # on the gain in mean log-likelihood: a little under scikit-learn's
MAX_ITERATIONS = 100
VARIANCE_FLOOR = 1e-6  # of the sample's variance: tied values would otherwise shrink a component to nothing
LANES = 64  # samples are padded to a multiple of this, so that no loop ends in a slow scalar tail
LOWEST_POWER = -60  # of 2, in a density: products must not become subnormal
HEAVY_KURTOSIS = 3.5
OUTLIER_SHARE = 0.45  # of the fourth moment, in one value
LLOYD_STEPS = 2


class Mixture(NamedTuple):
    """Components on the last axis. A constant sample gives one component of zero width and no likelihood."""

    weight: Doubles
    mean: Doubles
    sigma: Doubles
    log_likelihood: Any
    """The mean over the sample, at the last E step."""
    iterations: Any
    converged: Any


def fit_mixture(
    sample: ArrayLike,
    components: int = 3,
    start: ArrayLike | None = None,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Mixture:
    """Fit one sample, leaving out missing values. ``start`` is the weights, means and sigmas to begin at."""
    values = np.asarray(sample, float).ravel()
    values = values[np.isfinite(values)]
    if not values.size:
        raise InputError("The sample has no valid values, so no mixture can be fitted.")
    fitted = np.zeros((3, components)) if start is None else np.array(start, float).reshape(3, -1)
    work = workspace(values.size, fitted.shape[1])
    outcome = fit_sample(values, fitted, start is not None, tolerance, max_iterations, 0.0, work)
    return Mixture._make([*fitted, *outcome[2:]])


def fit_mixtures(
    values: ArrayLike, starts: ArrayLike, stops: ArrayLike, components: int = 3, prior: float = 0.0
) -> Mixture:
    """Fit each ``values[start:stop]``, which must hold no NaN."""
    bounds = np.stack([starts, stops], axis=1).astype(np.int64)
    fitted, outcomes = _fit_each(np.ascontiguousarray(values, float), bounds, components, prior)
    weight, mean, sigma = fitted.swapaxes(0, 1)
    return Mixture(weight, mean, sigma, outcomes[:, 0], outcomes[:, 1].astype(int), outcomes[:, 2] == 1)


@kernel()
def _fit_each(values: Doubles, bounds: Indices, components: int, prior: float) -> tuple[Doubles, Doubles]:
    fitted = np.full((len(bounds), 3, components), np.nan)
    outcomes = np.full((len(bounds), 3), np.nan)
    longest = 0
    for group in range(len(bounds)):
        longest = max(longest, bounds[group, 1] - bounds[group, 0])
    work = workspace(longest, components)
    for group in range(len(bounds)):
        sample = values[bounds[group, 0] : bounds[group, 1]]
        outcomes[group, 1] = 0
        if sample.size:
            outcome = fit_sample(
                sample, fitted[group], np.bool_(False), TOLERANCE, MAX_ITERATIONS, prior, work
            )
            outcomes[group, 0], outcomes[group, 1], outcomes[group, 2] = outcome[2:]
    return fitted, outcomes


@kernel()
def workspace(longest: int, components: int) -> Singles:
    """Scratch rows for ``fit_sample``: the values, their mask, two for the E step and one per component."""
    return aligned_rows(4 + components, (longest // LANES + 1) * LANES)


@kernel(fastmath=VECTOR_MATH)
def fit_sample(
    sample: NDArray[Any],
    fitted: Doubles,
    resume: bool | np.bool_,
    tolerance: float,
    max_iterations: int | np.int64,
    prior: float,
    work: Singles,
) -> tuple[float, float, float, int, bool]:
    """Write weights, means and sigmas to the rows of ``fitted``, from which ``resume`` also starts.

    Returns the sample's exact mean and variance (divisor n), the mean log-likelihood, the number of
    iterations and whether they converged.
    """
    count, components = sample.size, fitted.shape[1]
    origin, total, squares = np.float64(sample[0]), 0.0, 0.0
    for i in range(count):
        total += sample[i] - origin
        squares += (sample[i] - origin) ** 2
    mean, variance = origin + total / count, max(0.0, squares / count - (total / count) ** 2)
    if squares == 0:
        for c in range(components):
            fitted[0, c], fitted[1, c], fitted[2, c] = c == 0, origin, 0.0
        return origin, 0.0, np.nan, 0, True

    spread = np.sqrt(variance)
    padded = (count + LANES - 1) // LANES * LANES
    for i in range(count):
        work[0, i], work[1, i] = (sample[i] - mean) / spread, 1
    for i in range(count, padded):
        work[0, i], work[1, i] = 0, 0
    if resume:
        for c in range(components):
            fitted[1, c] = (fitted[1, c] - mean) / spread
            fitted[2, c] = max(fitted[2, c] / spread, np.sqrt(VARIANCE_FLOOR))
    else:
        _choose_start(work, padded, count, fitted)

    likelihood, iterations, converged = -np.inf, 0, False
    while iterations < max_iterations and not converged:
        before, likelihood = likelihood, _e_step(work, padded, fitted) / count
        _m_step(work, padded, count, fitted)
        if prior:
            _add_prior(fitted, count, prior)
        iterations += 1
        converged = abs(likelihood - before) < tolerance
    for c in range(components):
        fitted[1, c] = mean + spread * fitted[1, c]
        fitted[2, c] *= spread
    return mean, variance, likelihood - np.log(spread), iterations, converged


@kernel(fastmath=VECTOR_MATH)
def _choose_start(work: Singles, padded: int, count: int, fitted: Doubles) -> None:
    """EM's start: for heavy tails a scale mixture, with a component on any single outlier; else k-means."""
    components = fitted.shape[1]
    third, fourth, ninth = np.float32(0), np.float32(0), np.float32(0)
    for i in range(padded):
        cube = work[0, i] * work[0, i] * work[0, i]
        third += cube
        fourth += cube * work[0, i]
        ninth += cube * cube * cube
    extreme = np.sign(ninth) * abs(np.float64(ninth)) ** (1 / 9)  # about the value farthest out
    has_outlier = components > 2 and fourth > HEAVY_KURTOSIS * count and extreme**4 > OUTLIER_SHARE * fourth
    outlier = extreme if has_outlier else 0.0
    rest = max(0.05, 1 - outlier**2 / count)
    skewness, kurtosis = (third - outlier**3) / count / rest**1.5, (fourth - outlier**4) / count / rest**2
    light_tails = kurtosis < HEAVY_KURTOSIS + 2 * skewness**2
    if components < 2 or (light_tails and (abs(skewness) > 0.7 or not has_outlier)):
        _k_means(work, padded, count, np.float64(third) / count, fitted)
        _overlap_clusters(fitted, 0.85 if kurtosis > 2.4 and abs(skewness) < 0.9 else 0.97)
        return
    nested, kurtosis = components - has_outlier, max(kurtosis, 4.0)
    fitted[0, -1], fitted[1, -1], fitted[2, -1] = 1 / count, extreme, 0.5
    for c in range(nested):
        rank = c / (nested - 1)
        fitted[0, c] = (1.2 - rank) / (0.7 * nested)
        fitted[1, c] = (rank - 0.3) * skewness * 0.5
        fitted[2, c] = np.sqrt(rest) * (0.75 * kurtosis) ** (0.3 * nested * (rank - 0.5))


@kernel(fastmath=VECTOR_MATH)
def _k_means(work: Singles, padded: int, count: int, skewness: float, fitted: Doubles) -> None:
    """A few steps of Lloyd's algorithm."""
    components = fitted.shape[1]
    for c in range(components):
        fitted[1, c] = 3.6 * (c + 0.5) / components - 1.8 + 0.4 * min(max(skewness, -2.5), 2.5)
    for _ in range(LLOYD_STEPS):
        low = np.float32(-np.inf)
        for c in range(components):
            high = np.float32((fitted[1, c] + fitted[1, c + 1]) / 2 if c + 1 < components else np.inf)
            members, total, squares = np.float32(0), np.float32(0), np.float32(0)
            for i in range(padded):
                z = work[0, i]
                inside = work[1, i] * np.float32((z >= low) & (z < high))
                members += inside
                total += inside * z
                squares += inside * z * z
            fitted[0, c], fitted[2, c] = max(float(members), 0.5) / count, 1.0
            if members > 0:
                fitted[1, c] = total / members
                fitted[2, c] = np.sqrt(max(squares / members - fitted[1, c] ** 2, VARIANCE_FLOOR))
            low = high


@kernel()
def _overlap_clusters(fitted: Doubles, shrinkage: float) -> None:
    """Clusters of one mode are too narrow and too far apart. Undoing that would take half of EM's work."""
    within = 0.0
    for c in range(fitted.shape[1]):
        within += fitted[0, c] * fitted[2, c] ** 2
    for c in range(fitted.shape[1]):
        fitted[1, c] *= shrinkage
        fitted[2, c] *= np.sqrt(1 + min(3.0, (1 - shrinkage**2) * max(0.0, 1 - within) / within))


@kernel(fastmath=VECTOR_MATH)
def _e_step(work: Singles, padded: int, fitted: Doubles) -> float:
    """Leave each component's density in its row and their inverse sum in row 3; return the log-likelihood."""
    for i in range(padded):
        work[2, i], work[3, i] = -np.inf, 0
    for c in range(fitted.shape[1]):
        height = log2(np.float32(fitted[0, c] / fitted[2, c] + 1e-30))
        centre, curvature = np.float32(fitted[1, c]), np.float32(0.5 / np.log(2) / fitted[2, c] ** 2)
        for i in range(padded):
            exponent = height - curvature * (work[0, i] - centre) * (work[0, i] - centre)
            work[4 + c, i] = exponent
            work[2, i] = exponent if exponent > work[2, i] else work[2, i]
    for c in range(fitted.shape[1]):
        for i in range(padded):
            density = exp2(work[4 + c, i] - work[2, i], np.float32(LOWEST_POWER))
            work[4 + c, i] = density
            work[3, i] += density
    total = np.float32(0)
    for i in range(padded):
        total += work[1, i] * (
            work[2, i] + log2(work[3, i]) - np.float32(0.5 * np.log(2 * np.pi) / np.log(2))
        )
        work[3, i] = work[1, i] / work[3, i]
    return total * np.log(2)


@kernel(fastmath=VECTOR_MATH)
def _m_step(work: Singles, padded: int, count: int, fitted: Doubles) -> None:
    for c in range(fitted.shape[1]):
        centre = np.float32(fitted[1, c])  # sums about the old mean keep a narrow component's variance exact
        members, total, squares = np.float32(0), np.float32(0), np.float32(0)
        for i in range(padded):
            share, offset = work[4 + c, i] * work[3, i], work[0, i] - centre
            members += share
            total += share * offset
            squares += share * offset * offset
        shift = np.float64(total) / members
        fitted[0, c], fitted[1, c] = members / count, centre + shift
        fitted[2, c] = np.sqrt(max(np.float64(squares) / members - shift**2, VARIANCE_FLOOR))


@kernel()
def _add_prior(fitted: Doubles, count: int, prior: float) -> None:
    for c in range(fitted.shape[1]):
        members = fitted[0, c] * count
        own, mean = members / (members + prior), fitted[1, c]
        fitted[0, c], fitted[1, c] = (members + prior) / (count + prior * fitted.shape[1]), own * mean
        fitted[2, c] = np.sqrt(own * fitted[2, c] ** 2 + (1 - own) * (1 + own * mean**2))
