"""The maps and the phase plane of a joint job."""

from typing import Annotated

import xarray as xr
from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from driftmap.api.dependencies import finished_job
from driftmap.api.encoders import NETCDF, RESPONSES, MapView, Numbers, View
from driftmap.api.field_selection import kept, respond_with, stream_maps
from driftmap.api.schemas.view_queries import Encoded, Subset, TimeQuery, ViewQuery, When
from driftmap.api.schemas.views import ColourLimits
from driftmap.axes import dates
from driftmap.axes.step import scattered
from driftmap.fields import JointResult, views
from driftmap.fields.joint.result import Quantity, leading_direction
from driftmap.store.results import FinishedJob

router = APIRouter(prefix="/jobs/{job_id}/joint", tags=["Two variables"])

JointJob = Annotated[FinishedJob, Depends(finished_job("joint"))]

FRAMES_FOR_LIMITS = 8


class Named(ViewQuery):
    quantity: Quantity = Field("noise_correlation", description="x is the job's flux, and y its partner")


class JointMapQuery(Encoded, Subset, When, Named):
    pass


class JointQuantity(BaseModel):
    name: Quantity
    label: str
    units: str


class JointAxes(BaseModel):
    x: str = Field(description="The first variable")
    y: str = Field(description="The second variable")
    time: list[str]
    quantities: list[JointQuantity]


class JointMap(MapView):
    when: str


class PhasePlane(View):
    """Each array but `x` and `y` is indexed [y][x]."""

    x: list[float]
    y: list[float]
    share: list[list[float]] = Field(description="The part of the window's values nearest to each point")
    drift_x: list[Numbers]
    drift_y: list[Numbers]
    diffusion_x: list[Numbers]
    diffusion_y: list[Numbers]
    noise_correlation: list[Numbers]
    noise_covariance: list[Numbers]
    noise_direction: list[Numbers]
    when: str
    time_unit: str


def _result(job: FinishedJob) -> JointResult:
    return job.cached("joint", lambda: JointResult(job.result, *job.inputs))


def _maps(job: FinishedJob) -> xr.Dataset:
    return job.cached("joint maps", _result(job).maps)


@router.get("")
def get_joint_axes(job: JointJob) -> JointAxes:
    """The two variables, the times and the quantities that can be mapped."""
    maps = _maps(job)
    return JointAxes(
        x=maps.attrs["variable"],
        y=maps.attrs["partner"],
        time=dates.labels(maps["time"]),
        quantities=[
            JointQuantity.model_validate(
                {"name": name, "label": own.attrs["long_name"], "units": own.attrs.get("units", "")}
            )
            for name, own in maps.data_vars.items()
        ],
    )


@router.get("/map", response_model=JointMap, responses=RESPONSES)
def get_joint_map(job: JointJob, query: Annotated[JointMapQuery, Query()]) -> Response:
    """One quantity's map at one time, its mean over chosen times, or its trend."""
    field = views.subset(_maps(job)[query.quantity], **query.part(Subset))
    part = query.part_of_year

    def summarise() -> xr.DataArray:
        if query.statistic == "trend":
            return views.trend(field)
        if query.quantity != "noise_direction":
            return views.average(field, **part)
        # Angles do not average: -90 and 90 degrees are the same direction. The matrix does.
        x, y, covariance = (
            views.average(views.subset(_maps(job)[name], **query.part(Subset)), **part)
            for name in ("diffusion_x", "diffusion_y", "noise_covariance")
        )
        direction = x.copy(data=leading_direction(x.values**2, y.values**2, covariance.values))
        return direction.rename(field.name).assign_attrs(field.attrs)

    if part or query.statistic:
        view = kept(job, "joint map", query.part(Named, Subset, When), summarise)
    else:
        view = views.frame(field, query.time, index=query.index)
    return respond_with(job, view, query.format, query.quantity, view.attrs["when"])


@router.get("/limits")
def get_joint_limits(job: JointJob, query: Annotated[Named, Query()]) -> ColourLimits:
    """Colour limits that suit a quantity at every time."""

    def measure() -> ColourLimits:
        field = _maps(job)[query.quantity]
        spread = scattered(field.sizes["time"] - 1, FRAMES_FOR_LIMITS).tolist()
        frames = [views.frame(field, index=index) for index in spread]
        low, high = views.colour_limits(frames)
        if low < 0 < high:
            low, high = views.colour_limits(frames, centred=True)
        return ColourLimits(low=low, high=high, scale="diverging" if low < 0 < high else "sequential")

    return kept(job, "joint limits", query.part(Named), measure)


@router.get("/phase-plane", response_model=PhasePlane, responses=RESPONSES)
def get_phase_plane(job: JointJob, query: Annotated[TimeQuery, Query()]) -> Response:
    """The drift vector and the noise at one time, over a mesh of both variables' values."""
    view = _result(job).phase_plane(query.time)
    return respond_with(job, view, query.format, "phase plane", view.attrs["when"])


@router.get("/export.nc", response_class=StreamingResponse, responses={200: {"content": {NETCDF: {}}}})
def export_joint(job: JointJob, query: Annotated[Subset, Query()]) -> StreamingResponse:
    """Every quantity on (time, lat, lon) as CF NetCDF, with the parameters and the input's checksum."""
    return stream_maps(job, views.subset(_maps(job), **query.part(Subset)))
