"""Estimates of the coefficients from each single increment, as lazy fields.

They are far too noisy to map. But nothing is smoothed or pooled in them, so their mean over a block of time
is unbiased for the cell's own coefficient, and the blocks' scatter is its sampling error.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Literal

import numpy as np
import xarray as xr

from driftmap.axes.step import find_step, scattered
from driftmap.core.analysis import split
from driftmap.core.arrays import Doubles, Singles
from driftmap.core.kernel import kernel
from driftmap.core.lazy import Read, block_length, blocks, lazy_variable
from driftmap.core.threads import map_in_threads
from driftmap.stats.climatology import regressors
from driftmap.stats.reductions import BLOCK_VALUES, ratio, read_frames
from driftmap.stats.screening import FEWEST_VALUES, SAMPLED_VALUES, fences
from driftmap.stats.trend import Design, fit_field

SAMPLE_SIZE = 2**23
STEPS_PER_RATE_TERM = 24
RIDGE = 1e-4
LARGEST = 1e30
FEWEST_DEGREES = 3

Statistic = Literal["drift", "noise", "variance", "deviation"]
"""``dx / dt``, whose mean is ``a``; ``r / dt``, the error of that; ``r^2 / dt``, whose mean is ``b^2``; and
``|r| sqrt(pi / 2 dt)``, whose mean is ``b`` under normal noise and else in proportion to it."""


class OneStep:
    """Each estimate stands at the time that its increment starts from."""

    def __init__(self, data: xr.DataArray) -> None:
        self.data, self.step = data, find_step(data["time"])
        count = np.clip(block_length(data.shape, SAMPLE_SIZE), 2 * FEWEST_VALUES, SAMPLED_VALUES)
        sample = read_frames(data, np.unique(scattered(data.shape[0], int(count))))
        ordered = np.sort(np.ascontiguousarray(sample.reshape(len(sample), -1).T))
        self.least, self.most, self.lowest, self.highest = _limits(ordered)

    def field(self, statistic: Statistic, raw: bool = False) -> xr.DataArray:
        """With ``raw``, the increment itself stands for the residual in the estimates of ``b``."""
        dt = np.float32(self.step.size)
        estimate: Callable[[Singles], Singles] = {
            "drift": lambda dx: dx / dt,
            "noise": lambda r: r / dt,
            "variance": lambda r: np.square(r) / dt,
            "deviation": lambda r: np.abs(r) * np.sqrt(np.float32(np.pi / 2) / dt),
        }[statistic]
        is_plain = statistic == "drift" or (raw and statistic != "noise")
        read = (lambda *ends: np.diff(self._frames(*ends), axis=0)) if is_plain else self._residuals()
        return self._lazy(lambda *ends: estimate(read(*ends)))

    def _residuals(self) -> Read:
        """The residuals ``r`` of each cell's own seasonal AR(1).

        That is plain least squares, because only then is it known how much of the noise the fit took up:
        ``r`` is scaled by ``sqrt(n / (n - terms))``, so records of different lengths can be compared.
        """
        fit = fit_field(self._field(self._values))
        climatology, terms = fit.curve("both"), _rate_terms(fit.design)

        def anomalies(frames: Singles, start: int) -> Singles:
            fit.design.subtract(frames, start, climatology)
            return frames

        slopes, count = self._slopes(terms, lambda start, stop: anomalies(self._frames(start, stop), start))
        freedom = count - fit.rank - len(terms)
        scale = np.sqrt(ratio(count, np.where(freedom < FEWEST_DEGREES, 0, freedom)))

        def noise(start: int, stop: int) -> Singles:
            frames = self._frames(start, stop)
            resting = (frames[1:] == frames[:-1]) & ((frames[1:] <= self.least) | (frames[1:] >= self.most))
            y = anomalies(frames, start)
            residuals = terms[:, start:stop].T @ slopes
            residuals *= y[:-1]
            np.subtract(y[1:], residuals, out=residuals)
            residuals[resting] = 0  # as under ice, where all that is left is the climatology's misfit
            residuals *= scale
            return residuals

        return noise

    def _slopes(self, terms: Singles, anomalies: Read) -> tuple[Singles, Doubles]:
        """The coefficients ``(term, cell)`` of the lag-1 slope, and each cell's number of increments."""
        size = len(terms)

        def add(steps: slice) -> Doubles:
            sums = np.zeros((size * size + size + 1, self.least.size))
            for block in blocks((steps.stop - steps.start, self.least.size), BLOCK_VALUES):
                start, stop = steps.start + block.start, steps.start + block.stop
                y, own = anomalies(start, stop), terms[:, start:stop]
                across = y[:-1] * y[1:]
                valid = np.isfinite(across) & self.step.joined[start:stop, None]
                pairs = (own[:, None] * own).reshape(size * size, -1)
                sums[: size * size] += pairs @ np.where(valid, np.square(y[:-1]), np.float32(0))
                sums[size * size : -1] += own @ np.where(valid, across, np.float32(0))
                sums[-1] += valid.sum(axis=0)
            return sums

        sums = reduce(np.add, map_in_threads(add, split(self.step.joined.size, self.least.size)))
        gram = sums[: size * size].T.reshape(-1, size, size)
        ridge = np.where(sums[0] > 0, RIDGE * sums[0], 1)[:, None, None] * np.eye(size)
        slopes = np.linalg.solve(gram + ridge, sums[size * size : -1].T[..., None])
        return slopes[..., 0].T.astype(np.float32), sums[-1]

    def _values(self, start: int, stop: int) -> Singles:
        """``(time, cell)``, with wild values missing."""
        values = read_frames(self.data, slice(start, stop)).reshape(stop - start, -1)
        return np.where((values >= self.lowest) & (values <= self.highest), values, np.float32(np.nan))

    def _frames(self, start: int, stop: int) -> Singles:
        """The frames around some increments: one more than those."""
        return self._values(start, stop + 1)

    def _lazy(self, estimate: Read) -> xr.DataArray:
        """An estimate from some increments as a field, which is missing where no increment starts."""
        joined = self.step.joined

        def read(start: int, stop: int) -> Singles:
            found, end = np.full((stop - start, self.least.size), np.nan, np.float32), min(stop, joined.size)
            if end > start:
                np.copyto(found[: end - start], estimate(start, end), where=joined[start:end, None])
            return found

        return self._field(read)

    def _field(self, read: Read) -> xr.DataArray:
        dims, shape = self.data.dims, self.data.shape
        variable = lazy_variable(dims, shape, lambda *ends: read(*ends).reshape(-1, *shape[1:]))
        return xr.DataArray(variable, self.data.coords)


def _rate_terms(design: Design) -> Singles:
    """``(term, time)``: the constant and, if the record is long enough, the first seasonal harmonic."""
    steps, seasonal = (
        design.clock.steps,
        design.harmonics and design.clock.steps.size >= 3 * STEPS_PER_RATE_TERM,
    )
    groups = regressors(replace(design.clock, day=None), steps, steps[[0, -1]], int(seasonal), trend=False)
    return np.concatenate(groups).astype(np.float32)


@kernel()
def _limits(sample: Singles) -> Singles:
    """``(4, cell)`` from sorted ``(cell, time)``: the extremes, and the fences for wild values."""
    found = np.full((4, len(sample)), np.nan, np.float32)
    for cell, values in enumerate(sample):
        ordered = values[np.isfinite(values)]
        low, high = -LARGEST, LARGEST
        if ordered.size:
            low, high = fences(ordered)
            found[0, cell], found[1, cell] = ordered[0], ordered[-1]
        found[2, cell], found[3, cell] = max(low, -LARGEST), min(high, LARGEST)
    return found
