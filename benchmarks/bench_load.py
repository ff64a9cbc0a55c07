"""A frame and ``/health`` while 45 different whole-period maps are wanted, and just after they are abandoned.

Each figure is the median of the requests made in a few seconds, beside the same on the quiet server.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import Any

import psutil

from benchmarks.bench_views import SIZES
from benchmarks.measure import Row, Scale, best_time
from tests.support.server import eventually, running_server

MAPS = 45
SECONDS = {"toy": 0.3, "full": 3}
PAUSE_SECONDS = 0.02


def run(scale: Scale) -> Iterator[Row]:
    with TemporaryDirectory() as folder, running_server(Path(folder)) as server, ExitStack() as wanted:
        path = f"/jobs/{server.run(server.generate('demo', **SIZES[scale]), 'latent')['id']}/map"
        api, frames, megabytes = psutil.Process(server.process.pid), count(), []

        def get(address: str, **query: Any) -> Any:
            return server.http.get(address, params=query).raise_for_status()

        def probe() -> dict[str, float]:
            calls = {
                "A frame": lambda: get(path, index=next(frames) % 100, format="binary"),
                "/health": lambda: get("/health"),
            }
            times, end = [], perf_counter() + SECONDS[scale]
            while perf_counter() < end:
                times.append([best_time(call, 1) for call in calls.values()])
                megabytes.append(api.memory_info().rss / 1e6)
                sleep(PAUSE_SECONDS)
            return dict(zip(calls, map(median, zip(*times, strict=True)), strict=True))

        def is_idle() -> bool:
            queue = get("/status").json()["queue"]
            return not queue["shards_waiting"] + queue["shards_leased"]

        def request_maps(statistic: str) -> None:
            for number in range(MAPS):
                wanted.enter_context(server.ask(path, statistic=statistic, south=-number - 1))

        for statistic in ("mean", "trend"):
            get(path, statistic=statistic, end="2001-01-20")  # loads the kernels
        get(path)
        quiet = probe()
        request_maps("mean")
        loaded = {"wanted": probe()}
        wanted.close()
        loaded["abandoned"] = probe()
        request_maps("trend")
        sleep(SECONDS[scale] / 3)
        wanted.close()
        emptying = best_time(lambda: eventually(is_idle), 1)

        for state, times in loaded.items():
            for name, seconds in times.items():
                yield Row(f"{name}, {MAPS} maps {state}", seconds, "quiet", quiet[name], min_ratio=1 / 3)
        yield Row("From abandoning them to an empty queue", emptying, max_value=1)
        yield Row("The API's memory at most", max(megabytes), max_value=600, unit="MB")
