"""The likelihood of a measured diffusion, by an assumed-density Kalman filter, with its derivatives.

The state before each value is taken as normal. It is carried over the pair's own lag by the process's
tabulated moments, at three Gauss-Hermite points (Ito and Xiong 2000). The value then adds observation noise,
may follow a jump, and may be censored. Without noise, the filter is the plain likelihood of independent
pairs.
"""

from math import erfc
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles
from driftmap.core.kernel import VECTOR_MATH, kernel

LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)
LIKELIEST_JUMP = 0.5  # in one pair
MOVE_BINS = 40


class Pairs(NamedTuple):
    """Successive values, in time order unless they are merged. ``lag`` is in steps."""

    before: Doubles
    after: Doubles
    weight: Doubles
    lag: Doubles
    waves: Doubles
    """The harmonics of the season between the two, on (pair, term)."""


class Process(NamedTuple):
    """A model as the filter takes it, per step. Its parameters are those of the two curves, then the
    ``seasonal_rate``, the ``seasonal_noise`` and the ``noise``."""

    nodes: Doubles
    lags: Doubles
    """Each is twice the one before."""
    moments: Doubles
    """The increment's mean and variance, on (lag, node, 2)."""
    derivatives: Doubles
    """The same by each parameter of the curves, on (lag, node, 2, parameter)."""
    rate: float
    seasonal_rate: Doubles
    seasonal_noise: Doubles
    noise: float
    filter_share: Doubles
    """By node, what a filter adds to the variance ``noise``, over that of a step. It is negative."""
    jumps: tuple[float, float, float]
    """The rate, the mean size and its variance."""
    limits: tuple[float, float]
    period: float


# What the filter says of each pair. The scores are the log-likelihood's derivatives by the forecast's mean
# and variance, and INFORMATION is the first one's expected square.
COLUMNS = 8
LOSS, MEAN_SCORE, VARIANCE_SCORE, INFORMATION, SPREAD, JUMPED, JUMP_SIZE, JUMP_SQUARE = range(COLUMNS)


