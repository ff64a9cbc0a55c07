"""From cells' series to the numbers that are mapped."""

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Singles
from driftmap.stats import autoregression as ar
from driftmap.stats.climatology import remove_terms
from driftmap.stats.shrinkage import FEWEST_CELLS, shrink_to_neighbours

UNCERTAIN = 0.07  # the relative error past which a typical cell needs its neighbours


def fit_cells(series: Singles, terms: Singles, joined: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], Arrays]:
    """Which cells can be fitted, and the AR(2) fit to each one's anomalies. ``series`` is overwritten."""
    remove_terms(series, terms)
    scale = ar.typical_size(series)
    folds = ar.lag_sums(series, scale, joined)
    sums = folds.whole()
    usable = (sums.n >= ar.FEWEST_INCREMENTS) & (folds.dd > 0).all(axis=0) & (folds.xx > 0).all(axis=0)
    folds, scale = ar.Sums(*(values[:, usable] for values in folds)), scale[usable]
    sums = folds.whole()
    measured = ar.burg(sums)
    cosines = 1 - (np.diff(terms)[:, joined] ** 2).mean(axis=1, dtype=float) / 2
    # Scattered gaps leave the climatology as well known as a whole record does, and long gaps do not.
    length = np.minimum(sums.n**3 / np.maximum(sums.three_n, 1) ** 2, series.shape[1])
    fit, lost = ar.correct_bias(measured, cosines, length)
    halves = np.array([ar.correct_bias(ar.burg(folds.fold(k)), cosines, length)[0] for k in (0, 1)])
    variance = sums.variance / (1 - lost)
    dependence, curvature = _noise_shape(sums, 1 - measured.lag_one, variance)
    squares = np.array([folds.xx, folds.xd, folds.dd]) / folds.n * scale**2
    return usable, {
        "fit": np.array(fit).T,
        "fit_noise": (halves[0] - halves[1]).T.astype(np.float32) / 2,
        "triples": sums.three_n.astype(np.float32),
        "counts": folds.n.T.astype(np.float32),
        "squares": squares.T,
        "spread": (np.sqrt(variance) * scale).astype(np.float32),
        "noise_dependence": dependence.astype(np.float32),
        "noise_curvature": curvature.astype(np.float32),
    }


def cell_quantities(
    cells: Arrays, where: NDArray[np.bool_], step: float, neighbours: bool | None
) -> tuple[Arrays, dict[str, float | str]]:
    """Each quantity by cell, and the whole grid's summary. ``where`` maps the cells.

    The relaxation time is ``tau = -step / ln(phi)``, and the noise ``b`` solves the Ornstein-Uhlenbeck
    process's ``Var(u) = b^2 tau (1 - phi^2) / 2``.
    """
    count = cells["counts"].sum(axis=1, dtype=float)
    fit = ar.Correlations(*cells["fit"].T)
    partial_error = 1 / np.sqrt(np.maximum(cells["triples"], 1.0))
    if count.size >= FEWEST_CELLS:
        # Noise that comes in bursts makes the halves disagree more than theory says.
        partial_error *= max(1, np.sqrt(np.mean((cells["fit_noise"][:, 1] / partial_error) ** 2)))
    time_error, memory_error = _relative_errors(ar.threshold_partial(fit, partial_error), count)
    if neighbours is None:
        neighbours = bool(max(np.median(time_error), np.median(memory_error)) > UNCERTAIN)
    left = 1.0
    if neighbours:
        fit, left = _with_neighbours(fit, cells["fit_noise"], count, partial_error, where)
    phi = ar.decay_per_step(ar.threshold_partial(fit, partial_error * left))
    steps = np.minimum(-1 / np.log(phi), count)
    variance, memory = ar.noise_moments(fit, phi)
    gain, pooled_phi = local_gain(cells["counts"].T, *cells["squares"].T)
    quantities = {
        "relaxation_time": steps * step,
        "noise": cells["spread"] * np.sqrt(variance * 2 / (steps * step) / -np.expm1(-2 / steps)),
        "noise_dependence": cells["noise_dependence"],
        "noise_curvature": cells["noise_curvature"],
        "memory": memory,
        "local_gain": gain,
        "spread": cells["spread"],
        "relaxation_time_error": steps * step * time_error,
        "count": count,
    }
    return quantities, {
        "pooled_relaxation_time": float(-step / np.log(np.clip(pooled_phi, ar.FASTEST_DECAY, ar.NEARLY_ONE))),
        "share_with_memory": float(np.mean(np.abs(cells["fit"][:, 1]) > 3 * partial_error)),
        "share_better_locally": float(np.mean(gain > 0)),
        "neighbours": "used" if neighbours and count.size > 1 else "not used",
    }


