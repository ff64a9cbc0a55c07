"""The linear part of a forecast: a periodic AR(2) process, run on from the latest values."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Singles
from driftmap.core.kernel import kernel
from driftmap.stats import autoregression as ar

RECENT_STEPS = 32  # a cell with no value in these gets no forecast
FEWEST_TRIPLES = 10
TINY = 1e-12


class Dynamics(NamedTuple):
    """By cell, for standardised anomalies: the correlations, the variance, and that of one step's noise."""

    lag_one: Doubles
    partial: Doubles
    variance: Doubles
    noise: Doubles
    is_own: NDArray[np.bool_]


class Seasons(NamedTuple):
    """What the local model adds to the lag-1 correlation, and its factor of the noise's variance.

    Both are ``(case, step)``, from the step that led to the case's start.
    """

    slope: Singles
    noise: Singles


class LinearForecast(NamedTuple):
    """By case, which is a cell at a time: the linear forecast, ``(case, lead)``, and the state it began in.

    ``state`` holds the anomaly, the last increment, the recent mean and the log of the recent activity, each
    in its own standard deviations. ``freshness`` falls from 1 as the latest value ages.
    """

    mean: Singles
    spread: Singles
    state: Doubles
    freshness: Doubles


def pooled_dynamics(folds: ar.Sums) -> Dynamics:
    """One fit to all the cells."""
    sums = ar.Sums(*(values.sum(keepdims=True) for values in folds.whole()))
    fit, variance = ar.burg(sums), sums.variance.clip(TINY)
    return Dynamics(*fit, variance, variance * fit.unexplained, np.zeros(1, bool))


def cell_dynamics(folds: ar.Sums, pooled: Dynamics | None) -> Dynamics:
    """Each cell's own fit where it predicts held-out steps better than the pooled one, or where none is."""
    sums = folds.whole()
    own, variance = ar.burg(sums), sums.variance.clip(TINY)
    if pooled is None:
        return Dynamics(*own, variance, variance * own.unexplained, np.ones(variance.size, bool))
    shared = ar.Correlations(pooled.lag_one, pooled.partial)
    halves = folds.fold(0), folds.fold(1)
    own_error = sum(_squared_error(halves[1 - k], ar.burg(halves[k])) for k in (0, 1))
    shared_error = _squared_error(sums, shared)
    is_own = own_error < shared_error
    fit = ar.Correlations(*np.where(is_own, own, shared))
    measured = ~is_own & (sums.three_n >= FEWEST_TRIPLES)
    variance = np.where(sums.n > 0, variance, pooled.variance)
    noise = np.where(measured, shared_error / sums.three_n.clip(1), variance * fit.unexplained).clip(TINY**2)
    return Dynamics(*fit, variance, noise, is_own)


def look_ahead(
    anomalies: Singles,
    slots: NDArray[np.intp],
    cases: tuple[NDArray[np.intp], NDArray[np.intp]],
    dynamics: Dynamics,
    seasons: Seasons,
) -> LinearForecast:
    """The linear forecast from each case, given as cell and time. It reads no later value."""
    by_cell = np.array([np.broadcast_to(values, len(anomalies)) for values in dynamics[:4]])
    return LinearForecast(*_look_ahead(anomalies, slots, cases[0], cases[1], by_cell, *seasons))


def _squared_error(sums: ar.Sums, fit: ar.Correlations) -> Doubles:
    """Burg's criterion: the summed squared one-step errors, averaged over forward and backward prediction."""
    pull, second = sum(fit.weights) - 1, fit.partial
    return (
        (1 + second**2) * sums.three_squares / 2
        + pull**2 * sums.three_xx
        - pull * (1 - second) * sums.three_x_bend
        + 2 * second * sums.three_cd
    )


@kernel()
def _look_ahead(
    anomalies: Singles,
    slots: NDArray[np.intp],
    cells: NDArray[np.intp],
    times: NDArray[np.intp],
    dynamics: Doubles,
    slopes: Singles,
    noises: Singles,
) -> tuple[Singles, Singles, Doubles, Doubles]:
    leads = slopes.shape[1] - 1
    mean = np.full((cells.size, leads), np.nan, np.float32)
    spread = np.full((cells.size, leads), np.nan, np.float32)
    state, freshness = np.zeros((4, cells.size)), np.zeros(cells.size)
    for case in range(cells.size):
        series, time = anomalies[cells[case]], times[case]
        lag_one, second, variance, noise = dynamics[:, cells[case]]
        latest, count, total, moves, activity = -1, 0, 0.0, 1, 1.0
        typical_move = 0.8 * np.sqrt(2 * variance * (1 - lag_one))
        for n in range(time, -1, -1):
            if slots[time] - slots[n] >= RECENT_STEPS:
                break
            if series[n] == series[n]:
                latest, count, total = max(latest, n), count + 1, total + series[n]
                if n < time and slots[n + 1] == slots[n] + 1 and series[n + 1] == series[n + 1]:
                    moves, activity = moves + 1, activity + abs(series[n + 1] - series[n]) / typical_move
        if latest < 0:
            continue
        now, age = float(series[latest]), slots[time] - slots[latest]
        known = latest > 0 and slots[latest - 1] == slots[latest] - 1 and not np.isnan(series[latest - 1])
        before = float(series[latest - 1]) if known else lag_one * now
        # The variances of the last two values, and their covariance. An unknown one is guessed.
        of_now, of_before, shared = 0.0, 0.0 if known else noise / (1 - second**2), 0.0
        for step in range(-age, leads):
            if step == 0:
                state[0, case] = now / np.sqrt(variance)
                state[1, case] = (now - before) / typical_move
            at = max(step, 0)
            first = lag_one + slopes[case, at + 1] - second * (lag_one + slopes[case, at])
            now, before = first * now + second * before, now
            carried = first**2 * of_now + 2 * first * second * shared + second**2 * of_before
            shared = first * of_now + second * shared
            of_now, of_before = carried + noise * noises[case, at + 1], of_now
            if step >= 0:
                mean[case, step], spread[case, step] = now, np.sqrt(of_now)
        state[2, case], state[3, case] = total / count / np.sqrt(variance), np.log(activity / moves)
        freshness[case] = lag_one ** (2 * age)
    return mean, spread, state, freshness
