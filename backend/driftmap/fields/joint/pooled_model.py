"""A fitted pooled joint model, evaluated at any times, cells and values."""

from functools import cached_property

import numpy as np
import xarray as xr

from driftmap.core.arrays import Indices, Singles
from driftmap.fields.binning.curves import Rows
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.states import count_edges
from driftmap.fields.joint.base import JointModel, Scatter
from driftmap.fields.joint.planes import interpolate
from driftmap.fields.methods.windowed import window_summary

PLANE_FRAMES_VALUES = 2**20


class PooledModel(JointModel):
    @property
    def working_values(self) -> int:
        return 4 * self.table.sizes["knot_x"] * self.table.sizes["knot_y"]

    def summary(self) -> dict[str, str]:
        return {"Fit": "pooled"} | window_summary(self.table.attrs)

    def drift(self, axis: str, rows: Rows, cells: Indices | None, x: Singles, y: Singles) -> Singles:
        return self._between_knots([f"drift_{axis}"], rows, x, y, 1)[0]

    def variances(self, axes: str, rows: Rows, cells: Indices | None, x: Singles, y: Singles) -> Singles:
        return self._between_knots([f"diffusion_{axis}" for axis in axes], rows, x, y, 2).clip(0)

    def correlation(self, rows: Rows, cells: Indices | None, x: Singles, y: Singles) -> Singles:
        in_time, by_place = self._effects
        correlation = interpolate(x, y, *self._state_effect)[0]
        correlation += in_time[rows, None] + (0 if cells is None else by_place[cells])
        return correlation.clip(-1, 1)

    def scatter(self, first: xr.DataArray, second: xr.DataArray, index: int, cell: int | None) -> Scatter:
        """Pairs of values from all over one time's window."""
        record = FieldRecord.of(first)
        steps = record.window(index, int(self.table.attrs["window"]))
        rows = slice(
            steps.start, steps.stop, 1 + (steps.stop - steps.start) * record.cells // PLANE_FRAMES_VALUES
        )
        x, y = (np.asarray(data.variable[rows].values, np.float32) for data in (first, second))
        valid = np.isfinite(x + y)
        return Scatter(x[valid], y[valid], cell, "all cells in this time's window")

    def _between_knots(self, names: list[str], rows: Rows, x: Singles, y: Singles, power: int) -> Singles:
        def stacked(*names: str) -> Singles:
            return np.stack([self.table.variables[name][rows].values for name in names], axis=1, dtype="f4")

        return interpolate(x, y, stacked("knots_x", "knots_y"), stacked(*names) ** power)

    @cached_property
    def _effects(self) -> tuple[Singles, Singles]:
        return self.table["correlation_in_time"].values, self.table["correlation_by_place"].values.reshape(-1)

    @cached_property
    def _state_effect(self) -> tuple[Singles, Singles]:
        """Knots at the bins' centres, and the effect there, as one row for ``interpolate``."""
        edges = np.array([self.table[f"edges_{axis}"].values for axis in "xy"], np.float32)
        centres = (edges[:, :-1] + edges[:, 1:]) / 2
        for own, around in zip(centres, edges, strict=True):
            last = count_edges(own) - 1
            if last > 2:  # most of an outer bin's values lie near its inner edge
                own[0] = max(own[0], 2 * around[1] - own[1])
                own[last] = min(own[last], 2 * around[last] - own[last - 1])
        return centres[None], np.array(self.table["correlation_by_state"].values, np.float32)[None, None]
