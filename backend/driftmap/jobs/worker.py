"""A worker process: threads for jobs and for imports, a Celery consumer that wakes them, a heartbeat."""

import gc
import logging
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from threading import Thread
from time import sleep
from typing import NoReturn

from sqlalchemy import delete, insert, update

from driftmap import __version__
from driftmap.core.errors import DriftmapError
from driftmap.core.threads import thread_count
from driftmap.jobs import isolation, leases
from driftmap.jobs.broker import Broker
from driftmap.jobs.claiming import ShardPool
from driftmap.jobs.execution import JobExecutor
from driftmap.jobs.failures import DATABASE_DOWN, first_line
from driftmap.jobs.importing import ImportExecutor
from driftmap.jobs.precompiling import precompile
from driftmap.store.base import new_id, now
from driftmap.store.cleanup import sweep
from driftmap.store.models import Worker
from driftmap.store.store import Store

# Imports are long and cannot be split, so they have threads of their own and never hold up a job.
IMPORT_THREADS = 2
# Loaded once, by the process that imports are forked from.
IMPORT_MODULES = ("jobs.conversion", "jobs.isolation", "readers.opening", "readers.summary")
BEATS_PER_LEASE = 7
TIDY_EVERY_SECONDS = 300
FORGET_WORKERS_AFTER = timedelta(hours=1)

log = logging.getLogger("driftmap.worker")


class WorkerProcess:
    def __init__(self, store: Store) -> None:
        self.store, self.threads, self.id = store, thread_count(), new_id()
        self.broker = Broker(store.settings)
        self.executor = JobExecutor(store, self._share_shards)
        self.jobs = ShardPool(store, self.id, self.executor, imports=False)
        self.imports = ShardPool(store, self.id, ImportExecutor(store, self._share_shards), imports=True)

    def take_over(self) -> None:
        """For a server's only worker: its predecessor is dead, so there is no need to wait out the leases."""
        with self.store.write_unsynced() as connection:
            leases.expire_all(connection)
            connection.execute(delete(Worker))

    def run(self, wait_for_stop: Callable[[], object]) -> NoReturn:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, signal.default_int_handler)
        gc.freeze()
        with suppress(KeyboardInterrupt):
            isolation.preload([f"driftmap.{name}" for name in IMPORT_MODULES])
            name = f"{self.id}@{socket.gethostname()}"
            Thread(target=self.broker.consume, args=(name, self._wake), name="celery", daemon=True).start()
            _repeat(self._beat, self.store.settings.lease_seconds / BEATS_PER_LEASE)
            _repeat(self._tidy, TIDY_EVERY_SECONDS)
            self.jobs.start(self.threads)
            self.imports.start(IMPORT_THREADS)
            if self.store.settings.precompile:
                Thread(target=_precompile, name="precompile", daemon=True).start()
            log.info("Worker %s is running on %d threads", self.id, self.threads, extra={"worker": self.id})
            wait_for_stop()
        try:
            self._leave()
        finally:
            os._exit(0)  # shards are short and safe to repeat, so nothing waits for them

    def _wake(self) -> None:
        self.jobs.wake()
        self.imports.wake()

    def _share_shards(self) -> None:
        self.jobs.wake()
        if not self.store.settings.embedded:
            self.broker.wake_workers()

    def _beat(self) -> None:
        held = self.jobs.held | self.imports.held
        if not held:
            self.executor.forget()
        with self.store.write_unsynced() as connection:
            if self.jobs.stopped:
                return
            leases.renew(connection, self.id, held, self.store.settings.lease_seconds)
            state = {"busy": len(self.jobs.held), "seen_at": now()}
            if not connection.execute(update(Worker).where(Worker.id == self.id).values(state)).rowcount:
                facts = {"host": socket.gethostname(), "pid": os.getpid(), "version": __version__}
                connection.execute(insert(Worker).values(id=self.id, threads=self.threads, **facts, **state))

    def _tidy(self) -> None:
        sweep(self.store)
        with self.store.write_unsynced() as connection:
            connection.execute(delete(Worker).where(Worker.seen_at < now() - FORGET_WORKERS_AFTER))
        self.broker.drop_delivered()
        self._wake()  # in place of any message that was dropped unread

    def _leave(self) -> None:
        self.jobs.stopped = self.imports.stopped = True
        with self.store.write_unsynced() as connection:
            leases.release(connection, self.id)
            connection.execute(delete(Worker).where(Worker.id == self.id))


def _precompile() -> None:
    try:
        isolation.run_isolated(precompile, lambda _: None)
    except DriftmapError as error:
        log.warning("Kernels will be compiled on first use, because compiling them now failed: %s", error)
    else:
        log.debug("Every method is compiled")


def _repeat(chore: Callable[[], None], seconds: float) -> None:
    def loop() -> None:
        while True:
            try:
                chore()
            except (*DATABASE_DOWN, OSError) as error:
                log.warning("The store cannot be reached: %s", first_line(error))
            except Exception:
                log.exception("Unexpected error")
            sleep(seconds)

    Thread(target=loop, name=chore.__name__, daemon=True).start()
