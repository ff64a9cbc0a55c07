"""A field job through time: at a point, over a box, along a latitude, and over the whole domain."""

from typing import Annotated

import xarray as xr
from fastapi import APIRouter, Query, Response

from driftmap.api.dependencies import StoreDep
from driftmap.api.encoders import RESPONSES
from driftmap.api.field_selection import (
    FieldJob,
    field_of,
    identity,
    kept,
    other_job,
    respond_with,
    result_of,
)
from driftmap.api.schemas.view_queries import (
    Box,
    DomainQuery,
    Encoded,
    ExistenceQuery,
    HovmollerQuery,
    Period,
    Point,
    Quantity,
    SeriesQuery,
    Subset,
)
from driftmap.api.schemas.views import Accuracy, DomainStatistics, Existence, FieldSeries, Hovmoller
from driftmap.core.errors import InputError
from driftmap.fields import views
from driftmap.synthetic import true_coefficients

router = APIRouter(prefix="/jobs/{job_id}", tags=["Field views"])


@router.get("/series", response_model=FieldSeries, responses=RESPONSES)
def get_series(job: FieldJob, query: Annotated[SeriesQuery, Query()]) -> Response:
    """The data, drift and diffusion at a point, or their area means over a box, with any known truth."""
    point, box = query.part(Point), query.part(Box)
    boxed = any(side is not None for side in box.values())
    if boxed and any(part is not None for part in point.values()):
        raise InputError("Give either a point (lat, lon) or a box (south, north, west, east).", "lat")

    def select() -> xr.Dataset:
        if boxed:
            return views.area_series(result_of(job), **box, truth=true_coefficients)
        return views.series(result_of(job), **point, truth=true_coefficients)

    series = views.subset(kept(job, "series", point | box, select), **query.part(Period))
    about = {"rmse": views.rmse(series), "total_points": series.sizes["time"]}
    place = [f"{axis} {float(series[axis]):g}" for axis in ("lat", "lon") if axis in series.coords]
    kind = "area mean" if boxed else "series"
    return respond_with(job, views.thin(series, query.max_points), query.format, kind, *place, **about)


@router.get("/hovmoller", response_model=Hovmoller, responses=RESPONSES)
def get_hovmoller(job: FieldJob, store: StoreDep, query: Annotated[HovmollerQuery, Query()]) -> Response:
    """Time against latitude or longitude, averaged over the other."""
    field, choices = field_of(job, query), query.model_dump(exclude={"format"})
    if query.minus:
        other = other_job(store, job, query.minus, query)
        field = views.difference(field, field_of(other, query), query.absolute)
        choices["minus"] = identity(other)
    view = kept(job, "hovmoller", choices, lambda: views.hovmoller(field, query.along, query.max_points))
    return respond_with(job, view, query.format, "Hovmoller", str(view.name))


@router.get("/domain", response_model=DomainStatistics, responses=RESPONSES)
def get_domain_statistics(job: FieldJob, query: Annotated[DomainQuery, Query()]) -> Response:
    """The maximum, minimum, area-weighted mean and median at each time, with the trend of each."""
    choices = query.part(Quantity, Subset)
    view = kept(job, "domain", choices, lambda: views.domain_statistics(field_of(job, query)))
    trends = kept(job, "trends", choices, lambda: {name: views.trend_line(view[name]) for name in view})
    about = {"trends": trends, "total_points": view.sizes["time"]}
    thinned = views.thin(view, query.max_points)
    return respond_with(job, thinned, query.format, "domain", query.coefficient, **about)


@router.get("/existence", response_model=Existence, responses=RESPONSES)
def get_existence(job: FieldJob, query: Annotated[ExistenceQuery, Query()]) -> Response:
    """Trimmed bounds of the drift and diffusion, and the constants K1 and K2 of the existence conditions."""
    choices = query.model_dump(exclude={"format"})
    view = kept(job, "existence", choices, lambda: views.existence(result_of(job), **choices))
    return respond_with(job, view, query.format, "existence")


@router.get("/accuracy", response_model=Accuracy, responses=RESPONSES)
def get_accuracy(job: FieldJob, query: Annotated[Encoded, Query()]) -> Response:
    """For synthetic data, each coefficient's RMSE against the truth over every cell and time."""
    view = kept(job, "accuracy", {}, lambda: views.accuracy(result_of(job), true_coefficients))
    return respond_with(job, view, query.format, "accuracy")