@kernel(fastmath=VECTOR_MATH)
def run_filter(
    process: Process, pairs: Pairs, first: int, state: Doubles, found: Doubles, slopes: Doubles
) -> None:
    """Filter the pairs from ``first`` on, until ``found``, on (pair, column), is full.

    ``slopes`` gets the derivatives of each forecast's mean and variance, on (2, pair, parameter). ``state``
    carries the filter's mean and variance between calls, on (2, 1 + parameter), each with its derivatives.
    """
    nodes, lags, moments, derivatives, rate, seasonal_rate, seasonal_noise, noise, shares = process[:9]
    jumps, (low, high), period = process[9:]
    parameters, curves, per_unit = slopes.shape[2], derivatives.shape[3], 1 / (nodes[1] - nodes[0])
    chained = noise != 0 or shares[0] != 0 or low > -np.inf or high < np.inf
    mean, variance, by_mean, by_variance = state[0, 0], state[1, 0], state[0, 1:], state[1, 1:]
    for row in range(len(found)):
        n = first + row
        before, lag = pairs.before[n], pairs.lag[n]
        level = 0 if lags.size == 1 else min(max(int(np.log2(lag / lags[0]) + 0.5), 0), lags.size - 1)
        if not (chained and n and pairs.after[n - 1] == before):
            mean, variance = before, 0.0
            by_mean[:], by_variance[:] = 0.0, 0.0
            if chained:  # all that is known before is that the values have mean 0 and variance 1
                _, spread, middle = _look_up(moments, level, (before - nodes[0]) * per_unit)
                blur = noise + shares[middle] * spread
                mean, variance = before * (1 - blur), blur * (1 - blur)
                if parameters:
                    by_mean[-1], by_variance[-1] = -before, 1 - 2 * blur
        reach = widening = 1.0
        if lag != lags[level]:  # from the nearest tabulated lag as for OU
            reach = np.expm1(-rate * lag) / np.expm1(-rate * lags[level])
            widening = np.expm1(-2 * rate * lag) / np.expm1(-2 * rate * lags[level])
        restoring = loudness = 0.0
        for term in range(seasonal_rate.size):
            restoring += lag * seasonal_rate[term] * pairs.waves[n, term]
        for term in range(seasonal_noise.size):
            loudness += 2 * seasonal_noise[term] * pairs.waves[n, term]
        widening *= np.exp(loudness) if loudness else 1.0

        move, spread, middle = _look_up(moments, level, (mean - nodes[0]) * per_unit)
        below = above = middle
        outer = slope = spread_slope = apart = 0.0
        if chained:
            apart = max(np.sqrt(3 * abs(variance)), 1 / per_unit)
            move_below, spread_below, below = _look_up(moments, level, (mean - apart - nodes[0]) * per_unit)
            move_above, spread_above, above = _look_up(moments, level, (mean + apart - nodes[0]) * per_unit)
            outer = max(variance, 0.0) / (2 * apart**2)
            move += outer * (move_below + move_above - 2 * move)
            spread += outer * (spread_below + spread_above - 2 * spread)
            slope = reach * (move_above - move_below) / (2 * apart)
            spread_slope = widening * (spread_above - spread_below) / (2 * apart)
        kept = np.exp(-restoring) if restoring else 1.0
        forecast, spread, slope = kept * (mean + reach * move), widening * spread, kept * (1 + slope)
        share = shares[middle]
        ahead, blur = slope**2 * variance + spread, noise + share * spread
        total = max(ahead + blur, 0.05 * spread, -1.5 * blur * abs(slope))  # or the filter would diverge

        after = pairs.after[n]
        error = after - forecast
        if period:
            error -= period * np.rint(error / period)
        if low < after < high:
            scores = _normal_or_jump(error, total, jumps, lag, rate)
            gain = 1 - blur * scores[3]
            mean, variance = after - blur * scores[1], blur * gain
        else:
            scores = _censored(error, total, 1.0 if after <= low else -1.0)
            gain = ahead * scores[3]
            mean, variance = forecast + ahead * scores[1], ahead * (1 - gain)
        found[row, LOSS], found[row, MEAN_SCORE], found[row, VARIANCE_SCORE] = scores[:3]
        found[row, INFORMATION], found[row, SPREAD] = scores[3], total
        found[row, JUMPED], found[row, JUMP_SIZE], found[row, JUMP_SQUARE] = scores[4:]
        if not parameters:
            continue

        of_mean, of_total = slopes[0, row], slopes[1, row]
        left, centre, right = derivatives[level, below], derivatives[level, middle], derivatives[level, above]
        for j in range(curves):
            of_mean[j] = kept * reach * (centre[0, j] + outer * (left[0, j] + right[0, j] - 2 * centre[0, j]))
            of_total[j] = widening * (centre[1, j] + outer * (left[1, j] + right[1, j] - 2 * centre[1, j]))
        of_mean[curves:], of_total[curves:] = 0.0, 0.0
        for term in range(seasonal_rate.size):
            of_mean[curves + term] = -lag * pairs.waves[n, term] * forecast
        for term in range(seasonal_noise.size):
            of_total[curves + seasonal_rate.size + term] = 2 * pairs.waves[n, term] * spread
        if chained:
            stretch = (ahead - spread) / slope * kept * reach / apart if slope else 0.0
            for j in range(curves):
                by_variance[j] = slope**2 * by_variance[j] + stretch * (right[0, j] - left[0, j])
            for j in range(curves, parameters):
                by_variance[j] *= slope**2
            for j in range(parameters):
                of_spread = of_total[j] + spread_slope * by_mean[j]
                of_ahead, of_blur = of_spread + by_variance[j], share * of_spread + (j == parameters - 1)
                of_mean[j] += slope * by_mean[j]
                of_total[j] = of_ahead + of_blur
                by_mean[j] = (1 - gain) * (of_mean[j] + scores[1] * of_ahead) - gain * scores[1] * of_blur
                by_variance[j] = (1 - gain) ** 2 * of_ahead + gain**2 * of_blur
    state[0, 0], state[1, 0] = mean, variance


Scores = tuple[float, float, float, float, float, float, float]


