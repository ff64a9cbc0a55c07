"""What is shown of one fitted model beside its scores: a path, its memory, and checks on its residuals."""

from typing import Any

import numpy as np

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Indices
from driftmap.series.lags import autocorrelation, lagged_products
from driftmap.series.model import Model
from driftmap.series.models import ESTIMATORS
from driftmap.series.models.base import Estimator
from driftmap.series.options import Scheme
from driftmap.series.regular import RegularSeries
from driftmap.series.simulation import Simulator, Trajectory

RESIDUAL_LAGS = 40
STATE_GROUPS = 10
PATH_POINTS = 1500
POINTS_PER_RELAXATION = 10
DENSITY_STEPS = 1_600_000
CHECK_LEVEL = 0.002
NEGLIGIBLE_MEMORY = 0.005  # the sum of the squared autocorrelations
NEGLIGIBLE_UNEVENNESS = 0.1  # of the variance, which is 5% of b


def residual_lags(series: RegularSeries) -> int:
    return min(RESIDUAL_LAGS, series.statistics.increments // 5)


def state_groups(model: Model) -> Doubles:
    """The middles of ten groups of states that hold equally many increments."""
    return model.quantiles((np.arange(STATE_GROUPS) + 0.5) / STATE_GROUPS)


def path_places(series: RegularSeries) -> range:
    """The steps that are drawn: enough to show many relaxation times, and each of those in some detail."""
    statistics = series.statistics
    relaxation = 2 * (statistics.std / statistics.increment_std) ** 2
    stride = max(1, min(int(relaxation / POINTS_PER_RELAXATION), -(-series.values.size // PATH_POINTS)))
    first = int(np.argmax(~np.isnan(series.values)))
    return range(first, series.values.size, stride)[:PATH_POINTS]


def diagnose(
    fitted: Estimator[Any], model: Model, series: RegularSeries, seed: int, scheme: Scheme
) -> Arrays:
    """If the model is right, its innovations are uncorrelated, with a variance of 1 in every state."""
    forecasts = fitted.forecasts(series)
    valid = ~np.isnan(forecasts.innovation)
    squares, lags = forecasts.square[valid], residual_lags(series)
    starts = fitted.series.values[:: forecasts.stride][:-1][valid]
    nodes = ((starts - model.states[0]) / model.moments.spacing + 0.5).astype(int)
    shares = (np.cumsum(model.counts) - model.counts / 2) / model.counts.sum()
    groups = np.minimum(shares * STATE_GROUPS, STATE_GROUPS - 1).astype(int)[nodes]
    sizes = np.bincount(groups, minlength=STATE_GROUPS)
    variances = np.bincount(groups, squares, STATE_GROUPS) / np.where(sizes, sizes, np.nan)
    failed = {
        "leaves memory in its innovations": is_correlated(forecasts.innovation, min(lags, valid.sum() // 5)),
        "misses how the noise varies with the state": _is_uneven(variances, sizes, float(squares.var())),
    }
    places = path_places(series)
    run = Trajectory(Simulator(model, scheme, model.observation), seed, list(ESTIMATORS).index(model.method))
    found = {
        "residual_acf": autocorrelation(forecasts.innovation, lags)[1:],
        "noise_acf": autocorrelation(forecasts.noise, lags)[1:],
        "residual_stride": np.array(forecasts.stride),
        "residual_variance": variances,
        "residual_kurtosis": np.array(np.mean(squares**2) / max(np.mean(squares) ** 2, 1e-300)),
        "faults": np.array([fault for fault, fails in failed.items() if fails], str),
        "path": run.take(len(places) * places.step)[:: places.step],
    }
    if model.stable:
        density = model.stationary_density(DENSITY_STEPS, seed, scheme)
        found |= {"density_x": density["x"].values, "density": density.values}
        found["density_by"] = np.array(density.attrs["by"])
    return found


def is_correlated(innovation: Doubles, lags: int) -> bool:
    """The portmanteau test of Box and Pierce (1970), with each lag's variance taken from its own products.

    So clustered noise does not pass for memory. What is too weak to matter does not count.
    """
    from scipy.special import chdtrc

    centred = np.nan_to_num(innovation - np.nanmean(innovation))
    products, variances = lagged_products(centred, lags), lagged_products(centred**2, lags)
    if not lags or not products[0] > 0:
        return False
    statistic = np.sum(products[1:] ** 2 / np.maximum(variances[1:], 1e-9 * variances[0]))
    explained = (statistic - lags) / np.sum(~np.isnan(innovation))
    return bool(chdtrc(lags, statistic) < CHECK_LEVEL and explained > NEGLIGIBLE_MEMORY)


def _is_uneven(variances: Doubles, sizes: Indices, scatter: float) -> bool:
    """A chi-square test that the groups share one variance. ``scatter`` is the variance of the squares."""
    from scipy.special import chdtrc

    variances, sizes = variances[sizes > 0], sizes[sizes > 0]
    misfit = sizes @ (variances - np.average(variances, weights=sizes)) ** 2
    significant = sizes.size > 1 and chdtrc(sizes.size - 1, misfit / max(scatter, 1e-300)) < CHECK_LEVEL
    return bool(significant and misfit / sizes.sum() > NEGLIGIBLE_UNEVENNESS**2)