def local_gain(n: Doubles, xx: Doubles, xd: Doubles, dd: Doubles) -> tuple[Doubles, float]:
    """How much better a cell's own linear drift and noise level predict held-out steps than the grid's.

    The arguments are counts and mean products, ``(fold, cell)``. Each fold is scored with the other's fit,
    as a normal log-likelihood per step. Also gives the pooled fit's decay per step.
    """

    def score(xx_fit: Doubles, xd_fit: Doubles, dd_fit: Doubles) -> Doubles:
        slope = (xd_fit / xx_fit)[::-1]
        variance = np.maximum(dd_fit - xd_fit**2 / xx_fit, 1e-9 * dd_fit)[::-1]
        return -(np.log(variance) + (dd - 2 * slope * xd + slope**2 * xx) / variance) / 2

    pooled = [np.average(values, axis=1, weights=n, keepdims=True) for values in (xx, xd, dd)]
    gain = np.average(score(xx, xd, dd) - score(*pooled), axis=0, weights=n)
    return gain, float(1 + pooled[1].sum() / pooled[0].sum())


def _noise_shape(sums: ar.Sums, decay: Doubles, variance: Doubles) -> tuple[Doubles, Doubles]:
    """``g`` and ``c`` in ``b^2 = b0^2 (1 + 2 g z + c z^2)``, fitted to the squared residuals."""
    powers = [sums.n, sums.x, sums.xx, sums.xxx, sums.xxxx]
    gram = np.array([powers[:3], powers[1:4], powers[2:]]).T
    moments = [(sums.dd, sums.xd, sums.xx), (sums.xdd, sums.xxd, sums.xxx), (sums.xxdd, sums.xxxd, sums.xxxx)]
    squares = np.array([dd + 2 * decay * xd + decay**2 * xx for dd, xd, xx in moments])
    level, slope, bend = np.linalg.solve(gram * (1 + 1e-6 * np.eye(3)), squares.T[..., None])[..., 0].T
    level = np.maximum(level, np.maximum(squares[0] / sums.n / 4, 1e-30))
    return slope * np.sqrt(variance) / level / 2, bend * variance / level


def _relative_errors(fit: ar.Correlations, count: Doubles) -> tuple[Doubles, Doubles]:
    """Standard errors of the relaxation time and of any memory, as shares of them (Box and Jenkins)."""
    phi = ar.decay_per_step(fit)
    rho = ar.noise_moments(fit, phi)[1]
    # Where the roots nearly meet, their errors shrink only as the fourth root of the count.
    apart = np.hypot(phi - rho, (1 - phi * rho) / count**0.25)
    inflation = np.where(fit.partial == 0, 1, (1 - phi * rho) / apart) / np.sqrt(count)
    time_error = inflation * np.sqrt(1 - phi**2) / (phi * -np.log(phi))
    memory_error = inflation * np.sqrt(np.abs(1 - rho**2)) / np.maximum(np.abs(rho), 1e-3)
    return time_error, np.where(fit.partial == 0, 0, memory_error)


def _with_neighbours(
    fit: ar.Correlations, noise: Doubles, count: Doubles, partial_error: Doubles, where: NDArray[np.bool_]
) -> tuple[ar.Correlations, float]:
    """The fit shrunk towards nearby cells, and the share of the partial correlation's error that is left."""
    # The arcsine of a lag-1 correlation has the same error whatever its size.
    error = np.sqrt((1 + fit.partial.clip(0)) / (1 - fit.partial.clip(0)) / count)
    angle_noise = (noise[:, 0] / np.sqrt(1 - fit.lag_one**2)).clip(-5 * error, 5 * error)
    angle, _ = shrink_to_neighbours(np.arcsin(fit.lag_one), angle_noise, error, where)
    partial, left = shrink_to_neighbours(fit.partial, noise[:, 1], partial_error, where)
    bounded = (values.clip(-ar.NEARLY_ONE, ar.NEARLY_ONE) for values in (np.sin(angle), partial))
    return ar.Correlations(*bounded), max(left, 0.1)
