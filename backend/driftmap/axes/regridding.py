"""The regular grid that data is put on, and the stored cell that each of its cells takes its value from."""

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.grid import LONE_CELL_REACH, Grid, western_edge
from driftmap.axes.mesh import Mesh
from driftmap.axes.region import Region, east_of
from driftmap.core.arrays import Doubles

# Spacings that divide 360 degrees, so that like models get one grid.
ROUND_SPACINGS = (
    np.outer([1e-4, 1e-3, 0.01, 0.1, 1], [1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7.5]).round(7).ravel()
)
POLAR_CAP = 5  # degrees: a global grid that comes this near a pole is continued to it


def like_spacing(source: Grid | Mesh) -> float:
    """The round number of degrees that is nearest the size of the cells."""
    return float(ROUND_SPACINGS[np.abs(np.log(ROUND_SPACINGS / source.spacing)).argmin()])


def regular_grid(degrees: float, region: Region) -> Grid:
    """The cells of a region whose centres are multiples of a spacing."""
    lat = degrees * np.arange(-int(90 / degrees + 1e-6), int(90 / degrees + 1e-6) + 1)
    lon = degrees * np.arange(np.ceil(-180 / degrees - 1e-6), np.ceil(180 / degrees - 1e-6))
    cells = Grid.at(lat.round(6), lon.round(6)).within(region)
    return Grid.at(cells.lat, cells.with_usual_longitudes().lon if cells.lon.size else cells.lon)


def extent(source: Grid | Mesh) -> Region:
    """The box that cells cover."""
    lat, lon = source.lat, source.lon
    if isinstance(source, Mesh):
        lat, lon = lat.ravel()[source.cells], lon.ravel()[source.cells]
    lon = np.unique(east_of(-180, lon))
    spacing, first = np.nan_to_num(source.spacing, nan=2 * LONE_CELL_REACH), western_edge(lon)
    margin = 0.49 * spacing
    south, north = lat.min() - margin, lat.max() + margin
    if first is not None and (width := (lon[first - 1] - lon[first]) % 360) < 360 - 1.5 * spacing:
        return Region(south, north, lon[first] - margin, lon[first] + width + margin)
    return Region(
        -90 if south < POLAR_CAP - 90 else south, 90 if north > 90 - POLAR_CAP else north, -180, 180
    )


def nearest_cells(source: Grid | Mesh, target: Grid) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The stored row and column nearest each of a grid's cells. The row is -1 where none covers it."""
    if isinstance(source, Mesh):
        return np.divmod(source.nearest(target), source.shape[1])
    rows = _cell_along(source.lat, target.lat, source.spacing)
    west = source.lon[0] - (360 - np.ptp(source.lon)) / 2
    columns = _cell_along(source.lon, east_of(west, target.lon), source.spacing)
    is_outside = (rows < 0)[:, None] | (columns < 0)
    stored_rows = np.where(is_outside, -1, source.rows[rows][:, None])
    return stored_rows, np.broadcast_to(source.columns[columns], target.shape)


def _cell_along(centres: Doubles, points: Doubles, spacing: float) -> NDArray[np.intp]:
    """The cell of an ascending axis that holds each point, or -1. On an edge, it is the later one."""
    ends = (
        np.diff(centres)[[0, -1]]
        if centres.size > 1
        else [np.nan_to_num(spacing, nan=2 * LONE_CELL_REACH)] * 2
    )
    cells = np.searchsorted((centres[1:] + centres[:-1]) / 2, points + 1e-6)
    is_inside = (points >= centres[0] - 0.501 * ends[0]) & (points <= centres[-1] + 0.501 * ends[1])
    return np.where(is_inside, cells, -1)
