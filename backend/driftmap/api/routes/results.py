"""Datasets and results, whole: their descriptions and the files that are stored."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.responses import FileResponse, JSONResponse

from driftmap.api.dependencies import StoreDep, WaitingRoomDep, finished_job
from driftmap.api.description import describe_result
from driftmap.api.encoders import NETCDF, attachment, json_response, responses
from driftmap.api.schemas.results import ResultDescription
from driftmap.api.waiting import ViewProgress
from driftmap.store.models import DatasetRow, JobRow
from driftmap.store.results import FinishedJob

router = APIRouter(default_response_class=FileResponse)


def _download(path: Path, name: str) -> FileResponse:
    return FileResponse(path, media_type=NETCDF, headers=attachment(name, "nc"))


@router.get(
    "/jobs/{job_id}/result", tags=["Jobs"], response_model=ResultDescription, response_class=JSONResponse
)
def describe(job: Annotated[FinishedJob, Depends(finished_job())]) -> Response:
    """What a job of any method found, with its axes and the quantities, tables and figures that it has."""
    return json_response(describe_result(job))


@router.get(
    "/jobs/{job_id}/views", tags=["Jobs"], response_class=JSONResponse, dependencies=[Depends(finished_job())]
)
async def list_views(job_id: str, room: WaitingRoomDep) -> list[ViewProgress]:
    """The job's tables and figures that someone is waiting for a worker to compute, with their progress."""
    return room.progress(job_id)


@router.get("/jobs/{job_id}/result.nc", tags=["Jobs"], responses=responses(["nc"]))
def get_result(job_id: str, store: StoreDep) -> FileResponse:
    """The NetCDF file that a job of any method stored. For a field method, its table over time and state."""
    return _download(store.result_file(job_id), store.get(JobRow, job_id).name)


@router.get("/datasets/{dataset_id}/data.nc", tags=["Datasets"], responses=responses(["nc"]))
def get_data(dataset_id: str, store: StoreDep) -> FileResponse:
    """A dataset's values as the methods read them."""
    store.open_dataset(dataset_id)  # a damaged file must not be sent
    return _download(store.folders.dataset(dataset_id), store.get(DatasetRow, dataset_id).name)
