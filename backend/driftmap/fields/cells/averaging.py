"""Values that are means over their step, and how to tell them from point samples.

The means of an Ornstein-Uhlenbeck process with ``r`` relaxations per step are ARMA(1,1),
``x[n+1] = phi x[n] + u[n+1] + theta u[n]`` with ``phi = exp(-r)``. ``theta`` follows from ``r``, and is
0.268 for a random walk (Working 1960). Memory is then the lag-1 correlation of ``u``.
"""

import numpy as np
import xarray as xr

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles
from driftmap.core.labels import time_method
from driftmap.stats import autoregression as ar

RATES = np.geomspace(30, 1e-6, 2000)  # per step
MEMORY_PENALTY = 6  # in squared standard errors: what memory must explain to be preferred to none
MEANS_PENALTY = 4  # the same for means, on a step shorter than a month


def stated_sampling(data: xr.DataArray) -> str | None:
    """``means`` or ``points``, if the CF attribute ``cell_methods`` says which."""
    return {"mean": "means", "sum": "means", "point": "points"}.get(time_method(data.attrs) or "")


def lag_one_of_means(rate: Doubles) -> Doubles:
    """``(1 - phi)^2 / (2 (r - 1 + phi))``. Each further lag multiplies it by ``phi``."""
    return np.expm1(-rate) ** 2 / (2 * (rate + np.expm1(-rate)))


def variance_of_means(rate: Doubles) -> Doubles:
    """As a share of the process's own: ``2 (r - 1 + phi) / r^2``."""
    return 2 * (rate + np.expm1(-rate)) / rate**2


def rate_of_means(lag_one: Doubles) -> Doubles:
    """The inverse of ``lag_one_of_means``."""
    return np.exp(np.interp(np.arctanh(lag_one), np.arctanh(lag_one_of_means(RATES)), np.log(RATES)))


class Averaging:
    """What averaging does to a process whose means have the correlation ``lag_one``."""

    def __init__(self, lag_one: Doubles) -> None:
        self.lag_one, self.rate = lag_one, rate_of_means(lag_one)
        phi, own = np.exp(-self.rate), lag_one_of_means(self.rate)
        shared = (own - phi) / (1 + phi**2 - 2 * phi * own)
        self.theta = 2 * shared / (1 + np.sqrt(1 - 4 * shared**2))
        self.partial = own * (phi - own) / (1 - own**2)
        """The lag-2 partial correlation that averaging alone gives."""

    def undone(self, excess: Doubles) -> ar.Correlations:
        """The AR(2) process ``y`` for which ``y[n] + theta y[n-1]`` has ``excess`` more than ``partial``."""
        fit = self._with_partial(excess)
        for _ in range(3):
            missed = self.partial + excess - self._partials(fit)[0]
            fit = self._with_partial(fit.partial + 1.1 * missed)  # the slope is 0.7 to 1
        return fit

    def third_partial(self, excess: Doubles) -> Doubles:
        """The lag-3 partial correlation of the means, which is 0 for point samples."""
        return self._partials(self.undone(excess), 3)[1]

    def _with_partial(self, partial: Doubles) -> ar.Correlations:
        theta, partial = self.theta, partial.clip(-0.999, 0.999)
        linear = 1 + theta**2 - 2 * theta * self.lag_one
        constant = theta * (1 + partial) - self.lag_one * (1 + theta**2)
        root = np.sqrt((linear**2 - 4 * theta * (1 - partial) * constant).clip(0))
        return ar.Correlations(ar.bounded(-2 * constant / (linear + root)), partial)

    def _partials(self, fit: ar.Correlations, lags: int = 2) -> list[Doubles]:
        """Of the means, from lag 2, by the Durbin-Levinson recursion."""
        theta, (first, second) = self.theta, fit.weights
        own = [np.ones_like(theta), fit.lag_one]
        for _ in range(lags):
            own.append(first * own[-1] + second * own[-2])
        variance = 1 + theta**2 + 2 * theta * own[1]
        one, two, *three = (
            ((1 + theta**2) * own[k] + theta * (own[k - 1] + own[k + 1])) / variance
            for k in range(1, lags + 1)
        )
        one = ar.bounded(one)
        means = ar.Correlations(one, ar.bounded((two - one**2) / (1 - one**2)))
        first, second = means.weights
        return [means.partial, *((each - first * two - second * one) / means.unexplained for each in three)]


def look_like_means(cells: Arrays, usual: bool) -> bool:
    """Whether means explain the partial correlations at lags 2 and 3, averaged over the cells, better.

    Means and memory both make the second negative, and only means make the third positive. Each explanation
    costs its squared misfit in standard errors, plus a penalty for memory, and for means unless ``usual``.
    """
    lag_one, partial = cells["fit"].T
    averaging, triples = Averaging(lag_one), cells["triples"].astype(float)
    if not triples.any():
        return usual

    def misfit(values: Doubles, draws: Doubles, counts: Doubles) -> float:
        if not counts.any():
            return 0.0
        weights = counts / counts.sum()  # the draws hold the correlation between cells
        return float((weights @ values) ** 2 / max(np.sum((weights @ draws) ** 2), 1 / counts.sum()))

    excess = partial - averaging.partial
    second = cells["draws"][..., 1], triples
    third = cells["third_draws"], cells["quadruples"].astype(float)
    as_points, as_means = misfit(partial, *second), misfit(excess, *second)
    if as_points <= as_means:  # noise in the measurements also makes the third positive
        return False
    as_points = min(as_points, MEMORY_PENALTY) + misfit(cells["third"], *third)
    as_means = min(as_means, MEMORY_PENALTY) + misfit(
        cells["third"] - averaging.third_partial(excess), *third
    )
    beyond_chance = misfit(partial, *second) > MEMORY_PENALTY
    return as_means + (0 if usual or beyond_chance else MEANS_PENALTY) < as_points
