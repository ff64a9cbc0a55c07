"""Listing, describing and deleting datasets."""

from pathlib import PurePath
from typing import Annotated, Any, Self

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from driftmap import readers
from driftmap.api.access import Member, require_owner
from driftmap.api.dependencies import BrokerDep, StoreDep
from driftmap.api.encoders import json_response
from driftmap.api.listing import ListQuery, Page, Wait, job_facts, job_owners, until_ended
from driftmap.api.schemas.common import Change, JobOwner, Name, Note, Owned
from driftmap.api.schemas.results import PlotlyFigure
from driftmap.core.analysis import variable as variable_of
from driftmap.core.errors import ConflictError, listed
from driftmap.fields import views
from driftmap.figures.preview import preview
from driftmap.jobs import datasets
from driftmap.jobs.rebuilding import rebuild_dataset
from driftmap.jobs.roster import why_unserved
from driftmap.store.damage import DamagedFileError, damage_of
from driftmap.store.folders import Folders
from driftmap.store.models import Computation, DatasetRow, DatasetStatus, Source
from driftmap.store.store import Store, find, require_ready

router = APIRouter(prefix="/datasets", tags=["Datasets"])


class OriginalFile(BaseModel):
    name: str
    size: int


class DatasetVariable(BaseModel):
    name: str
    long_name: str | None
    units: str | None


class Dataset(Owned):
    status: DatasetStatus
    source: Source
    synthetic: bool
    files: list[OriginalFile]
    options: dict[str, Any] = Field(description="How the files were read, or the generator's parameters.")
    checksum: str | None
    job_count: int
    job_owners: list[JobOwner]
    is_grid: bool | None
    variables: list[DatasetVariable]
    sizes: dict[str, int]
    step: str | None
    start: str | None
    end: str | None

    @classmethod
    def of(cls, row: DatasetRow, session: Session, folders: Folders, stalled: str | None) -> Self:
        files = [{"name": PurePath(path).name, "size": size} for path, size in row.originals.items()]
        known = {"files": files, "variables": [], "sizes": {}} | row.outline
        jobs = job_facts(session, Computation.dataset_id == row.id)
        known |= {"job_count": len(jobs), "job_owners": job_owners(jobs)}
        if row.status == "importing":
            known["stalled"] = stalled
        if row.status == "ready":
            known["damage"] = damage_of(folders.dataset(row.id), row.size)
        return cls(**{name: known.get(name, getattr(row, name, None)) for name in cls.model_fields})


class DatasetQuery(ListQuery):
    status: list[DatasetStatus] = Field([])


class DatasetChange(Change):
    name: Name | None = None
    note: Note | None = None


class Coast(BaseModel):
    lon: list[float | None] = Field(description="Null between lines")
    lat: list[float | None]


class Geography(BaseModel):
    coast: Coast
    land: list[list[int]] = Field(
        description="land[lat][lon]. A null cell of a map is land if 1, else missing"
    )


def describe(store: Store, dataset_id: str) -> Dataset:
    stalled = why_unserved(store, "imports")
    with store.read() as session:
        return Dataset.of(find(session, DatasetRow, dataset_id), session, store.folders, stalled)


@router.get("")
def list_datasets(query: Annotated[DatasetQuery, Query()], store: StoreDep) -> Page[Dataset]:
    """The team's datasets, newest first. `q` searches names, notes and owners."""
    stalled = why_unserved(store, "imports")
    with store.read() as session:
        page = query.page(session, DatasetRow, select(DatasetRow))
        items = [Dataset.of(dataset, session, store.folders, stalled) for dataset in page["items"]]
        return Page[Dataset](**page | {"items": items})


@router.get("/{dataset_id}")
async def get_dataset(dataset_id: str, store: StoreDep, wait: Wait = 0) -> Dataset:
    """A dataset, with the state of its import."""
    await until_ended(store, DatasetRow, dataset_id, wait)
    return await run_in_threadpool(describe, store, dataset_id)


