"""Points, boxes and areas on an ascending latitude-longitude grid. Longitudes count modulo 360."""

from typing import Any, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.errors import InputError

Gridded = TypeVar("Gridded", xr.DataArray, xr.Dataset)

SLACK = 1e-4  # degrees: files hold coordinates as float32
LONE_CELL_REACH = 0.5  # degrees, where an axis has one value and so no spacing


def is_grid(data: xr.DataArray | xr.Dataset) -> bool:
    return "lat" in data.dims and "lon" in data.dims


def require_grid(data: xr.DataArray | xr.Dataset) -> None:
    if not is_grid(data):
        raise InputError("This data is one series with no grid, so it has no map. Ask for its series.")


def describe_grid(data: xr.DataArray | xr.Dataset) -> str:
    """The grid's size and corners, in words."""
    lat, lon = data["lat"].values, data["lon"].values
    corners = f"latitude {lat[0]:g} to {lat[-1]:g}, longitude {lon[0]:g} to {lon[-1]:g}"
    return f"{corners} ({lat.size} x {lon.size} cells)"


def same_grid(first: xr.DataArray, second: xr.DataArray) -> bool:
    return all(
        first.sizes[axis] == second.sizes[axis]
        and np.abs(first[axis].values - second[axis].values).max() <= SLACK
        for axis in ("lat", "lon")
    )


def nearest_cell(data: xr.DataArray | xr.Dataset, lat: float, lon: float) -> tuple[int, int]:
    """The row and column of the cell that holds a point."""
    require_grid(data)
    lats, lons = data["lat"].values.astype(float), data["lon"].values.astype(float)
    distances = {"lat": (lats, np.abs(lats - lat)), "lon": (lons, np.abs((lons - lon + 180) % 360 - 180))}
    for name, (axis, distance) in distances.items():
        reach = np.diff(axis).max() / 2 if axis.size > 1 else LONE_CELL_REACH
        if not distance.min() <= reach + SLACK:
            raise InputError(
                f"The point ({lat:g}, {lon:g}) is outside the grid. Choose one within {describe_grid(data)}.",
                name,
            )
    return int(distances["lat"][1].argmin()), int(distances["lon"][1].argmin())


def in_box(
    data: Gridded,
    south: float | None = None,
    north: float | None = None,
    west: float | None = None,
    east: float | None = None,
) -> Gridded:
    """The cells whose centres lie in a box, which runs eastward from ``west``. None leaves a side open."""
    if south is north is west is east is None:
        return data
    require_grid(data)
    lats, lons = data["lat"].values, data["lon"].values
    low, high = -np.inf if south is None else south, np.inf if north is None else north
    if low > high:
        raise InputError(f"The box's south ({low:g}) is north of its north ({high:g}). Swap them.", "south")
    rows = np.flatnonzero((lats >= low - SLACK) & (lats <= high + SLACK))
    columns = _columns(lons.astype(float), west, east)
    if not rows.size or not columns.size:
        raise InputError(
            f"The box holds no cell. Draw a larger one, within {describe_grid(data)}.",
            "west" if rows.size else "south",
        )
    data = data.isel(lat=slice(rows[0], rows[-1] + 1))
    if (np.diff(columns) == 1).all():
        return data.isel(lon=slice(columns[0], columns[-1] + 1))
    across_seam = np.where(columns < columns[0], lons[columns] + 360, lons[columns])
    return data.isel(lon=columns).assign_coords(lon=("lon", across_seam, data["lon"].attrs))


def area_weights(data: xr.DataArray | xr.Dataset) -> NDArray[np.float64]:
    """The relative area of a cell in each row: the cosine of its latitude."""
    return np.abs(np.cos(np.deg2rad(data["lat"].values.astype(float))))


def _columns(lons: NDArray[np.float64], west: float | None, east: float | None) -> NDArray[Any]:
    if west is None or east is None:
        centre = (lons[0] + lons[-1]) / 2
        low = -np.inf if west is None else _near(west, centre)
        high = np.inf if east is None else _near(east, centre)
        return np.flatnonzero((lons >= low - SLACK) & (lons <= high + SLACK))
    width = east - west if east >= west else (east - west) % 360
    offsets = (lons - west + SLACK) % 360
    inside = np.flatnonzero(offsets <= width + 2 * SLACK)
    return inside if inside.size == lons.size else inside[np.argsort(offsets[inside])]


def _near(lon: float, centre: float) -> float:
    return lon - 360 * round((lon - centre) / 360)
