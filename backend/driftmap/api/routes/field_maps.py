"""Maps of a field job, and what the dashboard needs to draw them."""

import json
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
import xarray as xr
from fastapi import APIRouter, Query, Response

from driftmap.api.dependencies import ReadyDataset, StoreDep
from driftmap.api.encoders import RESPONSES, json_response
from driftmap.api.field_selection import (
    FieldJob,
    field_of,
    identity,
    kept,
    other_job,
    respond_with,
    result_of,
    select_map,
)
from driftmap.api.schemas.view_queries import LimitsQuery, MapQuery, Minus, Quantity, Subset
from driftmap.api.schemas.views import Axes, ColourLimits, FieldMap, Geography, ZonalMean
from driftmap.axes import dates
from driftmap.axes.grid import is_grid, require_grid
from driftmap.axes.step import scattered
from driftmap.core.analysis import variable as variable_of
from driftmap.core.errors import InputError
from driftmap.core.quantity import Scale
from driftmap.fields import views
from driftmap.synthetic import true_coefficients

router = APIRouter(tags=["Field views"])

FRAMES_FOR_LIMITS = 32
MAPS_FOR_LIMITS = 4


@router.get("/jobs/{job_id}/axes", response_model=Axes)
def get_axes(job: FieldJob) -> Response:
    """A result's grid and times, and the coefficients that it can show."""
    result = result_of(job)
    known = views.coefficients(result, true_coefficients)
    grid: dict[str, Any] = {
        axis: result.data[axis].values if is_grid(result.data) else [] for axis in ("lat", "lon")
    }
    return json_response(
        {
            **grid,
            "time": dates.labels(result.time),
            "calendar": dates.calendar(result.time),
            "step": result.table.attrs["step"],
            "flux": job.flux,
            "method": job.analysis.method,
            "parameters": json.loads(result.table.attrs["parameters"]),
            "dataset": job.dataset_id,
            "synthetic": job.synthetic,
            "has_truth": "true_drift" in known,
            "coefficients": [
                {name: getattr(each, name) for name in ("name", "label", "units", "scale")}
                for each in known.values()
            ],
        }
    )


@router.get("/jobs/{job_id}/map", response_model=FieldMap, responses=RESPONSES)
def get_map(job: FieldJob, store: StoreDep, query: Annotated[MapQuery, Query()]) -> Response:
    """A map at one time, its mean over chosen times, or its trend; with `minus`, less another job's."""
    view, about = select_map(store, job, query)
    return respond_with(job, view, query.format, str(view.name), view.attrs["when"], **about)


@router.get("/jobs/{job_id}/zonal", response_model=ZonalMean, responses=RESPONSES)
def get_zonal_mean(job: FieldJob, store: StoreDep, query: Annotated[MapQuery, Query()]) -> Response:
    """The mean along each latitude of the map that `/map` gives for the same query."""
    view, about = select_map(store, job, query)
    return respond_with(
        job, views.zonal_mean(view), query.format, "zonal mean", str(view.name), view.attrs["when"], **about
    )


@router.get("/jobs/{job_id}/limits")
def get_limits(job: FieldJob, store: StoreDep, query: Annotated[LimitsQuery, Query()]) -> ColourLimits:
    """Colour limits that suit every map of one kind, so that they can hold still during playback."""
    field = field_of(job, query)
    require_grid(field)
    other = other_job(store, job, query.minus, query) if query.minus else None
    known = views.coefficients(result_of(job), true_coefficients)
    scale: Scale = known[query.coefficient].scale or "diverging"
    if other or query.kind == "trend":
        scale = "sequential" if other and query.absolute else "diverging"

    def measure() -> ColourLimits:
        time = field["time"]
        if other and query.kind == "frame":
            time = views.difference(field, field_of(other, query))["time"]
        maps = []
        for when in _typical(time, query.kind):
            with suppress(InputError):  # the job to subtract may lack this day or month
                maps.append(
                    select_map(store, job, MapQuery(**query.part(Quantity, Subset, Minus), **when))[0]
                )
        low, high = views.colour_limits(maps, centred=scale == "diverging")
        return ColourLimits(low=0 if other and query.absolute else low, high=high, scale=scale)

    choices = query.model_dump() | {"minus": identity(other)}
    return kept(job, "limits", choices, measure)


@router.get("/datasets/{dataset_id}/geography", response_model=Geography)
def get_geography(
    dataset: ReadyDataset, variable: Annotated[str | None, Query(max_length=256)] = None
) -> Response:
    """The coastlines over a dataset's grid, and which of a variable's cells are land."""
    data = variable_of(dataset, variable or str(next(iter(dataset.data_vars))), "variable")
    land = views.land(data).values.astype(np.uint8)
    lon, lat = views.coast(data)
    return json_response({"coast": {"lon": lon, "lat": lat}, "land": land})


def _typical(time: xr.DataArray, kind: str) -> list[dict[str, Any]]:
    """A few choices of one kind, spread over the record."""
    if kind in ("mean", "trend"):
        return [{"statistic": kind}]
    if kind == "frame":
        places = scattered(max(1, time.size - 1), FRAMES_FOR_LIMITS)
        return [{"time": dates.label(time, index)} for index in places]
    dates.in_month(time[:1], 1)  # refuses an axis of numbers
    months = time.dt.month.values
    if kind == "day_of_year":
        choices = [f"{day // 100}-{day % 100}" for day in np.unique(100 * months + time.dt.day.values)]
    else:
        choices = np.unique(months if kind == "month" else time.dt.season.values).tolist()
    return [{kind: choice} for choice in choices[:: -(-len(choices) // MAPS_FOR_LIMITS)]]
