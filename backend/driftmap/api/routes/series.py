"""The results of series jobs: their comparison, models, surrogates and passage times."""

from typing import Annotated, Any, Literal

import xarray as xr
from fastapi import APIRouter, Depends, Query, Response

from driftmap.api.dependencies import finished_job
from driftmap.api.encoders import CSV, NETCDF, json_response, respond
from driftmap.api.schemas.series import (
    BuiltInProcess,
    MovingMixture,
    Passages,
    SeriesComparison,
    SeriesScores,
    Surrogates,
)
from driftmap.core.errors import LimitError
from driftmap.series import Model, storage
from driftmap.series.options import Method
from driftmap.series.report import score_table
from driftmap.series.stationary import usual_passage
from driftmap.series.surrogates import as_columns, as_dataset
from driftmap.store.results import FinishedJob
from driftmap.synthetic import true_coefficients
from driftmap.synthetic.processes import PROCESSES, STEP

router = APIRouter(tags=["Series"])

SeriesJob = Annotated[FinishedJob, Depends(finished_job("series"))]
MixtureJob = Annotated[FinishedJob, Depends(finished_job("mixture"))]
Format = Literal["json", "csv", "nc"]
Chosen = Annotated[Method | None, Query(description="Default: the recommended one")]
Seed = Annotated[int, Query(ge=0, lt=2**32)]
Value = Annotated[float | None, Query(allow_inf_nan=False)]

FILES: dict[int | str, dict[str, Any]] = {200: {"content": {CSV: {}, NETCDF: {}}}}
MOST_SURROGATE_VALUES = 5_000_000
PASSAGE_STEPS = 20_000_000  # for each model, so that an answer takes a second or so at worst


def _result(job: FinishedJob) -> xr.Dataset:
    return job.result.cached("loaded", job.table.compute)


def _model(job: FinishedJob, method: str | None) -> Model:
    return job.result.cached(f"model {method}", lambda: storage.from_dataset(_result(job), method))


@router.get("/processes")
def list_processes() -> list[BuiltInProcess]:
    """The synthetic series that the generator "series" makes."""
    return [
        BuiltInProcess(name=name, title=p.title, description=p.description) for name, p in PROCESSES.items()
    ]


@router.get("/jobs/{job_id}/comparison", response_model=SeriesComparison)
def get_comparison(job: SeriesJob) -> Response:
    """Every curve and score of a series job, and its recommendation."""
    view = storage.without_models(_result(job))
    (series,) = job.inputs
    if "lat" not in view.attrs and series.attrs.get("generator") and view.attrs["step_size"] == STEP:
        truth = true_coefficients(
            xr.DataArray(view["x"].values, dims="time", name=series.name, attrs=series.attrs)
        )
        view = view.assign({f"true_{name}": ("x", known.values) for name, known in (truth or {}).items()})
    return respond(view, "json", job.name, notes=view.attrs.get("notes", "").splitlines())


@router.get("/jobs/{job_id}/scores", response_model=SeriesScores, responses=FILES)
def get_scores(job: SeriesJob, format: Format = "json") -> Response:
    """The errors of each model's density and autocorrelation, in sample and on the held-out half."""
    return respond(score_table(_result(job)), format, f"{job.name} scores")


@router.get("/jobs/{job_id}/model.nc", response_class=Response, responses={200: {"content": {NETCDF: {}}}})
def get_model(job: SeriesJob, model: Chosen = None) -> Response:
    """One fitted model, as the file that `driftmap.series.load` and `driftmap simulate` read."""
    fitted = _model(job, model)
    return respond(storage.to_dataset(fitted), "nc", f"{job.name} {fitted.method} model")


@router.get("/jobs/{job_id}/surrogates", response_model=Surrogates, responses=FILES)
def get_surrogates(
    job: SeriesJob,
    model: Chosen = None,
    members: Annotated[int, Query(ge=1, le=5000)] = 10,
    steps: Annotated[int, Query(ge=1, le=MOST_SURROGATE_VALUES)] = 1000,
    seed: Seed = 0,
    start: Value = None,
    format: Format = "json",
) -> Response:
    """Synthetic series drawn from a fitted model, by the job's integration scheme."""
    if members * steps > MOST_SURROGATE_VALUES:
        raise LimitError(
            f"A download may hold {MOST_SURROGATE_VALUES:,} values. Lower members or steps, or download the "
            "model and run driftmap simulate.",
            "members",
        )
    fitted = _model(job, model)
    paths = fitted.simulate(steps, members, seed, job.table.attrs["scheme"], start)
    view = as_columns(paths) if format == "csv" else as_dataset(paths)
    return respond(view, format, f"{job.name} {fitted.method} surrogates")


@router.get("/jobs/{job_id}/passage", response_model=Passages)
def get_passage(
    job: SeriesJob,
    start: Value = None,
    target: Value = None,
    model: Annotated[Method | None, Query(description="Default: every stable model")] = None,
    members: Annotated[int, Query(ge=2, le=2000)] = 400,
    seed: Seed = 0,
) -> Response:
    """Mean first-passage times. By default between two stable states, or else up to the 95th percentile.

    Simulation sees the series only at its steps. The Fokker-Planck equation, given for km as well, also
    counts crossings between steps, so its time is shorter.
    """
    leading = _model(job, model)
    usual = usual_passage(leading, leading.stable_states())
    start, target = usual[0] if start is None else start, usual[1] if target is None else target
    models = [leading] if model else [_model(job, name) for name in storage.models_in(job.table)]
    steps = PASSAGE_STEPS // members // max(fitted.substeps for fitted in models)
    options = {"members": members, "steps": max(steps, 1), "seed": seed, "scheme": job.table.attrs["scheme"]}
    times = []
    for fitted in (fitted for fitted in models if model or fitted.stable):
        found = [fitted.passage_time(start, target, **options)]
        if found[0].by != "simulation":
            found.append(fitted.passage_time(start, target, simulate=True, **options))
        times += [{"model": fitted.method} | passage._asdict() for passage in found]
    span = {"start": start, "target": target, "followed_for": options["steps"] * leading.step}
    return json_response(span | {"time_unit": leading.labels.time_unit, "times": times})


@router.get("/jobs/{job_id}/moving-mixture", response_model=MovingMixture, responses=FILES)
def get_moving_mixture(
    job: MixtureJob,
    max_points: Annotated[int | None, Query(ge=2, description="Keep only this many, evenly spaced")] = None,
    format: Format = "json",
) -> Response:
    """Drift, diffusion and the mixture's components through time."""
    stride = -(-job.table.sizes["time"] // max_points) if max_points else 1
    return respond(job.table.isel(time=slice(None, None, stride)).compute(), format, job.name)
