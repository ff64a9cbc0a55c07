"""The maps and the phase plane of a joint fit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from driftmap.axes import dates
from driftmap.core.arrays import Singles
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.core.lazy import Key, derive
from driftmap.core.quantity import Average, Quantity
from driftmap.core.result import Query, ResultView
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.states import count_edges
from driftmap.fields.joint.method import Joint
from driftmap.fields.joint.planes import interpolate
from driftmap.fields.mapped import MappedResult, as_quantity
from driftmap.fields.methods.base import cut_to_table
from driftmap.fields.methods.windowed import window_summary
from driftmap.fields.tables.queries import Moment
from driftmap.figures.builders import Figure, chart
from driftmap.figures.joint import phase_plane

DRIFT = "The expected change, given the values of both variables."
DIFFUSION = "The size of the random change, given the values of both variables."
QUANTITIES = {
    "noise_correlation": "How closely the two variables' random changes go together, from -1 to 1.",
    "noise_direction": "The direction of the strongest random changes, in the variables' own units: "
    "0 degrees moves only the first, and 90 or -90 only the second.",
    "noise_covariance": "The off-diagonal term of the diffusion matrix.",
    "drift_x": DRIFT,
    "drift_y": DRIFT,
    "diffusion_x": DIFFUSION,
    "diffusion_y": DIFFUSION,
}
PLANE_POINTS = 17
PLANE_FRAMES_VALUES = 2**20
PLANE_PERCENTILES = (0.5, 99.5)


def _phase_plane(result: "JointResult", query: Moment) -> xr.Dataset:
    """The drift vector and the noise at one time, over a mesh of both variables' values."""
    return result.phase_plane(query.time)


def _draw_phase_plane(result: "JointResult", query: Moment) -> Figure:
    """The drift as arrows and the noise as ellipses at one time, over where both variables' values lie."""
    time = result.first["time"]
    when = dates.label(time, dates.locate(time, query.time) if query.time else 0)
    try:
        return phase_plane(result.phase_plane(when))
    except InputError as no_estimate:  # playback passes such times
        return chart(f"Phase plane, {when}", [], note=str(no_estimate))


