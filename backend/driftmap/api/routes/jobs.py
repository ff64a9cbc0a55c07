"""Submitting, following and managing jobs."""

import json
from collections.abc import AsyncIterable
from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import String, cast, func, select
from sqlalchemy.orm import contains_eager

from driftmap.api.access import Member, require_owner
from driftmap.api.dependencies import BrokerDep, StoreDep
from driftmap.api.listing import ListQuery, Page, Wait, equal_where_given, until_ended
from driftmap.api.schemas.common import (
    Change,
    Name,
    Note,
    Owned,
    RegistryEntry,
    Tags,
    Text,
    documented_as,
    with_each,
)
from driftmap.core.errors import ConflictError, NotFoundError
from driftmap.jobs import lifecycle
from driftmap.jobs.submission import prepare, prepare_sweep
from driftmap.registry import METHODS
from driftmap.store.models import ACTIVE, Computation, DatasetRow, JobRow, JobStatus
from driftmap.store.store import find

router = APIRouter(tags=["Jobs"])
EVENT_SECONDS = 0.25


class Job(Owned):
    tags: list[str]
    dataset: str
    dataset_name: str
    synthetic: bool
    flux: str
    method: str
    kind: str
    parameters: dict[str, Any] = Field(description="As asked for, with defaults.")
    resolved: dict[str, Any] | None = Field(description="The same, with omitted ones chosen from the data.")
    status: JobStatus
    stage: str | None
    seconds_left: float | None
    input_checksum: str | None
    version: str = Field(description="Of Driftmap.")
    summary: dict[str, int | float | str] = Field(description="Facts about the result, such as its step.")
    started_at: datetime | None
    finished_at: datetime | None
    computation: str = Field(description="The id of the work and the result, which identical jobs share.")
    shared_with: int = Field(description="How many other jobs share them.")

    @classmethod
    def of(cls, row: JobRow) -> Self:
        shared, dataset = row.computation, row.computation.dataset
        fields = {name: getattr(shared, name) for name in cls.model_fields if hasattr(Computation, name)}
        for name in ("id", "name", "tags", "note", "owner", "created_at", "shared_with"):
            fields[name] = getattr(row, name)
        source = {"dataset": dataset.id, "dataset_name": dataset.name, "synthetic": dataset.synthetic}
        return cls(**fields | source, computation=shared.id)


class MethodEntry(RegistryEntry):
    kind: str
    needs_grid: bool


class JobQuery(ListQuery):
    status: list[JobStatus] = Field([])
    dataset: Text | None = None
    method: Text | None = None
    kind: Text | None = None
    flux: Text | None = None
    tag: Text | None = None


class JobChange(Change):
    name: Name | None = None
    tags: Tags | None = None
    note: Note | None = None


class _Shared(BaseModel):
    dataset: Text = Field(description="The dataset's id.")
    flux: Text | None = Field(
        None, description="Any variable of the dataset. By default latent, or its only one."
    )
    name: Name | None = None
    tags: Tags = []
    note: Note = ""


class _JobRequest(_Shared):
    model_config = ConfigDict(extra="allow")

    @property
    def asked(self) -> dict[str, Any]:
        return {"flux": self.flux, **(self.model_extra or {})}


JobRequest = Annotated[_JobRequest, documented_as(with_each(_Shared, METHODS.values(), "Job"))]


class SweepRequest(_JobRequest):
    """A job's fields, which hold for every job, and the values to try for some."""

    vary: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        max_length=20, examples=[{"method": ["nonparametric", "semiparametric"], "K": [50, 100]}]
    )


def describe(job_id: str, store: StoreDep) -> Job:
    with store.read() as session:
        return Job.of(find(session, JobRow, job_id))


def _own_job(job_id: str, person: Member, store: StoreDep) -> str:
    require_owner(person, store.get(JobRow, job_id).owner_id)
    return job_id


OwnJob = Annotated[str, Depends(_own_job)]


@router.get("/methods")
def list_methods() -> list[MethodEntry]:
    """Every method, with the schema of its parameters."""
    return [
        MethodEntry(kind=method.kind, needs_grid=method.needs_grid, **MethodEntry.fields_of(name, method))
        for name, method in METHODS.items()
    ]


