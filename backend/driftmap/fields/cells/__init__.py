"""Every cell's anomalies as a process of their own."""

from typing import Any

import xarray as xr

from driftmap.core.analysis import Progress
from driftmap.fields.cells.method import Cells
from driftmap.fields.cells.spool import run_by_tiles

__all__ = ["METHODS", "Cells", "estimate_cells"]

METHODS = (Cells,)


def estimate_cells(data: xr.DataArray, *, progress: Progress | None = None, **parameters: Any) -> xr.Dataset:
    """Map the relaxation time, noise and memory of every cell of a ``(time, lat, lon)`` array.

    The parameters are ``season``, ``start``, ``end``, ``harmonics``, ``cycle`` and ``neighbours``.
    """
    return run_by_tiles(Cells.parse(**parameters), data, progress)
