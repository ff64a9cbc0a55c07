"""The variables of a NetCDF file or Zarr store as fragments: axes, packing, levels, members and versions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.coordinates import axis_of
from driftmap.axes.grid import REGRID, TOLERANCE, Grid
from driftmap.axes.timeline import Timeline
from driftmap.core import limits
from driftmap.readers.assembling.field import Fragment, Inventory
from driftmap.readers.formats.cf_time import decode_time, ticks_per, with_bounds
from driftmap.readers.formats.origin import origin_of
from driftmap.readers.formats.stored import StoredArray, loader, packing_of, require_grid_size
from driftmap.readers.sources.workspace import Workspace

_CUT_DOWN = "Cut the file down."


class _Unusable(Exception):
    """This variable cannot be read, though others in its file may."""


def list_fragments(
    variables: Mapping[str, StoredArray], attrs: Mapping[str, Any], source: str, workspace: Workspace
) -> Inventory:
    """Every variable that is not a coordinate or the bounds of one."""
    file = _CFFile(variables, attrs, source, workspace)
    inventory = Inventory()
    for name, variable in variables.items():
        if name not in file.coordinates and variable.dims and variable.dtype.kind in "fiub":
            try:
                inventory.fragments += file.fragments(name, variable)
            except _Unusable as reason:
                inventory.unusable[name] = f"{name} in {source} {reason}"
            count = len(inventory.fragments)
            cure = "Cut the file down to the variables and levels that you need."
            limits.require_at_most(count, limits.MAX_FIELDS_IN_FILE, f"Fields in {source}", cure)
    return inventory


class _CFFile:
    def __init__(
        self,
        variables: Mapping[str, StoredArray],
        attrs: Mapping[str, Any],
        source: str,
        workspace: Workspace,
    ) -> None:
        self.variables, self.source, self.workspace = variables, source, workspace
        links = ("coordinates", "bounds", "climatology", "edges")
        named = {n for v in variables.values() for link in links for n in str(v.attrs.get(link, "")).split()}
        self.axes = {
            name: axis
            for name, variable in variables.items()
            if (axis := axis_of(name, variable.attrs))
            and (len(variable.dims) <= 1 or (len(variable.dims) == 2 and name != "t"))
        }
        dims = {dim for variable in variables.values() for dim in variable.dims}
        bounds = {name for name in variables if name.endswith(("_bnds", "_bounds"))}
        self.coordinates = named | dims | bounds | set(self.axes)
        self.origin = origin_of(variables, attrs, source)
        self.synthetic_mark = {"synthetic": "true"} if str(attrs.get("synthetic")) == "true" else {}
        self._grids: dict[tuple[str, str], Grid] = {}
        self._times: dict[str, Timeline] = {}

    def values(self, name: str) -> NDArray[Any]:
        variable = self.variables[name]
        limits.require_at_most(
            prod(variable.shape), limits.MAX_TIMES, f"Values of {name} in {self.source}", _CUT_DOWN
        )
        variable.require_bounded_chunks(name, self.source)
        values = np.asarray(variable.read((slice(None),) * len(variable.dims)))
        packing = packing_of(variable)
        is_packed = (packing.scale, packing.offset) != (1, 0)
        return values * packing.scale + packing.offset if is_packed else values

    def find(self, axis: str, dims: tuple[str, ...]) -> str | None:
        """The coordinate of an axis that lies along these dimensions. Times of validity come first."""
        found = [n for n, a in self.axes.items() if a == axis and set(self.variables[n].dims) <= set(dims)]

        def rank(name: str) -> tuple[bool, ...]:
            variable = self.variables[name]
            is_dated = " since " in str(variable.attrs.get("units", ""))
            return bool(variable.dims), name == "valid_time", is_dated, name in dims, name == "time"

        return max(found, key=rank, default=None)

    def grid(
        self, dims: tuple[str, ...], sizes: Mapping[str, int]
    ) -> tuple[Grid | None, str | None, str | None]:
        """The grid, and the dimensions of its rows and columns."""
        lat, lon = self.find("lat", dims), self.find("lon", dims)
        if not lat or not lon or not (self.variables[lat].dims or self.variables[lon].dims):
            return None, None, None
        lat_dims, lon_dims = self.variables[lat].dims, self.variables[lon].dims
        spanned = {*lat_dims, *lon_dims}
        require_grid_size(prod(sizes[dim] for dim in spanned), self.source)
        if lat_dims == lon_dims and len(lat_dims) == 1:
            if sizes[lat_dims[0]] == 1:
                return None, None, None
            raise _Unusable(f"is on an unstructured grid, or is a list of points. {REGRID}")
        is_mesh = len(lat_dims) == 2 or len(lon_dims) == 2
        if (lat, lon) not in self._grids:
            lats, lons = self.values(lat), self.values(lon)
            if is_mesh:
                if lat_dims != lon_dims or max(np.ptp(lats, 1).max(), np.ptp(lons, 0).max()) > TOLERANCE:
                    raise _Unusable(f"is on a curvilinear grid, such as a rotated or projected one. {REGRID}")
                lats, lons = lats[:, 0], lons[0]
            self._grids[lat, lon] = Grid.from_file(lats, lons, self.source)
        return self._grids[lat, lon], next(iter(lat_dims), None), next(reversed(lon_dims), None)

    def timeline(self, name: str) -> Timeline:
        if name not in self._times:
            values, attrs = self.values(name).ravel(), self.variables[name].attrs
            time = decode_time(values, attrs, self.source)
            names = (str(attrs.get("bounds")), f"{name}_bnds", f"{name}_bounds", f"{name}_bound")
            if bounds := next((each for each in names if each in self.variables), None):
                own = self.variables[bounds].attrs
                units = {"units": own["units"]} if " since " in str(own.get("units")) else {}
                time = with_bounds(time, self.values(bounds), {**attrs, **units}, self.source)
            self._times[name] = time
        return self._times[name]

    def times(
        self, sizes: Mapping[str, int]
    ) -> tuple[str | None, list[tuple[dict[str, int], Timeline | None]]]:
        """The dimension of time, and its times at each forecast step."""
        dims = tuple(sizes)
        name, step = self.find("time", dims), self.find("step", dims)
        if name is None or not self.variables[name].dims:
            bare = next((d for d in dims if d not in self.variables and axis_of(d, {}) == "time"), None)
            if bare and (name is None or sizes[bare] > 1):
                limits.require_at_most(sizes[bare], limits.MAX_TIMES, f"Times in {self.source}", "Split it.")
                return bare, [({}, decode_time(np.arange(1, sizes[bare] + 1), {}, self.source))]
        if name is None:
            return None, [({}, None)]
        time, along = self.timeline(name), self.variables[name].dims
        shape = self.variables[name].shape
        lead = step and ticks_per(str(self.variables[step].attrs.get("units", "")))
        step_dims = self.variables[step].dims if step else ()
        is_start = step_dims or self.variables[name].attrs.get("standard_name") == "forecast_reference_time"
        if step and lead and is_start and name != "valid_time" and time.calendar and step_dims != along:
            leads = np.round(self.values(step) * float(lead)).astype(np.int64)
            time = time.at(np.add.outer(time.ticks, leads).ravel())
            along, shape = along + step_dims, shape + leads.shape
        if len(along) < 2:
            return next(iter(along), None), [({}, time)]
        return along[0], [({along[1]: at}, time.select(slice(at, None, shape[1]))) for at in range(shape[1])]

    def fragments(self, name: str, variable: StoredArray) -> Iterator[Fragment]:
        sizes = dict(zip(variable.dims, variable.shape, strict=True))
        if 0 in variable.shape:
            raise _Unusable("holds no values. Download or make the file again.")
        variable.require_bounded_chunks(name, self.source)
        grid, row_dim, column_dim = self.grid(variable.dims, sizes)
        time_dim, steps = self.times(sizes)
        versions = "expver" if "expver" in sizes else None
        others = [dim for dim in sizes if dim not in (time_dim, row_dim, column_dim, versions, *steps[0][0])]
        member_dim = next((dim for dim in others if self.axes.get(dim, axis_of(dim, {})) == "member"), None)
        layers = [dim for dim in others if dim != member_dim and sizes[dim] > 1]
        if layers and grid is None and len(layers) == 1 and self.axes.get(layers[0]) in ("lat", "lon"):
            raise _Unusable(f"has {layers[0]} as its only axis in space. Give a grid, or a single series.")
        if layers and grid is None:
            shape = "an unstructured grid" if len(layers) == 1 else "a curvilinear or projected grid"
            raise _Unusable(
                f"has no latitude and longitude axes: it is on {shape} ({', '.join(layers)}). {REGRID}"
            )
        level_dim = next(iter(layers or [d for d in others if d != member_dim and d in self.variables]), None)
        levels = self.labels(level_dim)
        if len(layers) > 1 or (layers and levels is None):
            raise _Unusable(f"also varies along {', '.join(layers)}. Select one position along that first.")
        members = [None] if member_dim is None else self.labels(member_dim) or range(sizes[member_dim])
        count = len(steps) * len(members) * len(levels or [None])
        limits.require_at_most(count, limits.MAX_FIELDS_IN_VARIABLE, f"Fields in {name}", _CUT_DOWN)
        origin = replace(self.origin, members=len(members))
        attrs = {**variable.attrs, **self.synthetic_mark}
        if "cell_methods" in attrs:  # the axis is called time from here on
            axis = rf"\b({re.escape(time_dim or 'time')}|valid_time|t):"
            attrs["cell_methods"] = re.sub(axis, "time:", str(attrs["cell_methods"]))
        packing = packing_of(variable)
        for (step, time), (at_member, member), (at_level, level) in product(
            steps, enumerate(members), enumerate(levels or [None])
        ):
            chosen = dict.fromkeys(others, 0) | step | {member_dim: at_member, level_dim: at_level}
            load = loader(variable, (time_dim, row_dim, column_dim), chosen, versions, self.workspace)
            fragment = Fragment(name, self.source, attrs, time, grid, load, packing, origin, level)
            fragment = replace(fragment, member=None if member is None else int(member))
            if not step or (fragment := _without_empty_ends(fragment)).time:
                yield fragment

    def labels(self, dim: str | None) -> list[float] | None:
        """The distinct numbers along a dimension, if it has them."""
        if dim is None or dim not in self.variables or self.variables[dim].dtype.kind not in "fiu":
            return None
        values = self.values(dim).ravel()[: limits.MAX_FIELDS_IN_VARIABLE + 1]
        labels = [float(f"{value:.6g}") for value in values]
        return labels if len(set(labels)) == len(labels) and np.isfinite(labels).all() else None


def _without_empty_ends(fragment: Fragment) -> Fragment:
    """Drop the empty first and last slots of an array on start times and forecast steps."""
    field = fragment.decoded()
    length = len(field.time)
    begin, end = (int(np.isnan(field.read(at, at + 1)).all()) for at in (0, length - 1))

    def load(times: slice, rows: slice, columns: slice) -> NDArray[Any]:
        return fragment.load(slice(times.start + begin, times.stop + begin), rows, columns)

    return replace(fragment, time=field.time.select(slice(begin, length - end)), load=load)
