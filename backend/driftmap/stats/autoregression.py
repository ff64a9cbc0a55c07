"""Relaxation with red noise: ``x[n+1] = phi x[n] + u[n]``, where ``u`` has lag-1 correlation ``rho``.

This is an AR(2) process with roots ``phi`` and ``rho``. It is held as two numbers that always describe a
stationary process: the lag-1 correlation of ``x``, and its partial correlation at lag 2, ``-phi rho``.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles, Singles
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.core.tiles import spaced
from driftmap.stats.climatology import CHUNK

FEWEST_INCREMENTS = 20
SCALED_STEPS = 64
SEGMENTS = 16  # dealt in turn to the folds
LANES = 32  # segments of whole vectors have no slow scalar tail
NEARLY_ONE = 1 - 1e-7
FASTEST_DECAY = 0.01  # per step: anything quicker looks like white noise
LARGEST_LOSS = 0.5


class Sums(NamedTuple):
    """Sums over a cell's increments ``d`` from ``x``, named by their factors.

    The ``three`` sums are over three times in a row, with increments ``c`` into ``x`` and ``d`` out of it.
    """

    n: Doubles
    xx: Doubles
    xd: Doubles
    dd: Doubles
    x: Doubles
    xxx: Doubles
    xxd: Doubles
    xdd: Doubles
    xxxx: Doubles
    xxxd: Doubles
    xxdd: Doubles
    three_n: Doubles
    three_xx: Doubles
    three_x_bend: Doubles
    three_cd: Doubles
    three_squares: Doubles

    @property
    def variance(self) -> Doubles:
        """The mean square of ``x`` over both ends of the increments."""
        return (self.xx + self.xd + self.dd / 2) / self.n.clip(1)

    def fold(self, index: int) -> "Sums":
        return Sums(*(values[index] for values in self))

    def whole(self) -> "Sums":
        return Sums(*(values.sum(axis=0) for values in self))


class Correlations(NamedTuple):
    """An AR(2) process by its reflection coefficients: the partial correlations at lags 1 and 2."""

    lag_one: Doubles
    partial: Doubles

    @property
    def lag_two(self) -> Doubles:
        return self.lag_one**2 + self.partial * (1 - self.lag_one**2)

    @property
    def weights(self) -> tuple[Doubles, Doubles]:
        """The factors on the last value and on the one before it in the best prediction of the next."""
        return self.lag_one * (1 - self.partial), self.partial

    @property
    def unexplained(self) -> Doubles:
        """The share of the variance that this prediction leaves."""
        return (1 - self.lag_one**2) * (1 - self.partial**2)


def typical_size(series: Singles) -> Doubles:
    """Any number of the anomalies' order, so that their fourth powers fit in float32."""
    size = np.fmax.reduce(np.abs(series[:, spaced(series.shape[1], SCALED_STEPS)]), axis=1)
    unseen = ~(size > 0)
    size[unseen] = np.fmax.reduce(np.abs(series[unseen]), axis=1)
    return np.where(size > 1e-30, size, 1).astype(float)


def lag_sums(series: Singles, scale: Doubles, joined: NDArray[np.bool_], folds: int = 2) -> Sums:
    """The sums of ``series / scale``, ``(fold, cell)``, over the increments that ``joined`` allows."""
    sums = np.zeros((len(series), folds, len(Sums._fields)))
    _add_lag_sums(series, (1 / scale).astype(np.float32), *segments(joined), sums)
    return Sums(*sums.T)


