"""How closely an ensemble matches a series' density and autocorrelation."""

from typing import NamedTuple

import numpy as np

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles
from driftmap.core.kernel import kernel
from driftmap.series.lags import autocorrelation, lagged_products
from driftmap.series.record import RegularSeries
from driftmap.series.simulation import Run, Simulator

BINS = 50
LONGEST_MEMBER = 2_000_000
VALUES_AT_ONCE = 65_536
BAND = (0.05, 0.95)


class Target(NamedTuple):
    """What members need to know of the series that they are compared with."""

    low: float
    high: float
    std: float
    steps: int
    lags: int

    @classmethod
    def of(cls, record: RegularSeries) -> "Target":
        summary = record.summary
        return cls(
            summary.low, summary.high, summary.std, min(summary.valid, LONGEST_MEMBER), record.longest_lag
        )

    def density(self, values: Doubles) -> Doubles:
        """The density of the standardised values in equal bins of the observed range."""
        return histogram(values, self.low, self.high, BINS) * self.std


class Match(NamedTuple):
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

    @classmethod
    def of(cls, members: Doubles, observed: Doubles) -> "Match":
        if not members.size:
            absent = np.full(observed.size, np.nan)
            return cls(absent, absent, absent, np.nan, np.nan)
        mean = members.mean(axis=0, dtype=float)
        low, high = np.quantile(members, BAND, axis=0)
        own = np.mean((members - mean) ** 2, axis=1)
        return cls(
            mean, low, high, float(np.nanmean((observed - mean) ** 2)), float(np.quantile(own, BAND[1]))
        )


def observed_statistics(record: RegularSeries) -> Arrays:
    target = Target.of(record)
    return {"pdf": target.density(record.values), "acf": autocorrelation(record.values, target.lags)}


def member_statistics(simulator: Simulator, target: Target, seed: int, members: range) -> Arrays:
    """Each member's density and autocorrelation. Its path is dropped as soon as they are known."""
    pdf = np.zeros((len(members), BINS), np.float32)
    acf = np.zeros((len(members), target.lags + 1), np.float32)
    diverged = np.zeros(len(members), bool)
    each = max(1, VALUES_AT_ONCE // target.steps)
    for first in range(0, len(members), each):
        paths = np.empty((len(members[first : first + each]), target.steps), np.float32)
        for row, path in enumerate(paths, first):
            run = Run(simulator, seed, members[row])
            for start in range(0, target.steps, VALUES_AT_ONCE):
                values = run.take(min(VALUES_AT_ONCE, target.steps - start))
                pdf[row] += target.density(values) * (values.size / target.steps)
                path[start : start + values.size] = (values - simulator.equation.mean) / target.std
            diverged[row] = run.diverged
        paths -= paths.mean(axis=1, keepdims=True)
        products = lagged_products(paths, target.lags)
        acf[first : first + each] = products / np.maximum(products[:, :1], 1e-30)
    return {"pdf": pdf, "acf": acf, "diverged": diverged}


@kernel()
def histogram(values: Doubles, low: float, high: float, bins: int) -> Doubles:
    """A density over all the valid values, so those outside the bins lower it."""
    counts = np.zeros((4, bins))  # neighbours share a bin, and one counter would make each wait for the last
    per_unit, valid = bins / (high - low), 0
    for n in range(values.size):
        valid += values[n] == values[n]
        if low <= values[n] <= high:
            counts[n & 3, np.uint64(min(int((values[n] - low) * per_unit), bins - 1))] += 1
    return counts.sum(axis=0) * per_unit / valid
