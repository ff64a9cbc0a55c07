"""Forecasts and free runs of a model, as scores and then as each variable's own values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.core import limits
from driftmap.core.analysis import Inputs
from driftmap.core.arrays import Doubles
from driftmap.core.effort import declare_heavy
from driftmap.core.errors import InputError
from driftmap.core.labels import label
from driftmap.core.lazy import Positions, indexed_variable
from driftmap.core.threads import one_blas_thread
from driftmap.core.tiles import spaced
from driftmap.systems.axis import Record
from driftmap.systems.dynamics import Drift
from driftmap.systems.model import Model
from driftmap.systems.regression import blocks_of
from driftmap.systems.variables import Variable

MEAN_PAIRS = 8  # of opposite runs, whose mean is a quadratic model's forecast
CALIBRATION_STARTS, CALIBRATION_MEMBERS = 80, 32  # in each block
SPREAD_FACTORS = (0.7, 3.0)
VALUES_AT_ONCE = 2**22
EAGER_VALUES = 2**24
MOST_LIGHT_STEPS = 60  # starts by leads; a server gives more to a worker

Rows = NDArray[np.intp]


def mean_paths(model: Model, record: Record, starts: Rows, leads: int) -> Doubles:
    """The expected scores, ``(start, lead, variable, 1)``.

    A linear model needs one run without noise. A quadratic one averages runs with opposite noise, which is
    the same at every start, so that a forecast does not depend on the other starts.
    """
    size, dynamics = model.dynamics.size, model.dynamics
    _require_room(starts.size, leads, size, 1)
    normals = np.zeros((leads, size, 1))
    if len(dynamics.drift.pairs):
        normals = np.random.default_rng(0).standard_normal((leads, size, MEAN_PAIRS))
        normals /= np.sqrt((normals**2).mean(axis=-1, keepdims=True))
        normals = np.concatenate([normals, -normals], axis=-1)
    parts = np.array_split(starts, 1 + starts.size * normals.size // VALUES_AT_ONCE)
    runs = (dynamics.forecast(record, part, np.tile(normals, (part.size, 1, 1, 1))) for part in parts)
    return np.concatenate([paths.mean(axis=-1, keepdims=True) for paths in runs])


def spread_factors(model: Model, leads: int) -> Doubles:
    """``(lead, variable)``: the error of forecasts in held-out blocks, over the spread of their ensembles."""
    record, drift, random = model.record, model.dynamics.drift, np.random.default_rng(0)
    rows, later = record.pairs(), np.pad(record.states, ((0, leads), (0, 0)), constant_values=np.nan)
    errors, variances = np.zeros((2, leads, model.dynamics.size))
    most = min(CALIBRATION_STARTS, 2 * VALUES_AT_ONCE // (errors.size * CALIBRATION_MEMBERS))
    for block, coefficients in zip(blocks_of(rows.size), model.refits, strict=True):
        starts = rows[block][spaced(block.stop - block.start, most)]
        refit = replace(model.dynamics, drift=Drift.of(coefficients, drift.pairs, drift.theta, drift.reach))
        paths = refit.forecast(
            record, starts, random.standard_normal((starts.size, *errors.shape, CALIBRATION_MEMBERS))
        )
        missed = paths.mean(axis=-1) - later[starts[:, None] + np.arange(1, leads + 1)]
        errors += np.nansum(missed**2, axis=0) / (1 + 1 / CALIBRATION_MEMBERS)
        variances += (paths.var(axis=-1, ddof=1) * np.isfinite(missed)).sum(axis=0)
    return np.sqrt(np.divide(errors, variances, np.ones_like(errors), where=variances > 0)).clip(
        *SPREAD_FACTORS
    )


@dataclass(frozen=True)
class Runs:
    """Scores ``(start, lead, variable, member)``, and all else that turns them into a variable's values.

    What a field's modes leave decays from its value at the start's row of any ``inputs``. Its noise is one
    number for the whole map, from ``draws``: right in each cell, and too large for a box's mean.
    """

    model: Model
    paths: Doubles
    draws: Doubles
    steps: Doubles
    """At each start."""
    inputs: Mapping[str, xr.DataArray]
    rows: Rows
    states: Doubles
    """At each start."""

    @property
    def origin(self) -> dict[str, str]:
        """The attributes of a forecast from one start: its date, and whether the fit saw nothing after it."""
        time, axis = next(iter(self.inputs.values()))["time"], self.model.axis
        held_out = axis.unseen(self.steps + 1)[0]
        return {"start": dates.label(time, int(self.rows[0])), "held_out": str(held_out).lower()}

    def anomalies(self, variable: Variable, starts: Rows, leads: Rows, members: Rows, cells: Rows) -> Doubles:
        """``(start, lead, member, cell)``, at ascending positions."""
        own, patterns = self.model.columns[variable.name], variable.patterns[:, cells]
        scores = self.paths[:, :, own][np.ix_(starts, leads)][..., members]
        values = scores.swapaxes(2, 3) @ patterns
        if not variable.is_field:
            return values
        kept = variable.rest_lag_one[cells] ** (leads[:, None, None] + 1) * bool(self.inputs)
        values += self.draws[np.ix_(starts, leads, members)][..., None] * (
            variable.rest_spread[cells] * np.sqrt(1 - kept**2)
        )
        if self.inputs:
            data, axis = self.inputs[variable.name], self.model.axis
            seen = variable.climate.anomalies(axis, data, axis.steps(data["time"]), self.rows[starts], cells)
            rest = seen - self.states[starts, own] @ patterns
            values += kept * np.where(np.isfinite(rest), rest, 0)[:, None, None]
        return np.where(variable.weights[cells] > 0, values, np.nan)

    def to_dataset(self, dims: Mapping[str, int], coords: Mapping[str, Any], anomalies: bool) -> xr.Dataset:
        """Each variable on ``dims``, which name the start (0), lead (1) and member (2), or two of them."""
        if taken := self.model.columns.keys() & {*dims, *coords}:
            raise InputError(
                f"The variable {min(taken)!r} has the name of an axis of this result. Rename it.", "data"
            )
        arrays = {each.name: self._array(each, dims, anomalies) for each in self.model.variables}
        grids = [each.cells().coords for each in self.model.variables if each.is_field]
        return xr.Dataset(arrays, {**coords, **(grids[0] if grids else {})}, self.model.mark)

    def _array(self, variable: Variable, dims: Mapping[str, int], anomalies: bool) -> xr.Variable:
        order, grid = list(dims.values()), variable.cells() if variable.is_field else None
        lengths = [self.paths.shape[(0, 1, 3)[axis]] for axis in order]

        def select(positions: Positions) -> Doubles:
            wanted = dict(zip(order, positions, strict=False))
            starts, leads, members = (wanted.get(axis, np.zeros(1, np.intp)) for axis in range(3))
            cells = np.zeros((), np.intp) if grid is None else grid.values[np.ix_(*positions[-2:])]
            values = self.anomalies(variable, starts, leads, members, cells.ravel())
            if not anomalies:
                steps = self.steps[starts, None] + leads + 1
                values += variable.climate.at(self.model.axis, steps, cells.ravel())[:, :, None]
            values = np.moveaxis(values, order, range(len(order)))
            return values.reshape(values.shape[: len(order)] + cells.shape)

        attrs = label(f"{variable.long_name}, anomaly" if anomalies else variable.long_name, variable.units)
        if grid is None:
            return xr.Variable(list(dims), select([np.arange(length) for length in lengths]), attrs)
        lazy = indexed_variable([*dims, *grid.dims], [*lengths, *grid.shape], select, attrs=attrs)
        return lazy.load() if lazy.size <= EAGER_VALUES else lazy


@one_blas_thread()
def forecast_runs(
    model: Model,
    inputs: Inputs,
    observed: tuple[Record, Rows],
    rows: Rows,
    leads: int,
    members: int | None = None,
    seed: int = 0,
) -> Runs:
    """From some ``rows`` of the inputs: the mean, or with ``members`` an ensemble of calibrated spread."""
    if rows.size * leads > MOST_LIGHT_STEPS:
        declare_heavy()
    record, starts, random = observed[0], observed[1][rows], np.random.default_rng(seed)
    if members is None:
        paths = mean_paths(model, record, starts, leads)
        draws = np.zeros((starts.size, leads, 1))
    else:
        shape = starts.size, leads, model.dynamics.size, members
        _require_room(*shape)
        paths = model.dynamics.forecast(record, starts, random.standard_normal(shape))
        paths -= (centre := paths.mean(axis=-1, keepdims=True))
        paths *= spread_factors(model, leads)[..., None]
        paths += centre
        draws = np.broadcast_to(
            random.standard_normal((starts.size, 1, members)), (starts.size, leads, members)
        )
    named = {each.name: data for each, data in zip(model.variables, inputs, strict=True)}
    return Runs(model, paths, draws, record.steps[starts], named, rows, record.states[starts])


def free_runs(model: Model, steps: int, members: int, seed: int) -> Runs:
    count, cure = steps * members * model.dynamics.size, "Choose fewer steps or members."
    limits.require_at_most(count, limits.MAX_SYSTEM_FORECAST_VALUES, "Simulated values", cure, "steps")
    random = np.random.default_rng(seed)
    paths = model.dynamics.simulate(model.record, steps, members, random)[None]
    draws = random.standard_normal((1, steps, members))
    return Runs(model, paths, draws, np.array([model.axis.last]), {}, np.empty(0, np.intp), np.empty(0))


def _require_room(starts: int, leads: int, size: int, members: int) -> None:
    limits.require_at_most(
        starts * leads * size * members,
        limits.MAX_SYSTEM_FORECAST_VALUES,
        "Starts by leads by variables by members",
        "Choose a shorter period, or fewer leads or members.",
        "leads",
    )
