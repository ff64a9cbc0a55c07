"""Each cell's sums of errors: of a fit on its own times, and of three models on held-out time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import get_args

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.axes.clock import Clock, make_clock
from driftmap.axes.step import has_dates
from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.kernel import kernel
from driftmap.core.lazy import blocks
from driftmap.fields.binning.curves import Evaluate
from driftmap.stats.cycle import find_cycle
from driftmap.stats.screening import set_wild_values_aside
from driftmap.stats.seasonal_ar1 import SeasonalAR1

MODELS = ("fit", "seasonal_ar1", "zero_drift")
# The sums over increments d with the error e = d - a dt. Z counts those with a z = e / (b sqrt(dt)), and
# L those with a log-likelihood.
N, D, DD, EE, Z, ZZ, L, LOG_LIKELIHOOD = range(8)
SUMS = 8

FEWEST_TO_SPLIT = 24  # increments
LARGEST_SQUARE = 100  # of z, so that one increment decides nothing, even where b is 0
QUIETEST = 1e-3  # of a cell's root-mean-square increment: no model is taken as surer than this
VALUES_AT_ONCE = 2**18


def times_to_train(time: xr.DataArray) -> int | None:
    """The first two thirds. None if the record is too short to split."""
    return 2 * time.size // 3 if time.size > FEWEST_TO_SPLIT else None


@dataclass(frozen=True)
class Scorer:
    """``fitted`` counts its rows from the first time of ``data``, and ``held_out`` from ``trained``."""

    data: xr.DataArray
    fitted: Evaluate
    held_out: Evaluate | None
    trained: int

    @cached_property
    def clock(self) -> Clock:
        time = self.data["time"]
        undated = self.held_out and not has_dates(time)
        return make_clock(time, find_cycle(self.data, np.arange(self.trained)) if undated else None)

    @cached_property
    def seasons(self) -> tuple[str, ...]:
        """Empty for an axis of numbers, and for steps longer than a season."""
        seasonal = has_dates(self.data["time"]) and (self.clock.year or 0) >= 4
        return get_args(dates.Season) if seasonal else ()

    def sums(self, cells: Indices, series: Singles) -> Arrays:
        """``in_sample`` is ``(cell, season, sum)``, and ``held_out`` is ``(cell, model, sum)``."""
        set_aside, steps = set_wild_values_aside(series), series.shape[1] - 1
        joined, dt = self.clock.step.joined, self.clock.step.size
        in_sample = np.zeros((max(1, len(self.seasons)), 1, SUMS, cells.size))
        held_out = np.zeros((1, len(MODELS), SUMS, cells.size))
        floors = QUIETEST * _rms_increments(series, joined)

        def add(sums: Doubles, part: slice, groups: Indices, models: Callable[..., list[Doubles]]) -> None:
            for block in blocks((part.stop - part.start, cells.size), VALUES_AT_ONCE):
                rows = slice(part.start + block.start, part.start + block.stop)
                x = np.ascontiguousarray(series[:, rows.start : rows.stop + 1].T)
                moments = np.array(models(block, rows, x[:-1]), float).reshape(-1, 2, *x[1:].shape)
                _add_errors(x, moments, floors, np.where(joined[rows], groups[rows], -1), sums)

        def moments_of(evaluate: Evaluate, rows: slice, x: Singles) -> list[Doubles]:
            drift, diffusion = (evaluate(name, rows, cells, x) for name in ("drift", "diffusion"))
            return [drift * np.float64(dt), diffusion * np.float64(sqrt(dt))]

        if cells.size:
            add(in_sample, slice(0, steps), self._season, lambda _, rows, x: moments_of(self.fitted, rows, x))
        if cells.size and (refitted := self.held_out):
            baseline = self._baseline.fit(series)
            still = _rms_increments(series, joined[: self.trained - 1])

            def three_models(block: slice, rows: slice, x: Singles) -> list[Doubles]:
                plain = self._baseline.predict(baseline, rows, x)
                return [*moments_of(refitted, block, x), *plain, np.zeros(x.shape), still + np.zeros(x.shape)]

            add(held_out, slice(self.trained, steps), np.zeros(steps, np.int64), three_models)
        by_cell = {"in_sample": in_sample[:, 0], "held_out": held_out[0]}
        return {name: np.moveaxis(sums, -1, 0) for name, sums in by_cell.items()} | {
            "cell": cells,
            "set_aside": set_aside,
        }

    @cached_property
    def _season(self) -> Indices:
        time = self.data["time"]
        return time.dt.month.values % 12 // 3 if self.seasons else np.zeros(time.size, np.int64)

    @cached_property
    def _baseline(self) -> SeasonalAR1:
        return SeasonalAR1(self.clock, self.trained)


@kernel()
def _rms_increments(series: Singles, joined: NDArray[np.bool_]) -> Doubles:
    found = np.empty(len(series))
    for cell in range(len(series)):
        count = squares = 0.0
        for n in range(joined.size):
            change = np.float64(series[cell, n + 1]) - series[cell, n]
            if joined[n] and change == change:
                count, squares = count + 1, squares + change * change
        found[cell] = np.sqrt(squares / count)
    return found


@kernel()
def _add_errors(x: Singles, moments: Doubles, floors: Doubles, groups: Indices, sums: Doubles) -> None:
    """``moments[model]`` are the increments' means and standard deviations. All models get the same ones.

    A value that rests where the first model has no noise, as under ice, has no ``z`` and no density.
    """
    models = len(moments)
    for step in range(groups.size):
        for cell in range(x.shape[1] if groups[step] >= 0 else 0):
            d, floor = np.float64(x[step + 1, cell]) - x[step, cell], floors[cell]
            has_mean, has_noise = abs(d) < np.inf, True
            for model in range(models):
                has_mean &= abs(moments[model, 0, step, cell]) < np.inf
                has_noise &= moments[model, 1, step, cell] < np.inf
            has_noise &= abs(d) > floor or moments[0, 1, step, cell] > floor
            for model in range(models if has_mean else 0):
                error, noise = d - moments[model, 0, step, cell], moments[model, 1, step, cell]
                group = groups[step]
                sums[group, model, N, cell] += 1
                sums[group, model, D, cell] += d
                sums[group, model, DD, cell] += d * d
                sums[group, model, EE, cell] += error * error
                if has_noise:
                    sums[group, model, Z, cell] += 1
                    sums[group, model, ZZ, cell] += min((error / max(noise, 1e-300)) ** 2, LARGEST_SQUARE)
                if has_noise and floor > 0 and models > 1:
                    noise = max(noise, floor)
                    square = min((error / noise) ** 2, LARGEST_SQUARE)
                    sums[group, model, L, cell] += 1
                    sums[group, model, LOG_LIKELIHOOD, cell] -= np.log(noise) + square / 2
