"""Listing, describing and deleting datasets."""

from pathlib import PurePath
from typing import Annotated, Any, Self

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import undefer

from driftmap import readers
from driftmap.api.access import Member, require_owner
from driftmap.api.dependencies import StoreDep
from driftmap.api.encoders import json_response
from driftmap.api.listing import ListQuery, Page, Wait, until_ended
from driftmap.api.schemas.common import Change, Name, Note, Owned
from driftmap.api.schemas.results import PlotlyFigure
from driftmap.core.analysis import variable as variable_of
from driftmap.fields import views
from driftmap.figures.preview import preview
from driftmap.jobs import datasets
from driftmap.store.models import DatasetRow, DatasetStatus, JobRow, Source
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
    is_grid: bool | None
    variables: list[DatasetVariable]
    sizes: dict[str, int]
    step: str | None
    start: str | None
    end: str | None

    @classmethod
    def of(cls, row: DatasetRow) -> Self:
        files = [{"name": PurePath(path).name, "size": size} for path, size in row.originals.items()]
        known = {"files": files, "variables": [], "sizes": {}} | row.outline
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
    with store.read() as session:
        return Dataset.of(find(session, DatasetRow, dataset_id))


@router.get("")
def list_datasets(query: Annotated[DatasetQuery, Query()], store: StoreDep) -> Page[Dataset]:
    """The team's datasets, newest first. `q` searches names, notes and owners."""
    rows = select(DatasetRow).options(undefer(DatasetRow.job_count))
    with store.read() as session:
        page = query.page(session, DatasetRow, rows)
        return Page[Dataset](**page | {"items": list(map(Dataset.of, page["items"]))})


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


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(
    dataset_id: str,
    person: Member,
    store: StoreDep,
    confirm: Annotated[bool, Query(description="Delete its jobs and their results too.")] = False,
) -> None:
    """Delete a dataset, or stop its import. One that has jobs gives 409 unless confirmed."""
    with store.read() as session:
        require_owner(person, find(session, DatasetRow, dataset_id).owner_id)
        jobs = session.scalars(select(JobRow).join(JobRow.computation).filter_by(dataset_id=dataset_id)).all()
    others = sum(job.owner_id != person.id for job in jobs)
    if others and person.role != "administrator":
        raise HTTPException(
            403,
            f"Other people have jobs on this dataset ({others}). They or an administrator must delete those.",
        )
    datasets.delete(store, dataset_id, [job.id for job in jobs] if confirm else [])