def segments(joined: NDArray[np.bool_]) -> tuple[Singles, NDArray[np.intp]]:
    """A mask that is 1 where a time is joined to the one before and else NaN, and the segments' edges."""
    allowed = np.flatnonzero(joined)
    edges = np.append(allowed[np.arange(SEGMENTS) * allowed.size // SEGMENTS], joined.size)
    if allowed.size > 4 * SEGMENTS * LANES:
        edges[:-1] -= edges[:-1] % LANES
    return np.where(np.append(False, joined), 1, np.nan).astype(np.float32), edges


def burg(sums: Sums) -> Correlations:
    """Burg's method (Burg 1975): each coefficient is ``2 sum(f b) / sum(f^2 + b^2)``, or 0 without data.

    ``f`` and ``b`` are the forward and backward prediction errors of the order below.
    """
    decay = _ratio(sums.dd, 2 * sums.xx + 2 * sums.xd + sums.dd, 1)
    shared = decay * sums.three_x_bend + decay**2 * sums.three_xx
    partial = _ratio(2 * (shared - sums.three_cd), sums.three_squares + 2 * shared, 0)
    return Correlations(bounded(1 - decay), bounded(partial))


def correct_bias(measured: Correlations, cosines: Doubles, length: Doubles) -> tuple[Correlations, Doubles]:
    """Correct correlations of regression residuals to first order. Also gives the share of variance lost.

    Each fitted term takes ``S(w) cos(k w) / length`` from the covariance at lag ``k``, where ``S`` is the
    spectrum and ``w`` the term's frequency. ``cosines`` holds each term's ``cos(w)``.
    """
    waves = np.array([np.ones_like(cosines), cosines, 2 * cosines**2 - 1])
    estimate = measured
    for _ in range(3):
        first, second = estimate.weights
        response = np.array([1 + first**2 + second**2, -2 * first * (1 - second), -2 * second]).T @ waves
        lost = waves @ (estimate.unexplained / length / response.T.clip(1e-14))
        lost *= np.minimum(1, LARGEST_LOSS / lost[0])
        lag_one = bounded(measured.lag_one * (1 - lost[0]) + lost[1])
        lag_two = measured.lag_two * (1 - lost[0]) + lost[2]
        estimate = Correlations(lag_one, bounded((lag_two - lag_one**2) / (1 - lag_one**2)))
    return estimate, lost[0]


def firm_weight(values: Doubles, error: Doubles) -> Doubles:
    """The share of each value that firm thresholding keeps: none up to 2 standard errors, and all from 3."""
    return np.clip(np.abs(values) / error - 2, 0, 1)


def decay_per_step(fit: Correlations) -> Doubles:
    """``phi``: the larger root of ``z^2 = w1 z + w2``, or the roots' modulus where they are complex."""
    first, second = fit.weights
    discriminant = first**2 + 4 * second
    slower = np.where(discriminant < 0, np.sqrt(np.abs(second)), (first + np.sqrt(np.abs(discriminant))) / 2)
    return slower.clip(FASTEST_DECAY, NEARLY_ONE)


def noise_moments(fit: Correlations, phi: Doubles) -> tuple[Doubles, Doubles]:
    """The variance of ``u[n] = x[n+1] - phi x[n]`` as a share of that of ``x``, and its lag-1 correlation."""
    variance = 1 + phi**2 - 2 * phi * fit.lag_one
    return variance, (fit.lag_one * (1 + phi**2) - phi * (1 + fit.lag_two)) / variance


def bounded(correlation: Doubles) -> Doubles:
    return correlation.clip(-NEARLY_ONE, NEARLY_ONE)


def _ratio(above: Doubles, below: Doubles, otherwise: float) -> Doubles:
    return np.divide(above, below, out=np.full(below.shape, float(otherwise)), where=below > 0)


@kernel(fastmath=VECTOR_MATH)
def _add_lag_sums(
    series: Singles, factors: Singles, mask: Singles, edges: NDArray[np.intp], sums: Doubles
) -> None:
    zero, one = np.float32(0), np.float32(1)
    for cell in range(len(series)):
        factor = factors[cell]
        for segment in range(edges.size - 1):
            for start in range(edges[segment], edges[segment + 1], CHUNK):
                stop = min(start + CHUNK, edges[segment + 1])
                n = xx = xd = dd = x1 = xxx = xxd = xdd = xxxx = xxxd = xxdd = zero
                now, after, joined = series[cell, start:stop], series[cell, start + 1 :], mask[start + 1 :]
                for t in range(now.size):
                    d = (after[t] - now[t]) * factor * joined[t]
                    valid = d == d
                    x, d = now[t] * factor if valid else zero, d if valid else zero
                    x2, cross = x * x, x * d
                    n += one if valid else zero
                    xx, xd, dd, x1 = xx + x2, xd + cross, dd + d * d, x1 + x
                    xxx, xxd, xdd = xxx + x2 * x, xxd + x2 * d, xdd + cross * d
                    xxxx, xxxd, xxdd = xxxx + x2 * x2, xxxd + x2 * cross, xxdd + cross * cross
                start, stop = start + 1, min(stop + 1, edges[-1])
                m = mxx = bend = cd = squares = zero
                before, now = series[cell, start - 1 :], series[cell, start:stop]
                after, into, joined = series[cell, start + 1 :], mask[start:], mask[start + 1 :]
                for t in range(now.size):
                    c = (now[t] - before[t]) * factor * into[t]
                    d = (after[t] - now[t]) * factor * joined[t]
                    valid = c + d == c + d
                    x, c, d = now[t] * factor if valid else zero, c if valid else zero, d if valid else zero
                    m += one if valid else zero
                    mxx, bend, cd, squares = (
                        mxx + x * x,
                        bend + x * (d - c),
                        cd + c * d,
                        squares + c * c + d * d,
                    )
                found = (n, xx, xd, dd, x1, xxx, xxd, xdd, xxxx, xxxd, xxdd, m, mxx, bend, cd, squares)
                for index in range(16):
                    sums[cell, segment % sums.shape[1], index] += found[index]
