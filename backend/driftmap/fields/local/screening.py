"""What no diffusion describes: a bound at which a cell rests, as under ice."""

import numpy as np

from driftmap.core.arrays import Classes, Doubles, Singles
from driftmap.core.kernel import VECTOR_MATH, kernel

AT_BOUND = 1e-4  # of the cell's range
GLANCED_STEPS = 1024  # at the least share, 20 of them rest
RESTING_SHARE, FEWEST_RESTING = 0.02, 5


@kernel(fastmath=VECTOR_MATH)
def find_bounds(series: Singles) -> Singles:
    """``(cell, 2)``: the range of values, at the cell's lowest or highest, in which it rests. Else NaN."""
    bounds = np.full((len(series), 2), np.nan, np.float32)
    for cell, values in enumerate(series):
        if values.size > 4 * GLANCED_STEPS and not _may_rest(values):
            continue
        lowest, highest, valid = np.float32(np.inf), np.float32(-np.inf), 0
        for value in values:
            lowest = value if value < lowest else lowest
            highest = value if value > highest else highest
            valid += value == value
        near = np.float32(AT_BOUND) * (highest - lowest)
        floor, ceiling, on_floor, on_ceiling = lowest + near, highest - near, 0, 0
        for n in range(values.size - 1):
            on_floor += (values[n] <= floor) & (values[n + 1] <= floor)
            on_ceiling += (values[n] >= ceiling) & (values[n + 1] >= ceiling)
        if max(on_floor, on_ceiling) >= max(FEWEST_RESTING, RESTING_SHARE * valid):
            edge = lowest if on_floor >= on_ceiling else highest
            bounds[cell, 0], bounds[cell, 1] = edge - near, edge + near
    return bounds


@kernel()
def _may_rest(values: Singles) -> bool:
    """Whether, of some steps from all over a long series, one starts and ends at their extreme."""
    lowest, highest, still_low, still_high, seen = np.inf, -np.inf, np.inf, -np.inf, 0
    for n in range(0, values.size - 1, (values.size // GLANCED_STEPS) | 1):
        if values[n] == values[n] and values[n + 1] == values[n + 1]:
            low, high = min(values[n], values[n + 1]), max(values[n], values[n + 1])
            lowest, highest, seen = min(lowest, low), max(highest, high), seen + 1
            still_low, still_high = min(still_low, high), max(still_high, low)
    near = 4 * AT_BOUND * (highest - lowest)
    return seen < GLANCED_STEPS // 2 or still_low <= lowest + near or still_high >= highest - near


@kernel()
def moments_at_bound(series: Singles, bounds: Singles, season_of_step: Classes, seasons: int) -> Doubles:
    """``(cell, 2, season)``: the mean and standard deviation of the increments that start at the bound.

    Only cells with a bound have a row. A season that never saw the bound gets the whole year's. A step that
    does not exist has season -1.
    """
    resting = np.flatnonzero(~np.isnan(bounds[:, 0]))
    found = np.empty((resting.size, 2, seasons))
    for row, cell in enumerate(resting):
        values, (low, high), sums = series[cell], bounds[cell], np.zeros((seasons, 3))
        for n, season in enumerate(season_of_step):
            if season >= 0 and low <= values[n] <= high and values[n + 1] == values[n + 1]:
                change = 0.0 if low <= values[n + 1] <= high else np.float64(values[n + 1] - values[n])
                sums[season, 0] += 1
                sums[season, 1] += change
                sums[season, 2] += change * change
        for season in range(seasons):
            count, total, squares = sums[season] if sums[season, 0] else sums.sum(axis=0)
            mean = total / max(count, 1)
            found[row, 0, season] = mean
            found[row, 1, season] = np.sqrt(max(squares / max(count, 1) - mean * mean, 0))
    return found
