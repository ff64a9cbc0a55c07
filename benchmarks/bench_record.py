"""The field paper's whole record, beside release 0.1.0, vectorised NumPy and a plain write.

It needs 25 GB of scratch disk, and 8 GB of memory for NumPy.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import xarray as xr

import driftmap
from benchmarks.bench_fields import numpy_nonparametric
from benchmarks.measure import MOST_MEGABYTES, Row, Scale, best_time
from benchmarks.study import release, writing
from benchmarks.study.served import PAPER
from benchmarks.study.timing import timed_process
from driftmap.fields import write_maps
from driftmap.synthetic import Demo

SIZES: dict[Scale, dict[str, Any]] = {
    "toy": {"years": 0.3, "lat_points": 41, "lon_points": 46},
    "full": {"years": 44},
}


def numpy_row(path: Path) -> Row:
    flux, states = xr.load_dataset(path, drop_variables="sensible")["latent"], PAPER["nonparametric"]
    ours = best_time(partial(driftmap.estimate, flux, "nonparametric", K=states, window=1))
    script = best_time(partial(numpy_nonparametric, flux.values, states), 1)
    return Row("nonparametric, in memory", ours, "vectorised NumPy", script, 25)


def memory_row(path: Path) -> Row:
    script = f"import driftmap as d; d.estimate(d.open({str(path)!r})['latent'], 'nonparametric', K=4100)"
    peak = timed_process([sys.executable, "-c", script])[0].peak_megabytes
    return Row("nonparametric, K 4100, peak memory", peak, max_value=MOST_MEGABYTES, unit="MB")


def run(scale: Scale) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "record.nc")
        write_maps(Demo(**SIZES[scale]).generate()[["latent", "sensible"]], path)
        yield numpy_row(path)
        yield memory_row(path)
        yield from writing.rows(path)
        yield from release.rows(path, 2 if scale == "full" else 1)
