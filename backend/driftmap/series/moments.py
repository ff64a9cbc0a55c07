"""Conditional moments of the increments ``d``, by binned Nadaraya-Watson regression.

``E[d^n | x] = sum_i w(x - x[i]) d[i]^n / sum_i w(x - x[i])`` with a Gaussian ``w`` (Nadaraya 1964; Watson
1964). The increments are binned once and the bins are smoothed, so the cost is linear.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from math import factorial

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles
from driftmap.core.kernel import kernel
from driftmap.core.threads import map_pieces
from driftmap.series.equation import Equation, extrapolation_slope
from driftmap.series.observation import wrap
from driftmap.series.regular import RegularSeries

HIGHEST_ORDER = 6
NODES_PER_BANDWIDTH = 8
FEWEST_NODES, MOST_NODES = 257, 8193
KERNEL_REACH = 5.0  # bandwidths
NEIGHBOUR_REACH = 1.5  # bandwidths, within which the kernel must find its fewest neighbours
VARIANCE_FLOOR = 1e-6  # of the increments' variance: b divides residuals, so it cannot be zero


@dataclass(frozen=True, eq=False)
class BinnedMoments:
    """``sums[i, n]`` adds up ``d^n`` over the increments that start nearest to ``states[i]``."""

    states: Doubles
    sums: Doubles
    bandwidth: float

    @property
    def counts(self) -> Doubles:
        return np.ascontiguousarray(self.sums[:, 0])

    @property
    def spacing(self) -> float:
        return float(self.states[-1] - self.states[0]) / (self.states.size - 1)

    @property
    def narrowest(self) -> float:
        """The bandwidth in nodes."""
        return max(self.bandwidth / self.spacing, 0.5)

    @cached_property
    def widths(self) -> Doubles:
        """The kernel's width at each state, in nodes: the bandwidth, or more where data is sparse."""
        fewest = np.clip(np.sqrt(self.counts.sum()) / 2, 8, 30)
        needed = _radius_holding(self.counts, fewest) / NEIGHBOUR_REACH
        return np.maximum(needed, self.narrowest)

    def neighbours(self) -> Doubles:
        """How many increments start within about a bandwidth of each state."""
        width = np.full(self.states.size, self.narrowest)
        return _smooth(self.counts[:, None], width, self.narrowest)[:, 0]

    def conditional(self) -> Doubles:
        """``E[d^n | x]`` on (state, n)."""
        smooth = _smooth(self.sums, self.widths, self.narrowest)
        return smooth / smooth[:, :1]

    def coefficients(self, step: float) -> Doubles:
        """The Kramers-Moyal coefficients ``Dn = E[d^n | x] / (n! h)`` on (state, n), from ``n = 1``."""
        return self.conditional()[:, 1:] / [factorial(n) * step for n in range(1, HIGHEST_ORDER + 1)]

    def pawula(self) -> Doubles:
        """The increments' conditional kurtosis over 3, which is 1 for a diffusion (Pawula 1967)."""
        _, m1, m2, m3, m4 = self.conditional().T[:5]
        fourth = m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4
        return fourth / (3 * np.maximum(m2 - m1**2, self._variance_floor()) ** 2)

    def mean_and_variance(self, resamples: Doubles | None = None) -> tuple[Doubles, Doubles]:
        """``E[d | x]`` and ``Var[d | x]``, for these sums or for others on (state, n, resample).

        A widened kernel would flatten the drift and count its slope as noise, so there, and only there,
        the overall slope is taken out before smoothing and put back after, as beyond the observed range.
        """
        sums = self.sums[:, :, None] if resamples is None else resamples
        count, first, second = sums[:, 0], sums[:, 1], sums[:, 2]
        node = np.arange(self.states.size) - np.average(np.arange(self.states.size), weights=self.counts)
        slope = np.sum(node * self.sums[:, 1]) / max(np.sum(node**2 * self.counts), 1)
        x, widths = node[:, None], self.widths
        columns = np.stack([count, first, second, count * x, count * x**2, first * x], axis=1)
        smooth = _smooth(columns.reshape(x.size, -1), widths, self.narrowest).reshape(columns.shape)
        _, d, dd, at, at_squared, at_d = (smooth / np.maximum(smooth[:, :1], 1e-300)).transpose(1, 0, 2)
        widened = 1 - (self.narrowest / widths[:, None]) ** 2
        tilt = slope * widened
        variance = dd - d**2 - 2 * tilt * (at_d - at * d) + tilt**2 * (at_squared - at**2)
        variance = np.maximum(variance, self._variance_floor())
        relative_variance = variance / np.average(variance, axis=0, weights=self.counts)
        mean = d + widened * extrapolation_slope(slope / self.spacing, relative_variance) * self.spacing * (
            x - at
        )
        return (mean[:, 0], variance[:, 0]) if resamples is None else (mean, variance)

    def equation(self, step: float, mean: float) -> Equation:
        """The Markov model: ``F = E[d | x] / h`` and ``b^2 = Var[d | x] / h``."""
        move, variance = self.mean_and_variance()
        return Equation(
            step=step,
            mean=mean,
            states=self.states,
            counts=self.counts,
            drift_table=move / step,
            diffusion_table=np.sqrt(variance / step),
        )

    def _variance_floor(self) -> float:
        count, _, second = self.sums[:, :3].sum(axis=0)
        return VARIANCE_FLOOR * second / count


