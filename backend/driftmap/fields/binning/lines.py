"""Linear regression splines for ``a`` and ``b^2``, by weighted least squares on sums over narrow bins.

In the basis ``h(x)`` of hat functions (B-splines of degree 1), the increments ``d`` give the mean: minimise
``sum((d - h(x) c)^2 / v(x))``, with ``v`` a pilot variance. The squared residuals give the variance likewise,
with weights ``1 / v^2``. See Carroll and Ruppert (1988), *Transformation and Weighting in Regression*.

The data is read once, into bins much narrower than the spacing of the knots. Sums add up over a window, and
every refit then costs by the bin and not by the value. Knots lie on bin edges, so the lines for ``a`` are
exact least squares; weights are constant within a bin.
"""

import numpy as np

from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.kernel import kernel
from driftmap.fields.binning.states import assign_states, look_up, state_index

# Sums over a bin, with u the starting value less the bin's lower edge and d the increment.
N, U, UU, D, UD, DD = range(6)
SUMS = 6

# Knots lean towards the tails, where equal quantiles would stretch one line over most of the range.
TAIL_EMPHASIS = 0.8
FEWEST_PER_SEGMENT = 4
LOWEST_VARIANCE = 0.15  # of the mean squared residual around a knot: a line may dip below zero
HIGHEST_OUTER_VARIANCE = 1.5  # of the extrapolated one
NEIGHBOURS_SHARE = 0.3
MANY_SEGMENTS = 8  # fewer are too wide to say anything about each other
LIGHTEST_WEIGHT = 1e-6  # of the variance, as a share of its mean: a constant group has none
RIDGE = 1e-7


def knot_levels(count: int, emphasis: float = TAIL_EMPHASIS) -> Doubles:
    """``count + 1`` levels from 0 to 1: equally spaced at ``emphasis`` 0, crowded at both ends at 1."""
    even = np.linspace(0, 1, count + 1)
    return (1 - emphasis) * even + emphasis * np.sin(even * np.pi / 2) ** 2


def evaluate(fitted: Doubles, values: Singles) -> tuple[Singles, Singles]:
    """The mean increment and its standard deviation at a row of values for each row of ``BinSums.fit``."""
    knots, mean, spread = (a.astype(np.float32) for a in (fitted[:, 0], fitted[:, 1], np.sqrt(fitted[:, 2])))
    return look_up(values, knots, mean, True, False), look_up(values, knots, spread, True, True)


def bin_edges(sample: Singles, bins: int) -> Singles:
    """Distinct edges at the sample's quantiles. The first and last stand for everything beyond."""
    ordered = np.sort(sample[np.isfinite(sample)])
    if not ordered.size:
        return np.zeros(2, np.float32)
    edges = np.unique(ordered[(knot_levels(bins, 0.95) * (ordered.size - 1)).round().astype(int)])
    return np.append(edges, edges[-1])


class BinSums:
    """The ``sums[group, bin]`` of groups of steps, and each group's lowest and highest starting value."""

    def __init__(self, edges: Singles, groups: int) -> None:
        self.edges, self.sums = edges, np.zeros((groups, edges.size - 1, SUMS))
        self.extremes = np.tile(np.array([np.inf, -np.inf], np.float32), (groups, 1))

    def add(self, frames: Singles, groups: Indices) -> None:
        """Add each step's increments to its group. A step whose group is negative is left out."""
        _add_to_bins(frames, groups, self.edges, self.sums, self.extremes)

    def fit(self, pooled: Doubles, first: Indices, stop: Indices, states: int, raw: bool = False) -> Doubles:
        """For each window: its knots, and at them the mean increment, its variance and the count."""
        return _fit_windows(pooled, self.extremes, first, stop, self.edges, knot_levels(states), raw)

    def fit_each(self, states: int) -> Doubles:
        """The same for each group alone."""
        groups = np.arange(len(self.sums))
        return self.fit(self.sums, groups, groups + 1, states)


@kernel()
def _add_to_bins(frames: Singles, groups: Indices, edges: Singles, sums: Doubles, extremes: Singles) -> None:
    """Add each step to ``sums[group, bin]``, unless its group is negative."""
    index = state_index(edges, frames.size)
    bins = np.empty(frames.shape[1], np.uint32)
    for step in range(groups.size):
        if groups[step] < 0:
            continue
        now, following, target = frames[step], frames[step + 1], sums[groups[step]]
        lowest, highest = extremes[groups[step], 0], extremes[groups[step], 1]
        assign_states(now, index, bins)
        for cell in range(now.size):
            d = np.float64(following[cell]) - now[cell]
            if abs(d) < np.inf:
                j = bins[cell]
                u = np.float64(now[cell]) - edges[j]
                target[j, N] += 1
                target[j, U] += u
                target[j, UU] += u * u
                target[j, D] += d
                target[j, UD] += u * d
                target[j, DD] += d * d
                lowest = now[cell] if now[cell] < lowest else lowest
                highest = now[cell] if now[cell] > highest else highest
        extremes[groups[step], 0], extremes[groups[step], 1] = lowest, highest


