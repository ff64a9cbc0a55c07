"""The library's entry to the field methods."""

from typing import Any

import xarray as xr

from driftmap import readers
from driftmap.core import working_copy
from driftmap.core.analysis import Analysis, Inputs, Progress, run
from driftmap.core.parameters import choose
from driftmap.fields import methods
from driftmap.fields.methods.auto import Auto
from driftmap.fields.result import FieldResult


def prepared(data: xr.DataArray) -> xr.DataArray:
    """Data in the methods' form. It is read several times, so if it is small it is decoded once."""
    data = readers.as_analysis_ready(data)
    return data.compute() if data.size <= working_copy.HELD_VALUES else data


def estimate(
    data: xr.DataArray, method: str = "auto", progress: Progress | None = None, **parameters: Any
) -> FieldResult:
    """Estimate ``a`` and ``b`` of ``dX = a(t, X) dt + b(t, X) dW`` from a field or a series.

    ``method`` is "local", which gives every cell its own climatology, relaxation and noise, or one that pools
    all places: "piecewise_linear", "nonparametric" or "semiparametric". "auto" takes "local" or
    "piecewise_linear" by held-out likelihood. All take ``moment``, ``start``, ``end`` and ``confidence``, and
    the pooled ones ``K`` and ``window``, which are chosen from the data if omitted. ``progress`` is called
    with the fraction done.
    """
    candidates: tuple[type[Analysis], ...] = (Auto, *methods.FIELD_METHODS)
    known = {each.name(): each for each in candidates}
    analysis, data = choose(known, method, "field method").parse(**parameters), prepared(data)
    return FieldResult(run_as_it_reads(analysis, (data,), progress), data)


def run_as_it_reads(analysis: Analysis, inputs: Inputs, progress: Progress | None) -> xr.Dataset:
    """Run an analysis, on a copy that is laid out by rows if it reads large files cell by cell."""
    if analysis.times_read_by_cell(inputs) is None:
        return run(analysis, inputs, progress)
    with working_copy.run_on_copy(analysis, inputs, progress) as (table, _):
        return table
