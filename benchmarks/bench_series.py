"""Series models: fits beside kramersmoyal, ensembles beside sdeint, and the memory of a large ensemble."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import kramersmoyal
import numpy as np
import sdeint
import xarray as xr
from numpy.typing import NDArray

import driftmap
from benchmarks import first_release
from benchmarks.measure import Row, Scale, best_time
from driftmap import series
from driftmap.series.models import ESTIMATORS
from driftmap.series.surrogates import as_columns, as_dataset
from driftmap.synthetic.processes import PROCESSES
from driftmap.writers.spreadsheet import to_csv

# In a process of its own, whose peak is the ensemble's alone. ru_maxrss would inherit this one's.
ENSEMBLE = """
import re, sys, time
from pathlib import Path
from driftmap import series
from driftmap.synthetic.processes import PROCESSES
values = PROCESSES["double_well_coloured"].generate(int(sys.argv[1]))
start = time.perf_counter()
series.compare(values, "hybrid", members=int(sys.argv[2]))
print(time.perf_counter() - start, re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


def double_well_by_sdeint(steps: int) -> NDArray[np.float64]:
    """The peer gets the true coefficients as plain arithmetic, the cheapest that it can be given."""
    times, random = np.arange(steps) * 0.01, np.random.default_rng(0)
    return sdeint.itoEuler(lambda x, _: x - x**3, lambda x, _: 0.5, 1.0, times, generator=random)


def surrogate_row(model: series.Model, members: int) -> Row:
    """Linear growth gives a ratio of 1, and quadratic growth one of 0.1."""
    few, many = (as_dataset(model.simulate(100, count)) for count in (members, 10 * members))
    peer, ours = (1e6 * best_time(partial(_as_csv, each), 2) / each.sizes["member"] for each in (few, many))
    name = f"{many.sizes['member']:,} surrogates of 100 steps as CSV, a member"
    return Row(name, ours, "a tenth as many", peer, min_ratio=0.7, unit="us")


def _as_csv(surrogates: xr.Dataset) -> str:
    return to_csv(as_columns(surrogates))


def run(scale: Scale) -> Iterator[Row]:
    full = scale == "full"
    longest, steps, members, peer_steps = (10**7, 10**6, 1000, 50_000) if full else (20_000, 5000, 4, 500)
    long = PROCESSES["double_well"].generate(longest).values
    driftmap.fit(long[:1000], "km")
    yield Row(
        f"km fit of {longest:,} points, six coefficients",
        best_time(lambda: driftmap.fit(long, "km", dt=0.01)),
        "kramersmoyal.km, two coefficients",
        best_time(lambda: kramersmoyal.km(long, powers=2), 2),
        min_ratio=25 if full else None,
    )

    values = PROCESSES["double_well_coloured"].generate(steps)
    with TemporaryDirectory() as folder:
        np.save(path := Path(folder, "values.npy"), values)
        setup = f"import numpy; values = numpy.load({str(path)!r})"
        for method in list(ESTIMATORS)[: None if full else 1]:  # that release compiles each for seconds
            yield first_release.row(
                f"{method} fit of {steps:,} points", setup, f"driftmap.fit(values, {method!r})", 2
            )

    peer = best_time(partial(double_well_by_sdeint, peer_steps), 2)
    for method in ("km", "hybrid"):
        simulate = partial(driftmap.fit(values, method).simulate, steps // 10, 100)
        yield Row(
            f"{method} ensemble, a step",
            1e9 * best_time(simulate) / (10 * steps),
            "sdeint.itoEuler",
            1e9 * peer / peer_steps,
            min_ratio=100 if full else None,
            unit="ns",
        )

    yield surrogate_row(driftmap.fit(values, "km"), members // 2)
    for size in (1500, steps):
        yield Row(
            f"all four compared on {size:,} points", best_time(partial(series.compare, values[:size]), 1)
        )
    yield Row(f"moving mixture of {steps:,} points", best_time(partial(series.moving_mixture, values), 1))

    command = [sys.executable, "-c", ENSEMBLE, str(steps), str(members)]
    seconds, kilobytes = map(float, subprocess.run(command, capture_output=True, check=True).stdout.split())
    name = f"hybrid scored by {members:,} members of {steps:,} steps"
    yield Row(name, seconds)
    yield Row(f"{name}, peak memory", kilobytes / 1000, max_value=500, unit="MB")
