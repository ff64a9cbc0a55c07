"""What happens to a job's row: submitted, started again, ended, deleted."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from driftmap import __version__
from driftmap.core.errors import ConflictError, DriftmapError
from driftmap.jobs import leases
from driftmap.jobs.submission import Submission, prepare
from driftmap.store.base import new_id, now
from driftmap.store.cleanup import clear, cleared_afterwards
from driftmap.store.models import ACTIVE, Dataset, Job, JobStatus
from driftmap.store.store import Store, find


def add(
    session: Session, submission: Submission, owner_id: str | None, name: str | None, **labels: Any
) -> Job:
    """A job's row, with nothing queued yet."""
    job = Job(
        name=submission.name(name),
        owner_id=owner_id,
        dataset_id=submission.dataset_id,
        flux=submission.flux,
        method=submission.analysis.method,
        kind=submission.analysis.kind,
        parameters=submission.parameters,
        fingerprint=submission.fingerprint,
        version=__version__,
        **labels,
    )
    session.add(job)
    session.flush()
    return job


def start(session: Session, job: Job, cost: int) -> None:
    """Queue a job from its beginning."""
    leases.withdraw(session, [job.id])
    job.status, job.run, job.input_checksum = "queued", new_id(), job.dataset.checksum
    job.shards_done = job.shards_total = job.size = 0
    job.stage = job.resolved = job.started_at = job.finished_at = job.error = job.error_field = None
    leases.enqueue(session, job.id, "plan", job.owner_id, run=job.run, cost=cost)


def end(session: Session, job: Job, status: JobStatus, error: DriftmapError | None = None) -> None:
    leases.withdraw(session, [job.id])
    job.status, job.stage, job.finished_at = status, None, now()
    if status != "succeeded":
        job.fingerprint = None
    if error:
        job.error, job.error_field = str(error), error.field


def submit(
    store: Store, submissions: Sequence[Submission], owner_id: str, name: str | None = None, **labels: Any
) -> list[tuple[str, bool]]:
    """Queue jobs on one dataset, all or none. Gives each one's id, and whether it is new."""
    outcomes = []
    with store.write() as session:
        # Identical jobs share a dataset, so its lock makes them take turns.
        find(session, Dataset, submissions[0].dataset_id, lock=True)
        for submission in submissions:
            twin = _twin(store, session, submission)
            job = twin or add(session, submission, owner_id, name, **labels)
            if not twin:
                start(session, job, submission.cost)
            outcomes.append((job.id, not twin))
    return outcomes


def rerun(store: Store, job_id: str) -> str:
    """Queue a failed or cancelled job again. If an identical job is live, give that one's id instead."""
    with store.read() as session:
        job = find(session, Job, job_id)
    submission = prepare(
        job.dataset_id, store.open_dataset(job.dataset_id), job.parameters | {"flux": job.flux}
    )
    with store.write() as session:
        find(session, Dataset, job.dataset_id, lock=True)
        job = find(session, Job, job_id, lock=True)
        if twin := _twin(store, session, submission):
            return twin.id
        if job.status == "succeeded":  # by another release, whose result stays
            job = add(session, submission, job.owner_id, job.name, tags=job.tags, note=job.note)
        job.fingerprint, job.version, job.restarts = submission.fingerprint, __version__, 0
        start(session, job, submission.cost)
        return job.id


def cancel(store: Store, job_id: str) -> None:
    with store.write() as session:
        job = find(session, Job, job_id, lock=True)
        if job.status in ACTIVE:
            end(session, job, "cancelled")
        elif job.status != "cancelled":
            raise ConflictError(
                f"The job has already {job.status}, so it cannot be cancelled. You can delete it."
            )
    clear(store, job_id)


def delete(store: Store, job_id: str) -> None:
    with store.read() as session:
        known = find(session, Job, job_id).id
    with cleared_afterwards(store, [known]), store.write() as session:
        job = find(session, Job, known, lock=True)
        leases.withdraw(session, [known])
        session.delete(job)


def _twin(store: Store, session: Session, submission: Submission) -> Job | None:
    """The identical job, started again if its result has been lost."""
    job = session.scalar(select(Job).where(Job.fingerprint == submission.fingerprint))
    if job and job.status == "succeeded" and not store.folders.result(job.id).exists():
        start(session, job, submission.cost)
    return job
