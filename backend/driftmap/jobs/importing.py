"""Running an import's one shard."""

import logging
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import update

from driftmap.core.errors import DriftmapError
from driftmap.jobs import leases, rebuilding
from driftmap.jobs.conversion import convert_in_child
from driftmap.jobs.failures import DATABASE_DOWN, with_retries
from driftmap.jobs.isolation import run_isolated
from driftmap.jobs.leases import Lease
from driftmap.store.base import new_id
from driftmap.store.cleanup import clear
from driftmap.store.folders import publish
from driftmap.store.models import DatasetRow
from driftmap.store.store import Store, find

log = logging.getLogger(__name__)


class ImportExecutor:
    most_attempts = 20  # an import has its own process, so it is never what kills a worker

    def __init__(self, store: Store) -> None:
        self.store = store

    def execute(self, lease: Lease) -> None:
        dataset = with_retries(lambda: self.store.get(DatasetRow, lease.subject_id))
        folder = self.store.folders.originals(dataset.upload_id) if dataset.upload_id else Path()
        paths = [folder / name for name in dataset.originals]
        target = self.store.folders.work(dataset.id) / new_id() / "dataset.nc"
        target.parent.mkdir(parents=True)
        columns = run_isolated(
            partial(convert_in_child, paths, dataset.options, target), partial(self._tick, lease)
        )
        if dataset.checksum:  # it is being rebuilt
            with self.store.read() as session:
                rebuilding.require_same_data(find(session, DatasetRow, dataset.id), columns)
        size = publish(target, self.store.folders.dataset(dataset.id))
        self._conclude(lease, columns | {"status": "ready", "progress": 1, "size": size})

    def fail(self, lease: Lease, error: DriftmapError) -> None:
        self._conclude(lease, {"status": "failed", "error": str(error), "error_field": error.field})

    def _tick(self, lease: Lease, fraction: float) -> None:
        with suppress(*DATABASE_DOWN), self.store.write_unsynced() as connection:
            connection.execute(
                update(DatasetRow).where(DatasetRow.id == lease.subject_id).values(progress=fraction)
            )
            if not leases.holds(connection, lease):
                raise DriftmapError("The dataset was deleted, or another worker has taken it over.")

    def _conclude(self, lease: Lease, columns: dict[str, Any]) -> None:
        if with_retries(lambda: self._record(lease, columns)):
            facts = {"dataset": lease.subject_id, "status": columns["status"]}
            log.info(
                "Dataset %s: %s", lease.subject_id, columns.get("error") or columns["status"], extra=facts
            )
        with_retries(lambda: clear(self.store, lease.subject_id))

    def _record(self, lease: Lease, columns: dict[str, Any]) -> bool:
        with self.store.write() as session:
            dataset = session.get(DatasetRow, lease.subject_id, with_for_update={"key_share": True})
            if not (dataset and leases.settle(session.connection(), lease)):
                return False
            rebuilding.end_import(session, dataset, columns)
            return True
