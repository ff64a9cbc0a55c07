"""The memory that one very long series takes, with Python and the input, beside release 0.1.0."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.signal import lfilter

from benchmarks import first_release
from benchmarks.measure import MOST_MEGABYTES, Row, Scale
from benchmarks.study.timing import timed_process
from driftmap.synthetic.processes import PROCESSES

# Hourly times have the most terms: a daily cycle, and its change with the season.
HOURLY = """
time = pandas.date_range("1800", periods=values.shape[1], freq="h")
where = {"time": time, "lat": [10.0], "lon": [-30.0]}
x, y = (xarray.DataArray(own[:, None, None], where, name=name) for own, name in zip(values, "xy"))
"""
CALLS = {
    "cells": "estimate_cells(x)",
    "forecast": "forecast(x)",
    "estimate": "estimate(x)",
    "joint": "estimate_joint(x, y)",
}


def memory_row(name: str, values: Path, script: str) -> Row:
    opening = f"import driftmap, numpy, pandas, xarray; values = numpy.load({str(values)!r})\n"
    command = [sys.executable, "-c", opening + script]
    ours, theirs = (timed_process(command, env)[0] for env in (None, first_release.environment()))
    name = f"{name} ({ours.seconds:.1f} s)"
    return Row(
        name,
        ours.peak_megabytes,
        first_release.NAME,
        theirs.peak_megabytes,
        max_value=MOST_MEGABYTES,
        unit="MB",
    )


def run(scale: Scale) -> Iterator[Row]:
    steps, length = (2_000_000, 20_000_000) if scale == "full" else (2000, 0)
    with TemporaryDirectory() as folder:
        path, season = Path(folder, "values.npy"), 3 * np.cos(2 * np.pi * np.arange(steps) / 8766)
        noise = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(2, steps)))
        np.save(path, (season + noise).astype(np.float32))
        for name in CALLS if length else ["cells"]:
            yield memory_row(f"{name} of {steps:,} hours", path, f"{HOURLY}driftmap.{CALLS[name]}")
        for process in ("double_well", "double_well_coloured") if length else ():
            np.save(path, PROCESSES[process].generate(length).values)
            yield memory_row(f"hybrid fit of {length:,} points, {process}", path, "driftmap.fit(values)")
