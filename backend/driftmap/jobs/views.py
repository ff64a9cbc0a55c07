"""Heavy views in the queue: asked for by the API, computed by a worker, and cached in the data folder."""

import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from driftmap.core import effort
from driftmap.core.errors import ConflictError, DriftmapError, InputError, LimitError, NotFoundError
from driftmap.jobs import leases
from driftmap.jobs.failures import DATABASE_DOWN, with_retries
from driftmap.jobs.leases import Clock, Lease
from driftmap.store.base import new_id, now
from driftmap.store.folders import require_room
from driftmap.store.models import Shard, ViewRow
from driftmap.store.results import FinishedJob
from driftmap.store.store import Store

Outcome = dict[str, Any]
"""An answer's ``file`` and ``headers``, or an ``error`` with its ``field`` and a refusal's ``kind``."""
Compute = Callable[[Store, FinishedJob, dict[str, Any]], tuple[Mapping[str, str], bytes | memoryview]]
"""Gives the headers and the body that answer a request."""

REFUSALS = {
    kind.__name__: kind for kind in (LimitError, InputError, NotFoundError, ConflictError, DriftmapError)
}
CACHE_BYTES = 2**30
CACHE_TIME = timedelta(days=1)
# An answer this fresh may be on its way to someone, so it stays even in a full cache.
IN_USE = timedelta(minutes=1)
TICK_SECONDS = 0.2

_STATE = select(
    *ViewRow.__table__.columns, (Shard.leased_until > Clock()).label("is_running")
).outerjoin_from(ViewRow, Shard, Shard.subject_id == ViewRow.id)


@dataclass(frozen=True)
class Asked:
    key: str
    """The same for identical requests."""
    job_id: str
    person_id: str
    request: dict[str, Any]


def cached(store: Store, key: str) -> Outcome | None:
    view = look(store, [key]).get(key)
    if not (view and is_whole(store, view)):
        return None
    if now() - view.used_at > IN_USE / 2:
        with suppress(*DATABASE_DOWN), store.write_unsynced() as connection:
            connection.execute(update(ViewRow).filter_by(id=key).values(used_at=now()))
    return view.outcome


def look(store: Store, keys: Collection[str]) -> dict[str, Row[Any]]:
    with store.engine.connect() as connection:
        return {view.id: view for view in connection.execute(_STATE.where(ViewRow.id.in_(keys)))}


def is_whole(store: Store, view: Row[Any]) -> bool:
    """Whether it has an answer, whose file is as it was written."""
    with suppress(OSError):
        if "file" in (view.outcome or {}):
            return (store.folders.views() / view.outcome["file"]).stat().st_size == view.size
    return False


def change(store: Store, withdrawn: Collection[str], queued: Collection[Asked]) -> None:
    """Take views off the queue, which stops them where they are, and then queue others."""
    with store.write_unsynced() as connection:
        _forget(connection, [*withdrawn, *(asked.key for asked in queued)])
        for asked in queued:
            connection.execute(
                insert(ViewRow), {"id": asked.key, "job_id": asked.job_id, "request": asked.request}
            )
            leases.enqueue(connection, asked.key, "view", asked.person_id)


def trim(store: Store) -> None:
    """Drop the answers that were used longest ago, until the cache is within its limits."""
    answered = select(ViewRow).where(ViewRow.outcome.is_not(None)).order_by(ViewRow.used_at.desc())
    with store.write_unsynced() as connection:
        total = 0
        for view in connection.execute(answered).all():
            total += view.size
            if now() - view.used_at > (IN_USE if total > CACHE_BYTES else CACHE_TIME):
                _forget(connection, [view.id])
                if "file" in view.outcome:
                    (store.folders.views() / view.outcome["file"]).unlink(missing_ok=True)


def forget_all(store: Store) -> None:
    """For a server that starts: nobody waits, and the answers may be those of other code."""
    with store.write_unsynced() as connection:
        connection.execute(delete(Shard).filter_by(action="view"))
        connection.execute(delete(ViewRow))
    shutil.rmtree(store.folders.views(), ignore_errors=True)


def _forget(connection: Connection, keys: Collection[str]) -> None:
    connection.execute(delete(ViewRow).where(ViewRow.id.in_(keys)))
    leases.withdraw(connection, keys)


class ViewExecutor:
    most_attempts = 2

    def __init__(self, store: Store, compute: Compute) -> None:
        self.store, self.compute = store, compute

    def execute(self, lease: Lease) -> None:
        view = with_retries(lambda: look(self.store, [lease.subject_id]))[lease.subject_id]
        try:
            job = with_retries(lambda: self.store.finished_job(view.job_id))
            with effort.followed(self._reporter(lease)):
                headers, body = self.compute(self.store, job, view.request)
        except DriftmapError as error:
            kind = next(name for name, kind in REFUSALS.items() if isinstance(error, kind))
            self.fail(lease, error, kind=kind)
            return
        # A name of its own, so that a shared disk cannot remember it as missing.
        file = self.store.folders.views(job.computation_id) / new_id()
        file.parent.mkdir(parents=True, exist_ok=True)
        require_room(file.parent, len(body))
        file.write_bytes(body)
        outcome = {"file": f"{file.parent.name}/{file.name}", "headers": dict(headers)}
        if not with_retries(lambda: self._record(lease, outcome=outcome, size=len(body))):
            file.unlink(missing_ok=True)
        trim(self.store)

    def fail(self, lease: Lease, error: DriftmapError, **more: str) -> None:
        outcome = {"error": str(error), "field": error.field, **more}
        with_retries(lambda: self._record(lease, outcome=outcome))

    def _reporter(self, lease: Lease) -> effort.Report:
        passes, ticked = 0, monotonic()

        def report(done: int, total: int) -> None:
            nonlocal passes, ticked
            passes += not done and total > effort.MOST_LIGHT_SHARDS
            if monotonic() - ticked < TICK_SECONDS:
                return
            ticked = monotonic()
            with suppress(*DATABASE_DOWN), self.store.write_unsynced() as connection:
                if total > effort.MOST_LIGHT_SHARDS:
                    _update(connection, lease, passes=passes, progress=done / total)
                if not leases.holds(connection, lease):
                    raise DriftmapError("Nobody waits for this view.")

        return report

    def _record(self, lease: Lease, **columns: Any) -> bool:
        with self.store.write_unsynced() as connection:
            _update(connection, lease, used_at=now(), **columns)
            if not (settled := leases.settle(connection, lease)):
                connection.rollback()
            return settled


def _update(connection: Connection, lease: Lease, **columns: Any) -> None:
    connection.execute(update(ViewRow).filter_by(id=lease.subject_id).values(columns))
