"""A second, slower time scale, from the Haar wavelet variance (Percival 1995).

At octave ``j`` that is the mean squared difference between the means of two adjacent blocks of ``2^j`` steps.
"""

import numpy as np

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.fields.cells.averaging import lag_one_of_means
from driftmap.stats import autoregression as ar

FEWEST_PAIRS = 4
LONG = 3  # relaxation times: a block of this length tests for a slower scale
LEAST_EXCESS = 1.5  # times the variance that one scale gives such blocks
UNEVEN_NOISE = 1.5  # seasons and heavy tails leave this many times fewer degrees of freedom
FALSE_DISCOVERIES = 0.002
MODEL_ERROR = 0.03  # of a variance, so that the many short blocks do not decide everything
PER_OCTAVE = 16  # relaxation times that are tried
QUICKEST = 0.125  # steps
APART = 25  # of those: the slow time is at least 3 times the fast one


def haar_variances(anomalies: Singles, slots: Indices, spread: Singles) -> Arrays:
    """``(cell, octave)``: the variance as a share of the anomalies', and its count of pairs of blocks."""
    octaves = max(1, int(np.log2((slots[-1] + 1) / FEWEST_PAIRS)))
    squares, pairs = _pyramid(anomalies, slots, 1 / spread.clip(1e-30), octaves)
    return {"haar": squares / pairs.clip(1), "haar_pairs": pairs}


def two_scales(cells: Arrays, step: float, means: bool) -> Arrays:
    """The two relaxation times of a sum of two Ornstein-Uhlenbeck processes, and the slow one's share.

    They are NaN unless long blocks vary more than the cell's AR(2) fit allows. The fit maximises the
    likelihood of the variances as independent chi-square variables.
    """
    found = np.full((3, len(cells["fit"])), np.nan)
    if "haar" in cells:
        fit, blocks = ar.Correlations(*cells["fit"].T), np.exp2(np.arange(cells["haar"].shape[1]))
        time = -1 / np.log(ar.decay_per_step(fit))[:, None]
        chosen = _beyond_one_scale(cells, fit, blocks, time)
        times = QUICKEST * 2 ** (np.arange(PER_OCTAVE * (blocks.size + 3) + 1) / PER_OCTAVE)
        rates = 1 / times[:, None]
        table = _haar_variance(np.exp(-rates), blocks)
        if means:  # averaging acts as white noise of a negative variance
            gain = lag_one_of_means(rates) * np.exp(rates)
            table = gain * table + (1 - gain) * 2 / blocks
        pairs = cells["haar_pairs"][chosen].astype(float)
        # Memory and errors of measurement shape the shortest blocks.
        weights = pairs / (1 + pairs * MODEL_ERROR**2 / 2) * (blocks >= time[chosen] / 8)
        fast, slow, share = _fit_pairs(cells["haar"][chosen].astype(float).clip(1e-12), weights, table).T
        found[:, chosen] = times[fast.astype(int)] * step, times[slow.astype(int)] * step, share
        found[:, np.isnan(found[2])] = np.nan
    return dict(zip(("fast_relaxation_time", "slow_relaxation_time", "slow_share"), found, strict=True))


def _haar_variance(phi: Doubles, blocks: Doubles) -> Doubles:
    """Of an AR(1) process of variance 1."""
    reached = phi**blocks
    return 2 * (blocks * (1 - phi**2) - phi * (1 - reached) * (3 - reached)) / (blocks * (1 - phi)) ** 2


def _beyond_one_scale(cells: Arrays, fit: ar.Correlations, blocks: Doubles, time: Doubles) -> Indices:
    """The cells in which the variance from some long octave on is too large, by a chi-square test."""
    from scipy.special import chdtrc
    from scipy.stats import false_discovery_control

    # The AR(1) process with the fit's spectrum at frequency 0.
    power = ((1 + fit.lag_one) / (1 - fit.lag_one) * (1 + fit.partial) / (1 - fit.partial)).clip(1, 1e5)[
        :, None
    ]
    present = (cells["triples"] / cells["counts"].sum(axis=1)).clip(0.1)
    from_gaps = (3 * (1 / present - 1) * (1 - fit.lag_one))[:, None] / blocks
    expected = _haar_variance((power - 1) / (power + 1), blocks) + from_gaps
    long = blocks >= LONG * np.maximum(time, power / 2)
    freedom = cells["haar_pairs"] * long / UNEVEN_NOISE
    freedom, squares = (
        each[:, ::-1].cumsum(axis=1) for each in (freedom, freedom * cells["haar"] / expected)
    )
    tested = long[:, ::-1] & (squares > LEAST_EXCESS * freedom)
    chance = np.ones(tested.shape)
    chance[tested] = chdtrc(freedom[tested], squares[tested])
    p_values = (chance.min(axis=1) * long.sum(axis=1).clip(1)).clip(0, 1)
    return np.flatnonzero(false_discovery_control(p_values) <= FALSE_DISCOVERIES)


