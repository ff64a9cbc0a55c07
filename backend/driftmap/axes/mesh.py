"""Cells that do not lie in rows of latitude and columns of longitude, and which is nearest a point."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.grid import Grid
from driftmap.axes.step import scattered
from driftmap.core.arrays import Doubles
from driftmap.core.lazy import blocks
from driftmap.core.threads import thread_count

MOST_COPIES = 4  # of a true cell, in halos and folds. NEMO gives every cell that it left out one position
SURROUNDING_CELLS = 24  # more than a reduced grid has round its pole
WIDEST_OPENING = np.deg2rad(150)  # a point with no cell within a wider angle is outside the mesh


@dataclass(frozen=True, eq=False)
class Mesh:
    """Cell centres in degrees, on ``(row, column)`` as they are stored. An unstructured mesh is one row."""

    lat: Doubles
    lon: Doubles
    kind: str

    def __str__(self) -> str:
        return f"{self.kind} grid of {self.lat.size:,} cells"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.lat.shape

    @cached_property
    def cells(self) -> NDArray[np.intp]:
        """The flat positions of the cells that have a place. Of copies, one off the border is taken."""
        order = np.flatnonzero(self._has_place)
        is_inner = np.zeros(self.shape, bool)
        is_inner[1:-1, 1:-1] = True
        order = order[np.argsort(~is_inner.ravel()[order], kind="stable")]
        lat, lon = (np.round(axis.ravel()[order] * 1e6).astype(np.int64) for axis in (self.lat, self.lon))
        _, first, copies = np.unique(lat * 360_000_000 + lon % 360_000_000, True, return_counts=True)
        return np.sort(order[first[copies <= MOST_COPIES]])

    @cached_property
    def spacing(self) -> float:
        """The side, in degrees of arc, of a square with a usual cell's area."""
        if min(self.shape) > 1:
            areas = self._sides.prod(axis=0)
            return float(np.rad2deg(np.sqrt(np.nanmean(areas.clip(max=np.nanquantile(areas, 0.9))))))
        # A disc that reaches the k-th neighbour holds about k cells. The median passes over those at coasts.
        count = min(self.cells.size - 1, int(np.clip(self.cells.size // 32, 4, 24)))
        distances = self._query(self._tree.data[scattered(self.cells.size, 2000)], count + 1)[0][:, 1:]
        return float(np.rad2deg(np.sqrt(2 * np.pi * np.median((distances**2).mean(axis=1)) / (count + 1))))

    def nearest(self, grid: Grid) -> NDArray[np.intp]:
        """For each cell of a grid, the flat position of the nearest cell here, or -1 outside the mesh."""
        found = np.empty(grid.shape, np.intp)
        reach, furthest = (np.append(each, 0) for each in self._reaches)
        for rows in blocks(grid.shape, 2**18):
            points = _on_sphere(*np.meshgrid(grid.lat[rows], grid.lon, indexing="ij")).reshape(-1, 3)
            distance, cell = self._query(points, 1, distance_upper_bound=furthest.max())
            is_inside = distance <= reach[cell]
            doubtful = np.flatnonzero(~is_inside & (distance <= furthest[cell]))
            is_inside[doubtful] = self._surrounds(points[doubtful])
            found[rows] = np.where(is_inside, self.cells.take(cell, mode="clip"), -1).reshape(
                -1, grid.lon.size
            )
        return found

    @property
    def _has_place(self) -> NDArray[np.bool_]:
        return (np.abs(self.lat) <= 90.01) & (np.abs(self.lon) <= 1080)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        points = _on_sphere(self.lat.ravel()[self.cells], self.lon.ravel()[self.cells])
        return KDTree(points, balanced_tree=False, compact_nodes=False)

    def _query(self, points: Doubles, count: int, **options: float) -> tuple[Doubles, NDArray[np.intp]]:
        return self._tree.query(points, count, workers=thread_count(), **options)

    @cached_property
    def _sides(self) -> Doubles:
        """Each cell's distance from its nearer neighbour along the rows and along the columns, in radians."""
        points = np.full((*self.shape, 3), np.nan)
        points.reshape(-1, 3)[self.cells] = self._tree.data
        sides = []
        for along in (points, points.swapaxes(0, 1)):
            steps = np.linalg.norm(np.diff(along, axis=0, prepend=np.nan, append=np.nan), axis=-1)
            sides.append(np.fmin(steps[:-1], steps[1:]))
        return np.stack([sides[0].ravel(), sides[1].T.ravel()])[:, self.cells]

    @cached_property
    def _reaches(self) -> tuple[Doubles, Doubles]:
        """How far each cell extends: a little over half its diagonal, and further towards other cells."""
        if min(self.shape) > 1:
            reach = 0.53 * np.hypot(*np.nan_to_num(self._sides))
            return reach, 1.5 * reach
        distances, neighbours = self._query(self._tree.data, min(5, self.cells.size))
        # The least among neighbours, so that a cell at a coast is no larger than one at sea.
        first, third, fourth = (distances[neighbours, k].min(axis=1) for k in (1, -2, -1))
        unevenness = np.clip(third / first, 1, 2.4)
        return 0.75 * fourth, 0.95 * fourth * unevenness

    def _surrounds(self, points: Doubles) -> NDArray[np.bool_]:
        """Whether points have cells on all sides, and so lie between uneven cells and not beyond a coast."""
        neighbours = self._tree.data[self._query(points, min(SURROUNDING_CELLS, self.cells.size))[1]]
        one = np.cross(points, np.eye(3)[np.abs(points).argmin(axis=1)])
        bearings = np.arctan2(
            *(np.einsum("pnx,px->pn", neighbours, way) for way in (one, np.cross(points, one)))
        )
        bearings.sort(axis=1)
        return np.diff(bearings, append=bearings[:, :1] + 2 * np.pi).max(axis=1) < WIDEST_OPENING


def _on_sphere(lat: Doubles, lon: Doubles) -> Doubles:
    """Unit vectors, between which straight lines rank as great circles do, across poles and the date line."""
    lat, lon = np.deg2rad(lat), np.deg2rad(lon)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)
