"""The workers, the queue and the disk, as an administrator sees them."""

import shutil
from datetime import datetime
from typing import get_args

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import func, select

from driftmap import __version__
from driftmap.store.base import now
from driftmap.store.folders import LASTING
from driftmap.store.models import Computation, DatasetRow, JobRow, JobStatus, Shard
from driftmap.store.store import Store


class WorkerState(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    host: str
    pid: int
    threads: int
    busy: int = Field(description="Threads at work.")
    version: str
    started_at: datetime
    seen_at: datetime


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
        workers=[WorkerState.model_validate(worker) for worker in store.live_workers()],
        queue=_queue(store),
        disk=_disk(store),
    )


def _queue(store: Store) -> QueueState:
    with store.read() as session:
        by_status = select(Computation.status, func.count()).join(JobRow).group_by(Computation.status)
        counts = session.execute(by_status).all()
        jobs = dict.fromkeys(get_args(JobStatus), 0) | dict(counts)
        imports = session.scalars(select(func.count()).where(DatasetRow.status == "importing")).one()
        shards, leased, oldest = session.execute(
            select(func.count(Shard.id), func.count(Shard.worker_id), func.min(Shard.queued_at))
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
        used=dict(zip(LASTING, [originals, *stored], strict=True)), free=usage.free, total=usage.total
    )
