"""What happens to jobs and to the computations that they share: submitted, started again, ended, deleted.

Identical jobs have one dataset, so whatever moves a job to or from a computation first locks that dataset.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from driftmap import __version__
from driftmap.core.errors import DriftmapError
from driftmap.jobs import leases, quotas
from driftmap.jobs.submission import Submission, prepare
from driftmap.store.base import new_id, now
from driftmap.store.cleanup import cleared_afterwards
from driftmap.store.damage import damage_of
from driftmap.store.database import batches
from driftmap.store.models import ACTIVE, Computation, DatasetRow, JobRow, JobStatus, Shard
from driftmap.store.store import Store, find


def new_computation(submission: Submission) -> Computation:
    """A computation's row, with nothing queued yet."""
    return Computation(
        id=new_id(),
        dataset_id=submission.dataset_id,
        flux=submission.flux,
        method=submission.analysis.method,
        kind=submission.analysis.kind,
        parameters=submission.parameters,
        fingerprint=submission.fingerprint,
        version=__version__,
        expected_size=submission.expected_size,
    )


def start(session: Session, computation: Computation, cost: int) -> None:
    """Queue a computation from its beginning, in the turn of whoever asked for it first."""
    leases.withdraw(session, [computation.id])
    if computation.version != __version__:  # its fingerprint promises the other release's numbers
        computation.version, computation.fingerprint = __version__, None
    computation.status, computation.run = "queued", new_id()
    computation.input_checksum = computation.dataset.checksum
    computation.shards_done = computation.shards_total = computation.size = 0
    computation.stage = computation.resolved = computation.started_at = computation.finished_at = None
    computation.error = computation.error_field = None
    owners = select(JobRow.owner_id).filter_by(computation_id=computation.id).order_by(JobRow.created_at)
    leases.enqueue(session, computation.id, "plan", session.scalar(owners), run=computation.run, cost=cost)


def compute_again(session: Session, computation: Computation, damage: str) -> None:
    """Queue a computation whose result is damaged. Until it ends, its ``error`` says so."""
    start(session, computation, computation.dataset.size)
    computation.error = f"{damage} It is being computed again. Try again when the job has succeeded."


def end(
    session: Session, computation: Computation, status: JobStatus, error: DriftmapError | None = None
) -> None:
    leases.withdraw(session, [computation.id])
    computation.status, computation.stage, computation.finished_at = status, None, now()
    if status != "succeeded":
        computation.fingerprint = None
    computation.error, computation.error_field = (str(error), error.field) if error else (None, None)


def not_yet_computed(session: Session, submissions: Sequence[Submission]) -> list[Submission]:
    """Those for which there is no computation to share."""
    asked = [submission.fingerprint for submission in submissions]
    known = set(session.scalars(select(Computation.fingerprint).where(Computation.fingerprint.in_(asked))))
    return [submission for submission in submissions if submission.fingerprint not in known]


def submit(
    store: Store,
    submissions: Sequence[Submission],
    owner_id: str,
    name: str | None = None,
    tags: Sequence[str] = (),
    note: str = "",
) -> list[tuple[str, bool]]:
    """Add jobs on one dataset, all or none. Gives each one's id, and whether it is new.

    A person who repeats a request, with the same name, tags and note, gets the job that it made before.
    """
    with store.write() as session:
        find(session, DatasetRow, submissions[0].dataset_id, lock=True)
        _require_quota(store, session, submissions, owner_id)
        return [
            _add(store, session, each, owner_id=owner_id, name=each.name(name), tags=list(tags), note=note)
            for each in submissions
        ]


def rerun(store: Store, job_id: str) -> str:
    """Queue a failed, cancelled or damaged job again, or let it share an identical one's work. Gives its id.

    A result of another release stays, and the id is then that of a new job.
    """
    with store.read() as session:
        asked = find(session, JobRow, job_id).computation
    request = asked.parameters | {"flux": asked.flux}
    submission = prepare(asked.dataset_id, store.open_dataset(asked.dataset_id), request)
    with _changing(store, [job_id]) as (session, _):
        job = find(session, JobRow, job_id)
        own = job.computation
        if own.status in ACTIVE or _restarted_if_damaged(store, session, own):
            return job_id
        _require_quota(store, session, [submission], job.owner_id)
        if own.status == "succeeded":
            labels = {label: getattr(job, label) for label in ("owner_id", "name", "tags", "note")}
            return _add(store, session, submission, **labels)[0]
        if identical := _identical(store, session, submission):
            job.computation = identical
            _take_shortest_line(session, identical)
            return job_id
        _stop_sharing(session, job)
        own = job.computation
        own.fingerprint, own.version, own.restarts = submission.fingerprint, __version__, 0
        own.expected_size = submission.expected_size
        start(session, own, submission.cost)
        return job_id


