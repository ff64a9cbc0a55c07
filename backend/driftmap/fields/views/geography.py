"""The coast and the land under a field's maps."""

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from driftmap.axes.geography import coastlines, land_mask
from driftmap.axes.grid import require_grid

SAMPLED_TIMES = 8
LEAST_MARGIN = 0.25  # degrees


def land(data: xr.DataArray) -> xr.DataArray:
    """Which cells are land, so that a map can tell them from missing ones.

    A file's own mask and the built-in one disagree along coasts, so an empty cell beside land is land too.
    """
    require_grid(data)
    known = land_mask(data["lat"].values, data["lon"].values)
    beside = sliding_window_view(np.pad(known, 1), (3, 3)).any(axis=(2, 3))
    rows = np.unique(np.linspace(0, data.sizes["time"] - 1, SAMPLED_TIMES).astype(int))
    empty = np.isnan(data.variable[rows].values).all(axis=0)
    return xr.DataArray(known | (beside & empty), {"lat": data["lat"], "lon": data["lon"]}, name="land")


def coast(data: xr.DataArray) -> NDArray[np.float64]:
    """The longitudes and latitudes of the coastlines over a grid, with NaN between the lines."""
    require_grid(data)
    sides = []
    for axis in (data["lat"].values, data["lon"].values):
        margin = max(LEAST_MARGIN, np.diff(axis).max(initial=0) / 2)
        sides += [float(axis[0] - margin), float(axis[-1] + margin)]
    gap = np.full((1, 2), np.nan)
    points = np.concatenate([gap[:0], *(part for line in coastlines(*sides) for part in (line, gap))])
    return points.T.round(3)
