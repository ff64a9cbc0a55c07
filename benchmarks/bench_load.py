"""A frame and ``/health`` while 45 different whole-period maps are wanted, and just after they are abandoned.

Each figure is a median over four rounds of a second. Quiet ones alternate with them, in the same noise.
"""

from collections import defaultdict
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
STATISTICS = ("mean", "trend")
SECONDS = {"toy": 0.05, "full": 1.0}
PAUSE_SECONDS = 0.02


def run(scale: Scale) -> Iterator[Row]:
    with TemporaryDirectory() as folder, running_server(Path(folder)) as server, ExitStack() as wanted:
        path = f"/jobs/{server.run(server.generate('demo', **SIZES[scale]), 'latent')['id']}/map"
        api, numbers, megabytes = psutil.Process(server.process.pid), count(), []
        times: dict[tuple[str, str], list[float]] = defaultdict(list)

        def get(address: str, **query: Any) -> Any:
            return server.http.get(address, params=query).raise_for_status()

        def probe(state: str) -> None:
            calls = {
                "A frame": lambda: get(path, index=next(numbers) % 100, format="binary"),
                "/health": lambda: get("/health"),
            }
            end = perf_counter() + SECONDS[scale]
            while perf_counter() < end:
                for name, call in calls.items():
                    times[name, state].append(best_time(call, 1))
                megabytes.append(api.memory_info().rss / 1e6)
                sleep(PAUSE_SECONDS)

        def is_idle() -> bool:
            queue = get("/status").json()["queue"]
            return not queue["shards_waiting"] + queue["shards_leased"]

        def request_maps(statistic: str) -> None:
            for _ in range(MAPS):
                wanted.enter_context(server.ask(path, statistic=statistic, south=-1 - next(numbers) / 1000))

        for statistic in STATISTICS:
            get(path, statistic=statistic, end="2001-01-20")  # loads the kernels
        get(path)
        behind, emptying = [], []
        for statistic in STATISTICS * 2:
            probe("quiet")
            request_maps(statistic)
            behind.append(best_time(lambda: get(path, format="binary"), 1))
            probe("wanted")
            wanted.close()
            probe("abandoned")
            request_maps(statistic)
            sleep(SECONDS[scale])
            wanted.close()
            emptying.append(best_time(lambda: eventually(is_idle), 1))
            sleep(SECONDS[scale])

        for (name, state), loaded in times.items():
            if state != "quiet":
                quiet = median(times[name, "quiet"])
                yield Row(f"{name}, {MAPS} maps {state}", median(loaded), "quiet", quiet, min_ratio=1 / 3)
        yield Row(f"A frame sent right behind the {MAPS} requests", max(behind), max_value=1)
        yield Row("From abandoning them to an empty queue", max(emptying), max_value=1)
        yield Row("The API's memory at most", max(megabytes), max_value=600, unit="MB")
