"""A user's own array in the form that the estimators take."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.coordinates import DIMENSIONS, axis_of
from driftmap.core.arrays import SAMPLED_FRAMES, precision_for, require_single_precision, rounding_share
from driftmap.core.errors import InputError
from driftmap.core.lazy import lazy_variable
from driftmap.core.provenance import source_encoding


def as_analysis_ready(data: xr.DataArray) -> xr.DataArray:
    """Float32 on ascending ``(time, lat, lon)`` or ``(time,)``. Data that needs float64 keeps it.

    An array that is already so is returned itself, and a lazy one stays lazy. Values, units and the range
    of longitudes are left alone: ``driftmap.open`` is what converts fluxes.
    """
    if not isinstance(data, xr.DataArray):
        example = ', such as dataset["latent"]' if isinstance(data, xr.Dataset) else ""
        raise InputError(
            f"Give one variable as an xarray.DataArray{example}, not a {type(data).__name__}.", "data"
        )
    if data.dtype.kind not in "fiub":
        whose = "" if data.name is None else f" of {data.name}"
        raise InputError(f"The values{whose} are {data.dtype}. Give real numbers.", "data")
    if not data.size:
        raise InputError("The array is empty. Check the period and the region that were selected.", "data")
    names = _axes(data)
    if extra := [dim for dim in data.dims if dim not in names]:
        data = data.squeeze(extra, drop=True)
    if renamed := {old: new for old, new in names.items() if old != new}:
        data = data.drop_vars([new for new in renamed.values() if new in data.coords and new not in names])
        data = data.rename(renamed)
    dims = [dim for dim in DIMENSIONS if dim in data.dims]
    if bare := {dim: np.arange(data.sizes[dim]) for dim in dims if dim not in data.coords}:
        data = data.assign_coords(bare)
    if isinstance(times := data.indexes["time"], pd.DatetimeIndex) and times.tz:
        data = data.assign_coords(time=without_zone(times))
    elif isinstance(times, pd.PeriodIndex):
        data = data.assign_coords(time=times.to_timestamp())
    elif times.inferred_type == "date":
        data = data.assign_coords(time=pd.DatetimeIndex(times))
    elif times.inferred_type == "string":
        raise InputError(
            f"The times are text, such as {times[0]!r}. Convert them with pandas.to_datetime, or read the "
            "file with driftmap.open.",
            "data",
        )
    for dim in dims:
        if not data.indexes[dim].is_monotonic_increasing:
            is_reversed = data.indexes[dim].is_monotonic_decreasing
            data = data.isel({dim: slice(None, None, -1) if is_reversed else data.indexes[dim].argsort()})
    variable = data.variable
    if variable._in_memory or (data.ndim == 1 and data.dtype == np.float64):
        values = variable.transpose(*dims).values if list(data.dims) != dims else variable.values
        dtype = _precision(values)
        if list(data.dims) == dims and values.dtype == dtype and values.flags.c_contiguous:
            return data
        ready = xr.Variable(dims, np.ascontiguousarray(values, dtype))
    elif list(data.dims) == dims and data.dtype == np.float32:
        return data
    else:

        def read(start: int, stop: int) -> NDArray[Any]:
            block = variable.isel(time=slice(start, stop)).compute().transpose(*dims)
            if block.dtype == np.float64:
                require_single_precision(block.values, data.name)
            return np.ascontiguousarray(block.values, np.float32)

        ready = lazy_variable(dims, [data.sizes[dim] for dim in dims], read)
    copy = xr.DataArray(ready, {dim: data[dim].variable for dim in dims}, name=data.name, attrs=data.attrs)
    copy.encoding = source_encoding(data)
    return copy


def _precision(values: NDArray[Any]) -> type[np.floating]:
    """A grid stays float64 only if float32 would leave nothing of its changes. Its points can be modelled."""
    if values.dtype != np.float64:
        return np.float32
    if values.ndim == 1:
        return precision_for(values)
    return np.float64 if rounding_share(values[:SAMPLED_FRAMES]) > 1 else np.float32


def without_zone(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """In UTC, except that local midnights stay days: a change of the clocks is no gap between them."""
    local = times.tz_localize(None)
    return local if (local == local.normalize()).all() else times.tz_convert(None)


def _axes(data: xr.DataArray) -> dict[Any, str]:
    """The dimensions to keep, each with the axis that it is."""
    found: dict[Any, str] = {}
    for dim in data.dims:
        coordinate = data[dim]
        axis = "time" if coordinate.dtype.kind == "M" else axis_of(str(dim), coordinate.attrs)
        axis = axis or {"y": "lat", "x": "lon"}.get(str(dim).lower())
        if axis in DIMENSIONS and axis not in found.values():
            found[dim] = axis
    others = [dim for dim in data.dims if dim not in found and data.sizes[dim] != 1]
    if data.ndim == 1:
        return {data.dims[0]: "time"}
    if len(others) == 1 and "time" not in found.values():
        found[others.pop()] = "time"
    if len(found) == 2 and all(axis == "time" or data.sizes[dim] == 1 for dim, axis in found.items()):
        found = {dim: axis for dim, axis in found.items() if axis == "time"}
    if others or sorted(found.values()) not in (["time"], ["lat", "lon", "time"]):
        raise InputError(
            f"The array is on ({', '.join(map(str, data.dims))}). It must be on time, latitude and "
            "longitude, or on time alone: rename its dimensions, or select along the others.",
            "data",
        )
    if any(c.ndim == 2 and axis_of(str(name), c.attrs) == "lat" for name, c in data.coords.items()):
        raise InputError(
            "The array is on a curvilinear grid. Open its file with driftmap.open, which regrids it.", "data"
        )
    return found
