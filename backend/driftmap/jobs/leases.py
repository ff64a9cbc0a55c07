"""Claiming shards, and holding them for as long as the worker keeps saying that it is alive.

On PostgreSQL, transactions lock a dataset, then its job, then shards, so they cannot deadlock.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Double, bindparam, delete, insert, select, update
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.functions import FunctionElement

from driftmap import __version__
from driftmap.store.models import Action, Shard

Database = Connection | Session


class Clock(FunctionElement[float]):
    """Seconds since 1970, by the database."""

    type = Double()
    inherit_cache = True


@compiles(Clock, "sqlite")
def _sqlite_clock(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400)"


@compiles(Clock, "postgresql")
def _postgresql_clock(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


@dataclass(frozen=True)
class Lease:
    """A shard as it was claimed. Any later claim differs in worker or attempts, which voids this one."""

    id: int
    subject_id: str
    action: Action
    run: str
    stage: int
    number: int
    person_id: str
    cost: int
    queued_at: datetime
    attempts: int
    worker_id: str

    @property
    def key(self) -> dict[str, Any]:
        return {"shard": self.id, "worker": self.worker_id, "attempt": self.attempts}


_ENQUEUE = insert(Shard).values(version=__version__)
_CLAIM = (
    update(Shard)
    .where(
        Shard.id == bindparam("shard"),
        Shard.version == __version__,
        Shard.leased_until <= Clock(),
        Shard.worker_id.is_distinct_from(bindparam("worker")),
    )
    .values(
        worker_id=bindparam("worker"),
        attempts=Shard.attempts + 1,
        leased_until=Clock() + bindparam("seconds"),
        sent_until=0,
    )
)
_LEASE = select(*(getattr(Shard, field.name) for field in fields(Lease))).where(
    Shard.id == bindparam("shard")
)
_STILL_HELD = (
    Shard.id == bindparam("shard"),
    Shard.worker_id == bindparam("worker"),
    Shard.attempts == bindparam("attempt"),
)
_HOLDS = select(Shard.id).where(*_STILL_HELD)
_SETTLE = delete(Shard).where(*_STILL_HELD)
_ANY_LEFT = select(Shard.id).where(Shard.subject_id == bindparam("subject")).limit(1)


def enqueue(
    database: Database, subject_id: str, action: Action, owner_id: str | None, **columns: Any
) -> None:
    database.execute(
        _ENQUEUE, {"subject_id": subject_id, "action": action, "person_id": owner_id or "", **columns}
    )


def follow(database: Database, lease: Lease, action: Action, stage: int, count: int = 1) -> None:
    """Queue the next shards of a lease's job, in the job's place in line."""
    shared = {name: getattr(lease, name) for name in ("subject_id", "run", "person_id", "cost", "queued_at")}
    database.execute(
        _ENQUEUE, [shared | {"action": action, "stage": stage, "number": n} for n in range(count)]
    )


def claim(connection: Connection, shard_id: int, worker_id: str, seconds: float) -> Lease | None:
    """Lease a shard, unless it is done, held by a worker that is alive, or of another release."""
    if not connection.execute(_CLAIM, {"shard": shard_id, "worker": worker_id, "seconds": seconds}).rowcount:
        return None
    return Lease(*connection.execute(_LEASE, {"shard": shard_id}).one())


def renew(database: Database, worker_id: str, held: Collection[int], seconds: float) -> None:
    """Extend a worker's leases, and free any that it lost track of, as when a claim's answer never came."""
    own = Shard.worker_id == worker_id
    _update_unlocked(database, {"leased_until": Clock() + seconds}, own, Shard.id.in_(held))
    _update_unlocked(database, {"worker_id": None}, own, Shard.leased_until <= Clock())


def hand_back(database: Database, worker_id: str) -> None:
    """Give back a worker's shards, without counting the attempt against them."""
    changes = {"worker_id": None, "leased_until": 0, "attempts": Shard.attempts - 1}
    _update_unlocked(database, changes, Shard.worker_id == worker_id)


def expire_all(database: Database) -> None:
    _update_unlocked(database, {"leased_until": 0, "sent_until": 0})


def _update_unlocked(database: Database, changes: dict[str, Any], *conditions: Any) -> None:
    unlocked = select(Shard.id).where(*conditions).with_for_update(skip_locked=True).correlate(None)
    database.execute(update(Shard).where(Shard.id.in_(unlocked)).values(changes))


def holds(database: Database, lease: Lease) -> bool:
    return database.scalar(_HOLDS, lease.key) is not None


def settle(connection: Connection, lease: Lease) -> bool:
    """Take a shard off the queue. False if the lease is void, and then its outcome must be discarded."""
    return connection.execute(_SETTLE, lease.key).rowcount == 1


def any_left(database: Database, subject_id: str) -> bool:
    return database.scalar(_ANY_LEFT, {"subject": subject_id}) is not None


def withdraw(database: Database, subject_ids: Iterable[str]) -> None:
    """Take the shards of jobs, imports or views off the queue, which voids their leases."""
    database.execute(delete(Shard).where(Shard.subject_id.in_(list(subject_ids))))
