"""What the values of a series show before any model is fitted: a period, spikes, bounds and rounding."""

import numpy as np

from driftmap.axes.step import scattered
from driftmap.core.arrays import Doubles, Indices
from driftmap.core.kernel import kernel
from driftmap.core.threads import map_pieces
from driftmap.series.observation import wrap
from driftmap.series.regular import RegularSeries
from driftmap.stats.screening import Screen

SAMPLE = 4096
FEWEST_LEVELS = 4  # a series with fewer distinct values is a switch, not a rounded or bounded one
USUAL_PERIODS = (360.0, 2 * np.pi, 180.0, np.pi, 24.0, 1.0)
SPIKE = 6.0  # standard deviations of a step
LONGEST_SPIKE = 3
CHANCE_RETURNS = 1.5  # for each large step that lasts: jumps and bursts of noise may undo so many
NATURAL_BOUNDS = ((0.0,), (1.0, 100.0))
FINEST_RESOLUTION = 0.35  # of the increments' standard deviation: finer rounding moves b by under 1%
WHITE_ROUNDING = 0.36  # the mean squared increment, in resolutions, from which rounding errors are white


def sample_of(values: Doubles) -> Doubles:
    """Valid values from all over a series, in order of size."""
    sample = values[scattered(values.size, SAMPLE)]
    return np.sort(sample[~np.isnan(sample)])


def find_period(series: RegularSeries) -> float:
    """The period of an angle, or 0.

    An angle steps from one end of its range to the other more often than it takes shorter long steps.
    Unlike a switch between two noisy levels, its values do not thin out at those ends.
    """
    low, high = series.statistics.low, series.statistics.high
    width = high - low
    short, _, _, long, across = _count_steps(series.values, width)
    if across <= long + 2 * np.sqrt(long) + 2 or short < 2 * across:
        return 0.0
    levels = np.unique(sample_of(series.values))
    inward = np.minimum(series.values - low, high - series.values) / width
    outermost, next_in = (np.sum((inward >= edge) & (inward < edge + 0.02)) for edge in (0, 0.02))
    ends = np.sum(levels < low + 0.15 * width), np.sum(levels > high - 0.15 * width)
    if (
        min(ends) < 2
        or levels.size < 2 * FEWEST_LEVELS
        or outermost < next_in / 2
        or np.sum(inward > 0.04) < 10
    ):
        return 0.0
    least = width + np.diff(levels).min()
    return next((usual for usual in USUAL_PERIODS if 0.999 * width <= usual <= 1.03 * least), float(least))


def lowest_angle(series: RegularSeries, period: float) -> float:
    """Where the record's angles begin: at 0, at minus half a period, or else at the least of them."""
    low, high = series.statistics.low, series.statistics.high
    fitting = (start for start in (0.0, -period / 2) if start <= low and high <= start + 1.001 * period)
    return next(fitting, low)


def rarest_angle(values: Doubles, lowest: float, period: float) -> float:
    """The cut of the circle that the series crosses least, within the period below its commonest angles."""
    counts = np.histogram(wrap(sample_of(values), lowest, period), 72, (lowest, lowest + period))[0]
    away = np.abs(wrap(np.subtract.outer(np.arange(72.0), np.arange(72.0)), -36, 72))
    rarest = int((np.exp(-away / 3) @ counts).argmin())
    return lowest + period * ((rarest + 0.5) / 72 - (counts[rarest:].sum() < counts[:rarest].sum()))


