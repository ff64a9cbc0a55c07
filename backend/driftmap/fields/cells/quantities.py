"""From cells' correlations to the numbers that are mapped, with their standard errors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles
from driftmap.fields.cells.averaging import Averaging, lag_one_of_means, variance_of_means
from driftmap.stats import autoregression as ar
from driftmap.stats.map_shrinkage import shrink_map

UNCERTAIN = 0.07  # the relative error past which a typical cell needs its neighbours
REACH = 2  # standard errors: a tangent would miss the bend where the two roots meet
CELLS_FOR_A_GRADIENT = 25
# Smoothing a map that is not zero leaves a squared bias too small for the cells to show: about this share
# of one cell's variance, over the root of their number.
UNSEEN_BIAS = 0.3
FREEDOM = 100  # the variances come from whole series


class Estimate(NamedTuple):
    value: Doubles
    error: Doubles


class Statistics(NamedTuple):
    """What a cell's process is worked out from. Their errors are nearly independent."""

    angle: Estimate
    """The arcsine of the lag-1 correlation, whose error hardly depends on its size."""
    excess: Estimate
    """The lag-2 partial correlation, less what averaging gives."""
    swell: Estimate


def cell_quantities(
    cells: Arrays, where: NDArray[np.bool_], step: float, *, means: bool, neighbours: bool | None
) -> tuple[Arrays, dict[str, float | str]]:
    """Each quantity by cell, and the whole grid's summary. ``where`` maps the cells.

    Those named ``own_`` owe nothing to the neighbours, and are what tests of significance use.
    """
    from scipy.special import stdtr

    count = cells["counts"].sum(axis=1, dtype=float)
    statistics = _statistics(cells, count, means)
    beyond_chance = np.abs(statistics.excess.value) / statistics.excess.error
    own = shown = _process(cells, statistics, count, step, means)
    if neighbours is None:
        rate, memory = (
            own[name].error / np.abs(own[name].value).clip(1e-30) for name in ("relaxation_rate", "memory")
        )
        neighbours = bool(max(np.median(rate), np.median(memory * (beyond_chance > 2))) > UNCERTAIN)
    if neighbours := neighbours and count.size > 1:
        shown = _process(cells, _with_neighbours(statistics, cells, where), count, step, means)
    rate, rate_error = shown["relaxation_rate"]
    time = np.where(rate > 0, 1 / np.maximum(rate, 1 / (count * step)), np.nan)
    gain, pooled_phi = local_gain(cells["counts"].T, *cells["squares"].T)
    pooled = ar.bounded(np.array(pooled_phi))
    pooled_rate = Averaging(pooled).rate if means else -np.log(pooled.clip(ar.FASTEST_DECAY))
    quantities = {name: cells[name] for name in ("noise_dependence", "noise_curvature", "spread")} | {
        "relaxation_time": time,
        "relaxation_time_error": rate_error * time**2,
        "memory_p_value": 2 * stdtr(cells["triples"].clip(1), -beyond_chance),
        "local_gain": gain,
        "count": count,
    }
    innovation = Estimate(np.log(cells["innovation"]), _innovation_error(cells, count))
    for prefix, found in (("", shown), ("own_", own | statistics._asdict() | {"innovation": innovation})):
        for name, (value, error) in found.items():
            quantities |= {f"{prefix}{name}": value, f"{prefix}{name}_error": error}
    return quantities, {
        "pooled_relaxation_time": float(step / pooled_rate) if pooled_phi < 1 else np.nan,
        "share_with_memory": float(np.mean(beyond_chance > 3)),
        "share_growing": float(np.mean(rate <= 0)),
        "share_better_locally": float(np.mean(gain > 0)),
        "neighbours": "used" if neighbours else "not used",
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


def _statistics(cells: Arrays, count: Doubles, means: bool) -> Statistics:
    """With the large-sample errors of an AR(2) process (Box and Jenkins), widened for uneven noise."""
    lag_one, partial = cells["fit"].T
    triples = cells["triples"].astype(float)
    variance = cells["lag_one_inflation"] / count
    # In a season's short runs, part of the slope's error lies in the swell.
    runs = (count - triples).clip(1)
    in_swell = (1 - (lag_one**2) ** (count / runs)) * runs / count * cells["swell"].any()
    in_angle = (1 - lag_one**2 * in_swell / (1 - lag_one**2)).clip(0.01) * (
        (1 + partial) / (1 - partial)
    ).clip(0.01, 100)
    excess = partial - Averaging(lag_one).partial if means else partial
    return Statistics(
        Estimate(np.arcsin(lag_one), np.sqrt(variance * in_angle)),
        Estimate(excess, np.sqrt((1 - partial**2).clip(0.1) * cells["partial_inflation"] / triples.clip(1))),
        Estimate(cells["swell"].astype(float), np.sqrt(variance * in_swell)),
    )


def _process(
    cells: Arrays, statistics: Statistics, count: Doubles, step: float, means: bool
) -> dict[str, Estimate]:
    """The rate, the noise and the memory. Their errors are the delta method's, with secants."""
    angle, excess, swell = statistics
    weight = ar.firm_weight(*excess)
    by_angle, by_excess = np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]])[..., None] * REACH
    lag_one = ar.bounded(np.sin((angle.value + by_angle * angle.error).clip(-np.pi / 2, np.pi / 2)))
    found = _solve(
        lag_one, (excess.value + by_excess * excess.error).clip(-0.9999, 0.9999), weight, count, means
    )
    rate, log_noise, memory = (
        Estimate(each[0], np.hypot(each[1] - each[2], each[3] - each[4]) / (2 * REACH)) for each in found
    )
    noise = cells["innovation"] * np.exp(log_noise.value) / np.sqrt(step)
    return {
        "relaxation_rate": Estimate(
            (rate.value - swell.value) / step, np.hypot(rate.error, swell.error) / step
        ),
        "noise": Estimate(noise, noise * np.hypot(log_noise.error, _innovation_error(cells, count))),
        "memory": memory,
    }