@kernel()
def _fit_windows(
    pooled: Doubles,
    extremes: Singles,
    first: Indices,
    stop: Indices,
    edges: Singles,
    levels: Doubles,
    raw: bool,
) -> Doubles:
    table = np.full((len(pooled), 4, levels.size), np.nan)
    for row in range(len(pooled)):
        lowest, highest = np.inf, -np.inf
        for group in range(first[row], stop[row]):
            lowest, highest = min(lowest, extremes[group, 0]), max(highest, extremes[group, 1])
        if lowest <= highest:
            knots = _choose_knots(pooled[row], edges, levels, lowest, highest)
            fitted = fit_lines(pooled[row], edges, knots, raw)
            for k in range(knots.size):
                table[row, 0, k] = knots[k]
                for column in range(3):
                    table[row, column + 1, k] = fitted[column, k]
    return table


@kernel()
def _choose_knots(sums: Doubles, edges: Singles, levels: Doubles, lowest: float, highest: float) -> Doubles:
    """The extremes, and between them the bin edges nearest the levels that leave no segment too thin."""
    total = 0.0
    for j in range(len(sums)):
        total += sums[j, N]
    knots = np.empty(levels.size)
    knots[0], count, level = lowest, 1, 1
    below = at_last_knot = 0.0
    for j in range(len(sums)):
        reach = below + sums[j, N] / 2
        due = level < levels.size - 1 and reach >= levels[level] * total
        if due and min(below - at_last_knot, total - below) >= FEWEST_PER_SEGMENT and edges[j] < highest:
            knots[count], count, at_last_knot = edges[j], count + 1, below
            level += 1
            while level < levels.size - 1 and levels[level] * total <= below:
                level += 1
        below += sums[j, N]
    if highest > lowest and total >= FEWEST_PER_SEGMENT:
        knots[count], count = highest, count + 1
    return knots[:count]


@kernel()
def fit_lines(sums: Doubles, edges: Singles, knots: Doubles, raw: bool) -> Doubles:
    """Rows of the mean increment, its variance (its mean square, if ``raw``) and the count at each knot."""
    bins, segments = _in_segments(sums, edges, knots)
    size = len(bins)
    weights, squares = np.ones(size), np.empty(size)
    fitted = np.empty((3, knots.size))
    mean, variance, count = fitted[0], fitted[1], fitted[2]

    _fit_spline(bins, segments, weights, mean)
    _squared_residuals(bins, segments, mean, 1.0, squares)
    _local_mean_square(bins, segments, squares, variance, count)
    _inverse_weights(bins, segments, _pilot_spread(knots, variance), 1, weights)
    _fit_spline(bins, segments, weights, mean)

    _squared_residuals(bins, segments, mean, 0.0 if raw else 1.0, squares)
    _local_mean_square(bins, segments, squares, variance, count)
    spread = _pilot_spread(knots, variance)
    _inverse_weights(bins, segments, spread, 2, weights)  # a square's variance goes as its mean squared
    for j in range(size):
        bins[j, D], bins[j, UD] = squares[j], squares[j] * bins[j, U] / bins[j, N]
        bins[j, UU] = bins[j, U] ** 2 / bins[j, N]
    line = np.empty(knots.size)
    _fit_spline(bins, segments, weights, line)
    _regularise_variance(line, knots, variance, spread, variance)

    total = 0.0
    for k in range(knots.size):
        total += count[k]
    correction = 1.0 if raw else total / (total - knots.size) if total > knots.size + 0.5 else np.nan
    for k in range(knots.size):
        variance[k] *= correction
    return fitted


@kernel()
def _in_segments(sums: Doubles, edges: Singles, knots: Doubles) -> tuple[Doubles, Indices]:
    """The filled bins and their segments, with u now running from 0 to 1 along the segment."""
    bins, segments = np.empty((len(sums), SUMS)), np.empty(len(sums), np.int64)
    size = k = 0
    for j in range(len(sums)):
        n = sums[j, N]
        if n > 0:
            while k + 2 < knots.size and edges[j] + sums[j, U] / n >= knots[k + 1]:
                k += 1
            scale = 1 / (knots[k + 1] - knots[k]) if knots.size > 1 else 0.0
            shift = edges[j] - knots[k]
            bins[size, N], bins[size, D], bins[size, DD] = n, sums[j, D], sums[j, DD]
            bins[size, U] = (sums[j, U] + n * shift) * scale
            bins[size, UU] = (sums[j, UU] + shift * (2 * sums[j, U] + n * shift)) * scale * scale
            bins[size, UD] = (sums[j, UD] + shift * sums[j, D]) * scale
            segments[size] = k
            size += 1
    return bins[:size], segments[:size]