@kernel(fastmath=VECTOR_MATH)
def _pyramid(series: Singles, slots: Indices, factors: Singles, octaves: int) -> tuple[Singles, Singles]:
    """A block with one half missing takes the other half's mean."""
    squares, pairs = np.zeros((2, len(series), octaves), np.float32)
    length = slots[-1] + 1
    spaced, work = np.full(length, np.nan, np.float32), np.empty((2, length // 2), np.float32)
    for cell in range(len(series)):
        values = series[cell]
        if length > values.size:
            for n in range(values.size):
                spaced[slots[n]] = values[n]
            values = spaced
        for octave in range(octaves):
            means = work[octave % 2, : values.size // 2]
            squares[cell, octave], pairs[cell, octave] = _halve(values, means, factors[cell])
            values = means
    return squares, pairs


@kernel(fastmath=VECTOR_MATH)
def _halve(values: Singles, means: Singles, factor: np.float32) -> tuple[np.float32, np.int32]:
    total, count, zero = np.float32(0), np.int32(0), np.float32(0)
    for n in range(means.size):
        a, b = values[2 * n], values[2 * n + 1]
        change = (a - b) * factor
        square = change * change
        total += square if square > zero else zero  # a test apart from the count's keeps the loop in vectors
        count = np.int32(count + (square == square))
        means[n] = ((a if a == a else b) + (b if b == b else a)) * np.float32(0.5)
    return total, count


@kernel()
def _fit_pairs(variances: Doubles, weights: Doubles, table: Doubles) -> Doubles:
    """``(cell, 3)``: the best two rows of ``table`` and the second's share, by a grid and then by descent."""
    found = np.zeros((len(variances), 3))
    for cell in range(len(variances)):
        best, share, fast, slow = np.inf, np.nan, 0, 0
        stride, reach = 2 * PER_OCTAVE, len(table)
        while stride:
            before = fast, slow
            for i in range(max(before[0] - reach, 0), before[0] + reach + 1, stride):
                for j in range(before[1] - reach if reach < len(table) else 0, before[1] + reach + 1, stride):
                    if i + APART <= j < len(table):
                        cost, part = _fit_sizes(variances[cell], weights[cell], table[i], table[j])
                        if cost < best:
                            best, share, fast, slow = cost, part, i, j
            reach = stride = stride // 2 if (fast, slow) == before or reach > stride else stride
        found[cell, 0], found[cell, 1], found[cell, 2] = fast, slow, share
    return found


@kernel()
def _fit_sizes(variances: Doubles, weights: Doubles, fast: Doubles, slow: Doubles) -> tuple[float, float]:
    """The two processes' variances by reweighted least squares: the cost, and the slow one's share."""
    a = b = 0.0
    for again in range(3):
        ff = fs = ss = fv = sv = 0.0
        for n in range(variances.size):
            weight = weights[n] / (a * fast[n] + b * slow[n] if again else variances[n]) ** 2
            ff, fs, ss = (
                ff + weight * fast[n] ** 2,
                fs + weight * fast[n] * slow[n],
                ss + weight * slow[n] ** 2,
            )
            fv, sv = fv + weight * fast[n] * variances[n], sv + weight * slow[n] * variances[n]
        a, b = (fv * ss - sv * fs) / (ff * ss - fs * fs), (sv * ff - fv * fs) / (ff * ss - fs * fs)
        if not (a > 0 and b > 0):
            return np.inf, np.nan
    cost = 0.0
    for n in range(variances.size):
        expected = a * fast[n] + b * slow[n]
        cost += weights[n] * (np.log(expected) + variances[n] / expected)
    return cost, b / (a + b)
