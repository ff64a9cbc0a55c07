"""The workers, the queue and the disk, as an administrator sees them."""

import shutil
from collections import Counter
from datetime import datetime
from typing import get_args

from pydantic import BaseModel, Field
from sqlalchemy import case, func, select

from driftmap import __version__
from driftmap.jobs.leases import Clock
from driftmap.jobs.queues import QUEUES
from driftmap.jobs.roster import BEATS_PER_LEASE, live_workers
from driftmap.store.base import now
from driftmap.store.folders import PERMANENT
from driftmap.store.models import Computation, DatasetRow, JobRow, JobStatus, Shard, Worker
from driftmap.store.store import Store

MISSED_BEATS = 2.5

_LEASED = Shard.leased_until > Clock()


class QueueUse(BaseModel):
    threads: int
    busy: int


class WorkerState(BaseModel):
    host: str
    pid: int
    threads: int
    busy: int = Field(description="Threads at work on jobs.")
    queues: dict[str, QueueUse] = Field(description="Those that it serves.")
    version: str
    started_at: datetime
    seen_at: datetime
    silent_for: float | None = Field(
        description="Seconds since its last heartbeat, if it has missed two. Nothing then counts as busy."
    )


class QueueState(BaseModel):
    jobs: dict[str, int] = Field(description="By status.")
    imports: int = Field(description="Datasets still importing.")
    shards_waiting: int
    shards_leased: int
    longest_wait: float = Field(description="Seconds since the oldest unfinished work was queued.")


class DiskState(BaseModel):
    used: dict[str, int] = Field(description="Bytes in each part of the data folder.")
    free: int
    total: int


class Overview(BaseModel):
    version: str
    database: str
    workers: list[WorkerState]
    queue: QueueState
    disk: DiskState


def overview(store: Store) -> Overview:
    return Overview(
        version=__version__,
        database=store.engine.dialect.name,
        workers=_workers(store),
        queue=_queue(store),
        disk=_disk(store),
    )


def _workers(store: Store) -> list[WorkerState]:
    workers = live_workers(store)
    with store.read() as session:
        clock = session.scalars(select(Clock())).one()
        leased: Counter[tuple[str | None, str]] = Counter(
            session.execute(select(Shard.worker_id, Shard.action).where(_LEASED)).tuples()
        )

    def describe(worker: Worker) -> WorkerState:
        silence = clock - worker.seen_at
        is_silent = silence > MISSED_BEATS * store.settings.lease_seconds / BEATS_PER_LEASE
        busy = {
            queue: 0 if is_silent else sum(leased[worker.id, action] for action in actions)
            for queue, actions in QUEUES.items()
        }
        facts = ("host", "pid", "threads", "version", "started_at", "seen_at")
        return WorkerState(
            **{fact: getattr(worker, fact) for fact in facts},
            busy=busy["jobs"],
            queues={name: QueueUse(threads=count, busy=busy[name]) for name, count in worker.queues.items()},
            silent_for=silence if is_silent else None,
        )

    return list(map(describe, workers))


def _queue(store: Store) -> QueueState:
    with store.read() as session:
        by_status = select(Computation.status, func.count()).join(JobRow).group_by(Computation.status)
        counts = session.execute(by_status).all()
        jobs = dict.fromkeys(get_args(JobStatus), 0) | dict(counts)
        imports = session.scalars(select(func.count()).where(DatasetRow.status == "importing")).one()
        shards, leased, oldest = session.execute(
            select(func.count(Shard.id), func.count(case((_LEASED, 1))), func.min(Shard.queued_at))
        ).one()
    return QueueState(
        jobs=jobs,
        imports=imports,
        shards_waiting=shards - leased,
        shards_leased=leased,
        longest_wait=(now() - oldest).total_seconds() if oldest else 0,
    )


def _disk(store: Store) -> DiskState:
    """Sizes come from the rows, because a walk of a large shared folder is slow."""
    with store.read() as session:
        uploads = session.execute(
            select(DatasetRow.upload_id, DatasetRow.originals).where(DatasetRow.source == "upload")
        )
        originals = sum({upload_id: sum(sizes.values()) for upload_id, sizes in uploads}.values())
        stored = [session.scalar(select(func.sum(table.size))) or 0 for table in (DatasetRow, Computation)]
    usage = shutil.disk_usage(store.folders.root)
    return DiskState(
        used=dict(zip(PERMANENT, [originals, *stored], strict=True)), free=usage.free, total=usage.total
    )
