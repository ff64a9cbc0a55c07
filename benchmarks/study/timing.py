"""Seconds and peak memory of work that runs in other processes."""

import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from threading import Event, Thread
from time import perf_counter

import psutil

SAMPLE_SECONDS = 0.05
SAMPLES_PER_LISTING = 10  # listing children walks every process, which would slow the work


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_megabytes: float


def watched(pid: int, work: Callable[[], object]) -> Timing:
    """Time ``work``, and sample the resident memory of a process and each of its descendants."""
    done, peak = Event(), 0

    def sample() -> None:
        nonlocal peak
        while not done.is_set():
            with suppress(psutil.Error):
                family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
                for _ in range(SAMPLES_PER_LISTING):
                    peak = max(peak, *(process.memory_info().rss for process in family))
                    done.wait(SAMPLE_SECONDS)

    sampler = Thread(target=sample)
    sampler.start()
    start = perf_counter()
    try:
        work()
        seconds = perf_counter() - start
    finally:
        done.set()
        sampler.join()
    return Timing(seconds, peak / 1e6)


def timed_process(command: Sequence[object], env: dict[str, str] | None = None) -> tuple[Timing, str]:
    """A command's timing from its start to its end, and what it printed."""
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env
    )
    output: list[str] = []
    timing = watched(process.pid, lambda: output.extend(process.communicate()))
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{output[1]}")
    return timing, output[0]