@kernel()
def _fit_spline(bins: Doubles, segments: Indices, weights: Doubles, line: Doubles) -> None:
    """Weighted least squares on hat functions, whose normal equations are tridiagonal (Thomas algorithm)."""
    system = np.zeros((3, line.size + 1))
    diagonal, beside, right = system[0], system[1], system[2]
    for j in range(len(bins)):
        k, w, n = segments[j], weights[j], bins[j, N]
        diagonal[k] += w * (n - 2 * bins[j, U] + bins[j, UU] + RIDGE * n)
        diagonal[k + 1] += w * (bins[j, UU] + RIDGE * n)
        beside[k] += w * (bins[j, U] - bins[j, UU] - RIDGE * n)  # the ridge levels a slope that ties hide
        right[k] += w * (bins[j, D] - bins[j, UD])
        right[k + 1] += w * bins[j, UD]
    for k in range(1, line.size):
        factor = beside[k - 1] / diagonal[k - 1] if diagonal[k - 1] > 0 else 0.0
        diagonal[k] -= factor * beside[k - 1]
        right[k] -= factor * right[k - 1]
    following = 0.0
    for k in range(line.size - 1, -1, -1):
        following = (right[k] - beside[k] * following) / diagonal[k] if diagonal[k] > 0 else following
        line[k] = following


@kernel()
def _squared_residuals(
    bins: Doubles, segments: Indices, line: Doubles, share: float, squares: Doubles
) -> None:
    """Each bin's summed squares about ``share`` times the line."""
    for j in range(len(bins)):
        left = share * line[segments[j]]
        slope = share * line[min(segments[j] + 1, line.size - 1)] - left
        cross = left * bins[j, D] + slope * bins[j, UD]
        own = left * left * bins[j, N] + slope * (2 * left * bins[j, U] + slope * bins[j, UU])
        squares[j] = max(0.0, bins[j, DD] - 2 * cross + own)


@kernel()
def _local_mean_square(
    bins: Doubles, segments: Indices, squares: Doubles, mean: Doubles, count: Doubles
) -> None:
    """The Nadaraya-Watson mean square under each knot's hat. Unlike a fitted line it cannot be negative."""
    for k in range(mean.size):
        mean[k] = count[k] = 0
    for j in range(len(bins)):
        place = min(max(bins[j, U] / bins[j, N], RIDGE), 1 - RIDGE)
        for k, share in ((segments[j], 1 - place), (min(segments[j] + 1, mean.size - 1), place)):
            mean[k] += share * squares[j]
            count[k] += share * bins[j, N]
    for k in range(mean.size):
        mean[k] = mean[k] / count[k] if count[k] > 0 else 0.0


@kernel()
def _pilot_spread(knots: Doubles, variance: Doubles) -> Doubles:
    """Pilot standard deviations at the knots, from the local mean squares.

    A lone far value has high leverage and leaves no residual, so the outer ones are extrapolated.
    """
    last, spread = knots.size - 1, np.empty(knots.size)
    for k in range(knots.size):
        spread[k] = np.sqrt(variance[k])
    for outer, inward in ((0, 1), (last, -1)):
        if last >= MANY_SEGMENTS:
            near, far = outer + inward, outer + 4 * inward
            slope = (spread[near] - spread[far]) / (knots[near] - knots[far])
            spread[outer] = max(spread[outer], spread[near] + slope * (knots[outer] - knots[near]))
    return spread


@kernel()
def _inverse_weights(bins: Doubles, segments: Indices, spread: Doubles, power: int, weights: Doubles) -> None:
    """Weights that go as the local variance to minus ``power``."""
    typical = 0.0
    for k in range(spread.size):
        typical += spread[k] ** 2 / spread.size
    for j in range(len(bins)):
        place = min(max(bins[j, U] / bins[j, N], 0.0), 1.0)
        local = (1 - place) * spread[segments[j]] + place * spread[min(segments[j] + 1, spread.size - 1)]
        weight = 1 / max(local * local / typical, LIGHTEST_WEIGHT) if typical > 0 else 1.0
        weights[j] = weight if power == 1 else weight * weight


@kernel()
def _regularise_variance(
    line: Doubles, knots: Doubles, local: Doubles, spread: Doubles, variance: Doubles
) -> None:
    """Keep the fitted variance positive, and damp the oscillation around one huge residual."""
    last = knots.size - 1
    for k in range(knots.size):
        line[k] = max(line[k], LOWEST_VARIANCE * local[k])
    for k in range(knots.size):
        variance[k] = line[k]
        if last >= MANY_SEGMENTS and 0 < k < last:
            place = (knots[k] - knots[k - 1]) / (knots[k + 1] - knots[k - 1])
            around = ((1 - place) * np.sqrt(line[k - 1]) + place * np.sqrt(line[k + 1])) ** 2
            variance[k] += NEIGHBOURS_SHARE * (around - line[k])
        elif last >= MANY_SEGMENTS:
            variance[k] = min(line[k], HIGHEST_OUTER_VARIANCE * spread[k] ** 2)
