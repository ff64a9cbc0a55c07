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
    """Estimate the drift ``a`` and diffusion ``b`` of ``dX = a(t, X) dt + b(t, X) dW``.

    They are the first two conditional moments of the increments, the Kramers-Moyal coefficients. For data in
    units ``U``, ``a`` is in ``U`` per day and ``b`` in ``U`` per square root of a day. A monthly, yearly or
    numeric axis has its own unit in place of the day.

    Args:
        data: A field on ``(time, lat, lon)`` or a series on ``time``, with a regular step. NaN is missing.
        method: "local" fits a seasonal AR(1) in each cell (Hasselmann 1976). "piecewise_linear",
            "nonparametric" and "semiparametric" pool all cells; the last two are those of Belyaev, Gorshenin,
            Korolev and Osipova. "auto" takes "local" or "piecewise_linear" by cross-validation.
        progress: Called with the fraction done.
        **parameters: ``start``, ``end``, ``moment`` and ``confidence``; for "local", ``harmonics`` and
            ``cycle``; for the pooled methods, ``K`` and ``window``; for "semiparametric", ``components``.

    Returns:
        The fit. Its ``maps()`` are the coefficients on the data's own axes.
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
