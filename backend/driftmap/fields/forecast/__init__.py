"""Probabilistic forecasts of a grid or a series."""

from typing import Any

import xarray as xr

from driftmap.core.analysis import Progress
from driftmap.fields.cells.spool import run_by_tiles
from driftmap.fields.forecast.method import Forecasting
from driftmap.fields.forecast.result import Forecast

__all__ = ["METHODS", "Forecast", "Forecasting", "forecast"]

METHODS = (Forecasting,)


def forecast(
    data: xr.DataArray, start: Any = None, *, progress: Progress | None = None, **parameters: Any
) -> Forecast:
    """The distribution 1 to ``steps`` steps after ``start``, learnt only from the data before it.

    The other parameters are ``steps``, ``harmonics`` and ``cycle``.
    """
    return Forecast(run_by_tiles(Forecasting.parse(start=start, **parameters), data, progress))
