"""A method that tests can hold still or make deadly, and a reader that crashes on request."""

import ctypes
import os
import signal
import time
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from typing import ClassVar, Literal

import numpy as np
import xarray as xr

from driftmap import readers
from driftmap.core.analysis import Analysis, Stage, add_up
from driftmap.jobs import worker
from driftmap.registry import METHODS
from driftmap.store import base


def pass_gate(gate):
    """Say that this process is at the gate, and wait for as long as the gate's file exists."""
    if gate and Path(gate).exists():
        Path(f"{gate}.{os.getpid()}").touch()
        while Path(gate).exists():
            time.sleep(0.01)


class Probe(Analysis):
    """The sum of the data, then each time's distance from its share of it."""

    title: ClassVar[str] = "Probe"
    kind: ClassVar[str] = "probe"
    needs_grid: ClassVar[bool] = False

    method: Literal["probe"] = "probe"
    label: str = ""
    shards: int = 6
    seconds: float = 0
    gate: str = ""
    fault: Literal["", "kill", "raise"] = ""
    ballast: int = 1

    def stages(self, inputs):
        data = inputs[0].variable
        blocks = np.array_split(np.arange(data.shape[0]), self.shards)

        def total(state, number):
            time.sleep(self.seconds)
            return {"total": np.array([data[blocks[number]].values.sum(dtype=float)])}

        def distance(state, number):
            if number == self.shards // 2:
                pass_gate(self.gate)
                if self.fault == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                if self.fault == "raise":
                    raise ZeroDivisionError("a fault in the method")
            sums = data[blocks[number]].values.reshape(len(blocks[number]), -1).sum(axis=1, dtype=float)
            return {
                "distance": sums - state["total"] / data.shape[0],
                "ballast": np.ones(self.ballast, "uint8"),
            }

        numbers = range(self.shards)
        return [Stage("Adding", numbers, total, add_up), Stage("Measuring", numbers, distance)]

    def finalize(self, inputs, state):
        return xr.Dataset({"distance": ("time", state["distance"]), "ballast": ("byte", state["ballast"])})


def open_or_crash(paths, read=readers.open, **options):
    if paths[0].name == "crashing.nc":
        ctypes.string_at(0)
    if paths[0].name == "gated.nc":
        pass_gate(Path(os.environ["DRIFTMAP_DATA_DIR"]).parent / "import-gate")
    return read(paths, **options)


if os.environ.get("DRIFTMAP_TEST_BROKER_ONLY"):
    worker.SWEEP_EVERY_SECONDS = 3600
if hours := os.environ.get("DRIFTMAP_TEST_CLOCK_HOURS"):
    base.datetime = SimpleNamespace(now=lambda zone: datetime.now(zone) + timedelta(hours=float(hours)))
    time.time = lambda real=time.time: real() + 3600 * float(hours)
METHODS["probe"] = Probe
readers.open = open_or_crash
