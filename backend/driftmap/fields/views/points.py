"""The series of one cell, or of a box's area mean."""

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.geography import land_mask
from driftmap.axes.grid import area_weights, cell_of, in_box, require_grid
from driftmap.core.arrays import Singles
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.core.lazy import blocks
from driftmap.fields.fitted import FittedField
from driftmap.fields.methods.base import ESTIMATED
from driftmap.fields.views.catalogue import Truth, attrs_of, coefficients
from driftmap.stats.reductions import Rows, area_mean, per_block
from driftmap.stats.thinning import extremes


def series(
    result: FittedField, lat: float | None = None, lon: float | None = None, *, truth: Truth | None = None
) -> xr.Dataset:
    """``value``, ``drift`` and ``diffusion`` through time at the nearest cell, with any known truth."""
    cell = cell_of(result.data, lat, lon)
    point = result.data[(slice(None), *cell)].compute()
    if not np.isfinite(point.values).any():
        raise no_data_at(point)
    columns, number = {"value": point.values}, np.asarray(result.cell_numbers.values[cell])
    for name in result.coefficients:
        parts = blocks((point.size, result.working_values))
        columns[name] = np.concatenate([result.evaluate(name, at, number, point.values[at]) for at in parts])
    if truth and (true := truth(point)) is not None:
        columns |= {f"true_{name}": true[name].values for name in ESTIMATED}
    return _labelled(result, columns, truth).assign_coords(point.coords).assign_attrs(cells=1)


def area_series(
    result: FittedField,
    south: float | None = None,
    north: float | None = None,
    west: float | None = None,
    east: float | None = None,
    *,
    truth: Truth | None = None,
) -> xr.Dataset:
    """Like ``series``, for the area-weighted mean of a box's valid cells, placed at the box's centre."""
    require_grid(result.data)
    box = in_box(result.data, south, north, west, east)
    weights, cells = area_weights(box), in_box(result.cell_numbers, south, north, west, east).values
    names = ["value", *ESTIMATED, *(name for name in coefficients(result, truth) if name.startswith("true_"))]
    ever_valid = np.zeros(box.shape[1:], bool)

    def means(rows: Rows, values: Singles) -> Singles:
        ever_valid[np.isfinite(values).any(axis=0)] = True
        layers = [values, *(result.evaluate(name, rows, cells, values) for name in ESTIMATED)]
        if truth and (true := truth(box[rows].copy(deep=False, data=values))) is not None:
            layers += [np.require(true[name].values, np.float32, ["C", "W"]) for name in ESTIMATED]
        return np.stack([area_mean(layer, weights) for layer in layers], axis=1)

    columns = dict(zip(names, per_block(box, means).T, strict=True))
    if not ever_valid.any():
        raise empty_box()
    found = _labelled(result, columns, truth).assign_coords(centre_of(box))
    return found.assign_attrs(cells=int(ever_valid.sum()))


def rmse(series: xr.Dataset) -> dict[str, float | None] | None:
    """Each coefficient's error against the truth along a series. None if the series has no truth."""
    if "true_drift" not in series:
        return None
    errors = {name: series[name].values.astype(float) - series[f"true_{name}"].values for name in ESTIMATED}
    return {
        name: float(np.sqrt(np.nanmean(error**2))) if np.isfinite(error).any() else None
        for name, error in errors.items()
    }


def thin(series: xr.Dataset, max_points: int | None) -> xr.Dataset:
    """At most ``max_points`` of the times: the ends, and in each short stretch every variable's extremes."""
    length = series.sizes["time"]
    if max_points is None or length <= max_points:
        return series
    columns = [column.values for column in series.data_vars.values() if column.dims == ("time",)]
    stretches = (max_points - 2) // (2 * len(columns))
    if stretches < 1:
        raise InputError(f"Keeping the extremes takes at least {2 * len(columns) + 2} points.", "max_points")
    return series.isel(time=extremes(columns, stretches))


def centre_of(box: xr.DataArray) -> dict[str, float]:
    return {axis: box[axis].values[[0, -1]].mean() for axis in ("lat", "lon")}


def empty_box() -> InputError:
    return InputError("The box holds only land or missing cells. Draw it over cells with data.", "south")


def no_data_at(point: xr.DataArray, when: str = "at any time") -> InputError:
    if "lat" not in point.coords:
        return InputError(f"The series has no value {when}. Choose another time.", "time")
    lat, lon = float(point["lat"]), float(point["lon"])
    on_land = land_mask(np.array([lat]), np.array([lon])).item()
    why = "is on land, which is masked" if on_land else f"has no data {when}"
    return InputError(f"The cell at ({lat:g}, {lon:g}) {why}. Choose a cell that has data.", "lat")


def _labelled(
    result: FittedField, columns: dict[str, NDArray[np.float32]], truth: Truth | None
) -> xr.Dataset:
    known = coefficients(result, truth)
    variables = {name: ("time", values, attrs_of(known[name])) for name, values in columns.items()}
    return xr.Dataset(variables, result.time.coords, synthetic_mark(result.table))
