"""Wild values, such as a fill value that a file does not declare.

A value is *wild* if it lies more than ``WILD`` widths of the central 96% beyond that range. Where places are
pooled, or tails are the subject, real extremes can do so too. There it must also be *isolated*: a gap of
``GAP`` times the range of the other values lies before it, and it has almost no company.
"""

from math import inf
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.step import scattered
from driftmap.core.arrays import Indices, Singles
from driftmap.core.kernel import kernel

Float = TypeVar("Float", bound=np.floating)

GLANCED_VALUES, SAMPLED_VALUES, FEWEST_VALUES = 16, 256, 16
WILD = 8  # 35 standard deviations of a normal variable
GAP = 3
ONE_IN = 50  # values are trimmed from each end


@kernel(interpreted=10_000_000)
def fences(ordered: NDArray[np.floating]) -> tuple[float, float]:
    """The limits beyond which a value is wild, from a sorted sample. Too few or tied values set none."""
    trimmed = max(1, ordered.size // ONE_IN)
    if ordered.size < FEWEST_VALUES or ordered[trimmed] == ordered[-1 - trimmed]:
        return -inf, inf
    low, high = np.float64(ordered[trimmed]), np.float64(ordered[-1 - trimmed])
    return low - WILD * (high - low), high + WILD * (high - low)


def set_wild_values_aside(series: Singles) -> Indices:
    """Make each cell's wild values missing, in place. Gives each cell's count of them."""
    # Only a cell that strays far from a few of its values needs a large sample sorted.
    glance = np.sort(series[:, scattered(series.shape[1], GLANCED_VALUES)])
    suspects, counts = np.flatnonzero(_strays(series, glance)), np.zeros(len(series), np.int64)
    samples = np.sort(series[suspects[:, None], scattered(series.shape[1], SAMPLED_VALUES)])
    counts[suspects] = _set_aside(series, suspects, samples)
    return counts


@kernel()
def _strays(series: Singles, glance: Singles) -> NDArray[np.bool_]:
    found = np.ones(len(series), np.bool_)
    for cell in range(len(series)):
        last = glance.shape[1] - 1
        while last > 0 and np.isnan(glance[cell, last]):
            last -= 1
        if last > 4 and glance[cell, last - 2] > glance[cell, 2]:
            middle, reach = glance[cell, last // 2], WILD * (glance[cell, last - 2] - glance[cell, 2])
            found[cell] = _any_beyond(series[cell], np.float32(middle - reach), np.float32(middle + reach))
    return found


@kernel()
def _set_aside(series: Singles, cells: Indices, samples: Singles) -> Indices:
    """Each row of ``samples`` is sorted, with its missing values last."""
    counts = np.zeros(cells.size, np.int64)
    for row, cell in enumerate(cells):
        values, sample = series[cell], samples[row]
        low, high = fences(sample[: np.count_nonzero(sample == sample)])
        for n in range(values.size):
            if values[n] < low or values[n] > high:
                values[n], counts[row] = np.nan, counts[row] + 1
    return counts


class Screen:
    """Finds isolated wild values in frames, given a ``sample`` of their record."""

    def __init__(self, sample: NDArray[np.floating]) -> None:
        ordered = np.sort(sample[np.isfinite(sample)])
        self.limits = low, high = fences(ordered)
        if high < inf:
            inside = ordered[ordered.searchsorted(low) : ordered.searchsorted(high, "right")]
            self.usual = _extended(float(inside[0]), float(inside[-1]), ordered)
            reach = GAP * (self.usual[1] - self.usual[0])
            self.limits = min(low, self.usual[0] - reach), max(high, self.usual[1] + reach)

    def suspects(self, frames: NDArray[np.floating]) -> bool:
        """Whether any value may be one. It is quick, and on clean data nearly always False."""
        low, high = np.clip(self.limits, np.finfo(frames.dtype).min, np.finfo(frames.dtype).max)
        return _any_beyond(frames.reshape(-1), frames.dtype.type(low), frames.dtype.type(high))

    def cleaned(self, frames: NDArray[Float]) -> NDArray[Float]:
        """``(time, cell)`` with those values missing. Each frame is judged with the one before and after."""
        cleaned = frames.copy()
        beyond = np.isfinite(frames) & ((frames < self.limits[0]) | (frames > self.limits[1]))
        counts = beyond.sum(axis=1)
        company = np.convolve(counts, np.ones(3, int))[1:-1]
        for time in np.flatnonzero((counts > 0) & (company <= max(1, frames.shape[1] // ONE_IN))):
            near = frames[max(0, time - 1) : time + 2]
            low, high = _extended(*self.usual, np.sort(near[np.isfinite(near)]))
            cleaned[time, beyond[time] & ((frames[time] < low) | (frames[time] > high))] = np.nan
        return cleaned


def _extended(low: float, high: float, ordered: NDArray[np.floating]) -> tuple[float, float]:
    """A range, grown over sorted values until a gap of ``GAP`` times its width stops it on both sides."""
    while True:
        reach = GAP * (high - low)
        near = ordered[ordered.searchsorted(low - reach) : ordered.searchsorted(high + reach, "right")]
        if not near.size or (low <= near[0] and near[-1] <= high):
            return low, high
        low, high = min(low, float(near[0])), max(high, float(near[-1]))


@kernel(interpreted=200_000)
def _any_beyond(values: NDArray[np.floating], low: np.floating, high: np.floating) -> bool:
    found = False
    for i in range(values.size):
        found |= (values[i] < low) | (values[i] > high)
    return found
