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
    """The distribution 1 to ``steps`` steps after ``start``, learnt only from the data before it.

    The other parameters are ``steps``, ``harmonics`` and ``cycle``.
    """
    analysis, data = Forecasting.parse(start=start, **parameters), readers.as_analysis_ready(data)
    with run_on_copy(analysis, (data,), progress) as (table, _):
        return Forecast(table, data)
