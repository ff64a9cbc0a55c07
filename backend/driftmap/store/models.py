"""The tables of datasets, jobs and the queue. The database is the truth; messages only name its rows."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from sqlalchemy import BigInteger, Double, ForeignKey, Integer, String, func, select
from sqlalchemy.orm import Mapped, aliased, column_property, mapped_column, relationship

from driftmap.store.accounts import User
from driftmap.store.base import Base, new_id, now

DatasetStatus = Literal["importing", "ready", "failed"]
Source = Literal["upload", "server", "synthetic"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Action = Literal["import", "plan", "compute", "combine", "view"]

ACTIVE = ("queued", "running")


class OwnedRow(Base):
    """What datasets and jobs share: someone named it."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    name: Mapped[str]
    note: Mapped[str] = mapped_column(default="")
    owner_id: Mapped[str | None] = mapped_column(ForeignKey("users.id"))
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)


class StoredRow(Base):
    """What datasets and computations share: a worker stores its file, or says why it failed."""

    __abstract__ = True

    error: Mapped[str | None]
    error_field: Mapped[str | None]
    size: Mapped[int] = mapped_column(BigInteger, default=0)


class DatasetRow(OwnedRow, StoredRow):
    __tablename__ = "datasets"

    source: Mapped[Source] = mapped_column(String)
    upload_id: Mapped[str | None] = mapped_column(index=True)
    """The folder of uploaded originals, which derived datasets share."""
    originals: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """Each file's size by its path: within the upload's folder, or absolute on the server."""
    options: Mapped[dict[str, Any]]
    """How the originals are read, or the parameters of a generator."""

    status: Mapped[DatasetStatus] = mapped_column(String, default="importing")
    progress: Mapped[float] = mapped_column(Double, default=0)
    checksum: Mapped[str | None]
    synthetic: Mapped[bool] = mapped_column(default=False)
    outline: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """Variables, sizes and period: what a list shows."""
    preview: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)

    owner: Mapped[User | None] = relationship()


class Computation(StoredRow):
    """The work and the stored result that identical jobs share. It lasts as long as one of them does."""

    __tablename__ = "computations"

    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    """It names the result's file and the work folder. The job that starts a computation has the same id."""
    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), index=True)
    flux: Mapped[str]
    method: Mapped[str]
    kind: Mapped[str]
    parameters: Mapped[dict[str, Any]]
    resolved: Mapped[dict[str, Any] | None]
    input_checksum: Mapped[str | None]
    version: Mapped[str]
    fingerprint: Mapped[str | None] = mapped_column(unique=True)
    """What identical jobs find it by. One that failed or was cancelled has none."""
    expected_size: Mapped[int] = mapped_column(BigInteger, default=0)

    status: Mapped[JobStatus] = mapped_column(String, default="queued", index=True)
    run: Mapped[str] = mapped_column(default=new_id)
    """New at each start from scratch, so that one run never reads the working files of another."""
    restarts: Mapped[int] = mapped_column(default=0)
    stage: Mapped[str | None]
    shards_done: Mapped[int] = mapped_column(default=0)
    shards_total: Mapped[int] = mapped_column(default=0)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    summary: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """The result's short scalar attributes."""

    dataset: Mapped[DatasetRow] = relationship()

    @property
    def progress(self) -> float:
        return 1.0 if self.status == "succeeded" else self.shards_done / max(1, self.shards_total)

    @property
    def seconds_left(self) -> float | None:
        if self.status != "running" or not self.started_at or not self.progress:
            return None
        return max(0.0, (now() - self.started_at).total_seconds() * (1 / self.progress - 1))


class JobRow(OwnedRow):
    """One person's request for a computation."""

    __tablename__ = "jobs"

    tags: Mapped[list[str]] = mapped_column(default=list)
    computation_id: Mapped[str] = mapped_column(ForeignKey("computations.id"), index=True)

    owner: Mapped[User | None] = relationship()
    computation: Mapped[Computation] = relationship()
    if TYPE_CHECKING:
        status: Mapped[JobStatus]
        shared_with: Mapped[int]


_OTHER_JOB = aliased(JobRow)
JobRow.status = column_property(
    select(Computation.status)
    .where(Computation.id == JobRow.computation_id)
    .correlate_except(Computation)
    .scalar_subquery(),
    deferred=True,
)
JobRow.shared_with = column_property(
    select(func.count() - 1)
    .where(_OTHER_JOB.computation_id == JobRow.computation_id)
    .correlate_except(_OTHER_JOB)
    .scalar_subquery()
)


class Shard(Base):
    """A piece of work that is waiting or leased. It is deleted when done."""

    __tablename__ = "shards"
    __table_args__ = ({"sqlite_autoincrement": True},)  # an id that came back could revive a void lease

    id: Mapped[int] = mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    subject_id: Mapped[str] = mapped_column(index=True)
    """The dataset that is imported, the computation, or the view."""
    action: Mapped[Action] = mapped_column(String)
    run: Mapped[str] = mapped_column(default="")
    stage: Mapped[int] = mapped_column(default=0)
    number: Mapped[int] = mapped_column(default=0)
    version: Mapped[str] = mapped_column(server_default="")
    """The release of Driftmap that queued it. No other may run it."""

    person_id: Mapped[str]
    cost: Mapped[int] = mapped_column(BigInteger, default=0)
    """The values that the whole job reads. A person's small jobs go ahead of their large ones."""
    queued_at: Mapped[datetime] = mapped_column(default=now)

    attempts: Mapped[int] = mapped_column(default=0)
    worker_id: Mapped[str | None] = mapped_column(index=True)
    leased_until: Mapped[float] = mapped_column(Double, default=0)
    """Seconds since 1970 on the database's clock, so that the workers' clocks need not agree."""
    sent_until: Mapped[float] = mapped_column(Double, server_default="0")
    """On the same clock, when a message that no worker has acted on counts as lost."""


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    pid: Mapped[int]
    threads: Mapped[int]
    busy: Mapped[int]
    queues: Mapped[dict[str, Any]]
    """Its threads for each queue that it serves."""
    version: Mapped[str]
    started_at: Mapped[float] = mapped_column(Double)
    seen_at: Mapped[float] = mapped_column(Double)
    """On the database's clock, as leases are."""


class ViewRow(Base):
    """A table or figure that a worker computes for all who ask for it, and then its cached answer."""

    __tablename__ = "views"

    id: Mapped[str] = mapped_column(primary_key=True)
    """The same for identical requests."""
    job_id: Mapped[str]
    request: Mapped[dict[str, Any]]
    passes: Mapped[int] = mapped_column(default=0)
    progress: Mapped[float] = mapped_column(Double, default=0)
    """Of the latest pass over the data."""
    outcome: Mapped[dict[str, Any] | None]
    """The answer's file and headers, or the error."""
    size: Mapped[int] = mapped_column(BigInteger, default=0)
    used_at: Mapped[datetime] = mapped_column(default=now)


class Milestone(Base):
    """Something that happens once in an installation's life."""

    __tablename__ = "milestones"

    name: Mapped[str] = mapped_column(primary_key=True)
