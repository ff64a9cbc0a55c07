"""A latitude-longitude grid in ascending order, and where its cells lie in a file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.readers.options import parse_region

SAME_PLACE = 2e-3  # degrees: GRIB 1 rounds to a thousandth
REGRID = (
    "Regrid it to a regular latitude-longitude grid first, for example with `cdo remapcon,r360x180 in out`."
)


def require_size(cells: int, name: str) -> None:
    cure = "Cut out a region or coarsen it first."
    limits.require_at_most(cells, limits.MAX_CELLS, f"Cells in the grid of {name}", cure)


@dataclass(frozen=True, eq=False)
class Grid:
    """``lat[i]`` is the file's row ``rows[i]``, and ``lon[j]`` its column ``columns[j]``."""

    lat: NDArray[np.float64]
    lon: NDArray[np.float64]
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]

    @classmethod
    def of(cls, lat: NDArray[Any], lon: NDArray[Any], name: str) -> "Grid":
        """Longitudes run from -180 to 180, or past 180 where a region crosses the date line."""
        lat, lon = _decimal(lat), _decimal(lon)
        if not (lat.size and lon.size and np.abs(lat).max() <= 90.01 and np.abs(lon).max() <= 1080):
            raise InputError(f"{name} has latitudes or longitudes that are not degrees. {REGRID}", "files")
        lat, rows = np.unique(lat, return_index=True)
        # A repeated column, such as 360 after 0, is read once.
        _, columns = np.unique(np.round(_east_of(-180, lon), 4), return_index=True)
        around = _east_of(-180, lon[columns])
        gaps = np.diff(around, prepend=around[-1] - 360)
        is_global = gaps.size > 1 and gaps.max() <= 1.5 * np.sort(gaps)[-2]
        first = 0 if is_global else int(gaps.argmax())
        return cls(lat, _east_of(around[first], np.roll(around, -first)), rows, np.roll(columns, -first))

    @property
    def shape(self) -> tuple[int, int]:
        return self.lat.size, self.lon.size

    @property
    def spacing(self) -> float:
        """Degrees between neighbours, or NaN for a single cell."""
        axis = self.lon if self.lon.size > 1 else self.lat
        return float(np.median(np.diff(axis))) if axis.size > 1 else np.nan

    def __str__(self) -> str:
        lat, lon = self.lat, self.lon
        return f"{lat.size} x {lon.size} cells, {lat[0]:g} to {lat[-1]:g} N, {lon[0]:g} to {lon[-1]:g} E"

    def matches(self, other: "Grid") -> bool:
        pairs = (self.lat, other.lat), (self.lon, other.lon)
        return self.shape == other.shape and all(np.abs(a - b).max() <= SAME_PLACE for a, b in pairs)

    def within(self, region: str) -> "Grid | None":
        """The cells in a region, if there are any."""
        south, north, west, east = parse_region(region)
        width = 360 if east - west >= 360 else (east - west) % 360
        west = (west + 180) % 360 - 180 - SAME_PLACE
        rows = np.flatnonzero((self.lat >= south - SAME_PLACE) & (self.lat <= north + SAME_PLACE))
        lon = _east_of(west, self.lon)
        order = np.argsort(lon)
        order = order[lon[order] <= west + width + 2 * SAME_PLACE]
        if not (rows.size and order.size):
            return None
        lon = lon[order] - (360 if lon[order[0]] >= 180 else 0)
        return Grid(self.lat[rows], np.round(lon, 6), self.rows[rows], self.columns[order])

    def at_cells_of(self, other: "Grid") -> "Grid | None":
        """This grid's cells at the places of another's, if it has them all."""
        lon = _east_of(self.lon[0] - SAME_PLACE, other.lon)
        rows = np.searchsorted(self.lat, other.lat - SAME_PLACE).clip(max=self.lat.size - 1)
        columns = np.searchsorted(self.lon, lon - SAME_PLACE).clip(max=self.lon.size - 1)
        miss = max(np.abs(self.lat[rows] - other.lat).max(), np.abs(self.lon[columns] - lon).max())
        return (
            None if miss > SAME_PLACE else Grid(other.lat, other.lon, self.rows[rows], self.columns[columns])
        )


def same_grid(one: Grid | None, other: Grid | None) -> bool:
    """None is the grid of a plain series."""
    return one is other or (one is not None and other is not None and one.matches(other))


def _east_of(west: float, lon: NDArray[Any]) -> NDArray[np.float64]:
    return np.round(lon - 360 * np.floor((lon - west + 1e-7) / 360), 6)


def _decimal(degrees: NDArray[Any]) -> NDArray[np.float64]:
    """The decimals that were meant: 51.1, where float32 holds 51.099998."""
    meant = degrees.astype(str) if degrees.dtype == np.float32 else degrees
    return np.round(meant.astype(np.float64).ravel(), 6)
