"""A fitted local joint model: two local models, their coupling, and the correlation of their noises."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.kernel import kernel
from driftmap.core.labels import label
from driftmap.fields.binning.curves import Rows
from driftmap.fields.joint.base import ROLES, JointModel, Scatter
from driftmap.fields.local.cell_curves import fitted_series, in_the_same_season, typical_cell
from driftmap.fields.local.model import Evaluation, LocalModel, combine
from driftmap.fields.methods.local import Local

Value = TypeVar("Value")

OTHER = {"x": "y", "y": "x"}
WORKING_VALUES = 128
COUPLING = (
    "What one unit of the other variable's anomaly adds to this one's drift, in this cell and season. "
    "It is 0 where the record does not support it."
)


def part_of(both: Mapping[Any, Value], axis: str) -> dict[str, Value]:
    """One variable's entries, without the ``_x`` or ``_y`` that ends their names."""
    return {name[:-2]: value for name, value in both.items() if name.endswith(f"_{axis}")}


def coupling_units(attrs: Mapping[Any, Any], axis: str, per_time: bool = True) -> str:
    own, other = (attrs[f"{ROLES[each]}_units"] for each in (axis, OTHER[axis]))
    parts = [own if own != "1" else "", f"({other})-1" if other not in ("", "1") else ""] * (own != other)
    return " ".join(filter(None, [*parts, f"{attrs['time_unit']}-1" * per_time])) or "1"


class _Side(Evaluation):
    """One variable's part of the model."""

    def seasonal(self, name: str) -> Singles:
        """A coupling or the correlation, which do not act while the cell rests at a bound."""
        return self._unless_resting(combine(self._cycle_terms, self._of(name)), np.float32(0))


class CoupledModel(JointModel):
    def __init__(self, table: xr.Dataset, method: Local, other_steps: Doubles | None = None) -> None:
        super().__init__(table)
        self._method, self._other_steps = method, other_steps

    @cached_property
    def models(self) -> dict[str, LocalModel]:
        def read(axis: str) -> LocalModel:
            shared = {name: self.table.variables[name] for name in ("correlation", "time")}
            return self._method.read(xr.Dataset(part_of(self.table.variables, axis) | shared))

        return {axis: read(axis) for axis in "xy"}

    @property
    def own_quantities(self) -> Mapping[str, dict[str, str]]:
        attrs = self.table.attrs
        names = {axis: attrs[f"{role}_long_name"] for axis, role in ROLES.items()}
        return {
            f"coupling_{axis}": label(
                f"Coupling of {names[axis]} to {names[other]}", coupling_units(attrs, axis)
            )
            | {"comment": COUPLING}
            for axis, other in OTHER.items()
        }

    @property
    def working_values(self) -> int:
        return WORKING_VALUES

    def summary(self) -> dict[str, str]:
        x, y = (self._method.summary(part_of(self.table.attrs, axis)) for axis in "xy")
        both = {name: (x.get(name, "0"), y.get(name, "0")) for name in x | y}
        return {"Fit": "local"} | {
            name: own if own == other else f"{own} (x), {other} (y)" for name, (own, other) in both.items()
        }

    def drift(self, axis: str, rows: Rows, cells: Indices | None, x: Singles, y: Singles) -> Singles:
        sides = self._sides(rows, cells, x, y)
        own, other = sides[axis], sides[OTHER[axis]]
        with np.errstate(over="ignore", invalid="ignore"):
            drift = own.seasonal("coupling")
            drift *= other.anomaly
            drift /= self._dt
            drift += own.drift
        return self._where_known(drift, sides)

    def variances(self, axes: str, rows: Rows, cells: Indices | None, x: Singles, y: Singles) -> Singles:
        sides = self._sides(rows, cells, x, y)
        variances = np.empty((len(axes), *x.shape), np.float32)
        with np.errstate(over="ignore"):
            for axis, own in zip(axes, variances, strict=True):
                self._where_known(np.square(sides[axis].diffusion, out=own), sides)
        return variances

    def correlation(self, rows: Rows, cells: Indices | None, x: Singles, y: Singles) -> Singles:
        of_x, of_y = (side.seasonal("correlation") for side in self._sides(rows, cells, x, y).values())
        of_x[of_y == 0] = 0
        return np.tanh(of_x, out=of_x)

    def scatter(self, first: xr.DataArray, second: xr.DataArray, index: int, cell: int | None) -> Scatter:
        """One cell's anomalies in this season of every year, laid on this time's climatology."""
        cell = typical_cell(self.models["x"]) if cell is None else cell
        pairs = zip(self.models.values(), (first, second), strict=True)
        series = (fitted_series(model, data, cell)[:, None] for model, data in pairs)
        sides = self._sides(slice(None), np.array([cell]), *series).values()
        valid = np.flatnonzero(np.isfinite(sum(side.anomaly[:, 0] for side in sides)))
        chosen = in_the_same_season(self.models["x"], valid, index)
        x, y = (side.climatology[index, 0] + side.anomaly[chosen, 0] for side in sides)
        return Scatter(x, y, cell, "this cell in the same season of every year")

    def at_other_times(self, time: xr.DataArray) -> "CoupledModel":
        return CoupledModel(self.table, self._method, self.models["x"].steps_of(time))

    def own_quantity(self, name: str, rows: Rows, cells: Indices | None, x: Singles, y: Singles) -> Singles:
        sides, axis = self._sides(rows, cells, x, y), name.removeprefix("coupling_")
        return self._where_known(sides[axis].seasonal("coupling") / self._dt, sides)

    @property
    def _dt(self) -> np.float32:
        return np.float32(self.models["x"].clock.step.size)

    def _sides(self, rows: Rows, cells: Indices | None, *values: Singles) -> dict[str, _Side]:
        assert cells is not None
        steps = (self.models["x"].clock.steps if self._other_steps is None else self._other_steps)[rows]
        return {
            axis: _Side(self.models[axis], steps, cells, own) for axis, own in zip("xy", values, strict=True)
        }

    def _where_known(self, found: Singles, sides: dict[str, _Side]) -> Singles:
        """In place: both values must be there, and no increment follows the record's last time."""
        x, y = sides["x"], sides["y"]
        _blank_missing(found, x.x, y.x)
        if self._other_steps is None:
            found[x.steps == x.model.clock.steps[-1]] = np.nan
        return found


@kernel()
def _blank_missing(found: Singles, x: Singles, y: Singles) -> None:
    for time in range(len(found)):
        for cell in range(found.shape[1]):
            found[time, cell] += x[time, cell] * np.float32(0) + y[time, cell] * np.float32(0)
