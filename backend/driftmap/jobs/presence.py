"""Which workers are alive."""

from datetime import timedelta

from sqlalchemy import select

from driftmap.store.base import now
from driftmap.store.models import Worker
from driftmap.store.store import Store


def live_workers(store: Store) -> list[Worker]:
    """The workers whose heartbeat is younger than a lease."""
    since = now() - timedelta(seconds=store.settings.lease_seconds)
    with store.read() as session:
        return list(session.scalars(select(Worker).where(Worker.seen_at > since).order_by(Worker.started_at)))
