"""The shared curves from a sample of cells: penalised linear splines, chosen by cross-validation."""

from collections.abc import Iterable
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from driftmap.axes.step import scattered
from driftmap.core.arrays import Classes, Doubles, Indices, Singles
from driftmap.fields.local.cell_fit import Anomalies, CellFitter
from driftmap.fields.local.evaluating import LOGARITHMS
from driftmap.fields.local.shape import ANOMALY_KNOTS, SharedCurves, Tabulated
from driftmap.stats.climatology import orthonormalise, remove_terms, time_blocks

VALUE_LEVELS = (0.001, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 0.999)
VALUES_FOR_KNOTS = 2**15
FITTED_VALUES, FITTED_TIMES = 3 * 2**17, 2**17
FOLDS = 8
FLAT = 1e15
PENALTIES = (FLAT, 1e6, 1e5, 1e4, 1e3, 1e2, 10)
RIDGE = 0.01  # beside the penalty on second differences
ROUNDS = 3
LARGEST_SQUARE = 50  # of one standardised residual, so that a few do not bend a curve
FEWEST_INCREMENTS = 200


def fit_shared_curves(fitter: CellFitter, series: Singles) -> SharedCurves:
    """Alternate between the cells' own fits and one Fisher-scoring step for the curves (backfitting)."""
    cells = fitter.anomalies(series)
    y, x = cells.anomalies, cells.values
    change = np.diff(y, append=np.float32(np.nan))
    classes = np.append(fitter.design.class_of_step, np.int16(-1))
    spread = fitter.spreads(cells)[:, classes]
    free = np.isfinite(change) & (classes >= 0) & ~((x >= cells.bounds[:, :1]) & (x <= cells.bounds[:, 1:]))
    free &= (cells.scale > 0)[:, None]
    if free.sum() < FEWEST_INCREMENTS:
        return SharedCurves.flat(np.zeros(1))
    times = np.sort(scattered(y.shape[1], min(FITTED_TIMES, FITTED_VALUES // len(y))))
    y, x, change, spread = (each.take(times, axis=1) for each in (y, x, change, spread))
    free = free.take(times, axis=1)
    z, thinned = np.where(free, y / spread, 0), slice(None, None, 1 + free.sum() // VALUES_FOR_KNOTS)
    curves = SharedCurves.flat(np.unique(np.quantile(x[free][thinned], VALUE_LEVELS)).astype(float))
    by_anomaly, typical = _hats(z, ANOMALY_KNOTS), z[free][thinned]
    noise_terms = _by_fold(
        _within_cells(fitter, np.concatenate([by_anomaly, _hats(x, curves.value_knots)]), free, times)
    )
    noise_gram = 2 * _grams(noise_terms)
    drift_terms, drift_gram, penalties = _by_fold(by_anomaly), None, None
    for _ in range(ROUNDS):
        residual, leverage = _standardise(fitter, cells, curves, (x, y, change, z, spread), classes[times])
        residual = np.where(free, residual, 0).clip(-(LARGEST_SQUARE**0.5), LARGEST_SQUARE**0.5)
        if drift_gram is None:
            drift_gram = _grams(map(np.multiply, drift_terms, _by_fold(np.where(free, leverage, 0))))
        drift_score = _scores(drift_terms, np.where(free, leverage, 0) * residual)
        noise_score = _scores(noise_terms, residual**2 - 1)
        penalties = penalties or (
            _cross_validate(drift_gram, drift_score, [ANOMALY_KNOTS.size], _false_gain(fitter, cells, free)),
            _cross_validate(noise_gram, noise_score, [ANOMALY_KNOTS.size, curves.value_knots.size]),
        )
        if all(penalty is None for penalty in penalties):
            break
        g = _step(curves.g, drift_gram, drift_score, penalties[0])
        # The straight part of g belongs to the rate.
        g = g - np.polyval(np.polyfit(typical, np.interp(typical, ANOMALY_KNOTS, g), 1), ANOMALY_KNOTS)
        logs = _step(np.append(curves.log_h, curves.log_k), noise_gram, noise_score, penalties[1])
        error = np.sqrt(_jackknife(noise_gram, noise_score, penalties[1]) / (2 * free.sum()))
        curves = SharedCurves(g, logs[: g.size], logs[g.size :], curves.value_knots, np.array(error))
    return curves


def _standardise(
    fitter: CellFitter,
    cells: Anomalies,
    curves: SharedCurves,
    sample: tuple[Singles, ...],
    classes: Classes,
) -> tuple[Singles, Singles]:
    """The residuals in units of the noise, and what a unit of ``g`` adds in those units."""
    design, fit, (g, h, k) = fitter.design, fitter.dynamics(cells, curves), curves.tables
    x, y, change, z, spread = sample
    rate = (fit.rate.coefficients @ design.cycle_terms.T).astype(np.float32)[:, classes]
    noise = np.exp((fit.noise.coefficients @ design.noise_terms.T).clip(*LOGARITHMS), dtype=np.float32)[
        :, classes
    ]
    noise *= h(z) * k(x)
    unit = cells.scale[:, None].astype(np.float32) * spread
    return (change + rate * y - unit * g(z)) / noise, unit / noise


def _false_gain(fitter: CellFitter, cells: Anomalies, free: NDArray[np.bool_]) -> float:
    """What ``g`` can gain from nothing: the fitted climatology leans towards large anomalies."""
    lean = (
        fitter.design.mean_groups.size * (2 - cells.rough_rate) / (cells.increments * cells.scale).clip(1e-9)
    )
    return 2 * float(free.sum(axis=1) @ np.minimum(lean, 1) ** 2)


def _hats(x: Singles, knots: Doubles) -> Singles:
    """The linear B-splines, ``(knot, cell, time)``."""
    return np.stack([Tabulated.of(knots, unit)(x) for unit in np.eye(knots.size)])


def _within_cells(fitter: CellFitter, terms: Singles, free: NDArray[np.bool_], times: Indices) -> Singles:
    """Take from the terms what each cell's own level and seasons explain, since its noise has those."""
    functions = fitter.design.functions
    cycle = functions.cycle(functions.clock.steps[times])
    transform = orthonormalise(cycle)[0]
    for some in time_blocks(times.size):  # in place, because a long series has many times
        cycle[: len(transform), some] = transform @ cycle[:, some]
    np.copyto(terms, np.nan, where=~free)
    rows = terms.reshape(-1, free.shape[1])
    remove_terms(rows, cycle[: len(transform)], ridge=1e-6)
    np.copyto(terms, 0, where=~free)
    return terms


def _by_fold(values: Singles) -> list[Singles]:
    """Consecutive parts of the record, each with its cells end to end."""
    return [part.reshape(*values.shape[:-2], -1) for part in np.array_split(values, FOLDS, axis=-1)]


def _grams(terms: Iterable[Singles]) -> Doubles:
    return np.array([part @ part.T for part in terms], float)


def _scores(terms: list[Singles], residuals: Singles) -> Doubles:
    return np.array([part @ own for part, own in zip(terms, _by_fold(residuals), strict=True)], float)


def _cross_validate(
    grams: Doubles, scores: Doubles, sizes: list[int], least_gain: float = 0
) -> Doubles | None:
    """The penalty with the best held-out likelihood, or None if its gain is within one standard error."""
    roughness = [
        (bends := np.diff(np.eye(size), 2, axis=0)).T @ bends + RIDGE * np.eye(size) for size in sizes
    ]
    candidates = np.array(
        [
            block_diag(*(weight * each for weight, each in zip(weights, roughness, strict=True)))
            for weights in product(PENALTIES, repeat=len(sizes))
        ]
    )
    others = grams.sum(axis=0) - grams + candidates[:, None]
    fits = np.linalg.solve(others, (scores.sum(axis=0) - scores)[None, :, :, None])[..., 0]
    gains = 2 * np.einsum("pfk,fk->pf", fits, scores) - np.einsum("pfk,fkl,pfl->pf", fits, grams, fits)
    best = gains.sum(axis=1).argmax()
    return (
        candidates[best]
        if gains[best].sum() - least_gain > max(1, gains[best].std(ddof=1) * FOLDS**0.5)
        else None
    )


def _jackknife(grams: Doubles, scores: Doubles, penalty: Doubles | None) -> float:
    """The squared error of a fit over its sample, in the metric of ``grams``, from leaving out each fold."""
    if penalty is None:
        return 0.0
    moves = np.linalg.solve(grams.sum(axis=0) - grams + penalty, (scores - scores.mean(axis=0))[..., None])[
        ..., 0
    ]
    return (FOLDS - 1) / FOLDS * float(np.einsum("fk,kl,fl", moves, grams.sum(axis=0), moves))


def _step(values: Doubles, grams: Doubles, scores: Doubles, penalty: Doubles | None) -> Doubles:
    if penalty is None:
        return values
    return values + np.linalg.solve(grams.sum(axis=0) + penalty, scores.sum(axis=0) - penalty @ values).clip(
        -1, 1
    )
