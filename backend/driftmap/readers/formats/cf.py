"""The variables of a NetCDF file or Zarr store as fragments: axes, packing, levels, members and versions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.coordinates import axis_of
from driftmap.axes.timeline import Timeline
from driftmap.core import limits
from driftmap.readers.assembling.field import Fragment, Inventory
from driftmap.readers.formats.cf_file import CUT_DOWN, CFFile, Unusable
from driftmap.readers.formats.cf_space import Spaces
from driftmap.readers.formats.cf_time import decode_time, ticks_per, with_bounds
from driftmap.readers.formats.origin import origin_of
from driftmap.readers.formats.stored import StoredArray, loader, numbers_of, packing_of
from driftmap.readers.sources.workspace import Workspace

# NCL names a mean LHTFL_GDS4_SFC_ave3h or LHTFL_P8_L1_GGA0_avg. Its forecast time ends its period.
_NCL_MEAN = re.compile(r"_(GDS\d|P\d+_L\d).*_av[eg]")


def list_fragments(
    variables: Mapping[str, StoredArray], attrs: Mapping[str, Any], source: str, workspace: Workspace
) -> Inventory:
    """Every variable that is not a coordinate or the bounds of one."""
    file = CFFile(variables, attrs, source, workspace)
    fragments, inventory = _Fragments(file), Inventory()
    for name, variable in variables.items():
        if name not in file.coordinates and variable.dims and variable.dtype.kind in "fiub":
            try:
                inventory.fragments += fragments.of(name, variable)
            except Unusable as reason:
                inventory.unusable[name] = f"{name} in {source} {reason}"
            count = len(inventory.fragments)
            cure = "Cut the file down to the variables and levels that you need."
            limits.require_at_most(count, limits.MAX_FIELDS_IN_FILE, f"Fields in {source}", cure)
    return inventory


class _Fragments:
    def __init__(self, file: CFFile) -> None:
        self.file, self.variables, self.source, self.spaces = file, file.variables, file.source, Spaces(file)
        self.origin = origin_of(file.variables, file.attrs, file.source)
        self.synthetic_mark = {"synthetic": "true"} if str(file.attrs.get("synthetic")) == "true" else {}
        self._times: dict[str, Timeline] = {}

    def timeline(self, name: str) -> Timeline:
        if name not in self._times:
            values, attrs = self.file.values(name).ravel(), self.variables[name].attrs
            is_years = name not in self.file.axes
            time = decode_time(values, {"units": "year"} if is_years else attrs, self.source)
            names = (str(attrs.get("bounds")), f"{name}_bnds", f"{name}_bounds", f"{name}_bound")
            if bounds := next((each for each in names if each in self.variables), None):
                own = self.variables[bounds].attrs
                units = {"units": own["units"]} if " since " in str(own.get("units")) else {}
                time = with_bounds(time, self.file.values(bounds), {**attrs, **units}, self.source)
            self._times[name] = time
        return self._times[name]

    def times(
        self, variable: StoredArray, sizes: Mapping[str, int]
    ) -> tuple[str | None, list[tuple[dict[str, int], Timeline | None]]]:
        """The dimension of time, and its times at each forecast step."""
        dims = tuple(sizes)
        name, step = self.file.find("time", variable), self.file.find("step", variable)
        name = name or next((d for d in dims if d.lower() in ("year", "years") and d in self.variables), None)
        if name is None or not self.variables[name].dims:
            bare = next((d for d in dims if d not in self.variables and axis_of(d, {}) == "time"), None)
            if bare and (name is None or sizes[bare] > 1):
                limits.require_at_most(sizes[bare], limits.MAX_TIMES, f"Times in {self.source}", "Split it.")
                return bare, [({}, decode_time(self.stamps_along(bare, sizes[bare]), {}, self.source))]
        if name is None:
            return None, [({}, None)]
        time, along = self.timeline(name), self.variables[name].dims
        shape = self.variables[name].shape
        lead = step and ticks_per(str(self.variables[step].attrs.get("units", "")))
        step_dims = self.variables[step].dims if step else ()
        is_start = step_dims or self.variables[name].attrs.get("standard_name") == "forecast_reference_time"
        if step and lead and is_start and name != "valid_time" and time.calendar and step_dims != along:
            leads = np.round(self.file.values(step) * float(lead)).astype(np.int64)
            time = time.at(np.add.outer(time.ticks, leads).ravel())
            along, shape = along + step_dims, shape + leads.shape
        if len(along) < 2:
            return next(iter(along), None), [({}, time)]
        return along[0], [({along[1]: at}, time.select(slice(at, None, shape[1]))) for at in range(shape[1])]

    def stamps_along(self, dim: str, length: int) -> NDArray[Any]:
        """For a dimension with no coordinate: WRF's rows of characters, or else a count."""
        text = self.variables.get("Times")
        if text is None or text.dtype != "S1" or text.dims[:-1] != (dim,):
            return np.arange(1, length + 1)
        return np.array([row.tobytes().decode().replace("_", "T") for row in self.file.values("Times")])

    def of(self, name: str, variable: StoredArray) -> Iterator[Fragment]:
        sizes = dict(zip(variable.dims, variable.shape, strict=True))
        if 0 in variable.shape:
            raise Unusable("holds no values. Download or make the file again.")
        variable.require_bounded_chunks(name, self.source)
        time_dim, steps = self.times(variable, sizes)
        row_dim, column_dim, grid, mesh, places = self.spaces.of(variable, time_dim)
        if {row_dim, column_dim} & set(steps[0][0]):
            raise Unusable("has other times at each place. Put them on one time axis.")
        versions = "expver" if "expver" in sizes else None
        others = [dim for dim in sizes if dim not in (time_dim, row_dim, column_dim, versions, *steps[0][0])]
        member_dim = next((d for d in others if self.file.axes.get(d, axis_of(d, {})) == "member"), None)
        is_list = len(sizes) == 1 and steps[0][1] is None  # such as weights: no series, and no grid either
        layers = [dim for dim in others if dim != member_dim and sizes[dim] > 1 and not is_list]
        if layers and not (grid or mesh or places):
            raise Unusable(self.why_no_space(layers))
        level_dim = next(iter(layers or [d for d in others if d != member_dim and d in self.variables]), None)
        levels = None if is_list else self.labels(level_dim)
        if len(layers) > 1 or (layers and levels is None):
            raise Unusable(f"also varies along {', '.join(layers)}. Select one position along that first.")
        members = [None] if member_dim is None else self.labels(member_dim) or range(sizes[member_dim])
        count = len(steps) * len(members) * len(levels or [None])
        limits.require_at_most(count, limits.MAX_FIELDS_IN_VARIABLE, f"Fields in {name}", CUT_DOWN)
        attrs = {**variable.attrs, **self.synthetic_mark}
        # cfgrib's note of the spacing outlasts the selection of one point.
        spacing = next(iter(numbers_of(attrs, "GRIB_iDirectionIncrementInDegrees")), np.nan)
        origin = replace(self.origin, members=len(members), spacing=spacing)
        if steps[0][0] and _NCL_MEAN.search(name):
            attrs["GRIB_stepType"] = "avg"
        if "cell_methods" in attrs:  # the axis is called time from here on
            axis = rf"\b({re.escape(time_dim or 'time')}|valid_time|t):"
            attrs["cell_methods"] = re.sub(axis, "time:", str(attrs["cell_methods"]))
        packing = packing_of(variable)
        for (step, time), (at_member, member), (at_level, level) in product(
            steps, enumerate(members), enumerate(levels or [None])
        ):
            chosen = dict.fromkeys(others, 0) | step | {member_dim: at_member, level_dim: at_level}
            load = loader(variable, (time_dim, row_dim, column_dim), chosen, versions, self.file.workspace)
            fragment = Fragment(name, self.source, attrs, time, grid, load, packing, origin, level)
            number = None if member is None else int(member)
            fragment = replace(fragment, member=number, mesh=mesh, places=places)
            if not step or (fragment := _without_empty_ends(fragment)).time:
                yield fragment

    def why_no_space(self, layers: list[str]) -> str:
        if len(layers) == 1 and self.file.axes.get(layers[0]) in ("lat", "lon"):
            return f"has {layers[0]} as its only axis in space. Give a grid, or a single series."
        shape = "an unstructured grid" if len(layers) == 1 else "a curvilinear or projected grid"
        return (
            f"is on {shape} ({', '.join(layers)}), and the file has no latitudes and longitudes for it. "
            "Regridding needs them: add them from the model's grid file with `cdo setgrid,grid.nc in out`."
        )

    def labels(self, dim: str | None) -> list[float] | None:
        """The distinct numbers along a dimension, if it has them."""
        if dim is None or dim not in self.variables or self.variables[dim].dtype.kind not in "fiu":
            return None
        values = self.file.values(dim).ravel()[: limits.MAX_FIELDS_IN_VARIABLE + 1]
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
