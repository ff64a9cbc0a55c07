"""Submitting, following and managing jobs."""

import json
from collections import Counter
from collections.abc import AsyncIterable
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse
from pydantic import Field
from sqlalchemy import String, cast, func, select
from sqlalchemy.orm import contains_eager, joinedload

from driftmap.api.access import Member, Person, require_owner
from driftmap.api.dependencies import BrokerDep, StoreDep
from driftmap.api.listing import (
    JobFacts,
    ListQuery,
    Page,
    Wait,
    equal_where_given,
    job_facts,
    job_owners,
    until_ended,
)
from driftmap.api.schemas.common import Text
from driftmap.api.schemas.jobs import (
    Cancellation,
    Deletion,
    Estimate,
    EstimateRequest,
    Job,
    JobChange,
    JobIds,
    JobRequest,
    MethodEntry,
    SweepRequest,
)
from driftmap.core.errors import ConflictError, NotFoundError
from driftmap.jobs import lifecycle, quotas
from driftmap.jobs.roster import why_unserved
from driftmap.jobs.submission import prepare, prepare_sweep
from driftmap.registry import METHODS
from driftmap.store.database import batches
from driftmap.store.models import ACTIVE, Computation, DatasetRow, JobRow, JobStatus
from driftmap.store.store import Store, find

router = APIRouter(tags=["Jobs"])
EVENT_SECONDS = 0.25
WHOLE_JOB = joinedload(JobRow.owner), joinedload(JobRow.computation).joinedload(Computation.dataset)


class JobQuery(ListQuery):
    status: list[JobStatus] = Field([])
    dataset: Text | None = None
    method: Text | None = None
    kind: Text | None = None
    flux: Text | None = None
    tag: Text | None = None


def describe(job_id: str, store: StoreDep) -> Job:
    stalled = why_unserved(store, "jobs")
    with store.read() as session:
        return Job.of(find(session, JobRow, job_id, *WHOLE_JOB), store.folders, stalled)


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


@router.post("/jobs/estimate")
def estimate_storage(body: EstimateRequest, person: Member, store: StoreDep) -> Estimate:
    """What a job or a sweep would store, and whether your limits allow it. Nothing is queued."""
    submissions = prepare_sweep(body.dataset, store.open_dataset(body.dataset), body.asked, body.vary)
    with store.read() as session:
        new = lifecycle.not_yet_computed(session, submissions)
        usage = quotas.usage(session, store.settings, person.id)
    size = sum(submission.expected_size for submission in new)
    refusal = usage.refusal(jobs=len(new), size=size)
    return Estimate(jobs=len(submissions), new=len(new), size=size, usage=usage, refusal=refusal)


def _own_jobs(store: Store, ids: list[str], person: Person) -> list[JobFacts]:
    """Those of these jobs that exist. Refuses unless the person may change them all."""
    with store.read() as session:
        jobs = [job for batch in batches(ids) for job in job_facts(session, JobRow.id.in_(batch))]
    for owner in job_owners(jobs):
        require_owner(person, owner.id, f"the jobs of {owner.name}")
    return jobs


@router.post("/jobs/cancel")
def cancel_jobs(body: JobIds, person: Member, store: StoreDep) -> Cancellation:
    """Cancel those of these jobs that are queued or running. If you may not change one, none is changed."""
    jobs = _own_jobs(store, body.ids, person)
    return Cancellation(ids=lifecycle.cancel(store, [job.id for job in jobs]))


@router.post("/jobs/delete")
def delete_jobs(
    body: JobIds,
    person: Member,
    store: StoreDep,
    dry_run: Annotated[bool, Query(description="Only say what would go.")] = False,
) -> Deletion:
    """Delete these jobs, and the results that no other job shares. If you may not delete one, none goes."""
    jobs = _own_jobs(store, body.ids, person)
    ids = [job.id for job in jobs]
    if not dry_run:
        lifecycle.delete(store, ids)
    chosen = Counter(job.computation_id for job in jobs)
    last = [job for job in jobs if chosen[job.computation_id] > job.shared_with]
    return Deletion(
        ids=ids,
        owners=job_owners(jobs),
        freed=sum({job.computation_id: job.size for job in last}.values()),
        shared=len(jobs) - len(last),
    )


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
    stalled = why_unserved(store, "jobs")
    with store.read() as session:
        page = query.page(
            session, JobRow, matching, tags, shared.id, shared.method, shared.flux, DatasetRow.name
        )
        return Page[Job](**page | {"items": [Job.of(job, store.folders, stalled) for job in page["items"]]})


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
    """Queue a job again that failed, was cancelled, or whose result is damaged."""
    job_id = lifecycle.rerun(store, own)
    broker.send_soon()
    return describe(job_id, store)


@router.delete("/jobs/{job_id}", status_code=204)
def delete_job(own: OwnJob, store: StoreDep) -> None:
    """Delete a job. Its computation and result go too, unless another job shares them."""
    lifecycle.delete(store, [own])
