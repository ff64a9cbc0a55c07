"""A method and a view that tests can hold still or make deadly, and a reader that crashes on request."""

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
from driftmap.core.errors import InputError
from driftmap.core.result import Query, Result, ResultView
from driftmap.core.threads import map_in_threads
from driftmap.jobs import worker
from driftmap.registry import METHODS, RESULTS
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


class PassQuery(Query):
    label: str = ""
    shards: int = 20
    seconds: float = 0
    gate: str = ""
    fault: Literal["", "kill", "raise", "refuse"] = ""


def one_pass(result, query):
    """Says who computed it, and when. Like any new view, it does not say that it is heavy."""

    def shard(number):
        time.sleep(query.seconds)
        if number == query.shards // 2:
            pass_gate(query.gate)
            if query.fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if query.fault:
                raise (
                    InputError("No such thing.", "label") if query.fault == "refuse" else KeyError("a fault")
                )
        return number

    return {"sum": sum(map_in_threads(shard, range(query.shards))), "pid": os.getpid(), "at": time.time()}


class ProbeResult(Result):
    methods = (Probe,)
    tables: ClassVar = {"pass": ResultView(one_pass, PassQuery, formats=())}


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
METHODS["probe"], RESULTS["probe"] = Probe, ProbeResult
readers.open = open_or_crash
