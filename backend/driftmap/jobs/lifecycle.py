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
from driftmap.store.models import ACTIVE, DatasetRow, JobRow, JobStatus
from driftmap.store.store import Store, find


def add(
    session: Session, submission: Submission, owner_id: str | None, name: str | None, **labels: Any
) -> JobRow:
    """A job's row, with nothing queued yet."""
    job = JobRow(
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


def start(session: Session, job: JobRow, cost: int) -> None:
    """Queue a job from its beginning."""
    leases.withdraw(session, [job.id])
    job.status, job.run, job.input_checksum = "queued", new_id(), job.dataset.checksum
    job.shards_done = job.shards_total = job.size = 0
    job.stage = job.resolved = job.started_at = job.finished_at = job.error = job.error_field = None
    leases.enqueue(session, job.id, "plan", job.owner_id, run=job.run, cost=cost)


def end(session: Session, job: JobRow, status: JobStatus, error: DriftmapError | None = None) -> None:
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
        find(session, DatasetRow, submissions[0].dataset_id, lock=True)
        for submission in submissions:
            existing = _identical_job(store, session, submission)
            job = existing or add(session, submission, owner_id, name, **labels)
            if not existing:
                start(session, job, submission.cost)
            outcomes.append((job.id, not existing))
    return outcomes


def rerun(store: Store, job_id: str) -> str:
    """Queue a failed or cancelled job again. If an identical job is live, give that one's id instead."""
    job = store.get(JobRow, job_id)
    submission = prepare(
        job.dataset_id, store.open_dataset(job.dataset_id), job.parameters | {"flux": job.flux}
    )
    with store.write() as session:
        find(session, DatasetRow, job.dataset_id, lock=True)
        job = find(session, JobRow, job_id, lock=True)
        if existing := _identical_job(store, session, submission):
            return existing.id
        if job.status == "succeeded":  # by another release, whose result stays
            job = add(session, submission, job.owner_id, job.name, tags=job.tags, note=job.note)
        job.fingerprint, job.version, job.restarts = submission.fingerprint, __version__, 0
        start(session, job, submission.cost)
        return job.id


def cancel(store: Store, job_id: str) -> None:
    with store.write() as session:
        job = find(session, JobRow, job_id, lock=True)
        if job.status in ACTIVE:
            end(session, job, "cancelled")
        elif job.status != "cancelled":
            raise ConflictError(
                f"The job has already {job.status}, so it cannot be cancelled. You can delete it."
            )
    clear(store, job_id)


def delete(store: Store, job_id: str) -> None:
    known = store.get(JobRow, job_id)
    with cleared_afterwards(store, [known.id]), store.write() as session:
        job = find(session, JobRow, job_id, lock=True)
        leases.withdraw(session, [job_id])
        session.delete(job)


def _identical_job(store: Store, session: Session, submission: Submission) -> JobRow | None:
    """The identical job, started again if its result has been lost."""
    job = session.scalar(select(JobRow).where(JobRow.fingerprint == submission.fingerprint))
    if job and job.status == "succeeded" and not store.folders.result(job.id).exists():
        start(session, job, submission.cost)
    return job
