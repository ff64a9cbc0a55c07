"""Every cell's anomalies as a process of their own."""

from typing import Any

import xarray as xr

from driftmap import readers
from driftmap.core.analysis import Progress
from driftmap.core.working_copy import run_on_copy
from driftmap.fields.cells.catalogue import QUANTITIES
from driftmap.fields.cells.method import Cells

__all__ = ["Cells", "estimate_cells"]


def estimate_cells(
    data: xr.DataArray,
    partner: xr.DataArray | None = None,
    *,
    progress: Progress | None = None,
    **parameters: Any,
) -> xr.Dataset:
    """The relaxation time, noise and memory of every cell of a ``(time, lat, lon)`` array, or of one series.

    A sea temperature with a heat flux as its ``partner``, or the reverse, also gives the heat-flux feedback.
    The parameters are ``season``, ``start``, ``end``, ``harmonics``, ``cycle``, ``neighbours``, ``sampling``,
    ``flux_direction`` and ``feedback_lag``.
    """
    inputs = tuple(
        readers.as_analysis_ready(each) for each in ([data] if partner is None else [data, partner])
    )
    with run_on_copy(Cells.parse(**parameters), inputs, progress) as (maps, _):
        return maps[[name for name in maps if name in QUANTITIES]]
