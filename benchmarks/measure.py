"""What every benchmark module shares.

A module offers ``run(scale) -> Iterator[Row]``. ``python -m benchmarks NAME --scale SCALE`` prints its rows.
"""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from time import perf_counter
from typing import Any, Literal

# "toy" is for the test suite and takes seconds; "full" is the size at which the targets are stated.
Scale = Literal["toy", "full"]
MOST_MEGABYTES = 1000


@dataclass(frozen=True)
class Row:
    """One measurement, in ``unit``, and its peer's. Less is better, so ``peer_value / value`` is the gain."""

    name: str
    value: float
    peer: str = ""
    peer_value: float | None = None
    min_ratio: float | None = None
    max_value: float | None = None
    unit: str = "s"
    cold: float | None = None
    """The same in a process that has just started."""
    peak_megabytes: float | None = None
    """Of the largest process."""

    @property
    def ratio(self) -> float | None:
        return None if self.peer_value is None else self.peer_value / self.value

    @property
    def missed(self) -> bool:
        # Each asks whether a target is met, so that a figure of NaN misses it.
        far_enough_ahead = self.min_ratio is None or (self.ratio or 0) >= self.min_ratio
        low_enough = self.max_value is None or self.value <= self.max_value
        return not (far_enough_ahead and low_enough and (self.peak_megabytes or 0) <= MOST_MEGABYTES)


def best_time(call: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


def install_peer(requirement: str, module: str, folder: str) -> Any:
    """A peer that is not pinned. It goes last on the path, so that it runs on this environment's NumPy."""
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", folder, requirement], check=True
    )
    sys.path.append(folder)
    return import_module(module)
