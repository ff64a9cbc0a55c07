"""The maps and the phase plane of a joint fit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from driftmap.axes import dates
from driftmap.axes.grid import cell_of
from driftmap.core.analysis import Inputs
from driftmap.core.arrays import Singles
from driftmap.core.errors import InputError
from driftmap.core.labels import label, short_name, synthetic_mark
from driftmap.core.lazy import Key, derive, shared
from driftmap.core.quantity import Average, Quantity
from driftmap.core.result import Query, ResultView
from driftmap.fields.fitted import cell_numbers, place_of_cell, require_alike
from driftmap.fields.joint.base import ROLES, JointModel, JointValues, leading_direction
from driftmap.fields.joint.method import Joint, model_of
from driftmap.fields.lineage import with_lineage
from driftmap.fields.mapped import MappedResult, as_quantity
from driftmap.fields.methods.base import ESTIMATED, coefficient_attrs, cut_to_table, require_pair
from driftmap.fields.tables.queries import Moment, Point
from driftmap.figures.builders import Figure, chart
from driftmap.figures.joint import phase_plane
from driftmap.readers import as_analysis_ready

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
PLANE_PERCENTILES = (0.5, 99.5)


class PlaneQuery(Point, Moment):
    """Without a point, the plane is a typical cell's or, if the fit pools them, an average place's."""


def _phase_plane(result: "JointResult", query: PlaneQuery) -> xr.Dataset:
    """The drift vector and the noise at one time, over a mesh of both variables' values."""
    return result.phase_plane(query.time, query.lat, query.lon)


