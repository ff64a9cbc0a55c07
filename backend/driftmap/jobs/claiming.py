"""A worker's threads for one kind of shard: each claims, executes and claims again."""

import logging
from threading import Condition, Lock, Thread
from typing import Protocol

from driftmap.core.errors import DriftmapError
from driftmap.jobs import leases
from driftmap.jobs.failures import explain, with_retries
from driftmap.jobs.leases import Lease
from driftmap.store.store import Store

LOOK_EVERY_SECONDS = 1
JOB_ATTEMPTS = 4
# An import has its own process, so it is never what kills a worker.
IMPORT_ATTEMPTS = 20

log = logging.getLogger(__name__)


class Executor(Protocol):
    def execute(self, lease: Lease) -> None: ...

    def fail(self, lease: Lease, error: DriftmapError) -> None: ...


class ShardPool:
    def __init__(self, store: Store, worker_id: str, executor: Executor, imports: bool) -> None:
        self.store, self.worker_id, self.executor, self.imports = store, worker_id, executor, imports
        self.most_attempts = IMPORT_ATTEMPTS if imports else JOB_ATTEMPTS
        self.held: frozenset[int] = frozenset()
        self.stopped = False
        self._claiming = Lock()
        self._woken, self._finished = Condition(), Condition()
        self._wakes = 0
        self._served = ""

    def start(self, threads: int) -> None:
        for _ in range(threads):
            Thread(target=self._serve, daemon=True).start()

    def wake(self) -> None:
        with self._woken:
            self._wakes += 1
            self._woken.notify_all()

    def _serve(self) -> None:
        while not self.stopped:
            wakes = self._wakes
            try:
                if self.work_once():
                    continue
            except Exception:
                log.exception("A shard was dropped, and will be tried again when its lease ends")
            with self._woken:
                if self._wakes == wakes:
                    # The timeout finds expired leases, and work whose message the broker lost.
                    self._woken.wait(LOOK_EVERY_SECONDS)

    def work_once(self) -> bool:
        """Claim and execute one shard, if there is one."""
        with self._claiming:
            lease = with_retries(self._claim)
            if lease is None:
                return False
            self._served = lease.person
            with self._finished:
                self.held |= {lease.id}
            if lease.attempts > 1 and not self.imports:
                # It may be what killed a worker. It runs alone, so that no other shard shares the blame.
                with self._finished:
                    self._finished.wait_for(lambda: len(self.held) == 1)
                self._execute(lease)
                return True
        self._execute(lease)
        return True

    def _claim(self) -> Lease | None:
        with self.store.write_unsynced() as connection:
            if self.stopped:
                return None
            seconds = self.store.settings.lease_seconds
            return leases.claim(connection, self.worker_id, self.imports, self._served, seconds)

    def _execute(self, lease: Lease) -> None:
        try:
            if lease.attempts > self.most_attempts:
                raise DriftmapError(
                    f"The worker died {self.most_attempts} times on the same piece of this work, most likely "
                    "for lack of memory. Choose a smaller region or period, or give workers more memory."
                )
            self.executor.execute(lease)
        except Exception as error:
            # Work that was cancelled loses its files, and that is no fault worth logging.
            still_wanted = with_retries(lambda: self._holds(lease))
            self.executor.fail(lease, explain(error) if still_wanted else DriftmapError("Withdrawn."))
        finally:
            with self._finished:
                self.held -= {lease.id}
                self._finished.notify_all()

    def _holds(self, lease: Lease) -> bool:
        with self.store.engine.connect() as connection:
            return leases.holds(connection, lease)
