"""How sure a field job's numbers are: intervals at one time, and stippling for averages and trends."""

from math import ceil
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from driftmap.api.dependencies import StoreDep
from driftmap.api.encoders import RESPONSES, Numbers, View
from driftmap.api.field_selection import (
    FieldJob,
    field_of,
    identity,
    kept,
    other_job,
    respond_with,
    result_of,
)
from driftmap.api.schemas.view_queries import Minus, Quantity, Subset, TimeQuery, When
from driftmap.axes.grid import require_grid
from driftmap.core.errors import InputError
from driftmap.fields import views
from driftmap.fields.stippling import TooFewBlocksError, significance
from driftmap.synthetic import true_coefficients

router = APIRouter(prefix="/jobs/{job_id}", tags=["Uncertainty"])

DOTS_PER_SIDE = 64


class IntervalsQuery(TimeQuery):
    level: float = Field(0.9, ge=0.5, le=0.999, description="The share of intervals that cover the truth")


class SignificanceQuery(Subset, Minus, When, Quantity):
    rate: float = Field(0.1, gt=0, le=0.5, description="The false discovery rate")


class Intervals(View):
    x: list[float] = Field(description="The variable's value")
    drift: Numbers
    drift_lower: Numbers
    drift_upper: Numbers
    diffusion: Numbers
    diffusion_lower: Numbers
    diffusion_upper: Numbers
    level: float
    when: str
    window: int
    increments_per_window: int
    effective_sample_size: int


class Stippling(BaseModel):
    lat: list[float] = Field(description="With `lon`, significant cells, thinned to suit a map")
    lon: list[float]
    share: float | None = Field(description="Of the cells tested; null if this map cannot be tested")
    note: str = Field(description="What the dots mean, or why there are none")


@router.get("/intervals", response_model=Intervals, responses=RESPONSES)
def get_intervals(job: FieldJob, query: Annotated[IntervalsQuery, Query()]) -> Response:
    """Drift and diffusion against the value at one time, with intervals from resampling blocks."""
    view = result_of(job).intervals(query.time, query.level)
    return respond_with(job, view, query.format, "intervals", view.attrs["when"])


@router.get("/significance")
def get_significance(
    job: FieldJob, store: StoreDep, query: Annotated[SignificanceQuery, Query()]
) -> Stippling:
    """The cells where the average, trend or difference that `/map` gives is more than chance."""
    field = field_of(job, query)
    require_grid(field)
    part = query.part_of_year
    if not part and not query.statistic:
        raise InputError(
            "One time has no stippling. Give day_of_year, month, season or statistic.", "statistic"
        )
    other = other_job(store, job, query.minus, query) if query.minus else None
    trend = query.statistic == "trend"
    # That a positive quantity is not zero says nothing, so its seasons are set against its annual mean.
    scale = views.coefficients(result_of(job), true_coefficients)[query.coefficient].scale
    seasonal = scale == "sequential" and not other and not trend
    if seasonal and not part:
        return _untested("This mean is positive by definition. Test a season, the trend or a difference.")

    def test() -> Stippling:
        minus = field_of(other, query) if other else None
        try:
            found = significance(field, minus, **part, trend=trend, seasonal=seasonal, rate=query.rate)
        except TooFewBlocksError as error:
            return _untested(str(error))
        every = ceil(max(field.shape[1:]) / DOTS_PER_SIDE)
        dots = (
            found["significant"][every // 2 :: every, every // 2 :: every]
            if min(field.shape[1:]) > every
            else found["significant"]
        )
        rows, columns = np.nonzero(dots.values)
        null = "the other job" if other else "the annual mean" if seasonal else "zero"
        return Stippling(
            lat=dots["lat"].values[rows].tolist(),
            lon=dots["lon"].values[columns].tolist(),
            share=found.attrs["share"],
            note=f"Dots mark the {found.attrs['share']:.0%} of cells that differ from {null}, tested over "
            f"{found.attrs['blocks']} at a false discovery rate of {100 * query.rate:g}%.",
        )

    choices = query.model_dump() | {"minus": identity(other)}
    return kept(job, "significance", choices, test)


def _untested(reason: str) -> Stippling:
    return Stippling(lat=[], lon=[], share=None, note=reason)