@kernel(fastmath=VECTOR_MATH)
def _look_up(moments: Doubles, level: int, place: float) -> tuple[float, float, int]:
    """The mean and the variance at a place among the nodes, and the nearest node."""
    place = min(place, moments.shape[1] - 1.001) if place > 0 else 0.0
    node = int(place)
    share = place - node
    return (
        (1 - share) * moments[level, node, 0] + share * moments[level, node + 1, 0],
        (1 - share) * moments[level, node, 1] + share * moments[level, node + 1, 1],
        int(place + 0.5),
    )


@kernel(fastmath=VECTOR_MATH)
def _normal_or_jump(
    error: float, total: float, jumps: tuple[float, float, float], lag: float, rate: float
) -> Scores:
    """The loss, both scores and the information; then the expected count, size and square of jumps."""
    score = error / total
    loss = 0.5 * (error * score + np.log(total)) + LOG_ROOT_2PI
    if not jumps[0]:
        return loss, score, 0.5 * (score**2 - 1 / total), 1 / total, 0.0, 0.0, 0.0
    chance = min(jumps[0] * lag, LIKELIEST_JUMP)
    left = 1 / (1 + rate * lag / 2)  # of a jump, by the end of its step
    wider = total + jumps[2] * left**2
    jump_score = (error - jumps[1] * left) / wider
    jump_loss = 0.5 * (jump_score**2 * wider + np.log(wider / chance**2)) + LOG_ROOT_2PI
    loss -= np.log(1 - chance)
    odds = np.exp(-abs(jump_loss - loss))
    jumped = (odds if jump_loss > loss else 1.0) / (1 + odds)
    information = (1 - jumped) / total + jumped / wider
    size = jumps[1] + jumps[2] * left * jump_score
    return (
        min(loss, jump_loss) - np.log(1 + odds),
        (1 - jumped) * score + jumped * jump_score,
        0.5 * ((1 - jumped) * score**2 + jumped * jump_score**2 - information),
        information,
        jumped,
        jumped * size,
        jumped * (size**2 + jumps[2] * total / wider),
    )


@kernel(fastmath=VECTOR_MATH)
def _censored(error: float, total: float, side: float) -> Scores:
    """The same for a value that is only known to lie beyond a bound (Tobin 1958)."""
    z = max(side * error / np.sqrt(total), -30.0)
    chance = 0.5 * erfc(-z / np.sqrt(2.0))
    hazard = np.exp(-0.5 * z**2 - LOG_ROOT_2PI) / chance
    score, information = -side * hazard / np.sqrt(total), hazard * (hazard + z) / total
    return -np.log(chance), score, 0.5 * (score**2 - information), information, 0.0, 0.0, 0.0


def merged(values: Doubles, nodes: Doubles, scale: float) -> tuple[Pairs, NDArray[np.intp]]:
    """A few thousand weighted pairs that stand for all of an even series', and the node of each.

    Pairs are binned by start and by increment, finely near 0 on the given ``scale``. Two pairs keep each
    bin's mean and variance, so a fit costs the same whatever the length of the series.
    """
    sums = np.zeros((nodes.size, MOVE_BINS + 1, 4))
    _bin_pairs(values, nodes, scale, sums)
    at, filled = np.nonzero(sums[..., 0])
    count, start, move, square = sums[at, filled].T
    start, move = start / count, move / count
    apart = np.sqrt(np.maximum(square / count - move**2, 0))[:, None] * [-1, 1]
    after = ((start + move)[:, None] + apart).ravel()
    pairs = Pairs(start.repeat(2), after, count.repeat(2) / 2, np.ones(after.size), np.empty((after.size, 0)))
    return pairs, at.repeat(2)


@kernel(fastmath=VECTOR_MATH)
def _bin_pairs(values: Doubles, nodes: Doubles, scale: float, sums: Doubles) -> None:
    low, per_unit = nodes[0], 1 / (nodes[1] - nodes[0])
    for n in range(values.size - 1):
        move = values[n + 1] - values[n]
        if move == move:
            node = np.uint64((values[n] - low) * per_unit + 0.5)
            size = np.uint64(MOVE_BINS / 2 * (1 + move / (4 * scale + abs(move))))
            sums[node, size, 0] += 1
            sums[node, size, 1] += values[n]
            sums[node, size, 2] += move
            sums[node, size, 3] += move**2
