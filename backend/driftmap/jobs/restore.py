"""Restoring a backup, with the work that was unfinished in it queued again."""

from pathlib import Path

from sqlalchemy import select

from driftmap.core.analysis import Progress
from driftmap.jobs import datasets, lifecycle
from driftmap.store.backup import Contents, restoring
from driftmap.store.models import ACTIVE, Computation, DatasetRow
from driftmap.store.store import Store


def restore(source: Path, store: Store, progress: Progress, skip_damaged: bool = False) -> Contents:
    with restoring(source, store, progress, skip_damaged) as (session, contents):
        for dataset in session.scalars(select(DatasetRow).where(DatasetRow.status == "importing")).all():
            datasets.enqueue(session, dataset)
        for computation in session.scalars(select(Computation).where(Computation.status.in_(ACTIVE))).all():
            if computation.dataset.status == "ready":  # the others start when their import ends
                lifecycle.start(session, computation, computation.dataset.size)
    return contents
