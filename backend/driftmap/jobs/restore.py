"""Restoring a backup, with the work that was unfinished in it queued again."""

from pathlib import Path

from sqlalchemy import select

from driftmap.core.analysis import Progress
from driftmap.jobs import datasets, lifecycle
from driftmap.store.backup import Contents, restoring
from driftmap.store.models import ACTIVE, DatasetRow, JobRow
from driftmap.store.store import Store


def restore(source: Path, store: Store, progress: Progress) -> Contents:
    with restoring(source, store, progress) as (session, contents):
        for dataset in session.scalars(select(DatasetRow).where(DatasetRow.status == "importing")).all():
            datasets.enqueue(session, dataset)
        for job in session.scalars(select(JobRow).where(JobRow.status.in_(ACTIVE))).all():
            if job.dataset.status == "ready":  # the others start when their import ends
                lifecycle.start(session, job, job.dataset.size)
    return contents
