"""What Driftmap adds to a Celery worker: the tasks' body, a heartbeat, and a sweep for lost messages."""

import gc
import logging
import os
from collections.abc import Callable
from functools import partial
from threading import RLock, Thread
from time import sleep
from typing import Any, NoReturn

from celery.concurrency.thread import TaskPool
from sqlalchemy import Row, delete

from driftmap.core.errors import DriftmapError
from driftmap.core.threads import thread_count
from driftmap.jobs import folder_transport, isolation, leases, roster, views
from driftmap.jobs.broker import Broker
from driftmap.jobs.claiming import ShardRunner
from driftmap.jobs.consuming import ChannelPerQueue
from driftmap.jobs.execution import JobExecutor
from driftmap.jobs.failures import DATABASE_DOWN, first_line, with_retries
from driftmap.jobs.importing import ImportExecutor
from driftmap.jobs.precompiling import precompile
from driftmap.jobs.queues import QUEUE_OF, threads_by_queue
from driftmap.store.base import new_id
from driftmap.store.cleanup import sweep
from driftmap.store.models import Worker
from driftmap.store.store import Store

# Loaded once, by the process that imports are forked from.
IMPORT_MODULES = ("jobs.conversion", "jobs.isolation", "readers.opening", "readers.summary")
SWEEP_EVERY_SECONDS = 1
TIDY_EVERY_SECONDS = 300
# Keeps a message from spinning when its worker has just died.
PASS_ON_SECONDS = 0.02

log = logging.getLogger("driftmap.worker")


class WorkerProcess:
    def __init__(self, store: Store, celery: Any, compute_view: views.Compute) -> None:
        """``celery`` is Celery's own worker, before it has made its pool, which is always one of threads."""
        self.store, self.celery, self.id = store, celery, new_id()
        self.broker = Broker(store, celery.app)
        self.listening = True
        self.beating = RLock()  # handing back would skip the rows that a heartbeat has locked
        self.jobs = JobExecutor(store)
        self.runners = {
            "imports": ShardRunner(store, self.id, ImportExecutor(store)),
            "jobs": ShardRunner(store, self.id, self.jobs, retries_alone=True),
            "views": ShardRunner(store, self.id, views.ViewExecutor(store, compute_view)),
        }
        self.threads = threads_by_queue(celery.app.amqp.queues.consume_from, thread_count())
        celery.pool_cls, celery.min_concurrency = TaskPool, sum(self.threads.values())
        celery.app.amqp.Consumer = partial(ChannelPerQueue, self.threads)

    @property
    def queues(self) -> dict[str, int]:
        """Its threads for each queue that it serves, which ``celery control`` may change."""
        served = self.celery.app.amqp.queues.consume_from
        return {queue: threads for queue, threads in self.threads.items() if queue in served}

    def take_over(self) -> None:
        """For a server's only worker: its predecessor is dead, so there is no need to wait out the leases."""
        with self.store.write_unsynced() as connection:
            leases.expire_all(connection)
            connection.execute(delete(Worker))

    def start(self) -> None:
        gc.freeze()
        isolation.preload([f"driftmap.{name}" for name in IMPORT_MODULES])
        self._beat()  # before the first sweep, which counts its threads
        _repeat(self._beat, self.store.settings.lease_seconds / roster.BEATS_PER_LEASE)
        _repeat(self.dispatch, SWEEP_EVERY_SECONDS)
        _repeat(self._tidy, TIDY_EVERY_SECONDS)
        if self.store.settings.precompile:
            Thread(target=_precompile, name="precompile", daemon=True).start()
        serving = ", ".join(f"{threads} for {queue}" for queue, threads in self.queues.items())
        log.info("Worker %s is running, with threads: %s", self.id, serving, extra={"worker": self.id})

    def leave(self, exit_code: int) -> NoReturn:
        """Hand back the shards and end. They are short and safe to repeat, so nothing waits for them."""
        try:
            for runner in self.runners.values():
                runner.stopped = True
            with self.beating, self.store.write_unsynced() as connection:
                leases.hand_back(connection, self.id)
                connection.execute(delete(Worker).where(Worker.id == self.id))
            if self.celery.pidlock:
                self.celery.pidlock.release()
        finally:
            os._exit(exit_code)

    def run(self, action: str, shard_id: int) -> str:
        """A task's body. It ends by sending what its thread can take next."""
        lease = self.runners[QUEUE_OF[action]].run(shard_id)
        if not lease and (foreign := with_retries(lambda: self.broker.sent_by_another_version(shard_id))):
            sleep(PASS_ON_SECONDS)
            self.broker.send(foreign)
            return "passed on to a worker of its own release"
        with_retries(lambda: self.dispatch(lease.person_id if lease else ""))
        return "done" if lease else "skipped: it is done, withdrawn or in other hands"

    def dispatch(self, served: str = "") -> None:
        """Send the shards that can start. While the broker is down, start those that fit here."""
        shards = self.broker.release(served)
        if unsent := self.broker.send(shards) if self.listening else shards:
            self._start_here(unsent)

    def _start_here(self, shards: list[Row[Any]]) -> None:
        free = {queue: self.queues.get(queue, 0) - len(runner.held) for queue, runner in self.runners.items()}
        others = []
        for shard in shards:
            free[queue := QUEUE_OF[shard.action]] -= 1
            if free[queue] < 0:
                others.append(shard.id)
            else:
                self.celery.pool.apply_async(self.run, (shard.action, shard.id), callback=log.debug)
        self.broker.take_back(others)

    def _beat(self) -> None:
        jobs = self.runners["jobs"]
        if not jobs.held:
            self.jobs.forget()
        with self.beating, self.store.write_unsynced() as connection:
            if jobs.stopped:
                return
            held = [shard_id for runner in self.runners.values() for shard_id in runner.held]
            leases.renew(connection, self.id, held, self.store.settings.lease_seconds)
            roster.beat(connection, self.id, threads=thread_count(), busy=len(jobs.held), queues=self.queues)

    def _tidy(self) -> None:
        sweep(self.store)
        views.trim(self.store)
        folder_transport.drop_unread_queues(self.store.folders.broker())
        with self.store.write_unsynced() as connection:
            roster.forget_the_dead(connection)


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