def cancel(store: Store, job_ids: Collection[str]) -> list[str]:
    """Cancel those that are queued or running, and give their ids. What other jobs wait for goes on."""
    cancelled = []
    for batch in batches(job_ids):
        with _changing(store, batch) as (session, jobs):
            for job in jobs:
                if job.computation.status in ACTIVE:
                    _stop_sharing(session, job)
                    end(session, job.computation, "cancelled")
                    cancelled.append(job.id)
    return cancelled


def delete(store: Store, job_ids: Collection[str]) -> None:
    """Delete jobs. A result goes with its last job."""
    for batch in batches(job_ids):
        with _changing(store, batch) as (session, jobs):
            for job in jobs:
                session.delete(job)


def _add(store: Store, session: Session, submission: Submission, **labels: Any) -> tuple[str, bool]:
    if identical := _identical(store, session, submission):
        for job in _jobs_of(session, identical):
            if all(getattr(job, label) == value for label, value in labels.items()):
                return job.id, False
    computation = identical or new_computation(submission)
    job = JobRow(id=new_id() if identical else computation.id, computation=computation, **labels)
    session.add(job)
    session.flush()
    if identical:
        _take_shortest_line(session, identical)
    else:
        start(session, computation, submission.cost)
    return job.id, True


def _identical(store: Store, session: Session, submission: Submission) -> Computation | None:
    """The identical computation, started again if its result is damaged."""
    found = session.scalar(
        select(Computation).filter_by(fingerprint=submission.fingerprint).with_for_update(key_share=True)
    )
    if found:
        _restarted_if_damaged(store, session, found)
    return found


def _restarted_if_damaged(store: Store, session: Session, computation: Computation) -> bool:
    path = store.folders.result(computation.id)
    if damage := computation.status == "succeeded" and damage_of(path, computation.size):
        compute_again(session, computation, damage)
    return bool(damage)


def _require_quota(
    store: Store, session: Session, submissions: Sequence[Submission], owner_id: str | None
) -> None:
    new = not_yet_computed(session, submissions)
    size = sum(submission.expected_size for submission in new)
    quotas.require(session, store.settings, owner_id, jobs=len(new), size=size)


def _jobs_of(session: Session, computation: Computation) -> Sequence[JobRow]:
    return session.scalars(select(JobRow).filter_by(computation_id=computation.id)).all()


def _take_shortest_line(session: Session, computation: Computation) -> None:
    """Shared work waits in the line of the owner who has least else to do, not behind another's sweep."""
    if computation.status in ACTIVE:
        owner = func.coalesce(JobRow.owner_id, "")
        ahead = select(func.count()).where(Shard.person_id == owner, Shard.subject_id != computation.id)
        owners = select(owner).where(JobRow.computation_id == computation.id)
        person = session.scalar(owners.order_by(ahead.scalar_subquery(), JobRow.created_at))
        session.execute(update(Shard).filter_by(subject_id=computation.id).values(person_id=person))


def _stop_sharing(session: Session, job: JobRow) -> None:
    """Give a job a computation that no other job has, so that what happens to it next is its own affair."""
    shared = job.computation
    if len(_jobs_of(session, shared)) > 1:
        kept = ("dataset_id", "flux", "method", "kind", "parameters", "version", "expected_size")
        job.computation = Computation(**{column: getattr(shared, column) for column in kept})
        session.flush()


@contextmanager
def _changing(store: Store, job_ids: Collection[str]) -> Iterator[tuple[Session, Sequence[JobRow]]]:
    """A transaction on those of these jobs that exist. A computation left with no job is deleted."""
    chosen = JobRow.id.in_(job_ids)
    theirs = Computation.id.in_(select(JobRow.computation_id).where(chosen))
    datasets = select(DatasetRow.id).where(DatasetRow.id.in_(select(Computation.dataset_id).where(theirs)))
    with cleared_afterwards(store) as watch, store.write() as session:
        session.execute(datasets.order_by(DatasetRow.id).with_for_update(key_share=True))
        computations = session.scalars(select(Computation).where(theirs).with_for_update()).all()
        watch(computation.id for computation in computations)
        yield session, session.scalars(select(JobRow).where(chosen)).all()
        for computation in computations:
            if _jobs_of(session, computation):
                _take_shortest_line(session, computation)
            else:
                leases.withdraw(session, [computation.id])
                session.delete(computation)