@router.get("/{dataset_id}/preview")
def get_preview(dataset_id: str, store: StoreDep) -> readers.DatasetSummary:
    """What the import found and assumed, with a small map or plot of each variable."""
    with store.read() as session:
        return readers.DatasetSummary.model_validate(
            require_ready(find(session, DatasetRow, dataset_id)).preview
        )


@router.get("/{dataset_id}/figures/preview", response_model=PlotlyFigure)
def get_preview_figure(dataset_id: str, store: StoreDep, variable: str | None = None) -> Response:
    """The preview's plot of one variable, by default the first, as a Plotly figure."""
    return json_response(preview(get_preview(dataset_id, store), variable))


@router.get("/{dataset_id}/geography", response_model=Geography)
def get_geography(
    dataset_id: str, store: StoreDep, variable: Annotated[str | None, Query(max_length=256)] = None
) -> Response:
    """The coastlines over a dataset's grid, and which of a variable's cells are land."""
    dataset = store.open_dataset(dataset_id)
    data = variable_of(dataset, variable or str(next(iter(dataset.data_vars))), "variable")
    land = views.land(data).values.astype(np.uint8)
    lon, lat = views.coast(data)
    return json_response({"coast": {"lon": lon, "lat": lat}, "land": land})


@router.patch("/{dataset_id}")
def change_dataset(dataset_id: str, change: DatasetChange, person: Member, store: StoreDep) -> Dataset:
    """Rename a dataset or change its note. Its data never changes."""
    with store.write() as session:
        dataset = find(session, DatasetRow, dataset_id, lock=True)
        require_owner(person, dataset.owner_id)
        change.apply_to(dataset)
    return describe(store, dataset_id)


@router.post("/{dataset_id}/rebuild", status_code=202)
def rebuild(dataset_id: str, person: Member, store: StoreDep, broker: BrokerDep) -> Dataset:
    """If its stored file is damaged, import it again from the originals. It keeps its id and its jobs."""
    dataset = store.get(DatasetRow, dataset_id)
    require_owner(person, dataset.owner_id)
    if dataset.status == "importing":  # any request that met the damage has started it
        return describe(store, dataset_id)
    try:
        store.open_dataset(dataset_id)
        with store.write() as session:  # it was copied back after a rebuild had failed
            find(session, DatasetRow, dataset_id, lock=True).error = None
    except DamagedFileError as error:
        outcome = rebuild_dataset(store, dataset_id, error.damage, retry=True)
        if store.get(DatasetRow, dataset_id).status != "importing":
            raise ConflictError(outcome) from None
        broker.send_soon()
    return describe(store, dataset_id)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(
    dataset_id: str,
    person: Member,
    store: StoreDep,
    confirm: Annotated[bool, Query(description="Delete its jobs and their results too.")] = False,
) -> None:
    """Delete a dataset, or stop its import. One that has jobs gives 409 unless confirmed."""
    with store.read() as session:
        dataset = find(session, DatasetRow, dataset_id)
        jobs = job_facts(session, Computation.dataset_id == dataset_id)
    require_owner(person, dataset.owner_id)
    owners = job_owners(jobs)
    others = [owner.name for owner in owners if owner.id != person.id]
    if others and person.role != "administrator":
        raise HTTPException(
            403,
            f"Other people have jobs on this dataset: {listed(others)}. "
            "They or an administrator must delete those.",
        )
    if jobs and not confirm:
        results = "1 job, whose result" if len(jobs) == 1 else f"{len(jobs)} jobs, whose results"
        whose = listed(f"{owner.jobs} by {owner.name}" for owner in owners)
        raise ConflictError(
            f"{dataset.name} has {results} would be deleted with it: {whose}. "
            "To go ahead, repeat with confirm=true.",
            "confirm",
        )
    datasets.delete(store, dataset_id, [job.id for job in jobs])
