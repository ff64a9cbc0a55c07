"""How closely an ensemble matches a series' density and autocorrelation."""

from typing import NamedTuple

import numpy as np

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles
from driftmap.core.kernel import kernel
from driftmap.series.bands import BAND
from driftmap.series.lags import autocorrelation, lagged_products
from driftmap.series.regular import RegularSeries
from driftmap.series.simulation import Simulator, Trajectory

BINS = 50
NEGLIGIBLE_ERROR = 2e-4
LONGEST_MEMBER = 2_000_000
VALUES_AT_ONCE = 65_536


class ScoringSetup(NamedTuple):
    """The bins, length and lags on which members are compared with a series."""

    low: float
    high: float
    std: float
    steps: int
    lags: int

    @classmethod
    def of(cls, series: RegularSeries) -> "ScoringSetup":
        statistics = series.statistics
        return cls(
            statistics.low,
            statistics.high,
            statistics.std,
            min(statistics.valid, LONGEST_MEMBER),
            series.longest_lag,
        )

    @classmethod
    def from_array(cls, numbers: Doubles) -> "ScoringSetup":
        low, high, std, steps, lags = numbers.tolist()
        return cls(low, high, std, int(steps), int(lags))

    def density(self, values: Doubles) -> Doubles:
        """The density of the standardised values in equal bins of the observed range."""
        return histogram(values, self.low, self.high, BINS) * self.std


class EnsembleScore(NamedTuple):
    """One statistic of an ensemble beside the observed one.

    ``error`` is the mean squared difference of the observed curve from the ensemble's mean. ``spread`` is
    the same figure for the members themselves, at the 95th percentile: a smaller error is no evidence
    against the model.
    """

    mean: Doubles
    low: Doubles
    high: Doubles
    error: float
    spread: float

    @property
    def is_rejected(self) -> bool:
        """Whether the error is well beyond the members' own, and large enough to see."""
        return self.error > max(2 * self.spread, NEGLIGIBLE_ERROR)

    @classmethod
    def of(cls, members: Doubles, observed: Doubles) -> "EnsembleScore":
        if not members.size:
            absent = np.full(observed.size, np.nan)
            return cls(absent, absent, absent, np.nan, np.nan)
        mean = members.mean(axis=0, dtype=float)
        low, high = np.quantile(members, BAND, axis=0)
        own = np.mean((members - mean) ** 2, axis=1)
        return cls(
            mean, low, high, float(np.nanmean((observed - mean) ** 2)), float(np.quantile(own, BAND[1]))
        )


def observed_statistics(series: RegularSeries) -> Arrays:
    setup = ScoringSetup.of(series)
    return {"pdf": setup.density(series.values), "acf": autocorrelation(series.values, setup.lags)}


def member_statistics(simulator: Simulator, setup: ScoringSetup, seed: int, members: range) -> Arrays:
    """Each member's density and autocorrelation. Its path is dropped as soon as they are known."""
    pdf = np.zeros((len(members), BINS), np.float32)
    acf = np.zeros((len(members), setup.lags + 1), np.float32)
    diverged = np.zeros(len(members), bool)
    each = max(1, VALUES_AT_ONCE // setup.steps)
    for first in range(0, len(members), each):
        paths = np.empty((len(members[first : first + each]), setup.steps), np.float32)
        for row, path in enumerate(paths, first):
            run = Trajectory(simulator, seed, members[row])
            for start in range(0, setup.steps, VALUES_AT_ONCE):
                values = run.take(min(VALUES_AT_ONCE, setup.steps - start))
                pdf[row] += setup.density(values) * (values.size / setup.steps)
                path[start : start + values.size] = (values - simulator.equation.mean) / setup.std
            diverged[row] = run.diverged
        paths -= paths.mean(axis=1, keepdims=True)
        products = lagged_products(paths, setup.lags)
        acf[first : first + each] = products / np.maximum(products[:, :1], 1e-30)
    return {"pdf": pdf, "acf": acf, "diverged": diverged}


def histogram(values: Doubles, low: float, high: float, bins: int) -> Doubles:
    """A density over all the valid values, so those outside the bins lower it."""
    counts = np.zeros((4, bins))  # neighbours share a bin, and one counter would make each wait for the last
    per_unit = bins / (high - low)
    valid = _count(values, low, high, per_unit, counts)
    return counts.sum(axis=0) * per_unit / (valid or np.nan)


@kernel()
def _count(values: Doubles, low: float, high: float, per_unit: float, counts: Doubles) -> int:
    valid, last = 0, counts.shape[1] - 1
    for n in range(values.size):
        valid += values[n] == values[n]
        if low <= values[n] <= high:
            counts[n & 3, np.uint64(min(np.int64((values[n] - low) * per_unit), last))] += 1
    return valid
