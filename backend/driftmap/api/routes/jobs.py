"""Submitting, following and managing jobs."""

import json
from collections.abc import AsyncIterable
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse
from sqlalchemy import String, cast, func, select
from sqlalchemy.orm import contains_eager

from driftmap.api.access import Member, require_owner
from driftmap.api.dependencies import BrokerDep, StoreDep
from driftmap.api.listing import Page, equal_where_given
from driftmap.api.schemas.jobs import Job, JobChange, JobQuery, JobRequest, Method, SweepRequest
from driftmap.api.waiting import Wait, until_ended
from driftmap.core.errors import NotFoundError
from driftmap.jobs import lifecycle
from driftmap.jobs.submission import prepare, prepare_sweep
from driftmap.registry import METHODS
from driftmap.store import models
from driftmap.store.accounts import User
from driftmap.store.store import find

router = APIRouter(tags=["Jobs"])

EVENT_SECONDS = 0.25


def describe(job_id: str, store: StoreDep) -> Job:
    with store.read() as session:
        return Job.model_validate(find(session, models.Job, job_id))


def _own_job(job_id: str, person: Member, store: StoreDep) -> str:
    with store.read() as session:
        require_owner(person, find(session, models.Job, job_id).owner_id)
    return job_id


OwnJob = Annotated[str, Depends(_own_job)]


@router.get("/methods")
def list_methods() -> list[Method]:
    """Every method, with the schema of its parameters."""
    return [
        Method(kind=method.kind, needs_grid=method.needs_grid, **Method.fields_of(name, method))
        for name, method in METHODS.items()
    ]


@router.post(
    "/jobs", status_code=202, responses={200: {"model": Job, "description": "An identical job exists."}}
)
def submit_job(
    body: JobRequest, person: Member, store: StoreDep, broker: BrokerDep, response: Response
) -> Job:
    """Check a job against its dataset and queue it. If an identical job exists, that one is returned."""
    submission = prepare(body.dataset, store.open_dataset(body.dataset), body.asked)
    [(job_id, is_new)] = lifecycle.submit(
        store, [submission], person.id, body.name, tags=body.tags, note=body.note
    )
    broker.wake_workers()
    response.status_code = 202 if is_new else 200
    return describe(job_id, store)


@router.post("/jobs/sweep", status_code=202)
def submit_sweep(body: SweepRequest, person: Member, store: StoreDep, broker: BrokerDep) -> list[Job]:
    """Queue one job for each combination of the values in `vary`. If one is refused, none is queued."""
    submissions = prepare_sweep(body.dataset, store.open_dataset(body.dataset), body.asked, body.vary)
    outcomes = lifecycle.submit(store, submissions, person.id, body.name, tags=body.tags, note=body.note)
    broker.wake_workers()
    return [describe(job_id, store) for job_id, _ in outcomes]


@router.get("/jobs")
def list_jobs(query: Annotated[JobQuery, Query()], store: StoreDep) -> Page[Job]:
    """The team's jobs, newest first. `q` searches names, tags, notes, methods, datasets and owners."""
    job, tags = models.Job, cast(models.Job.tags, String)
    matching = (
        select(job)
        .join(job.dataset)
        .outerjoin(job.owner)
        .options(contains_eager(job.dataset), contains_eager(job.owner))
        .where(
            query.found_in(
                job.id, job.name, tags, job.note, job.method, job.flux, models.Dataset.name, User.name
            )
        )
        .where(*equal_where_given((job.owner_id, query.owner), (job.dataset_id, query.dataset)))
        .where(*equal_where_given((job.method, query.method), (job.kind, query.kind), (job.flux, query.flux)))
        .order_by(job.created_at.desc(), job.id)
    )
    if query.status:
        matching = matching.where(job.status.in_(query.status))
    if query.tag:
        quoted = json.dumps(query.tag.lower(), ensure_ascii=False)
        matching = matching.where(func.lower(tags).contains(quoted, autoescape=True))
    with store.read() as session:
        return Page[Job].model_validate(query.page(session, matching))


@router.get("/jobs/{job_id}")
async def get_job(job_id: str, store: StoreDep, wait: Wait = 0) -> Job:
    """A job, with its progress and the time it has left."""
    await until_ended(store, models.Job, job_id, wait)
    return await run_in_threadpool(describe, job_id, store)


@router.get("/jobs/{job_id}/events", response_class=EventSourceResponse)
async def follow_job(job: Annotated[Job, Depends(describe)], store: StoreDep) -> AsyncIterable[Job]:
    """Server-sent events: the job whenever it changes, until it ends."""
    yield job
    while job.status in models.ACTIVE:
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
        job = find(session, models.Job, own, lock=True)
        for name, value in change.model_dump(exclude_none=True).items():
            setattr(job, name, value)
    return describe(own, store)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(own: OwnJob, store: StoreDep) -> Job:
    """Stop a job that is queued or running."""
    lifecycle.cancel(store, own)
    return describe(own, store)


@router.post("/jobs/{job_id}/rerun", status_code=202)
def rerun_job(own: OwnJob, store: StoreDep, broker: BrokerDep) -> Job:
    """Queue a failed or cancelled job again. If an identical job is running or done, that one is returned."""
    job_id = lifecycle.rerun(store, own)
    broker.wake_workers()
    return describe(job_id, store)


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(own: OwnJob, store: StoreDep) -> None:
    """Delete a job and its result, stopping it if it is running."""
    lifecycle.delete(store, own)
