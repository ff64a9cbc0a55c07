"""The workers that are alive. Only the database's clock is read, so the hosts' clocks need not agree."""

import os
import socket
from collections import Counter
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from driftmap import __version__
from driftmap.jobs.leases import Clock
from driftmap.store.models import Worker
from driftmap.store.store import Store

BEATS_PER_LEASE = 7
FORGET_AFTER_SECONDS = 3600

_ALIVE = Worker.seen_at > Clock() - bindparam("seconds")
_THREADS = select(Worker.queues).where(_ALIVE, Worker.version == __version__)


def beat(connection: Connection, worker_id: str, **state: Any) -> None:
    state["seen_at"] = Clock()
    if not connection.execute(update(Worker).where(Worker.id == worker_id).values(state)).rowcount:
        facts = {"host": socket.gethostname(), "pid": os.getpid(), "version": __version__}
        connection.execute(insert(Worker).values(id=worker_id, started_at=Clock(), **facts, **state))


def forget_the_dead(connection: Connection) -> None:
    connection.execute(delete(Worker).where(Worker.seen_at < Clock() - FORGET_AFTER_SECONDS))


def live_workers(store: Store) -> list[Worker]:
    """The workers whose heartbeat is younger than a lease."""
    alive = select(Worker).where(_ALIVE).order_by(Worker.started_at)
    with store.read() as session:
        return list(session.scalars(alive, {"seconds": store.settings.lease_seconds}))


def threads(connection: Connection, lease_seconds: float) -> Counter[str]:
    """The threads that live workers of this release have for each queue."""
    return sum(map(Counter, connection.scalars(_THREADS, {"seconds": lease_seconds})), Counter())


def why_unserved(store: Store, queue: str) -> str | None:
    """Why a queue stands still, and the cure. None if a worker serves it."""
    workers = live_workers(store)
    versions = {worker.version for worker in workers if queue in worker.queues}
    if __version__ in versions:
        return None
    if versions:
        return (
            f"No worker runs this server's release, {__version__}, so {queue} wait. "
            f"Restart the server and its workers ({', '.join(sorted(versions))}) on one release."
        )
    if store.settings.embedded:
        return (
            f"No worker is running, so {queue} wait. The server is starting one; if this lasts, see its log."
        )
    if workers:
        return f"No worker takes {queue}, so they wait. Start one with `driftmap worker --queues {queue}`."
    return f"No worker is running, so {queue} wait. Start one with `driftmap worker`."
