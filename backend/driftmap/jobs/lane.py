"""A worker's threads for one kind of shard: each claims, executes and claims again."""

import logging
from collections.abc import Sequence
from itertools import count
from threading import Condition, Lock, Thread
from typing import Protocol

from driftmap.core.errors import DriftmapError
from driftmap.jobs import leases
from driftmap.jobs.failures import explain, persistently
from driftmap.jobs.leases import Lease
from driftmap.store.models import Action
from driftmap.store.store import Store

LOOK_EVERY_SECONDS = 1

log = logging.getLogger(__name__)


class Executor(Protocol):
    def execute(self, lease: Lease) -> None: ...

    def fail(self, lease: Lease, error: DriftmapError) -> None: ...


class Lane:
    def __init__(
        self, store: Store, worker_id: str, executor: Executor, actions: Sequence[Action], most_attempts: int
    ) -> None:
        self.store, self.worker_id, self.executor = store, worker_id, executor
        self.actions, self.most_attempts = actions, most_attempts
        self.held: frozenset[int] = frozenset()
        self.stopped = False
        self._claiming = Lock()
        self._changed = Condition()
        self._wakes = 0
        self._turns = count(1)
        self._last_turn: dict[str, int] = {}

    def start(self, threads: int) -> None:
        for _ in range(threads):
            Thread(target=self._serve, name=self.actions[0], daemon=True).start()

    def wake(self) -> None:
        with self._changed:
            self._wakes += 1
            self._changed.notify_all()

    def _serve(self) -> None:
        while not self.stopped:
            wakes = self._wakes
            try:
                if self.work_once():
                    continue
            except Exception:
                log.exception("A shard was dropped, and will be tried again when its lease ends")
            with self._changed:
                if self._wakes == wakes:
                    # The timeout finds expired leases, and work whose message the broker lost.
                    self._changed.wait(LOOK_EVERY_SECONDS)

    def work_once(self) -> bool:
        """Claim and execute one shard, if there is one."""
        with self._claiming:
            lease = persistently(self._claim)
            if lease is None:
                return False
            with self._changed:
                self.held |= {lease.id}
            if lease.attempts > 1 and lease.action != "import":
                # It may be what killed a worker. It runs alone, so that no other shard shares the blame.
                with self._changed:
                    self._changed.wait_for(lambda: len(self.held) == 1)
                self._execute(lease)
                return True
        self._execute(lease)
        return True

    def _claim(self) -> Lease | None:
        """People take turns, a shard each: whoever this worker served longest ago is next."""
        with self.store.engine.connect() as connection:
            people = leases.waiting_people(connection, self.actions, self.held)
        seconds = self.store.settings.lease_seconds
        for person in sorted(people, key=lambda person: self._last_turn.get(person, 0)):
            with self.store.write_quickly() as connection:
                if self.stopped:
                    return None
                lease = leases.claim(connection, self.worker_id, person, self.actions, self.held, seconds)
            if lease:
                self._last_turn[person] = next(self._turns)
                return lease
        return None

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
            still_wanted = persistently(lambda: self._holds(lease))
            self.executor.fail(lease, explain(error) if still_wanted else DriftmapError("Withdrawn."))
        finally:
            with self._changed:
                self.held -= {lease.id}
                if lease.attempts > 1 or self._claiming.locked():
                    self._changed.notify_all()

    def _holds(self, lease: Lease) -> bool:
        with self.store.engine.connect() as connection:
            return leases.holds(connection, lease)
