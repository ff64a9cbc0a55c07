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
    """Fit each cell's anomalies as an Ornstein-Uhlenbeck process whose forcing may have memory.

    That is an AR(2) process, fitted by Burg's method (Burg 1975) and corrected for time means (Working 1960).

    Args:
        data: A field on ``(time, lat, lon)``, or one series.
        partner: A heat flux if ``data`` is a sea temperature, or the reverse. It adds the heat-flux
            ``feedback``, in W m-2 K-1 (Frankignoul, Czaja and L'Heveder 1998).
        progress: Called with the fraction done.
        **parameters: ``season``, ``start``, ``end``, ``harmonics``, ``cycle``, ``neighbours``, ``sampling``,
            ``flux_direction`` and ``feedback_lag``.

    Returns:
        Maps of ``relaxation_time`` (in days, or the axis's own unit), ``noise``, ``memory`` and more, with
            standard errors.
    """
    inputs = tuple(
        readers.as_analysis_ready(each) for each in ([data] if partner is None else [data, partner])
    )
    with run_on_copy(Cells.parse(**parameters), inputs, progress) as (maps, _):
        return maps[[name for name in maps if name in QUANTITIES]]