def _draw_phase_plane(result: "JointResult", query: PlaneQuery) -> Figure:
    """The drift as arrows and the noise as ellipses at one time, over where both variables' values lie."""
    time = result.first["time"]
    when = dates.label(time, dates.locate(time, query.time) if query.time else 0)
    result.cell_at(query.lat, query.lon)  # a point that is not on the grid is an error
    try:
        return phase_plane(result.phase_plane(when, query.lat, query.lon))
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
        "phase-plane": ResultView(_phase_plane, PlaneQuery, needs_point=False),
    }
    figures: ClassVar[Mapping[str, ResultView]] = {
        **MappedResult.figures,
        "phase-plane": ResultView(_draw_phase_plane, PlaneQuery, needs_point=False),
    }

    def __init__(self, table: xr.Dataset, first: xr.DataArray, second: xr.DataArray) -> None:
        self.first, self.second = cut_to_table(first, table), cut_to_table(second, table)
        super().__init__(table, self.first, self.second)
        self.model = model_of(table)

    def __repr__(self) -> str:
        attrs = self.table.attrs
        facts = [f"step {attrs['step']}", f"{self.first.sizes['time']} times"]
        facts += [
            f"{label if label == 'K' else label.lower()} {text}"
            for label, text in self.model.summary().items()
        ]
        return f"<JointResult of {attrs['variable']} (x) and {attrs['partner']} (y): {', '.join(facts)}>"

    @property
    def title(self) -> str:
        return f"Joint fit of {self.table.attrs['variable']} (x) and {self.table.attrs['partner']} (y)"

    @cached_property
    def quantities(self) -> Mapping[str, Quantity]:
        field = partial(self._field, model=self.model, pair=self.inputs)
        found = {name: as_quantity(field(name), meaning) for name, meaning in QUANTITIES.items()}
        direction = replace(found["noise_direction"], average=self._mean_direction, limits=(-90, 90))
        own = {name: as_quantity(field(name), scale="diverging") for name in self.model.own_quantities}
        return found | {"noise_direction": replace(direction, scale="diverging")} | own

    def computable(self, query: Query) -> list[Quantity]:
        """At a place, everything. Maps of every time are large, so they hold what both fits have."""
        return [
            self.quantities[name] for name in (self.quantities if isinstance(query, Point) else QUANTITIES)
        ]

    def summary(self) -> dict[str, str]:
        attrs = self.table.attrs
        names = {axis: short_name(attrs[role], attrs[f"{role}_long_name"]) for axis, role in ROLES.items()}
        return names | self.model.summary()

    def details(self) -> dict[str, Any]:
        return {"x": self.table.attrs["variable"], "y": self.table.attrs["partner"]}

    def maps(self) -> xr.Dataset:
        """The drift vector and the diffusion matrix at every value. Lazy: select, then take ``.values``."""
        return self.export(Query())

    def predict(self, first: xr.DataArray, second: xr.DataArray) -> xr.Dataset:
        """A local fit's ``maps`` for other times of both variables, with the same grid, step and units."""
        pair = as_analysis_ready(first), as_analysis_ready(second)
        require_pair(pair)
        for fitted, other in zip(self.inputs, pair, strict=True):
            require_alike(fitted, other, self.table.attrs["step"])
        model = self.model.at_other_times(pair[0]["time"])
        maps = {name: self._field(name, model, pair) for name in QUANTITIES}
        return xr.Dataset(maps, attrs=dict(self.table.attrs))

    def _field(self, name: str, model: JointModel, pair: Inputs) -> xr.DataArray:
        def at(key: Key) -> JointValues:
            x, y = (data.variable[key].values for data in pair)
            return JointValues(model, key[0], self._cells.variable[key[1:]].values.reshape(-1), x, y)

        def compute(key: Key) -> Singles:
            return shared(model, key, partial(at, key))[name]

        marks = synthetic_mark(self.table) | synthetic_mark(pair[0]) | synthetic_mark(pair[1])
        array = derive(pair[0], compute, name, self._attrs(name) | marks, model.working_values)
        coefficient, _, axis = name.partition("_")
        if coefficient not in ESTIMATED:
            return with_lineage(array, pair[0])
        return with_lineage(array.rename(coefficient), pair[list(ROLES).index(axis)]).rename(name)

    @cached_property
    def _cells(self) -> xr.DataArray:
        return cell_numbers(self.first)

    def cell_at(self, lat: float | None, lon: float | None) -> int | None:
        """A point's position in a flattened map, if there is a point."""
        return None if lat is None and lon is None else int(self._cells.values[cell_of(self.first, lat, lon)])

    def _mean_direction(self, mean: Average) -> xr.DataArray:
        """Angles do not average, since -90 and 90 degrees are one direction. The matrix does."""

        def variance(name: str) -> xr.DataArray:
            noise = self.quantities[name].compute()
            return derive(noise, lambda key: noise.variable[key].values ** 2, name, noise.attrs)

        x, y = (mean(variance(name)) for name in ("diffusion_x", "diffusion_y"))
        covariance = mean(self.quantities["noise_covariance"].compute())
        direction = x.copy(data=leading_direction(x.values, y.values, covariance.values))
        return direction.rename("noise_direction").assign_attrs(self._attrs("noise_direction"))

    def phase_plane(self, time: Any = None, lat: float | None = None, lon: float | None = None) -> xr.Dataset:
        """The drift and the noise at one date and point, over a regular mesh of the two values.

        Without a point it is for a typical cell or, if the fit pools them, for an average place.
        ``share`` is the part of the values nearest to each point of the mesh; where it is 0 there is no data.
        """
        index = 0 if time is None else dates.locate(self.first["time"], time)
        x, y, cell, source = self.model.scatter(self.first, self.second, index, self.cell_at(lat, lon))
        if not x.size or index == self.first.sizes["time"] - 1:
            raise InputError("That time has no estimate. Choose another.", "time")
        axes = [_regular_axis(values) for values in (x, y)]
        mesh = [values[None] for values in np.meshgrid(*axes)]
        rows, cells = slice(index, index + 1), None if cell is None else np.full(PLANE_POINTS**2, cell)
        variables = {
            name: (("y", "x"), self.model.evaluate(name, rows, cells, *mesh)[0], self._attrs(name))
            for name in QUANTITIES
        }
        ranges = [(axis[0] - (axis[1] - axis[0]) / 2, axis[-1] + (axis[1] - axis[0]) / 2) for axis in axes]
        share = np.histogram2d(y, x, PLANE_POINTS, ranges[::-1])[0] / x.size
        variables["share"] = (
            ("y", "x"),
            share.astype("f4"),
            {"long_name": "Share of the values", "units": "1"},
        )
        attrs = dict(self.table.attrs, when=dates.label(self.first["time"], index), values_of=source)
        coords = {
            axis: (axis, values, label(attrs[f"{role}_long_name"], attrs[f"{role}_units"]))
            for (axis, role), values in zip(ROLES.items(), axes, strict=True)
        }
        return xr.Dataset(variables, coords | place_of_cell(self._cells, cell), attrs)

    def _attrs(self, name: str) -> dict[str, str]:
        attrs, (coefficient, _, axis) = self.table.attrs, name.partition("_")
        if coefficient in ESTIMATED:
            own = {f"variable_{part}": attrs[f"{ROLES[axis]}_{part}"] for part in ("long_name", "units")}
            return coefficient_attrs(attrs | own, coefficient)
        if name in self.model.own_quantities:
            return self.model.own_quantities[name]
        if name == "noise_correlation":
            return {"long_name": "Noise correlation", "units": "1"}
        if name == "noise_direction":
            words = f"Leading noise direction, from {attrs['variable']} towards {attrs['partner']}"
            return {"long_name": words, "units": "degree"}
        units = [attrs.get(f"{role}_units", "") for role in ("variable", "partner")]
        product = " ".join([*(unit for unit in units if unit not in ("", "1")), f"{attrs['time_unit']}-1"])
        return {"long_name": "Noise covariance", "units": product}


def _regular_axis(values: Singles) -> np.ndarray:
    low, high = np.percentile(values, PLANE_PERCENTILES).astype(float)
    return np.linspace(low, high if high > low else low + max(1, abs(low)), PLANE_POINTS)
