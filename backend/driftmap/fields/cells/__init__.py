"""Every cell's anomalies as a process of their own."""

from typing import Any

import xarray as xr

from driftmap import readers
from driftmap.core.analysis import Progress
from driftmap.core.working_copy import run_on_copy
from driftmap.fields.cells.method import Cells

__all__ = ["Cells", "estimate_cells"]


def estimate_cells(data: xr.DataArray, *, progress: Progress | None = None, **parameters: Any) -> xr.Dataset:
    """Map the relaxation time, noise and memory of every cell of a ``(time, lat, lon)`` array.

    The parameters are ``season``, ``start``, ``end``, ``harmonics``, ``cycle`` and ``neighbours``.
    """
    with run_on_copy(Cells.parse(**parameters), (readers.as_analysis_ready(data),), progress) as (maps, _):
        return maps