def _innovation_error(cells: Arrays, count: Doubles) -> Doubles:
    """The relative error of the residuals' size, from their kurtosis and all cells' bursts."""
    batches = max(cells["batches"].sum(), 1)
    bursts = max(1, cells["bursts"].sum(dtype=float) / batches - 2 / np.sqrt(batches))
    return np.sqrt(bursts * cells["square_variance"] / count) / 2


def _solve(
    lag_one: Doubles, excess: Doubles, weight: Doubles, count: Doubles, means: bool
) -> tuple[Doubles, Doubles, Doubles]:
    """The rate per step, the log of the noise for innovations of size 1, and the memory.

    ``weight`` is the share of the excess that the rate allows for. The noise ``b`` is that of the
    Ornstein-Uhlenbeck process with the same rate ``r`` and the same variance of ``x[n+1] - phi x[n]``,
    which for point samples is ``b^2 (1 - phi^2) / (2 r)``.
    """
    if means:
        averaging = Averaging(lag_one)
        seen, fit = ar.Correlations(lag_one, ar.bounded(excess + averaging.partial)), averaging.undone(excess)
        rate = averaging.rate.copy()
        some = weight > 0
        with_memory = Averaging(lag_one[:, some]).undone((excess * weight)[:, some])
        rate[:, some] = -np.log(ar.decay_per_step(with_memory))
    else:
        seen = fit = ar.Correlations(lag_one, excess)
        rate = -np.log(ar.decay_per_step(ar.Correlations(lag_one, excess * weight)))
    memory = ar.noise_moments(fit, np.exp(-rate))[1]
    rate = np.maximum(rate, 1 / count)
    phi = np.exp(-rate)
    of_unit_noise = (
        variance_of_means(rate) * (1 + phi**2 - 2 * phi * lag_one_of_means(rate)) if means else 1 - phi**2
    )
    squared = ar.noise_moments(seen, phi)[0] / seen.unexplained * 2 * rate / of_unit_noise
    return rate, np.log(squared) / 2, memory


def _with_neighbours(statistics: Statistics, cells: Arrays, where: NDArray[np.bool_]) -> Statistics:
    def shrunk(own: Estimate, draws: Doubles) -> Estimate:
        if not draws.any():
            return own
        # The draws bring the errors' correlation in space, and theory their size.
        draws = draws.clip(-3 * own.error[:, None], 3 * own.error[:, None])
        draws = draws / np.sqrt(np.mean(np.sum(draws**2, axis=1) / own.error**2))
        fields = np.column_stack([own.value, draws])
        # A mean of neighbours is one-sided at an edge, so a gradient across the map is kept out of it.
        slope = places @ np.linalg.lstsq(places, fields)[0]
        rest = fields - slope
        found = shrink_map(
            rest[:, :1],
            own.error[:, None] ** 2,
            rest[:, 1:, None].astype(np.float32),
            where,
            freedom=FREEDOM,
            towards_zero=False,
        )
        value, variance = (
            found.values[:, 0] + slope[:, 0],
            found.variance[:, 0] + np.sum(slope[:, 1:] ** 2, axis=1),
        )
        unseen = UNSEEN_BIAS / np.sqrt(value.size) * own.error**2 * ar.firm_weight(value, np.sqrt(variance))
        return Estimate(value, np.minimum(np.sqrt(variance + unseen), own.error))

    places = np.argwhere(where).astype(float)
    places = (places - places.mean(axis=0)) * (len(places) >= CELLS_FOR_A_GRADIENT)
    draws = cells["draws"].astype(float)
    draws[..., 0] /= np.cos(statistics.angle.value)[:, None]
    return Statistics(*(shrunk(own, draws[..., index]) for index, own in enumerate(statistics)))
