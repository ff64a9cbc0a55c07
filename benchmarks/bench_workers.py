"""A long job on two single-thread workers beside one, with PostgreSQL and Redis on this machine."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.bench_jobs import SIZES, job_seconds
from benchmarks.measure import Row, Scale
from tests.support.team import running_postgres, running_team

LONG_JOB: dict[str, Any] = {"method": "semiparametric", "window": 45}


def run(scale: Scale) -> Iterator[Row]:
    with (
        TemporaryDirectory() as folder,
        running_postgres() as postgres,
        running_team(Path(folder), postgres, threads=1) as team,
    ):
        dataset = team.generate("demo", **SIZES[scale])
        one = job_seconds(team, dataset, **LONG_JOB)
        team.add_workers(1, threads=1)
        yield Row("Two workers", job_seconds(team, dataset, **LONG_JOB), "one worker", one, min_ratio=1.7)
