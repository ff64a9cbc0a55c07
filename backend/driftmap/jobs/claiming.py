"""What a task does: lease the shard that it names, and execute it."""

from threading import Condition, Lock
from typing import Protocol

from driftmap.core.errors import DriftmapError
from driftmap.jobs import leases
from driftmap.jobs.failures import explain, with_retries
from driftmap.jobs.leases import Lease
from driftmap.store.store import Store


class Executor(Protocol):
    most_attempts: int

    def execute(self, lease: Lease) -> None: ...

    def fail(self, lease: Lease, error: DriftmapError) -> None: ...


class ShardRunner:
    """Runs the shards of one queue, on the threads that call it."""

    def __init__(self, store: Store, worker_id: str, executor: Executor, retries_alone: bool = False) -> None:
        self.store, self.worker_id, self.executor = store, worker_id, executor
        self.retries_alone = retries_alone
        self.held: frozenset[int] = frozenset()
        self.stopped = False
        self._claiming, self._finished = Lock(), Condition()

    def run(self, shard_id: int) -> Lease | None:
        """Gives the lease that it ran under, or None if the shard was not to be had."""
        with self._claiming:
            lease = with_retries(lambda: self._claim(shard_id))
            if lease is None:
                return None
            with self._finished:
                self.held |= {lease.id}
            if lease.attempts > 1 and self.retries_alone:
                # It may be what killed a worker. It runs alone, so that no other shard shares the blame.
                with self._finished:
                    self._finished.wait_for(lambda: len(self.held) == 1)
                self._execute(lease)
                return lease
        self._execute(lease)
        return lease

    def _claim(self, shard_id: int) -> Lease | None:
        with self.store.write_unsynced() as connection:
            if self.stopped:
                return None
            return leases.claim(connection, shard_id, self.worker_id, self.store.settings.lease_seconds)

    def _execute(self, lease: Lease) -> None:
        try:
            if lease.attempts > (most := self.executor.most_attempts):
                raise DriftmapError(
                    f"The worker died {most} times on the same piece of this work, most likely "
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
