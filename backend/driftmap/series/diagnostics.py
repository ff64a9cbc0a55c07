"""What is shown of one fitted model beside its scores: a path, its memory, and checks on its residuals."""

import numpy as np

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles
from driftmap.series.lags import autocorrelation
from driftmap.series.model import Model
from driftmap.series.models import ESTIMATORS
from driftmap.series.options import Scheme
from driftmap.series.regular import RegularSeries
from driftmap.series.simulation import Simulator, Trajectory

RESIDUAL_LAGS = 40
STATE_GROUPS = 10
PATH_POINTS = 1500
POINTS_PER_RELAXATION = 10
DENSITY_STEPS = 1_600_000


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


def diagnose(model: Model, series: RegularSeries, seed: int, scheme: Scheme) -> Arrays:
    """If the model is right, its innovations are uncorrelated, with a variance of 1 in every state."""
    noise, innovation, _ = model.one_step().invert(series.values)
    valid = ~np.isnan(innovation)
    squares, lags = innovation[valid] ** 2, residual_lags(series)
    nodes = ((series.values[:-1][valid] - model.states[0]) / model.moments.spacing + 0.5).astype(int)
    shares = (np.cumsum(model.counts) - model.counts / 2) / model.counts.sum()
    groups = np.minimum(shares * STATE_GROUPS, STATE_GROUPS - 1).astype(int)[nodes]
    sizes = np.bincount(groups, minlength=STATE_GROUPS)
    places = path_places(series)
    run = Trajectory(Simulator(model, scheme), seed, list(ESTIMATORS).index(model.method))
    found = {
        "residual_acf": autocorrelation(innovation, lags)[1:],
        "noise_acf": autocorrelation(noise, lags)[1:],
        "residual_variance": np.bincount(groups, squares, STATE_GROUPS) / np.where(sizes, sizes, np.nan),
        "residual_kurtosis": np.array(np.mean(squares**2) / max(np.mean(squares) ** 2, 1e-300)),
        "path": run.take(len(places) * places.step)[:: places.step],
    }
    if model.stable:
        density = model.stationary_density(DENSITY_STEPS, seed, scheme)
        found |= {"density": density.values, "density_by": np.array(density.attrs["by"])}
    return found
