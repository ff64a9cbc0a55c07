"""The Celery app. Its one task wakes workers; what there is to do, they read from the database."""

import logging
import sqlite3
from collections.abc import Callable
from functools import partial
from threading import Event, Thread
from time import monotonic, sleep
from typing import Any

from celery import Celery
from kombu.common import Broadcast
from kombu.transport import sqlalchemy as sql_transport
from sqlalchemy import QueuePool

from driftmap.jobs.failures import RETRY_SECONDS, first_line
from driftmap.store.folders import Folders
from driftmap.store.settings import Settings

WAKE = "driftmap.wake"
QUEUE = "driftmap"
EVERY_WORKER = Broadcast(QUEUE)
BUSY_POLL_SECONDS = 0.025
IDLE_POLL_SECONDS = 0.25
AT_WORK_SECONDS = 60
TIMEOUT_SECONDS = 3

log = logging.getLogger(__name__)


class _SqliteTransport(sql_transport.Transport):
    """It has to poll: often while someone is at work, and seldom otherwise, to spare a laptop's battery."""

    last_message = monotonic()

    @property
    def polling_interval(self) -> float:  # type: ignore[override]
        at_work = monotonic() - self.last_message < AT_WORK_SECONDS
        return BUSY_POLL_SECONDS if at_work else IDLE_POLL_SECONDS


def _connect(settings: Settings) -> sqlite3.Connection:
    connection = sqlite3.connect(Folders(settings.data_dir).broker(), check_same_thread=False)
    connection.execute("PRAGMA synchronous=OFF")  # the server starts with a new file
    return connection


class Broker:
    def __init__(self, settings: Settings) -> None:
        self.embedded = settings.embedded
        self.app = Celery("driftmap", set_as_current=False)
        self.app.conf.update(
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            worker_enable_remote_control=False,
            # With a limit, a polling transport stalls until its acknowledgements go out, up to 2 s later.
            worker_prefetch_multiplier=0,
        )
        if self.embedded:
            self.app.conf.update(
                broker_url="sqlite://",
                broker_transport=_SqliteTransport,
                broker_transport_options={"creator": partial(_connect, settings), "poolclass": QueuePool},
            )
        else:
            self.app.conf.update(
                broker_url=settings.broker_url,
                task_queues=[EVERY_WORKER],
                task_routes={WAKE: {"queue": QUEUE, "exchange": QUEUE, "routing_key": QUEUE}},
                broker_transport_options={
                    "socket_connect_timeout": TIMEOUT_SECONDS,
                    "socket_timeout": TIMEOUT_SECONDS,
                },
            )
        self._wanted = Event()
        Thread(target=self._publish, name="publisher", daemon=True).start()

    def wake_workers(self) -> None:
        """Returns at once, and never fails: without the message, workers find the work a second later."""
        self._wanted.set()

    def is_reachable(self) -> bool:
        try:
            with self.app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except Exception:
            return False
        return True

    def drop_delivered(self) -> None:
        """The SQLite transport keeps every message unless it is purged."""
        if self.embedded:
            self.app.control.purge()

    def consume(self, name: str, on_wake: Callable[[], None]) -> None:
        """Run a Celery worker on this thread, for ever."""

        @self.app.task(name=WAKE, shared=False)
        def wake() -> None:
            _SqliteTransport.last_message = monotonic()
            on_wake()

        self.app.set_current()
        while True:
            quiet = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
            try:
                # It wakes the pools as it connects too, for whatever was sent before.
                self.app.WorkController(
                    hostname=name, pool_cls="solo", ready_callback=lambda _: on_wake(), **quiet
                ).start()
            except Exception:
                log.exception("The Celery consumer ended, and starts again")
            sleep(RETRY_SECONDS)

    def send_wake(self, **options: Any) -> None:
        # Celery leaves a broadcast's exchange undeclared, and then the Redis transport drops the message.
        self.app.send_task(WAKE, declare=None if self.embedded else [EVERY_WORKER.exchange], **options)

    def _publish(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            try:
                self.send_wake()
            except Exception as error:
                log.warning(
                    "The broker cannot be reached, so work starts a little later: %s", first_line(error)
                )
