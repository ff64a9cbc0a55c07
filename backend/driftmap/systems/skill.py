"""Hindcasts scored on time that the fit never saw, beside persistence and AR(1)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from driftmap.axes import dates
from driftmap.axes.grid import in_box
from driftmap.axes.step import scattered
from driftmap.core.analysis import Inputs
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.labels import label
from driftmap.core.lazy import blocks
from driftmap.core.threads import one_blas_thread
from driftmap.fields.forecast.start_months import FEWEST_FOR_CORRELATION
from driftmap.systems.axis import PARTS_OF_YEAR, Record
from driftmap.systems.forecasting import VALUES_AT_ONCE, Rows, Runs, forecast_runs
from driftmap.systems.linear import leads_coordinate
from driftmap.systems.model import Model
from driftmap.systems.variables import Variable

MODELS = ("driftmap", "persistence", "ar1")
FEWEST_STARTS = 12
MOST_STARTS, MOST_ENSEMBLES, MOST_CELLS = 2000, 400, 128
MEMBERS, OUTSIDE = 59, 3  # an outcome among 60 is one of the 3 lowest or 3 highest one time in ten

Box = Mapping[str, float | None]


class Target:
    """What is scored of a variable: a series, a sample of a field's cells, or their mean over a box."""

    def __init__(self, variable: Variable, box: Box) -> None:
        self.variable, self.pooled = (
            variable,
            variable.is_field and any(side is not None for side in box.values()),
        )
        cells = (in_box(variable.cells(), **box) if self.pooled else variable.cells()).values.ravel()
        cells = cells[variable.weights[cells] > 0]
        if not cells.size:
            raise InputError(f"{variable.name} has no data there. Choose another place.", "south")
        self.cells = np.unique(cells[scattered(cells.size, MOST_CELLS)])
        self.weights = variable.weights[self.cells]

    def pool(self, values: Doubles) -> Doubles:
        return self.mean(values)[..., None] if self.pooled else values

    def mean(self, values: Doubles) -> Doubles:
        """The area mean over the last axis, which holds the cells or is already pooled."""
        weights = np.isfinite(values) * self.weights[: values.shape[-1]]
        return np.nansum(values * weights, axis=-1) / np.where(
            weights.any(axis=-1), weights.sum(axis=-1), np.nan
        )

    def observed(self, model: Model, data: xr.DataArray, rows: Rows) -> Doubles:
        """Anomalies ``(time, cell)`` at some rows."""
        steps = model.axis.steps(data["time"])
        found = self.variable.climate.anomalies(model.axis, data, steps, rows, self.cells)
        return np.where(np.isfinite(found), found, np.nan)


