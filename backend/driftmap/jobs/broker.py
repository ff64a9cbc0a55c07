"""The Celery app. Its one task wakes workers; what there is to do, they read from the database."""

import logging
from collections.abc import Callable
from pathlib import Path
from threading import Event, Thread
from time import sleep

from celery import Celery
from kombu.common import Broadcast
from kombu.transport import sqlalchemy as sql_transport

from driftmap.jobs.failures import RETRY_SECONDS, first_line
from driftmap.store.settings import Settings

WAKE = "driftmap.wake"
QUEUE = "driftmap"
SQLITE_POLL_SECONDS = 0.05
TIMEOUT_SECONDS = 3

log = logging.getLogger(__name__)


def sqlite_file(settings: Settings) -> Path:
    return settings.data_dir / "broker.sqlite"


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
        )
        if self.embedded:
            sql_transport.Transport.polling_interval = SQLITE_POLL_SECONDS
            self.app.conf.broker_url = f"sqla+sqlite:///{sqlite_file(settings)}"
        else:
            self.app.conf.update(
                broker_url=settings.broker_url,
                task_queues=[Broadcast(QUEUE)],
                task_routes={WAKE: {"queue": QUEUE, "exchange": QUEUE}},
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
            on_wake()

        while True:
            quiet = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
            try:
                # It wakes the lanes as it connects too, for whatever was sent before.
                self.app.WorkController(
                    hostname=name, pool_cls="solo", ready_callback=lambda _: on_wake(), **quiet
                ).start()
            except Exception:
                log.exception("The Celery consumer ended, and starts again")
            sleep(RETRY_SECONDS)

    def _publish(self) -> None:
        while self._wanted.wait():
            self._wanted.clear()
            try:
                self.app.send_task(WAKE)
            except Exception as error:
                log.warning(
                    "The broker cannot be reached, so work starts a little later: %s", first_line(error)
                )
