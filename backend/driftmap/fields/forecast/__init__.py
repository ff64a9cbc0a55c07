"""Probabilistic forecasts of a grid or a series."""

from typing import Any

import xarray as xr

from driftmap import readers
from driftmap.core.analysis import Progress
from driftmap.core.working_copy import run_on_copy
from driftmap.fields.forecast.method import Forecasting
from driftmap.fields.forecast.result import Forecast

__all__ = ["Forecast", "Forecasting", "forecast"]


def forecast(
    data: xr.DataArray, start: Any = None, *, progress: Progress | None = None, **parameters: Any
) -> Forecast:
    """Forecast the probability distribution of each cell, from its own past.

    The model is a seasonal AR(2) process with a nonlinear correction and Gaussian mixture errors. It is
    verified by the continuous ranked probability score (Gneiting and Raftery 2007).

    Args:
        data: A field on ``(time, lat, lon)``, or one series.
        start: The last time that the forecast sees, such as "2003-10-05". The end of the data if omitted.
        progress: Called with the fraction done.
        **parameters: ``steps``, the longest lead (14 if omitted); ``harmonics`` and ``cycle``.
    """
    analysis, data = Forecasting.parse(start=start, **parameters), readers.as_analysis_ready(data)
    with run_on_copy(analysis, (data,), progress) as (table, _):
        return Forecast(table, data)