@one_blas_thread()
def score(
    model: Model,
    inputs: Inputs,
    observed: tuple[Record, Rows],
    leads: int,
    variables: Sequence[Variable],
    box: Box,
    coverage: bool = True,
) -> xr.Dataset:
    """RMSE and correlation of the anomalies from the training climatology, by lead and by start month."""
    (record, slots), size = observed, model.dynamics.size
    rows = np.flatnonzero(model.axis.unseen(record.steps[slots]))
    starts = rows[record.complete[slots[rows]]]
    if starts.size < FEWEST_STARTS:
        raise InputError(
            f"The fit saw {' to '.join(model.period)}, and the data has {starts.size} complete times outside "
            f"that. Skill needs {FEWEST_STARTS}: give more data, or fit with an earlier train_until.",
            "data",
        )

    def some(most: int, members: int) -> Rows:
        return np.unique(
            starts[scattered(starts.size, min(most, 4 * VALUES_AT_ONCE // (leads * size * members)))]
        )

    means = forecast_runs(model, inputs, observed, some(MOST_STARTS, 1), leads)
    ensembles = coverage and forecast_runs(
        model, inputs, observed, some(MOST_ENSEMBLES, MEMBERS), leads, MEMBERS
    )
    found: dict[str, list[Doubles]] = {"rmse": [], "correlation": [], "coverage": []}
    for variable in variables:
        target = Target(variable, box)
        truth = np.full((record.steps.size + leads, target.cells.size), np.nan)
        truth[slots[rows]] = target.observed(model, means.inputs[variable.name], rows)
        sums = _sums(means, target, truth, slots)
        forecast, outcome, *squares = sums[1:] / np.where(sums[0] > 0, sums[0], np.nan)
        variances = (squares[0] - forecast**2) * (squares[1] - outcome**2)
        usable = (sums[0] >= FEWEST_FOR_CORRELATION) & (variances > 0)
        found["rmse"].append(np.sqrt(target.mean(squares[0] + squares[1] - 2 * squares[2]).clip(0)))
        found["correlation"].append(
            target.mean((squares[2] - forecast * outcome) / np.sqrt(np.where(usable, variances, np.nan)))
        )
        found["coverage"].append(
            _coverage(ensembles, target, truth, slots) if ensembles else np.full(leads, np.nan)
        )
    arrays: dict[str, Any] = {
        "coverage": (("variable", "lead"), found["coverage"], label("Share inside the 90% interval", "1"))
    }
    for name, attrs in (
        ("rmse", label("RMSE", _units(variables))),
        ("correlation", label("Correlation", "1")),
    ):
        values = np.stack(found[name], axis=1)
        arrays[name] = ("model", "variable", "lead"), values[:, :, 0], attrs
        if model.axis.year and model.axis.year >= 2:
            arrays[f"{name}_by_month"] = ("model", "variable", "month", "lead"), values[:, :, 1:], attrs
    coords = {
        "model": list(MODELS),
        "variable": [each.name for each in variables],
        "lead": leads_coordinate(leads),
    }
    time = inputs[0]["time"]
    attrs = {
        "trained": " to ".join(model.period),
        "scored": f"{dates.label(time, int(rows[0]))} to {dates.label(time, int(rows[-1]))}",
    }
    table = xr.Dataset(arrays, coords, attrs | {"starts": means.rows.size})
    return table.assign_coords(month=np.arange(1, PARTS_OF_YEAR + 1)) if "month" in table.dims else table


def _units(variables: Sequence[Variable]) -> str:
    return variables[0].units if len({each.units for each in variables}) == 1 else ""


def _sums(runs: Runs, target: Target, truth: Doubles, slots: Rows) -> Doubles:
    """Of 1, f, o, f^2, o^2 and f o, each ``(model, all and then each month, lead, cell)``."""
    leads, totals = np.arange(runs.paths.shape[1]), np.zeros(())
    kept = target.variable.lag_one[target.cells] ** (leads[:, None] + 1)
    for block in blocks((runs.rows.size, leads.size, target.cells.size), VALUES_AT_ONCE // 16):
        starts = slots[runs.rows[block]]
        own = runs.anomalies(
            target.variable, np.arange(block.start, block.stop), leads, np.zeros(1, int), target.cells
        )
        now, outcome = truth[starts, None], target.pool(truth[starts[:, None] + leads + 1])
        forecast = target.pool(np.array(np.broadcast_arrays(own[:, :, 0], now, now * kept)))
        known = np.isfinite(forecast.sum(axis=0) + outcome)
        f, o, one = np.broadcast_arrays(np.where(known, forecast, 0), np.where(known, outcome, 0), known)
        months = runs.model.axis.months(runs.steps[block])
        groups = np.vstack([months > 0, months == np.arange(1, PARTS_OF_YEAR + 1)[:, None]]).astype(float)
        totals = totals + [
            np.tensordot(groups, each, (1, 1)).swapaxes(0, 1) for each in (one, f, o, f * f, o * o, f * o)
        ]
    return totals


def _coverage(runs: Runs, target: Target, truth: Doubles, slots: Rows) -> Doubles:
    leads, inside, cases = np.arange(runs.paths.shape[1]), np.zeros(()), np.zeros(())
    for block in blocks((runs.rows.size, leads.size, MEMBERS, target.cells.size)):
        members = runs.anomalies(
            target.variable, np.arange(block.start, block.stop), leads, np.arange(MEMBERS), target.cells
        )
        outcome = target.pool(truth[slots[runs.rows[block], None] + leads + 1])
        below = (target.pool(members) < outcome[:, :, None]).sum(axis=2)
        inside = inside + ((below >= OUTSIDE) & (below <= MEMBERS - OUTSIDE)).sum(axis=0)
        cases = cases + np.isfinite(outcome).sum(axis=0)
    return target.mean(inside / np.where(cases > 0, cases, np.nan))
