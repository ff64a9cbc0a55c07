"""The maps of a per-cell job."""

from typing import Annotated, Literal

import xarray as xr
from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from driftmap.api.dependencies import finished_job
from driftmap.api.encoders import RESPONSES, Format, MapView, View, respond
from driftmap.axes.grid import nearest_cell
from driftmap.core.errors import InputError
from driftmap.store.results import FinishedJob

router = APIRouter(prefix="/jobs/{job_id}/cells", tags=["cells"])

CellsJob = Annotated[FinishedJob, Depends(finished_job("cells"))]
Quantity = Literal[
    "relaxation_time",
    "noise",
    "noise_dependence",
    "noise_curvature",
    "memory",
    "local_gain",
    "spread",
    "relaxation_time_error",
    "count",
]


class CellQuantity(BaseModel):
    name: Quantity
    label: str
    units: str
    low: float = Field(description="The 5th percentile over the cells")
    median: float
    high: float = Field(description="The 95th percentile")


class CellsSummary(BaseModel):
    quantities: list[CellQuantity]
    cells: int = Field(description="How many cells were fitted")
    step: str
    time_unit: str
    season: str
    first_time: str
    last_time: str
    harmonics: int = Field(description="How many waves of the seasonal cycle were removed")
    cycle: float = Field(description="The seasonal cycle's length in time_unit, or 0 for none")
    neighbours: Literal["used", "not used"]
    pooled_relaxation_time: float = Field(description="Of one fit to all the cells, without memory")
    share_with_memory: float = Field(description="The share of cells whose memory is beyond chance")
    share_better_locally: float = Field(description="The share of cells with a positive held-out gain")
    synthetic: bool


class CellValues(View):
    lat: float
    lon: float
    values: dict[str, float] = Field(description="Each quantity by its name")


@router.get("")
def get_cells(job: CellsJob) -> CellsSummary:
    """What was fitted, and the range of each quantity."""
    return job.cached("summary", lambda: _summary(job))


@router.get("/map", response_model=MapView, responses=RESPONSES)
def get_cells_map(job: CellsJob, quantity: Quantity = "relaxation_time", format: Format = "json") -> Response:
    """One quantity's map."""
    return respond(job.result[quantity].compute(), format, f"{job.name} {quantity}")


@router.get("/point")
def get_cell(
    job: CellsJob, lat: Annotated[float, Query(ge=-90, le=90)], lon: Annotated[float, Query(ge=-360, le=720)]
) -> CellValues:
    """Every quantity at the cell that holds a point."""
    row, column = nearest_cell(job.result, lat, lon)
    cell = job.result.isel(lat=row, lon=column).compute()
    if cell["count"].isnull():
        raise InputError("This cell has no fit: it is masked, constant or too often missing.", "lat")
    return CellValues(
        lat=float(cell["lat"]),
        lon=float(cell["lon"]),
        values={str(name): float(value) for name, value in cell.items()},
        units={str(name): value.attrs["units"] for name, value in cell.items()},
        labels={str(name): value.attrs["long_name"] for name, value in cell.items()},
        synthetic=job.synthetic,
    )


@router.get("/export.{format}", response_class=Response, responses=RESPONSES)
def export_cells(job: CellsJob, format: Literal["nc", "csv"]) -> Response:
    """All the maps, as CF NetCDF or as one row per cell."""
    return respond(job.result.compute(), format, job.name, input_checksum=job.input_checksum)


def _summary(job: FinishedJob) -> CellsSummary:
    def described(maps: xr.DataArray) -> dict[str, object]:
        low, median, high = maps.compute().quantile([0.05, 0.5, 0.95]).values.tolist()
        names = {"name": maps.name, "label": maps.attrs["long_name"], "units": maps.attrs["units"]}
        return names | {"low": low, "median": median, "high": high}

    own = {
        "quantities": [described(maps) for maps in job.result.values()],
        "cells": int(job.result["count"].count()),
        "synthetic": job.synthetic,
    }
    return CellsSummary.model_validate(job.result.attrs | own)
