"""Sending shards to workers, as Celery tasks."""

import logging
from threading import Event, Thread
from typing import Any

from celery import Celery
from sqlalchemy import Row

from driftmap.jobs import releasing
from driftmap.jobs.failures import first_line
from driftmap.jobs.queues import QUEUE_OF, task_name
from driftmap.store.store import Store

SUBJECTS = {"imports": "dataset", "jobs": "job", "views": "view"}

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, store: Store, app: Celery) -> None:
        self.store, self.app = store, app
        self._wanted = Event()
        Thread(target=self._send_when_wanted, name="sender", daemon=True).start()

    def send_soon(self) -> None:
        """Call it after queuing work. It never waits or fails: the workers' sweeps send what it misses."""
        self._wanted.set()

    def release(self, served: str = "") -> list[Row[Any]]:
        with self.store.write_unsynced() as connection:
            return releasing.release(connection, served, self.store.settings.lease_seconds)

    def send(self, shards: list[Row[Any]]) -> list[Row[Any]]:
        """Gives those that the broker did not take."""
        for sent, shard in enumerate(shards):
            try:
                self.app.send_task(task_name(shard.action), [shard.id], _labels(shard), ignore_result=True)
            except Exception as error:
                log.warning("The broker cannot be reached, so work starts late: %s", first_line(error))
                return shards[sent:]
        return []

    def take_back(self, shard_ids: list[int]) -> None:
        if shard_ids:
            with self.store.write_unsynced() as connection:
                releasing.take_back(connection, shard_ids)

    def sent_by_another_version(self, shard_id: int) -> list[Row[Any]]:
        with self.store.engine.connect() as connection:
            return releasing.sent_by_another_version(connection, shard_id)

    def is_reachable(self) -> bool:
        try:
            with self.app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except Exception:
            return False
        return True

    def _send_when_wanted(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            try:
                self.take_back([shard.id for shard in self.send(self.release())])
            except Exception as error:
                log.warning("Work could not be sent, so it starts late: %s", first_line(error))


def _labels(shard: Row[Any]) -> dict[str, Any]:
    """What ``celery inspect`` and Flower show of a task."""
    place = {"compute": {"stage": shard.stage, "number": shard.number}, "combine": {"stage": shard.stage}}
    return {SUBJECTS[QUEUE_OF[shard.action]]: shard.subject_id, **place.get(shard.action, {})}
