"""Small commands from Python's start to its end, beside release 0.1.0. The two take turns."""

import compileall
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks import first_release
from benchmarks.bench_readers import write_months
from benchmarks.measure import Row, Scale
from benchmarks.study.timing import timed_process
from driftmap.synthetic import Demo


def write_index(path: Path) -> Path:
    """Like a monthly climate index: 150 years of a damped oscillation with a seasonal cycle."""
    months = pd.date_range("1870", periods=1800, freq="MS", name="time")
    noise = lfilter([1], [1, -1.15, 0.25], np.random.default_rng(0).normal(0, 0.3, months.size))
    pd.Series(26 + np.cos(months.month * np.pi / 6) + noise, months, name="synthetic").round(2).to_csv(path)
    return path


def command_row(
    name: str, arguments: Sequence[object], turns: int, target: float | None, caches: str | None = None
) -> Row:
    """With a folder for ``caches``, each run starts with no compiled kernels."""

    def seconds(env: dict[str, str]) -> float:
        empty = {"NUMBA_CACHE_DIR": mkdtemp(dir=caches)} if caches else {}
        return timed_process([sys.executable, "-m", "driftmap", *arguments], env | empty)[0].seconds

    times = [(seconds(dict(os.environ)), seconds(first_release.environment())) for _ in range(turns)]
    ours, theirs = map(min, zip(*times, strict=True))
    return Row(name, ours, first_release.NAME, theirs, target)


def run(scale: Scale) -> Iterator[Row]:
    for source in (first_release.ROOT / "backend", first_release.source()):
        compileall.compile_dir(source, quiet=1)  # as an install does
    with TemporaryDirectory() as folder:
        index, daily = write_index(Path(folder, "index.csv")), Path(folder, "daily.nc")
        yield command_row(
            "inspect, a table of 1,800 months", ["inspect", index], 4 if scale == "full" else 1, 2
        )
        if scale == "toy":
            return
        Demo(years=1, lat_points=41, lon_points=46).generate()[["latent", "sensible"]].to_netcdf(daily)
        yield command_row("inspect, a daily year of 41x46", ["inspect", daily], 4, 2)
        month = write_months(Path(folder, "era5"), "new", 1, (41, 46))
        yield command_row("inspect, a 6-hourly month of 41x46, to daily means", ["inspect", *month], 4, 2)
        yield command_row("fit of 1,800 months, kernels compiled", ["fit", index], 3, None)
        yield command_row("fit of 1,800 months, the first", ["fit", index], 1, 2, caches=folder)
