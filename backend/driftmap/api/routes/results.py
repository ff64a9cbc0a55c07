"""Datasets and results, as they are stored."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends
from fastapi.responses import FileResponse

from driftmap.api.dependencies import StoreDep, finished_job
from driftmap.api.encoders import NETCDF, attachment
from driftmap.store.models import Dataset
from driftmap.store.results import FinishedJob
from driftmap.store.store import find, require_ready

router = APIRouter(default_response_class=FileResponse)

RESPONSES: dict[int | str, dict[str, Any]] = {200: {"content": {NETCDF: {}}}}


def _download(path: Path, name: str) -> FileResponse:
    return FileResponse(path, media_type=NETCDF, headers=attachment(name, "nc"))


@router.get("/jobs/{job_id}/result.nc", tags=["Jobs"], responses=RESPONSES)
def get_result(job: Annotated[FinishedJob, Depends(finished_job())], store: StoreDep) -> FileResponse:
    """The NetCDF file that a job of any method stored. For a field method, its table over time and state."""
    return _download(store.folders.result(job.id), job.name)


@router.get("/datasets/{dataset_id}/data.nc", tags=["Datasets"], responses=RESPONSES)
def get_data(dataset_id: str, store: StoreDep) -> FileResponse:
    """A dataset's values as the methods read them."""
    with store.read() as session:
        dataset = require_ready(find(session, Dataset, dataset_id))
    return _download(store.folders.dataset(dataset.id), dataset.name)
