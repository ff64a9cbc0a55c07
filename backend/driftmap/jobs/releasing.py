"""Choosing the shards to send. The broker gets only as many as workers have free threads for.

The rest wait in the database, so whoever comes later is not behind another person's thousand messages.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from sqlalchemy import Connection, Row, bindparam, case, func, or_, select, update

from driftmap import __version__
from driftmap.jobs import roster
from driftmap.jobs.leases import Clock
from driftmap.jobs.queues import QUEUE_OF, QUEUES
from driftmap.store.models import Shard

# A message is sent for a free thread, so one that is not acted on this soon is probably lost.
RESEND_SECONDS = 3
RELEASE_LOCK = 0xD21F8

_TAKE_TURN = select(func.pg_advisory_xact_lock(RELEASE_LOCK))
_UNDER_WAY = or_(Shard.leased_until > Clock(), Shard.sent_until > Clock())
_OURS = Shard.version == __version__
_TALLY = (
    select(Shard.action, Shard.person_id, func.count(), func.count(case((_UNDER_WAY, 1))))
    .where(_OURS)
    .group_by(Shard.action, Shard.person_id)
)
_MESSAGE = select(Shard.id, Shard.action, Shard.subject_id, Shard.stage, Shard.number)
_NEXT = {
    queue: _MESSAGE.where(_OURS, ~_UNDER_WAY, Shard.person_id == bindparam("person"))
    .where(or_(*(Shard.action == action for action in actions)))
    .order_by(Shard.cost, Shard.queued_at, Shard.id)
    .limit(bindparam("count"))
    .with_for_update(skip_locked=True)
    for queue, actions in QUEUES.items()
}
_MARK = update(Shard).where(Shard.id == bindparam("shard")).values(sent_until=Clock() + bindparam("seconds"))


def release(connection: Connection, served: str, lease_seconds: float) -> list[Row[Any]]:
    """Mark as sent the shards that should start now. ``served`` is the person whose shard just ended."""
    if connection.dialect.name == "postgresql":  # or two processes would fill the same free threads
        connection.execute(_TAKE_TURN)
    waiting: dict[str, Counter[str]] = defaultdict(Counter)
    under_way: dict[str, Counter[str]] = defaultdict(Counter)
    for action, person, count, started in connection.execute(_TALLY):
        waiting[QUEUE_OF[action]][person] += count - started
        under_way[QUEUE_OF[action]][person] += started
    if not any(counts.total() for counts in waiting.values()):
        return []
    shards: list[Row[Any]] = []
    for queue, threads in roster.threads(connection, lease_seconds).items():
        # A view is not cut into shards, so one person's leave a thread for the others.
        most_each = max(1, threads - 1) if queue == "views" else threads
        for person, count in Counter(
            turns(waiting[queue], under_way[queue], threads, most_each, served)
        ).items():
            shards += connection.execute(_NEXT[queue], {"person": person, "count": count})
    _mark(connection, [shard.id for shard in shards], RESEND_SECONDS)
    return shards


def turns(
    waiting: Mapping[str, int], under_way: Mapping[str, int], threads: int, most_each: int, served: str
) -> Iterator[str]:
    """Who gets each free thread: the person with the fewest, and of those the next in a ring."""
    left, having = Counter(waiting), Counter(under_way)
    for _ in range(threads - having.total()):
        line = [(having[each], each <= served, each) for each in +left if having[each] < most_each]
        if not line:
            return
        served = min(line)[-1]
        left[served] -= 1
        having[served] += 1
        yield served


def sent_by_another_version(connection: Connection, shard_id: int) -> list[Row[Any]]:
    """This shard, if it is another version's and its message is still awaited."""
    return list(connection.execute(_MESSAGE.where(Shard.id == shard_id, ~_OURS, Shard.sent_until > Clock())))


def take_back(connection: Connection, shard_ids: Collection[int]) -> None:
    """Let shards be released again at once, because their messages went astray."""
    _mark(connection, shard_ids, 0)


def _mark(connection: Connection, shard_ids: Collection[int], seconds: float) -> None:
    if shard_ids:
        connection.execute(_MARK, [{"shard": shard_id, "seconds": seconds} for shard_id in shard_ids])
