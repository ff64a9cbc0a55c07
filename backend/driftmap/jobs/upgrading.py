"""Taking over the work that another release left unfinished."""

from sqlalchemy import func, select, update

from driftmap import __version__
from driftmap.jobs import lifecycle
from driftmap.store.models import Computation, Shard
from driftmap.store.store import Store


def adopt_unfinished_work(store: Store) -> None:
    """Its jobs start again, because one release cannot rely on another's working files."""
    foreign = Shard.version != __version__
    with store.write() as session:
        costs = select(Shard.subject_id, func.max(Shard.cost)).where(foreign).group_by(Shard.subject_id)
        for subject_id, cost in session.execute(costs.order_by(func.min(Shard.queued_at))).all():
            if computation := session.get(Computation, subject_id, with_for_update=True):
                lifecycle.start(session, computation, cost)
        unclaimed = {"worker_id": None, "leased_until": 0, "attempts": 0}
        session.execute(update(Shard).where(foreign).values(version=__version__, **unclaimed))