class JointResult(MappedResult):
    """The drift vector and diffusion matrix of two variables, ``x`` and ``y``.

    The matrix is ``[[diffusion_x^2, c], [c, diffusion_y^2]]`` with ``c`` the ``noise_covariance``. That is
    built from a correlation within [-1, 1], so the matrix is always positive semidefinite.
    """

    methods = (Joint,)
    description_route = "/joint"
    tables: ClassVar[Mapping[str, ResultView]] = {
        **MappedResult.tables,
        "phase-plane": ResultView(_phase_plane, Moment),
    }
    figures: ClassVar[Mapping[str, ResultView]] = {
        **MappedResult.figures,
        "phase-plane": ResultView(_draw_phase_plane, Moment),
    }

    def __init__(self, table: xr.Dataset, first: xr.DataArray, second: xr.DataArray) -> None:
        self.first, self.second = cut_to_table(first, table), cut_to_table(second, table)
        super().__init__(table, self.first, self.second)

    def __repr__(self) -> str:
        attrs = self.table.attrs
        return (
            f"<JointResult of {attrs['variable']} (x) and {attrs['partner']} (y): K {attrs['K']}, "
            f"window {attrs['window']}, step {attrs['step']}, {self.first.sizes['time']} times>"
        )

    @property
    def title(self) -> str:
        return f"Joint fit of {self.table.attrs['variable']} (x) and {self.table.attrs['partner']} (y)"

    @cached_property
    def quantities(self) -> Mapping[str, Quantity]:
        found = {name: as_quantity(self._field(name), meaning) for name, meaning in QUANTITIES.items()}
        direction = replace(found["noise_direction"], average=self._mean_direction, limits=(-90, 90))
        return found | {"noise_direction": replace(direction, scale="diverging")}

    def summary(self) -> dict[str, str]:
        attrs = self.table.attrs
        return {"x": attrs["variable"], "y": attrs["partner"]} | window_summary(attrs)

    def details(self) -> dict[str, Any]:
        return {"x": self.table.attrs["variable"], "y": self.table.attrs["partner"]}

    def maps(self) -> xr.Dataset:
        """Every quantity on the data's own dimensions. Lazy: select first, then take ``.values``."""
        return self.export(Query())

    def _field(self, name: str) -> xr.DataArray:
        def compute(key: Key) -> Singles:
            x, y = (data.variable[key].values for data in self.inputs)
            place = xr.Variable(self.first.dims[1:], self._effects["correlation_by_place"])[key[1:]].values
            return self._evaluate(name, key[0], _flat(x), _flat(y), place.reshape(-1)).reshape(x.shape)

        held = 4 * self.table.sizes["knot_x"] * self.table.sizes["knot_y"]
        return derive(self.first, compute, name, self._attrs(name) | synthetic_mark(self.table), held)

    def _mean_direction(self, mean: Average) -> xr.DataArray:
        """Angles do not average, since -90 and 90 degrees are one direction. The matrix does."""
        x, y, covariance = (
            mean(self.quantities[name].compute())
            for name in ("diffusion_x", "diffusion_y", "noise_covariance")
        )
        direction = x.copy(data=leading_direction(x.values**2, y.values**2, covariance.values))
        return direction.rename("noise_direction").assign_attrs(self._attrs("noise_direction"))

    def phase_plane(self, time: Any = None) -> xr.Dataset:
        """Every quantity at one date over a regular mesh of the two values, for an average place.

        ``share`` is the part of the window's values nearest to each point; where it is 0 there is no data.
        """
        index = 0 if time is None else dates.locate(self.first["time"], time)
        x, y = self._window_values(index)
        if not x.size:
            raise InputError("That time has no estimate. Choose another.", "time")
        axes = [_regular_axis(values) for values in (x, y)]
        mesh = [np.float32(values).reshape(1, -1) for values in np.meshgrid(*axes)]
        shape, rows = (PLANE_POINTS, PLANE_POINTS), slice(index, index + 1)
        variables = {
            name: (
                ("y", "x"),
                self._evaluate(name, rows, mesh[0], mesh[1], 0).reshape(shape),
                self._attrs(name),
            )
            for name in QUANTITIES
        }
        ranges = [(axis[0] - (axis[1] - axis[0]) / 2, axis[-1] + (axis[1] - axis[0]) / 2) for axis in axes]
        share = np.histogram2d(y, x, PLANE_POINTS, ranges[::-1])[0] / x.size
        variables["share"] = (
            ("y", "x"),
            share.astype("f4"),
            {"long_name": "Share of the values", "units": "1"},
        )
        coords = {a: (a, axis, self.table[f"knots_{a}"].attrs) for a, axis in zip("xy", axes, strict=True)}
        return xr.Dataset(
            variables, coords, dict(self.table.attrs, when=dates.label(self.first["time"], index))
        )

    def _window_values(self, index: int) -> tuple[Singles, Singles]:
        """Pairs of values from all over one time's window."""
        record = FieldRecord.of(self.first)
        if index >= record.steps:
            return np.empty(0, np.float32), np.empty(0, np.float32)
        first, stop = (bound[index] for bound in record.windows(int(self.table.attrs["window"])))
        rows = slice(first, stop, 1 + (stop - first) * record.cells // PLANE_FRAMES_VALUES)
        x, y = (_flat(data.variable[rows].values) for data in (self.first, self.second))
        valid = np.isfinite(x + y)
        return x[valid], y[valid]

    def _evaluate(self, name: str, rows: Any, x: Singles, y: Singles, place: Singles | float) -> Singles:
        if name.startswith("drift"):
            return self._between_knots([name], rows, x, y, 1)[0]
        if name.startswith("diffusion"):
            return np.sqrt(self._between_knots([name], rows, x, y, 2)[0].clip(0))
        variances = self._between_knots(["diffusion_x", "diffusion_y"], rows, x, y, 2).clip(0)
        correlation = interpolate(x, y, *self._state_effect)[0]
        correlation += self._effects["correlation_in_time"][rows, None] + place
        correlation = np.where((variances > 0).all(axis=0), correlation.clip(-1, 1), np.float32(np.nan))
        if name == "noise_correlation":
            return correlation
        covariance = np.nan_to_num(correlation) * np.sqrt(variances).prod(axis=0)
        if name == "noise_covariance":
            return covariance
        return leading_direction(variances[0], variances[1], covariance)

    def _between_knots(self, names: list[str], rows: Any, x: Singles, y: Singles, power: int) -> Singles:
        def stacked(names: list[str]) -> Singles:
            return np.stack([self.table.variables[name][rows].values for name in names], axis=1, dtype="f4")

        return interpolate(x, y, stacked(["knots_x", "knots_y"]), stacked(names) ** power)

    @cached_property
    def _effects(self) -> dict[str, Singles]:
        return {name: self.table[name].values for name in ("correlation_in_time", "correlation_by_place")}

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

    def _attrs(self, name: str) -> dict[str, str]:
        attrs = self.table.attrs
        if name in self.table:
            return dict(self.table[name].attrs)
        if name == "noise_correlation":
            return {"long_name": "Noise correlation", "units": "1"}
        if name == "noise_direction":
            words = f"Leading noise direction, from {attrs['variable']} towards {attrs['partner']}"
            return {"long_name": words, "units": "degree"}
        units = [attrs.get(f"{role}_units", "") for role in ("variable", "partner")]
        product = " ".join([*(unit for unit in units if unit not in ("", "1")), f"{attrs['time_unit']}-1"])
        return {"long_name": "Noise covariance", "units": product}


def leading_direction(variance_x: Any, variance_y: Any, covariance: Any) -> Any:
    """The angle from the x axis of the diffusion matrix's leading eigenvector, from -90 to 90 degrees."""
    return np.degrees(np.arctan2(2 * covariance, variance_x - variance_y)) / 2


def _flat(values: ArrayLike) -> Singles:
    frames = np.ascontiguousarray(values, np.float32)
    return frames.reshape(len(frames), -1)


def _regular_axis(values: Singles) -> np.ndarray:
    low, high = np.percentile(values, PLANE_PERCENTILES).astype(float)
    return np.linspace(low, high if high > low else low + max(1, abs(low)), PLANE_POINTS)