def find_spikes(values: Doubles) -> Indices:
    """The positions of wild values, and of up to three in a row that leave the series and come straight back.

    After a jump the series goes on from where it landed. Where large steps often last, some are undone by
    chance, so a spike must also be twice as large as any that lasts.
    """
    sample, kept = sample_of(values), values
    if (screen := Screen(sample)).suspects(values):
        kept = screen.cleaned(values[:, None])[:, 0]
    spikes = np.empty(0, np.int64) if kept is values else np.flatnonzero(np.isnan(kept) & ~np.isnan(values))
    places, centre = scattered(values.size - 1, SAMPLE), float(sample[sample.size // 2])
    before, after = kept[places] - centre, kept[places + 1] - centre
    valid = ~np.isnan(before + after)
    before, after = before[valid], after[valid]
    sums, steps = np.quantile(np.abs([after + before, after - before]), 0.9, axis=1) ** 2
    if not steps > 0:
        return spikes
    correlation = (sums - steps) / (sums + steps)  # Gnanadesikan and Kettenring (1972)
    scale = np.quantile(np.abs(after - correlation * before), 0.9) / 1.645
    starts, lengths, sizes = _large_steps(kept, centre, correlation, scale)
    returned = lengths > 0
    if returned.sum() <= CHANCE_RETURNS * np.sum(~returned):
        returned &= sizes > 2 * sizes[~returned].max(initial=0)
    returned &= (sample[2] <= kept[starts - 1]) & (kept[starts - 1] <= sample[-3])  # not in a wild excursion
    runs = [starts[returned & (lengths > offset)] + offset for offset in range(LONGEST_SPIKE)]
    return np.sort(np.concatenate([spikes, *runs]))


def find_bounds(series: RegularSeries) -> tuple[float | None, float | None]:
    """The extremes at which values pile up, or else 0, 1 or 100 if a normal variable would often pass it."""
    from scipy.special import ndtr

    sample, statistics = sample_of(series.values), series.statistics
    if np.unique(sample).size < FEWEST_LEVELS:
        return None, None

    def bound(extreme: float, outward: int, natural: tuple[float, ...]) -> float | None:
        if piles_up(sample, extreme):
            return extreme
        for limit in natural:
            beyond = ndtr(-abs(limit - statistics.mean) / statistics.std)
            near = 0 <= outward * (limit - extreme) < statistics.std / 2
            if near and beyond > max(0.005, 10 / statistics.valid) and statistics.low >= 0:
                return limit
        return None

    return bound(statistics.low, -1, NATURAL_BOUNDS[0]), bound(statistics.high, 1, NATURAL_BOUNDS[1])


def piles_up(sample: Doubles, bound: float) -> bool:
    """Whether the bound itself is recorded often, and far more often than the values next to it."""
    levels, counts = np.unique(sample, return_counts=True)
    nearest = counts[np.argsort(np.abs(levels - bound))[1:3]].max(initial=0)
    at_bound = counts[levels == bound].sum()
    return bool(at_bound >= max(5, 0.005 * sample.size, nearest + 4 * np.sqrt(nearest), 1.5 * nearest))


def find_resolution(series: RegularSeries) -> float:
    """The spacing of the lattice that the values lie on, or 0 if there is none that matters."""
    gaps = np.diff(np.unique(sample_of(series.values)))
    gaps = gaps[gaps > 1e-6 * series.statistics.std]
    if gaps.size < FEWEST_LEVELS - 1 or gaps.min() < FINEST_RESOLUTION * series.statistics.increment_std:
        return 0.0
    spacing = float(np.mean(gaps[gaps < 1.5 * gaps.min()]))
    return float(f"{spacing:.6g}") if np.allclose(gaps / spacing, np.rint(gaps / spacing), 0, 0.1) else 0.0


def rounding_stride(values: Doubles, resolution: float) -> int:
    """The fewest steps over which the series moves enough for its rounding errors to be independent."""
    stride = 1
    while stride < values.size // 200:
        if not np.nanmean((values[stride:] - values[:-stride]) ** 2) < WHITE_ROUNDING * resolution**2:
            break
        stride += 1 + stride // 4
    return stride


def _count_steps(values: Doubles, width: float) -> Indices:
    """How many increments span each fifth of the range."""

    def of_piece(piece: slice) -> Indices:
        sizes = np.abs(values[1:][piece] - values[piece])
        counts = np.bincount((5 * sizes[sizes >= 0.2 * width] / width).astype(int).clip(max=4), minlength=5)
        counts[0] += np.count_nonzero(sizes < 0.2 * width)
        return counts

    return np.sum(list(map_pieces(of_piece, values.size - 1)), axis=0)


def _large_steps(
    values: Doubles, centre: float, correlation: float, scale: float
) -> tuple[Indices, Indices, Doubles]:
    """Steps far from an AR(1) forecast: where each lands, how soon it is undone or 0, and its size."""

    def sizes(before: Doubles, after: Doubles) -> Doubles:
        return np.abs(after - centre - correlation * (before - centre))

    def of_piece(piece: slice) -> Indices:
        return piece.start + 1 + np.flatnonzero(sizes(values[piece], values[1:][piece]) > SPIKE * scale)

    starts = np.concatenate(list(map_pieces(of_piece, values.size - 2)))
    lengths = np.full(starts.size, -1)
    _time_returns(starts, values, centre, correlation, scale, lengths)
    starts, lengths = starts[lengths >= 0], lengths[lengths >= 0]
    return starts, lengths, sizes(values[starts - 1], values[starts])


@kernel(interpreted=3000)
def _time_returns(
    starts: Indices, values: Doubles, centre: float, correlation: float, scale: float, lengths: Indices
) -> None:
    """Fill in the ``lengths``, but not of steps that are part of an earlier spike."""
    free = 0
    for index, n in enumerate(starts):
        if n < free:
            continue
        expected = correlation * (values[n - 1] - centre)
        size, length = abs(values[n] - centre - expected), 0
        around, count = 0.0, 0
        for other in range(max(n - 8, 1), min(n + 12, values.size)):
            move = abs(values[other] - values[other - 1])
            if move == move and not n <= other <= n + LONGEST_SPIKE:
                around, count = around + min(move, size / 3), count + 1
        local = max(scale, around / max(count, 1))
        for after in range(n + 1, min(n + 1 + LONGEST_SPIKE, values.size) if size > SPIKE * local else 0):
            expected *= correlation
            left = abs(values[after] - centre - expected)
            fall = abs(values[after] - centre - correlation * (values[after - 1] - centre))
            if left < min(4 * local * np.sqrt(after - n + 1), fall / 2) and fall > (SPIKE - 1) * local:
                length = after - n
                break
        lengths[index], free = length, n + 1 + length