def bin_moments(
    series: RegularSeries,
    bandwidth: float | None = None,
    span: tuple[float, float] | None = None,
    period: float | None = None,
) -> BinnedMoments:
    """Bin a series' increments. The default bandwidth is Silverman's, ``1.06 std N^(-1/5)``.

    The states cover ``span``, or the observed range. An increment at uneven times is scaled to one step.
    """
    statistics, before, after = series.statistics, series.values[:-1], series.values[1:]
    if period or series.uneven:
        moves = wrap(after - before, -period / 2, period) if period else after - before
        after = before + moves * (np.sqrt(series.step / np.diff(series.elapsed)) if series.uneven else 1)
    low, high = span or (statistics.low, statistics.high)
    bandwidth = bandwidth or 1.06 * statistics.std * statistics.valid**-0.2
    nodes = np.clip(NODES_PER_BANDWIDTH * (high - low) / bandwidth, FEWEST_NODES, MOST_NODES)
    states = np.linspace(low, high, int(nodes))
    return BinnedMoments(states, bin_increments(before, after, states), bandwidth)


def bin_increments(before: Doubles, after: Doubles, states: Doubles) -> Doubles:
    """The sums of ``d^0 ... d^6`` by nearest state. The values must lie within the states' range."""
    per_unit = (states.size - 1) / (states[-1] - states[0])

    def of_piece(piece: slice) -> Doubles:
        sums = np.zeros((states.size, HIGHEST_ORDER + 1))
        _add_powers(before[piece], after[piece], states[0], per_unit, np.empty(1024, np.uint32), sums)
        return sums

    return reduce(np.add, map_pieces(of_piece, before.size))


@kernel()
def _add_powers(
    before: Doubles, after: Doubles, low: float, per_unit: float, nodes: NDArray[np.uint32], sums: Doubles
) -> None:
    """The ``nodes`` of a batch are found first, in a loop that vectorises."""
    for first in range(0, before.size, nodes.size):
        starts, ends = before[first : first + nodes.size], after[first:]
        for n in range(starts.size):
            nodes[n] = np.int32((starts[n] - low) * per_unit + 0.5 if starts[n] == starts[n] else 0.0)
        for n in range(starts.size):
            move, node, power = ends[n] - starts[n], nodes[n], 1.0
            if move == move:
                for order in range(HIGHEST_ORDER + 1):
                    sums[node, order] += power
                    power *= move


def _radius_holding(counts: Doubles, fewest: float) -> Doubles:
    """For each node, how many nodes to either side it takes to hold ``fewest`` increments. By bisection."""
    before, nodes = np.append(0, np.cumsum(counts)), np.arange(counts.size)
    too_small = np.full(counts.size, -1)
    for bit in reversed(range(counts.size.bit_length())):
        radius = too_small + 2**bit
        held = before.take(nodes + radius + 1, mode="clip") - before.take(nodes - radius, mode="clip")
        too_small = np.where(held < fewest, radius, too_small)
    return np.minimum(too_small + 1.0, counts.size)


def _smooth(sums: Doubles, widths: Doubles, narrowest: float) -> Doubles:
    """Weigh the rows by a Gaussian of height 1 around each node.

    A widened kernel stops at the neighbours it was widened for. Its tail would let the crowded centre
    of the data outvote them.
    """
    from scipy.sparse import csr_array

    nodes, filled = np.arange(len(sums)), np.flatnonzero(sums.any(axis=1))
    reach = np.maximum(KERNEL_REACH * narrowest, NEIGHBOUR_REACH * widths + 0.5)
    first, stop = filled.searchsorted([nodes - reach, nodes + reach])
    rows, starts = nodes.repeat(stop - first), np.append(0, np.cumsum(stop - first))
    others = filled[np.arange(rows.size) + (first - starts[:-1])[rows]]
    weights = np.exp(-0.5 * ((others - rows) / widths[rows]) ** 2)
    return csr_array((weights, others, starts), (nodes.size, nodes.size)) @ sums