@router.post(
    "/jobs", status_code=202, responses={200: {"model": Job, "description": "You have this very job."}}
)
def submit_job(
    body: JobRequest, person: Member, store: StoreDep, broker: BrokerDep, response: Response
) -> Job:
    """Check a job against its dataset and queue it. Identical jobs share one computation and its result."""
    submission = prepare(body.dataset, store.open_dataset(body.dataset), body.asked)
    [(job_id, is_new)] = lifecycle.submit(
        store, [submission], person.id, body.name, tags=body.tags, note=body.note
    )
    broker.send_soon()
    response.status_code = 202 if is_new else 200
    return describe(job_id, store)


@router.post("/jobs/sweep", status_code=202)
def submit_sweep(body: SweepRequest, person: Member, store: StoreDep, broker: BrokerDep) -> list[Job]:
    """Queue one job for each combination of the values in `vary`. If one is refused, none is queued."""
    submissions = prepare_sweep(body.dataset, store.open_dataset(body.dataset), body.asked, body.vary)
    outcomes = lifecycle.submit(store, submissions, person.id, body.name, tags=body.tags, note=body.note)
    broker.send_soon()
    return [describe(job_id, store) for job_id, _ in outcomes]


@router.get("/jobs")
def list_jobs(query: Annotated[JobQuery, Query()], store: StoreDep) -> Page[Job]:
    """The team's jobs, newest first. `q` searches names, tags, notes, methods, datasets and owners."""
    shared, tags = Computation, cast(JobRow.tags, String)
    matching = (
        select(JobRow)
        .join(JobRow.computation)
        .join(shared.dataset)
        .options(contains_eager(JobRow.computation).contains_eager(shared.dataset))
        .where(*equal_where_given((shared.dataset_id, query.dataset), (shared.method, query.method)))
        .where(*equal_where_given((shared.kind, query.kind), (shared.flux, query.flux)))
    )
    if query.tag:
        quoted = json.dumps(query.tag.lower(), ensure_ascii=False)
        matching = matching.where(func.lower(tags).contains(quoted, autoescape=True))
    with store.read() as session:
        page = query.page(
            session, JobRow, matching, tags, shared.id, shared.method, shared.flux, DatasetRow.name
        )
        return Page[Job](**page | {"items": list(map(Job.of, page["items"]))})


@router.get("/jobs/{job_id}")
async def get_job(job_id: str, store: StoreDep, wait: Wait = 0) -> Job:
    """A job, with its progress and the time it has left."""
    await until_ended(store, JobRow, job_id, wait)
    return await run_in_threadpool(describe, job_id, store)


@router.get("/jobs/{job_id}/events", response_class=EventSourceResponse)
async def follow_job(job: Annotated[Job, Depends(describe)], store: StoreDep) -> AsyncIterable[Job]:
    """Server-sent events: the job whenever it changes, until it ends."""
    yield job
    while job.status in ACTIVE:
        try:
            latest = await get_job(job.id, store, EVENT_SECONDS)
        except NotFoundError:
            return
        if latest != job:
            yield (job := latest)


@router.patch("/jobs/{job_id}")
def change_job(own: OwnJob, change: JobChange, store: StoreDep) -> Job:
    """Change a job's name, tags or note."""
    with store.write() as session:
        change.apply_to(find(session, JobRow, own, lock=True))
    return describe(own, store)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(own: OwnJob, store: StoreDep) -> Job:
    """Stop a job that is queued or running."""
    lifecycle.cancel(store, [own])
    job = describe(own, store)
    if job.status in ("succeeded", "failed"):
        raise ConflictError(
            f"The job has already {job.status}, so it cannot be cancelled. You can delete it."
        )
    return job


@router.post("/jobs/{job_id}/rerun", status_code=202)
def rerun_job(own: OwnJob, store: StoreDep, broker: BrokerDep) -> Job:
    """Queue a failed or cancelled job again. It shares an identical job's computation, if there is one."""
    job_id = lifecycle.rerun(store, own)
    broker.send_soon()
    return describe(job_id, store)


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(own: OwnJob, store: StoreDep) -> None:
    """Delete a job. Its computation and result go too, unless another job shares them."""
    lifecycle.delete(store, [own])
