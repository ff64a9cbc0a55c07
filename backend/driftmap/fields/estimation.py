"""The library's entry to the field methods."""

from typing import Any

import xarray as xr

from driftmap import readers
from driftmap.core import working_copy
from driftmap.core.analysis import Progress, run
from driftmap.fields.methods import field_method
from driftmap.fields.result import FieldResult


def prepared(data: xr.DataArray) -> xr.DataArray:
    """Data in the methods' form. It is read several times, so if it is small it is decoded once."""
    data = readers.as_analysis_ready(data)
    return data.compute() if data.size <= working_copy.HELD_VALUES else data


def estimate(
    data: xr.DataArray, method: str = "piecewise_linear", progress: Progress | None = None, **parameters: Any
) -> FieldResult:
    """Estimate ``a`` and ``b`` of ``dX = a(t, X) dt + b(t, X) dW`` from a field or a series.

    ``method`` is "piecewise_linear", "nonparametric" or "semiparametric". All take ``K``, ``window``,
    ``moment``, ``start``, ``end`` and ``confidence``; the last also takes ``components``. An omitted ``K`` or
    ``window`` is chosen from the data. ``progress`` is called with the fraction done.
    """
    analysis = field_method(method, **parameters)
    data = prepared(data)
    return FieldResult(run(analysis, (data,), progress), data)
