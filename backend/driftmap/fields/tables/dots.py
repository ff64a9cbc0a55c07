"""Stippling as a map draws it: the significant cells, thinned, with a sentence on what they mean."""

from math import ceil
from typing import Any

import numpy as np
import xarray as xr
from pydantic import Field

from driftmap.axes.grid import require_grid
from driftmap.core.errors import InputError
from driftmap.core.result import Query, Result
from driftmap.fields.stippling import significance
from driftmap.fields.tables.queries import Minus, Named, Subset, When
from driftmap.fields.tables.selection import chosen_field, subtracted_field
from driftmap.fields.uncertainty.blocks import UntestableError

DOTS_PER_SIDE = 64
EVIDENCE = {
    "values": "",
    "drift": " The test is of each cell's own increments, not of the smooth fit.",
    "diffusion": " The test is of the noise in each cell's own increments, not of the smooth fit.",
    "maps": " Both jobs have the same data, so the dots show where their methods or settings disagree "
    "by more than the sampling error.",
}


class FalseDiscoveries(Query):
    rate: float = Field(0.1, gt=0, le=0.5, description="The false discovery rate")


class StipplingQuery(FalseDiscoveries, Subset, Minus, When, Named):
    pass


def stippling(result: Result, query: StipplingQuery) -> dict[str, Any]:
    """The cells where the average, trend or difference that the same query maps is more than chance."""
    field, part = chosen_field(result, query), query.part_of_year
    require_grid(field)
    if not part and not query.statistic:
        raise InputError(
            "One time has no stippling. Give day_of_year, month, season or statistic.", "statistic"
        )
    minus = subtracted_field(result, query) if query.minus else None
    trend = query.statistic == "trend"
    # That a positive quantity is not zero says nothing, so its seasons are set against its annual mean.
    seasonal = result.quantity(query).scale == "sequential" and not query.minus and not trend
    if seasonal and not part:
        if result.quantity(query).name != "value":
            return untested("This mean is positive by definition. Test a season, the trend or a difference.")
        seasonal = False  # the data itself may take either sign
    try:
        found = significance(field, minus, **part, trend=trend, seasonal=seasonal, rate=query.rate)
    except UntestableError as error:
        return untested(str(error))
    null = "the other job's" if query.minus else "the annual mean" if seasonal else "zero"
    subject, basis = "trend" if trend else "mean", found.attrs["tested"]
    evidence = EVIDENCE[basis if basis != "increments" else result.quantity(query).name]
    note = (
        f"Dots mark the {found.attrs['share']:.0%} of cells whose {subject} differs from {null}, "
        f"tested over {found.attrs['blocks']} at a false discovery rate of {100 * query.rate:g}%.{evidence}"
    )
    return as_dots(found["significant"], found.attrs["share"], note)


def as_dots(significant: xr.DataArray, share: float, note: str) -> dict[str, Any]:
    every = ceil(max(significant.shape) / DOTS_PER_SIDE)
    if min(significant.shape) > every:
        significant = significant[every // 2 :: every, every // 2 :: every]
    rows, columns = np.nonzero(significant.values)
    lat, lon = significant["lat"].values[rows], significant["lon"].values[columns]
    return {"lat": lat.tolist(), "lon": lon.tolist(), "share": share, "note": note}


def untested(reason: str) -> dict[str, Any]:
    return {"lat": [], "lon": [], "share": None, "note": reason}
