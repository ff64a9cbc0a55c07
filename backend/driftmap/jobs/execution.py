"""Running a job's shards: plan, then for each stage compute and combine. The last combine stores the result.

Each does its work, then records it in one transaction that counts only if the lease still holds.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from sqlalchemy import bindparam, update
from sqlalchemy.orm import Session

from driftmap.core.analysis import Analysis, Arrays, Inputs, Stage
from driftmap.core.errors import DriftmapError
from driftmap.core.memo import Memo
from driftmap.core.threads import map_in_threads
from driftmap.jobs import leases, lifecycle
from driftmap.jobs.failures import with_retries
from driftmap.jobs.leases import Lease
from driftmap.jobs.scratch import Scratch, ScratchLostError
from driftmap.registry import METHODS
from driftmap.store import netcdf
from driftmap.store.base import now
from driftmap.store.cleanup import clear
from driftmap.store.folders import publish
from driftmap.store.models import Computation
from driftmap.store.store import Store

JOBS_IN_MEMORY = 4
MOST_RESTARTS = 2
LONGEST_FACT = 200

log = logging.getLogger(__name__)

_LOCK_JOB = (
    update(Computation)
    .where(Computation.id == bindparam("job"))
    .values(shards_done=Computation.shards_done + 1)
)


@dataclass(frozen=True)
class LoadedJob:
    analysis: Analysis
    inputs: Inputs
    stages: Sequence[Stage]


class JobExecutor:
    most_attempts = 4

    def __init__(self, store: Store) -> None:
        self.store = store
        self.forget()

    def forget(self) -> None:
        """Free the jobs and states that are kept between shards."""
        self._loaded_jobs, self._states = Memo(JOBS_IN_MEMORY), Memo(JOBS_IN_MEMORY)

    def execute(self, lease: Lease) -> None:
        try:
            {"plan": self._plan, "compute": self._compute, "combine": self._combine}[lease.action](lease)
        except ScratchLostError:
            self._conclude(lease, lambda session, job: _restart(session, job, lease.cost))

    def fail(self, lease: Lease, error: DriftmapError) -> None:
        self._conclude(lease, lambda session, job: lifecycle.end(session, job, "failed", error))

    def _plan(self, lease: Lease) -> None:
        with_retries(lambda: self._mark_running(lease))
        analysis, inputs = self._load(lease, "parameters")
        analysis = analysis.resolve(inputs)
        stages = analysis.stages(inputs)
        self._scratch(lease).folder.mkdir(parents=True, exist_ok=True)
        total = 1 + sum(len(stage.shards) + 1 for stage in stages)
        self._open_stage(lease, stages, 0, resolved=analysis.model_dump(mode="json"), shards_total=total)

    def _compute(self, lease: Lease) -> None:
        stage = self._loaded_job(lease).stages[lease.stage]
        part = stage.compute(self._state(lease), stage.shards[lease.number])
        self._scratch(lease).save(f"part-{lease.stage}-{lease.number}", part)
        with_retries(lambda: self._advance(lease, None))

    def _combine(self, lease: Lease) -> None:
        loaded, scratch, state = self._loaded_job(lease), self._scratch(lease), self._state(lease)
        if loaded.stages:
            stage = loaded.stages[lease.stage]
            names = (f"part-{lease.stage}-{number}" for number in range(len(stage.shards)))
            state = stage.combine(state, map_in_threads(scratch.load, names))
        if lease.stage + 1 < len(loaded.stages):
            scratch.save(f"state-{lease.stage + 1}", state)
            self._open_stage(lease, loaded.stages, lease.stage + 1)
            return
        result, written = loaded.analysis.assemble(loaded.inputs, state), scratch.aside()
        netcdf.write(result, written)
        size = publish(written, self.store.folders.result(lease.subject_id))

        def succeed(session: Session, job: Computation) -> None:
            lifecycle.end(session, job, "succeeded")
            job.size, job.summary = size, _summary(result)

        self._conclude(lease, succeed)

    def _scratch(self, lease: Lease) -> Scratch:
        return Scratch(self.store.folders.work(lease.subject_id) / lease.run)

    def _load(self, lease: Lease, column: str) -> tuple[Analysis, Inputs]:
        job = with_retries(lambda: self.store.get(Computation, lease.subject_id))
        if job.run != lease.run:
            raise DriftmapError("The job has been started again.")
        parameters = getattr(job, column)
        analysis = METHODS[parameters["method"]].parse(**parameters)
        return analysis, analysis.select(self.store.dataset_file(job.dataset_id), job.flux)

    def _loaded_job(self, lease: Lease) -> LoadedJob:
        def make() -> LoadedJob:
            analysis, inputs = self._load(lease, "resolved")
            return LoadedJob(analysis, inputs, analysis.stages(inputs))

        return self._loaded_jobs(lease.run, make)

    def _state(self, lease: Lease) -> Arrays:
        if lease.stage == 0:
            return {}
        return self._states(
            (lease.run, lease.stage), lambda: self._scratch(lease).load(f"state-{lease.stage}")
        )

    def _mark_running(self, lease: Lease) -> None:
        queued = (
            Computation.id == lease.subject_id,
            Computation.run == lease.run,
            Computation.status == "queued",
        )
        with self.store.write_unsynced() as connection:
            connection.execute(update(Computation).where(*queued).values(status="running", started_at=now()))

    def _open_stage(self, lease: Lease, stages: Sequence[Stage], index: int, **columns: Any) -> None:
        count = len(stages[index].shards) if stages else 0
        columns["stage"] = stages[index].name if stages else None
        with_retries(lambda: self._advance(lease, (index, count), **columns))

    def _advance(self, lease: Lease, opening: tuple[int, int] | None, **columns: Any) -> None:
        """Count a shard as done. Queue a stage that opens, or the combine of one that is over."""
        stage, count = opening or (lease.stage, 0)
        with self.store.write_unsynced() as connection:
            connection.execute(_LOCK_JOB, {"job": lease.subject_id, **columns})
            if not leases.settle(connection, lease):
                connection.rollback()
            elif count:
                leases.follow(connection, lease, "compute", stage, count)
            elif not leases.any_left(connection, lease.subject_id):
                leases.follow(connection, lease, "combine", stage)

    def _conclude(self, lease: Lease, change: Callable[[Session, Computation], None]) -> None:
        def record() -> Computation | None:
            with self.store.write() as session:
                job = session.get(Computation, lease.subject_id, with_for_update=True)
                if not (job and leases.settle(session.connection(), lease)):
                    return None
                change(session, job)
                return job

        if job := with_retries(record):
            facts = {"job": job.id, "method": job.method, "status": job.status}
            log.info("Job %s (%s): %s", job.id, job.method, job.error or job.status, extra=facts)
        with_retries(lambda: clear(self.store, lease.subject_id))


def _summary(result: xr.Dataset) -> dict[str, Any]:
    plain = {name: np.asarray(value).tolist() for name, value in result.attrs.items() if name != "parameters"}
    return {name: value for name, value in plain.items() if _is_short(value)}


def _is_short(value: Any) -> Any:
    return len(value) <= LONGEST_FACT if isinstance(value, str) else np.isscalar(value) and np.isfinite(value)


def _restart(session: Session, job: Computation, cost: int) -> None:
    job.restarts += 1
    if job.restarts <= MOST_RESTARTS:
        lifecycle.start(session, job, cost)
        return
    lost = "Its working files kept disappearing. Give all workers the same data folder, then re-run it."
    lifecycle.end(session, job, "failed", DriftmapError(lost))
