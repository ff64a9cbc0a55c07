"""A field job's dense maps, or a period and box of them, streamed as they are computed."""

from collections.abc import Iterator
from math import prod
from typing import Annotated

import xarray as xr
from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from driftmap.api.encoders import CSV, NETCDF, attachment
from driftmap.api.field_selection import FieldJob, maps_name, result_of, stream_maps
from driftmap.api.schemas.view_queries import Subset
from driftmap.axes import dates
from driftmap.axes.step import has_dates
from driftmap.core.errors import LimitError
from driftmap.core.lazy import blocks
from driftmap.fields import views
from driftmap.store.results import FinishedJob
from driftmap.writers.spreadsheet import to_csv

router = APIRouter(prefix="/jobs/{job_id}", tags=["Field views"], default_response_class=StreamingResponse)

MOST_CSV_ROWS = 20_000_000
CSV_ROWS_AT_ONCE = 2**16


def _maps(job: FinishedJob, query: Subset, *others: str) -> xr.Dataset:
    result = result_of(job)
    fields = {name: views.field(result, name) for name in (*others, *result.coefficients)}
    return views.subset(xr.Dataset(fields, attrs=result.table.attrs), **query.part(Subset))


@router.get("/export.nc", responses={200: {"content": {NETCDF: {}}}})
def export_netcdf(job: FieldJob, query: Annotated[Subset, Query()]) -> StreamingResponse:
    """`drift` and `diffusion` on (time, lat, lon) in CF NetCDF, with the parameters and input checksum."""
    return stream_maps(job, _maps(job, query))


@router.get("/export.csv", responses={200: {"content": {CSV: {}}}})
def export_csv(job: FieldJob, query: Annotated[Subset, Query()]) -> StreamingResponse:
    """The data, drift and diffusion, with a row for each time and cell."""
    maps = _maps(job, query, "value")
    shape = maps["value"].shape
    if prod(shape) > MOST_CSV_ROWS:
        raise LimitError(
            f"That is {prod(shape):,} rows, and a CSV export holds at most {MOST_CSV_ROWS:,}. "
            "Choose a shorter period or a smaller box, or use export.nc.",
            "start",
        )
    if has_dates(maps["time"]):  # labelled together, so that every block spells its dates alike
        maps = maps.assign_coords(time=dates.labels(maps["time"]))

    def text() -> Iterator[str]:
        for rows in blocks(shape, CSV_ROWS_AT_ONCE):
            yield to_csv(maps.isel(time=rows), header=not rows.start)

    return StreamingResponse(text(), media_type=CSV, headers=attachment(maps_name(job), "csv"))
