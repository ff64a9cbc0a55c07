"""Points, boxes and areas on an ascending latitude-longitude grid. Longitudes count modulo 360."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.region import Region, east_of
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.lazy import as_slice

Gridded = TypeVar("Gridded", xr.DataArray, xr.Dataset)

TOLERANCE = 2e-3  # degrees: GRIB 1 rounds coordinates to a thousandth
LONE_CELL_REACH = 0.5  # degrees, where an axis has one value and so no spacing


@dataclass(frozen=True, eq=False)
class Grid:
    """Ascending cell centres, with the row and the column that each has in the file or array."""

    lat: Doubles
    lon: Doubles
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]

    @classmethod
    def of(cls, data: xr.DataArray | xr.Dataset) -> Self:
        """The grid of analysis-ready data, with its longitudes as they are."""
        require_grid(data)
        return cls.at(*(data.coords.variables[axis].values.astype(float) for axis in ("lat", "lon")))

    @classmethod
    def at(cls, lat: NDArray[Any], lon: NDArray[Any]) -> Self:
        """Ascending axes, stored in that order."""
        return cls(lat, lon, np.arange(lat.size), np.arange(lon.size))

    @classmethod
    def from_file(cls, lat: NDArray[Any], lon: NDArray[Any], source: str) -> Self:
        """Axes in any order, sorted. Longitudes run from -180, and past 180 across the date line."""
        lat, lon = _decimal(lat), _decimal(lon)
        if not (lat.size and lon.size and np.abs(lat).max() <= 90.01 and np.abs(lon).max() <= 1080):
            raise InputError(
                f"{source} has latitudes or longitudes that are not degrees. Mend them.", "files"
            )
        lat, rows = np.unique(lat, return_index=True)
        lon = east_of(-180, lon).round(6)
        # A repeated column, such as 360 after 0, is read once.
        _, columns = np.unique(lon.round(4), return_index=True)
        columns = np.roll(columns, -(western_edge(lon[columns]) or 0))
        return cls(lat, east_of(lon[columns[0]], lon[columns]).round(6), rows, columns)

    @property
    def shape(self) -> tuple[int, int]:
        return self.lat.size, self.lon.size

    @cached_property
    def spacing(self) -> float:
        """The median degrees between neighbours, or NaN for a single cell."""
        axis = self.lon if self.lon.size > 1 else self.lat
        return float(np.median(np.diff(axis))) if axis.size > 1 else np.nan

    @property
    def tolerance(self) -> float:
        """Coordinates this close are the same place. On a very fine grid it is a tenth of a cell."""
        return float(np.fmin(TOLERANCE, self.spacing / 10))

    def __str__(self) -> str:
        lat, lon = self.lat, self.lon
        return f"{lat.size} x {lon.size} cells, {lat[0]:g} to {lat[-1]:g} N, {lon[0]:g} to {lon[-1]:g} E"

    def matches(self, other: "Grid") -> bool:
        """Whether both have the same cells."""
        pairs = (self.lat, other.lat), (self.lon, other.lon)
        return self.shape == other.shape and all(np.abs(a - b).max() <= self.tolerance for a, b in pairs)

    def within(self, region: Region, option: str = "region") -> Self:
        """The cells whose centres lie in a region, eastward from its west. There may be none, but no gap."""
        rows, columns = map(np.flatnonzero, region.holds(self.lat, self.lon, self.tolerance))
        # Only a global grid can start at any longitude and stay in one piece.
        if columns.size < self.lon.size or western_edge(self.lon) is None:
            columns = columns[np.argsort(east_of(region.west - self.tolerance, self.lon[columns]))]
            if rows.size and (columns < columns[:1]).any() and western_edge(self.lon) is not None:
                raise InputError(
                    f"Eastward from {region.west:g} to {region.east:g} lie both ends of the grid ({self}), "
                    "but not its middle. Swap west and east, or choose one end.",
                    option,
                )
        if rows.size and 0 < columns.size < self.lon.size and western_edge(self.lon) is not None:
            region.refuse_if_swapped(option)
        lon = self.lon[columns] + 360 * (columns < columns[:1])
        return type(self)(self.lat[rows], lon, self.rows[rows], self.columns[columns])

    def with_usual_longitudes(self) -> Self:
        """The same cells, with the first between -180 and 180."""
        shift = east_of(-180 - self.tolerance, self.lon[0]) - self.lon[0]
        return replace(self, lon=(self.lon + shift).round(6))

    def at_cells_of(self, other: "Grid") -> "Grid | None":
        """This grid's cells at the places of another's, if it has them all."""
        slack = self.tolerance
        lon = east_of(self.lon[0] - slack, other.lon)
        rows = np.searchsorted(self.lat, other.lat - slack).clip(max=self.lat.size - 1)
        columns = np.searchsorted(self.lon, lon - slack).clip(max=self.lon.size - 1)
        miss = max(np.abs(self.lat[rows] - other.lat).max(), np.abs(self.lon[columns] - lon).max())
        return None if miss > slack else Grid(other.lat, other.lon, self.rows[rows], self.columns[columns])


def is_grid(data: xr.DataArray | xr.Dataset) -> bool:
    return "lat" in data.dims and "lon" in data.dims


def require_grid(data: xr.DataArray | xr.Dataset) -> None:
    if not is_grid(data):
        raise InputError("This data is one series with no grid, so it has no map. Ask for its series.")


def same_grid(first: xr.DataArray | Grid | None, second: xr.DataArray | Grid | None) -> bool:
    """Whether two arrays or grids have the same cells. None stands for the grid of a plain series."""
    one, other = (Grid.of(each) if isinstance(each, xr.DataArray) else each for each in (first, second))
    return one is other or (one is not None and other is not None and one.matches(other))


def nearest_cell(data: xr.DataArray | xr.Dataset, lat: float, lon: float) -> tuple[int, int]:
    """The row and column of the cell that holds a point."""
    grid = Grid.of(data)
    north, east = np.abs(grid.lat - lat), np.abs(east_of(-180, grid.lon - lon))
    for name, axis, distance in (("lat", grid.lat, north), ("lon", grid.lon, east)):
        reach = np.diff(axis).max() / 2 if axis.size > 1 else LONE_CELL_REACH
        if not distance.min() <= reach + grid.tolerance:
            raise InputError(
                f"The point ({lat:g}, {lon:g}) is outside the grid. Choose one within {grid}.", name
            )
    return int(north.argmin()), int(east.argmin())


def cell_of(data: xr.DataArray, lat: float | None, lon: float | None) -> tuple[int, ...]:
    """The position of a point's cell. Data with no grid takes no point."""
    if lat is None and lon is None and not is_grid(data):
        return ()
    if lat is None or lon is None:
        raise InputError("Give a point as both lat and lon.", "lat" if lat is None else "lon")
    return nearest_cell(data, lat, lon)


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
    grid = Grid.of(data)
    south, north = -np.inf if south is None else south, np.inf if north is None else north
    if south > north:
        raise InputError(
            f"The box's south ({south:g}) is north of its north ({north:g}). Swap them.", "south"
        )
    first, last = grid.lon[0], grid.lon[-1]

    def near_grid(lon: float) -> float:
        return lon - 360 * np.round((lon - (first + last) / 2) / 360)

    if west is None:
        east = last if east is None else near_grid(east)
        west = min(first, east)
    elif east is None:
        west = near_grid(west)
        east = max(last, west)
    box = grid.within(Region(south, north, west, east), "west")
    if 0 in box.shape:
        field = "west" if box.rows.size else "south"
        raise InputError(f"The box holds no cell. Draw a larger one, within {grid}.", field)
    data = data.isel(lat=as_slice(box.rows), lon=as_slice(box.columns))
    is_across_seam = box.columns[-1] < box.columns[0]
    return data.assign_coords(lon=("lon", box.lon, data["lon"].attrs)) if is_across_seam else data


def area_weights(data: xr.DataArray | xr.Dataset) -> Doubles:
    """The relative area of a cell in each row: the cosine of its latitude."""
    return np.abs(np.cos(np.deg2rad(data["lat"].values.astype(float))))


def western_edge(lon: Doubles) -> int | None:
    """Which of ascending longitudes follows the widest gap. None if they go evenly round the globe."""
    gaps = np.diff(lon, prepend=lon[-1] - 360)
    is_global = gaps.size > 1 and gaps[0] > 0 and gaps.max() <= 1.5 * np.sort(gaps)[-2]
    return None if is_global else int(gaps.argmax())


def _decimal(degrees: NDArray[Any]) -> Doubles:
    """The decimals that were meant: 51.1, where float32 holds 51.099998."""
    meant = degrees.astype(str) if degrees.dtype == np.float32 else degrees
    return np.round(meant.astype(np.float64).ravel(), 6)
