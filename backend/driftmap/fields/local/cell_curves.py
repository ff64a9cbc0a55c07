"""One cell of the local model against the value: its curves at every time, and the increments behind them."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.errors import InputError
from driftmap.core.lazy import lazy_variable
from driftmap.fields.binning.curves import LinearCurves
from driftmap.fields.local.model import LocalModel
from driftmap.fields.methods.base import BOUNDS, ESTIMATED, ByState

KNOTS = np.linspace(-3.5, 3.5, 29, dtype=np.float32)  # anomalies, in units of their spread
SEASON_SHARE = 1 / 8
FEWEST_INCREMENTS = 90


def fitted_series(model: LocalModel, data: xr.DataArray, cell: int) -> NDArray[np.floating]:
    """The values of a cell that has a fit."""
    if np.isnan(model.coefficients("count")[cell]):
        raise InputError("This cell has no fit: it is masked, or too often missing. Choose another.", "lat")
    place = divmod(cell, data.shape[2]) if data.ndim == 3 else ()
    return data.variable[:, *place].values


def typical_cell(model: LocalModel) -> int:
    """The cell whose anomalies are of median size, among those with a good part of the record."""
    count, spread = model.coefficients("count"), model.coefficients("spread")[0]
    cells = np.flatnonzero(count >= np.nanmax(count) / 2)
    return int(cells[np.argsort(spread[cells])[cells.size // 2]])


def cell_curves(model: LocalModel, series: Singles, cell: int, raw: bool) -> ByState:
    """The increments that go with one time are those of its season and hour in every year.

    Their anomalies are laid on that time's climatology, so that they scatter around its curves.
    """
    steps, here = model.clock.steps, np.full(KNOTS.size, cell)
    own = model.at(steps, here[:1], series[:, None])
    climatology, spread, march, anomaly = (
        each[:, 0] for each in (own.climatology, own.spread, own.march, own.anomaly)
    )
    valid = np.flatnonzero(np.isfinite(np.diff(anomaly)) & model.clock.step.joined)

    def knots(start: int, stop: int) -> Singles:
        return climatology[start:stop, None] + spread[start:stop, None] * KNOTS

    def quantity(name: str, start: int, stop: int, level: float | None = None) -> Singles:
        found = model.at(steps[start:stop], here, knots(start, stop)).quantity(name, level, raw)
        return np.where(steps[start:stop, None] < steps[-1], found, np.float32(np.nan))

    def pairs(index: int) -> Singles:
        chosen = in_the_same_season(model, valid, index)
        return climatology[index] + np.stack([anomaly[chosen], march[index] + anomaly[chosen + 1]])

    def counts(start: int, stop: int) -> Singles:
        nearest = (np.abs(pairs(n)[0, :, None] - knots(n, n + 1)).argmin(axis=1) for n in range(start, stop))
        return np.array([np.bincount(each, minlength=KNOTS.size) for each in nearest], np.float32)

    def frames(index: int) -> Iterator[tuple[Singles, NDArray[np.bool_]]]:
        found = pairs(index)
        yield found, np.ones((1, found.shape[1]), bool)

    def intervals(index: int, level: float) -> Arrays:
        found = {name: quantity(name, index, index + 1, level)[0] for name in ESTIMATED + BOUNDS}
        return found | {"nodes": knots(index, index + 1)[0]}

    readers: dict[str, Callable[[int, int], Singles]] = {"knots": knots, "count": counts}
    readers |= {name: partial(quantity, name) for name in ESTIMATED}
    shape = (steps.size, KNOTS.size)
    table = xr.Dataset(
        {name: lazy_variable(("time", "state"), shape, read) for name, read in readers.items()}
    )
    return ByState(LinearCurves(table), frames, intervals, cell)


def in_the_same_season(model: LocalModel, valid: Indices, index: int) -> Indices:
    """Those of the times ``valid`` that are nearest to time ``index`` in the year and in the day."""
    steps = model.clock.steps
    nearest = np.argsort(_distance_in_phase(model, steps[valid] - steps[index]), kind="stable")
    return valid[nearest[: max(FEWEST_INCREMENTS, int(SEASON_SHARE * valid.size))]]


def _distance_in_phase(model: LocalModel, apart: Doubles) -> Doubles:
    """How far steps are apart in the year and in the day, in cycles; with neither, in time."""
    lengths = [length for length in (model.clock.year, model.clock.day) if length and length >= 2]
    return np.abs([(apart / each + 0.5) % 1 - 0.5 for each in lengths] or [apart]).sum(axis=0)
