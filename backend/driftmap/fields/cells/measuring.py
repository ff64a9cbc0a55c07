"""From cells' series to a few numbers each: their correlations, and what their errors need."""

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.stats import autoregression as ar
from driftmap.stats.climatology import CHUNK, lag_one_cosines, remove_terms
from driftmap.stats.screening import set_wild_values_aside

FOLDS = 8
BATCH = 32  # steps: bursts of noise that are shorter than this count in its error
LARGEST_SWELL = 3  # e-foldings within one season


def make_anomalies(series: Singles, terms: Singles) -> Indices:
    """Remove wild values and the climatology, in place. Gives each cell's count of wild values."""
    counts = set_wild_values_aside(series)
    remove_terms(series, terms)
    return counts


def measure_cells(
    anomalies: Singles, terms: Singles, joined: NDArray[np.bool_], in_season: bool
) -> tuple[NDArray[np.bool_], Arrays]:
    """Which cells can be fitted, and the AR(2) fit to each.

    ``draws`` are jackknife deviations of the two correlations and of ``swell``, which is how much the log of
    the anomalies' size grows in a step of the season. The fit is to anomalies with that growth divided out.
    """
    scale = ar.typical_size(anomalies)
    folds = ar.Sums(*map(np.ascontiguousarray, ar.lag_sums(anomalies, scale, joined, FOLDS)))
    halves = ar.Sums(*(values.reshape(FOLDS // 2, 2, len(scale)).sum(axis=0) for values in folds))
    usable = (halves.n.sum(axis=0) >= ar.FEWEST_INCREMENTS) & ((halves.dd > 0) & (halves.xx > 0)).all(axis=0)
    if not usable.all():
        folds, halves = (ar.Sums(*(values[:, usable] for values in each)) for each in (folds, halves))
        anomalies, scale = anomalies[usable], scale[usable]
    plain = sums = halves.whole()
    swell, swell_draws = np.zeros(scale.size), np.zeros((FOLDS, scale.size))
    if in_season:
        swell, swell_draws = _swell(sums), _deviations(_swell(_left_out(folds)))
        exponent = np.outer(swell, _from_middle(joined)).clip(-LARGEST_SWELL, LARGEST_SWELL)
        anomalies = anomalies * np.exp(-exponent, dtype=np.float32)
        folds = ar.lag_sums(anomalies, scale, joined, FOLDS)
        sums = folds.whole()
    measured = ar.burg(sums)
    cosines = lag_one_cosines(terms, joined).clip(-1)
    # Scattered gaps leave the climatology as well known as a whole record does, and long gaps do not.
    length = np.minimum(sums.n**3 / np.maximum(sums.three_n, 1) ** 2, anomalies.shape[1])
    if in_season:  # a short run holds less than the whole of a slow anomaly
        length *= 1 + (1 + measured.lag_one) / (1 - measured.lag_one) * np.mean(~np.append(False, joined))
    fit, lost = ar.correct_bias(measured, cosines, length)
    innovation = np.sqrt(sums.variance / (1 - lost) * fit.unexplained) * scale
    fit = fit if in_season else _centred(fit, sums.n)
    variance = plain.variance / (1 - lost)
    dependence, curvature, lag_one_inflation = _noise_shape(plain, 1 - ar.burg(plain).lag_one, variance)
    small = {
        "draws": np.array([*map(_deviations, ar.burg(_left_out(folds))), swell_draws]).T,
        "swell": swell,
        "triples": sums.three_n,
        "counts": halves.n.T,
        "spread": np.sqrt(variance) * scale,
        "innovation": innovation,
        "noise_dependence": dependence,
        "noise_curvature": curvature,
        "lag_one_inflation": lag_one_inflation / (1 - lost) ** 2,
    } | _residual_moments(anomalies, scale * np.sqrt(sums.variance * measured.unexplained), measured, joined)
    small["third"] += np.sum(4 * cosines**3 - 3 * cosines) / length  # what the climatology took
    squares = np.array([halves.xx, halves.xd, halves.dd]) / halves.n * scale**2
    precise = {"fit": np.array(fit).T, "squares": squares.T}
    return usable, precise | {name: values.astype(np.float32) for name, values in small.items()}


def _centred(fit: ar.Correlations, count: Doubles) -> ar.Correlations:
    """Less the bias of order ``1 / count`` that a known mean leaves, which averaging over cells would not."""
    lag_one, partial = fit
    step = np.minimum(1.5 * (1 + partial) / (1 - partial) / count, (1 - np.abs(lag_one)) / 4)
    return ar.Correlations(lag_one * (1 + step), ar.bounded(partial + (1 + 3 * partial) / count))


def _left_out(folds: ar.Sums) -> ar.Sums:
    return ar.Sums(*(values.sum(axis=0) - values for values in folds))


def _deviations(left_out: Doubles) -> Doubles:
    """Their squares add up to the jackknife's variance."""
    return (left_out.mean(axis=0) - left_out) * np.sqrt(1 - 1 / FOLDS)


def _swell(sums: ar.Sums) -> Doubles:
    return np.log((1 + (2 * sums.xd + sums.dd) / sums.xx.clip(1e-300)).clip(1e-2, 1e2)) / 2


def _from_middle(joined: NDArray[np.bool_]) -> Doubles:
    """Each time's steps from the middle of its unbroken run."""
    run, steps = np.append(0, np.cumsum(~joined)), np.arange(joined.size + 1)
    return steps - (np.bincount(run, steps) / np.bincount(run))[run]


def _noise_shape(sums: ar.Sums, decay: Doubles, variance: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """``g`` and ``c`` in ``b^2 = b0^2 (1 + 2 g z + c z^2)``, fitted to the squared residuals.

    Also the factor by which such noise widens the variance of the lag-1 correlation (White 1980).
    """
    powers = [sums.n, sums.x, sums.xx, sums.xxx, sums.xxxx]
    gram = np.array([powers[:3], powers[1:4], powers[2:]]).T
    moments = [(sums.dd, sums.xd, sums.xx), (sums.xdd, sums.xxd, sums.xxx), (sums.xxdd, sums.xxxd, sums.xxxx)]
    squares = np.array([dd + 2 * decay * xd + decay**2 * xx for dd, xd, xx in moments])
    level, slope, bend = np.linalg.solve(gram * (1 + 1e-6 * np.eye(3)), squares.T[..., None])[..., 0].T
    level = np.maximum(level, np.maximum(squares[0] / sums.n / 4, 1e-30))
    inflation = squares[2] * sums.n / (squares[0] * sums.xx).clip(1e-300)
    return slope * np.sqrt(variance) / level / 2, bend * variance / level, inflation.clip(1, sums.n)


def _residual_moments(
    anomalies: Singles, size: Doubles, fit: ar.Correlations, joined: NDArray[np.bool_]
) -> Arrays:
    """The lag-3 partial correlation, and the fourth moments of residuals of this ``size``."""
    factors = np.array([1 / size.clip(1e-30), fit.lag_one, *fit.weights], np.float32).T.copy()
    by_fold, totals = _residual_sums(anomalies, factors, *ar.segments(joined))
    quadruples, products = by_fold.T
    triples, excess, excess_squares, backward, mixed, batches, batch_squares = totals.T
    count, triples = quadruples.sum(axis=0), triples.clip(1)
    level = (1 + excess / triples).clip(1e-6)
    third = products.sum(axis=0) / count.clip(1) / level
    scatter = (excess_squares - excess**2 / triples) / triples
    return {
        "third": third.clip(-1, 1),
        "third_draws": ((products / level - third * quadruples) / count.clip(1)).T,
        "quadruples": count,
        "partial_inflation": (mixed / (level * backward).clip(1e-30)).clip(1, triples),
        "square_variance": np.where(
            triples < ar.FEWEST_INCREMENTS, 2, (scatter / level**2).clip(0.5, triples)
        ),
        "batches": batches,
        "bursts": batch_squares / (scatter * triples / anomalies.shape[1] * BATCH).clip(1e-30),
    }


@kernel(fastmath=VECTOR_MATH)
def _residual_sums(
    series: Singles, factors: Singles, mask: Singles, edges: Indices
) -> tuple[Doubles, Doubles]:
    """Sums of the forward residual of order 2 with the backward ones of orders 1 and 2.

    Second differences of the squares' sums over batches show bursts of noise, and leave out its seasons.
    """
    by_fold, totals = np.zeros((len(series), FOLDS, 2)), np.zeros((len(series), 7))
    zero, one, length = np.float32(0), np.float32(1), series.shape[1]
    excesses = np.zeros(length, np.float32)
    triple = mask[2:-1] * mask[3:]
    quadruple = mask[1:-2] * triple
    for cell in range(len(series)):
        factor, lag_one, first, second = factors[cell]
        for segment in range(edges.size - 1):
            for start in range(edges[segment], min(edges[segment + 1], length - 3), CHUNK):
                stop = min(start + CHUNK, edges[segment + 1], length - 3)
                a, b, c, d = (
                    series[cell, start:stop],
                    series[cell, start + 1 :],
                    series[cell, start + 2 :],
                    series[cell, start + 3 :],
                )
                three, four, kept = triple[start:], quadruple[start:], excesses[start:]
                n3 = total = squares = backward = mixed = n4 = products = zero
                for t in range(a.size):
                    ahead = (d[t] - first * c[t] - second * b[t]) * factor * three[t]
                    product = ahead * (a[t] - first * b[t] - second * c[t]) * factor * four[t]
                    valid, whole = ahead == ahead, product == product
                    back = (b[t] - lag_one * c[t]) * factor if valid else zero
                    excess = ahead * ahead - one if valid else zero
                    kept[t] = excess
                    n3, n4 = n3 + (one if valid else zero), n4 + (one if whole else zero)
                    total, squares = total + excess, squares + excess * excess
                    backward, mixed = backward + back * back, mixed + back * back * (excess + one)
                    products += product if whole else zero
                by_fold[cell, segment % FOLDS, 0] += n4
                by_fold[cell, segment % FOLDS, 1] += products
                for index, value in enumerate((n3, total, squares, backward, mixed)):
                    totals[cell, index] += value
        before = last = zero
        for batch in range(length // BATCH):
            now = zero
            for t in range(BATCH):
                now += excesses[np.uintp(batch * BATCH + t)]
            if batch > 1:
                totals[cell, 5] += 1
                totals[cell, 6] += (now - 2 * last + before) ** 2 / 6
            before, last = last, now
    return by_fold, totals
