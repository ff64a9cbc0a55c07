"""Between a variable's values and the system's standardised anomalies. A series is a field of one cell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.coordinates import COORDINATE_ATTRS
from driftmap.core.arrays import Doubles, Floats, Singles
from driftmap.core.labels import short_name
from driftmap.stats.reductions import per_block, read_blocks
from driftmap.systems.axis import Axis

SEEN_SHARE = 0.5  # of a pattern's variance, that a map with gaps must show

Cells = NDArray[np.intp] | slice


@dataclass(frozen=True)
class Climate:
    """A variable's mean, cycles and any trend. ``curves`` is ``(term, cell)``, and NaN without data."""

    curves: Doubles
    harmonics: int

    def at(self, axis: Axis, steps: Doubles, cells: Cells = slice(None)) -> Doubles:
        return axis.climate_terms(steps, self.harmonics) @ self.curves[:, cells]

    def remove(self, axis: Axis, steps: Doubles, frames: Singles, cells: Cells = slice(None)) -> Singles:
        """A field's maps as anomalies ``(time, cell)``."""
        curves = axis.climate_terms(steps, self.harmonics).astype(np.float32) @ self._singles[:, cells]
        return np.subtract(frames.reshape(len(frames), -1)[:, cells], curves, out=curves)

    def anomalies(
        self,
        axis: Axis,
        data: xr.DataArray,
        steps: Doubles,
        rows: NDArray[np.intp],
        cells: Cells = slice(None),
    ) -> Floats:
        """``(time, cell)`` at some ascending ``rows``. ``steps`` is for all times."""
        if data.ndim == 1:
            return data.values[rows, None] - self.at(axis, steps[rows])
        return np.concatenate(
            [self.remove(axis, steps[some], maps, cells) for some, maps in read_blocks(data, rows)]
        )

    @cached_property
    def _singles(self) -> Singles:
        return self.curves.astype(np.float32)


@dataclass(frozen=True)
class Variable:
    """``anomaly = scores @ patterns + the rest``, where each score has unit variance.

    ``patterns`` is ``(mode, cell)``, in the variable's units and orthogonal under the area ``weights``. The
    rest, which a series lacks, is an AR(1) process in each cell. ``lag_one`` is the whole anomaly's.
    """

    name: str
    long_name: str
    units: str
    lat: Doubles
    lon: Doubles
    climate: Climate
    weights: Doubles
    patterns: Doubles
    lag_one: Doubles
    rest_spread: Doubles
    rest_lag_one: Doubles

    @property
    def is_field(self) -> bool:
        return bool(self.lat.size)

    @property
    def title(self) -> str:
        """Its name in a figure."""
        return short_name(self.name, self.long_name)

    @property
    def names(self) -> list[str]:
        """Those of its scores."""
        return [f"{self.name}_pc{n + 1}" for n in range(len(self.patterns))] if self.is_field else [self.name]

    @cached_property
    def variances(self) -> Doubles:
        """The area-mean variance that each mode holds."""
        return self.patterns**2 @ self.weights

    @property
    def shares(self) -> Doubles:
        """The same, as a share of the whole."""
        return self.variances / (self.variances.sum() + self.rest_spread**2 @ self.weights)

    def cells(self) -> xr.DataArray:
        """The numbers of its cells, on its grid if it has one."""
        grid = {
            name: (name, getattr(self, name), COORDINATE_ATTRS[name])
            for name in ("lat", "lon")
            if self.is_field
        }
        cells = np.arange(self.weights.size).reshape([len(values) for _, values, _ in grid.values()])
        return xr.DataArray(cells, grid, list(grid))

    def scores(self, axis: Axis, data: xr.DataArray, steps: Doubles) -> Doubles:
        """``(time, mode)``. In a map with gaps, each mode is fitted to the cells that are seen."""
        if not self.is_field:
            found = self.climate.anomalies(axis, data, steps, np.arange(steps.size)) / self.patterns
            return np.where(np.isfinite(found), found, np.nan)
        projection = (self.patterns * self.weights / self.variances[:, None]).T.astype(np.float32)
        shares, absent = (projection * self.patterns.T).astype(np.float32), self.weights == 0

        def project(rows: NDArray[np.intp], frames: Singles) -> Doubles:
            anomalies = self.climate.remove(axis, steps[rows], frames)
            seen = fill_gaps(anomalies)
            scores, gappy = (anomalies @ projection).astype(float), ~(seen | absent).all(axis=1)
            shown = seen[gappy] @ shares
            scores[gappy] /= np.where(
                shown.mean(axis=1, keepdims=True) < SEEN_SHARE, np.nan, shown.clip(SEEN_SHARE)
            )
            return scores

        return per_block(data, project)


def fill_gaps(values: Floats) -> NDArray[np.bool_]:
    """Put zeros in the gaps. Gives where there were values."""
    seen = np.isfinite(values)
    np.copyto(values, 0, where=~seen)
    return seen
