"""A forecast job's maps, fan charts and verification. Any lead, level or threshold is computed on request."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from driftmap.api.dependencies import finished_job
from driftmap.api.encoders import (
    NETCDF,
    RESPONSES,
    Format,
    MapView,
    Numbers,
    View,
    json_response,
    respond,
    stream,
)
from driftmap.axes import dates
from driftmap.axes.grid import require_grid
from driftmap.fields.forecast import Forecast
from driftmap.fields.forecast.views import colour_limits, fan, statistic_of
from driftmap.store.results import FinishedJob

router = APIRouter(prefix="/jobs/{job_id}/forecast", tags=["forecasts"])

ForecastJob = Annotated[FinishedJob, Depends(finished_job("forecast"))]
Threshold = Annotated[float | None, Query(allow_inf_nan=False, description="In the variable's units")]
Below = Annotated[bool, Query(description="The probability of staying below the threshold, not above it")]
TableFormat = Literal["json", "csv", "nc"]


class ForecastSummary(BaseModel):
    start: str
    step: str
    time: list[str] = Field(description="The time that each lead describes, from lead 1")
    time_unit: str
    variable_long_name: str
    variable_units: str
    trained_from: str
    season_reach: float = Field(description="The season's reach to either side in time_unit; 0 is all year")
    climate: Literal["shared", "per cell"] = Field(description="Whether all cells share one climatology")
    share_own_fit: float = Field(description="The share of cells whose own drift verified better")
    high_value: float = Field(description="A high but plausible value, as a first threshold to try")
    synthetic: bool


class ForecastMap(MapView):
    lead: int
    time: str
    low: float = Field(description="With high, colour limits that suit every lead")
    high: float


class Fan(View):
    """The forecast's arrays are null up to the start, and ``observed`` is null where the data ends."""

    lat: float | None = None
    lon: float | None = None
    start: str
    lead: list[int]
    time: list[str] | list[float]
    observed: Numbers
    climatology: Numbers
    mean: Numbers
    anomaly: Numbers
    std: Numbers
    q05: Numbers
    q25: Numbers
    q50: Numbers
    q75: Numbers
    q95: Numbers
    probability: Numbers | None = None


class Verification(View):
    """Scores are ``[model][lead]`` or ``[model][lead][bin]``, and null where there were no cases."""

    model: list[str]
    lead: list[int]
    verified_from: str
    verified_to: str
    sampled_cells: int
    cases: list[int]
    crps: list[Numbers]
    skill: list[Numbers]
    coverage: list[Numbers]
    brier: list[Numbers]
    rank_share: list[list[Numbers]]
    event_forecast: list[list[Numbers]]
    event_observed: list[list[Numbers]]
    event_cases: list[list[Numbers]]


@router.get("", response_model=ForecastSummary)
def get_forecast(job: ForecastJob) -> Response:
    """What was forecast, and the choices that the fit made."""
    high = job.cached("high", lambda: float(Forecast(job.result).at(1).quantile(0.9).quantile(0.75)))
    own = {"time": dates.labels(job.result["time"]), "high_value": high, "synthetic": job.synthetic}
    known: dict[Any, Any] = job.result.attrs | own
    return json_response({name: known[name] for name in ForecastSummary.model_fields})


@router.get("/map", response_model=ForecastMap, responses=RESPONSES)
def get_forecast_map(
    job: ForecastJob,
    lead: int = 1,
    statistic: Literal["mean", "anomaly", "std", "quantile", "probability"] | None = None,
    level: Annotated[float | None, Query(gt=0, lt=1, description="The quantile's level")] = None,
    threshold: Threshold = None,
    below: Below = False,
    format: Format = "json",
) -> Response:
    """A map at one lead. With no statistic named, a threshold gives a probability and a level a quantile."""
    require_grid(job.result)
    name = statistic or ("probability" if threshold is not None else "quantile" if level else "mean")
    forecast = Forecast(job.result)
    view = statistic_of(forecast.at(lead), name, level, threshold, below)
    low, high = job.cached(("limits", name, level), lambda: colour_limits(forecast, name, level))
    time = dates.labels(job.result["time"])[lead - 1]
    extra = {"low": low, "high": high} | ({"time": time} if format in ("json", "binary") else {})
    return respond(view, format, f"{job.name} {name} lead {lead}", **extra)


@router.get("/fan", response_model=Fan, responses=RESPONSES)
def get_fan(
    job: ForecastJob,
    lat: Annotated[float | None, Query(ge=-90, le=90)] = None,
    lon: Annotated[float | None, Query(ge=-360, le=720)] = None,
    threshold: Threshold = None,
    below: Below = False,
    format: TableFormat = "json",
) -> Response:
    """One cell's recent values, its forecast, and what then happened. A plain series needs no point."""
    view = fan(Forecast(job.result), job.inputs[0], lat, lon, threshold, below)
    return respond(view, format, f"{job.name} fan")


@router.get("/verification", response_model=Verification, responses=RESPONSES)
def get_verification(job: ForecastJob, format: TableFormat = "json") -> Response:
    """Scores on held-out time before the start, beside persistence, climatology and AR(1)."""
    scores = Forecast(job.result).verification
    return respond(scores.drop_dims("bin") if format == "csv" else scores, format, f"{job.name} verification")


@router.get("/export.nc", responses={200: {"content": {NETCDF: {}}}})
def export_forecast(job: ForecastJob, threshold: Threshold = None, below: Below = False) -> StreamingResponse:
    """The mean, anomaly, standard deviation and quantiles at every lead, as CF NetCDF."""
    maps = Forecast(job.result).maps(threshold, below).assign_attrs(input_checksum=job.input_checksum)
    return stream(maps, maps.attrs["title"], job.name)
