"""A job from ``POST /jobs`` to ``succeeded``, beside the library's own time on the same stored data."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import driftmap
from benchmarks.measure import Row, Scale, best_time
from driftmap.store.folders import Folders
from driftmap.store.netcdf import open_stored
from tests.support.server import running_server

SIZES: dict[str, dict[str, Any]] = {
    "toy": {"years": 0.2, "lat_points": 17, "lon_points": 19},
    "full": {"years": 4.4},
}
METHODS = ("nonparametric", "semiparametric", "piecewise_linear")


def job_seconds(server: Any, dataset: dict[str, Any], repeats: int = 3, **asked: Any) -> float:
    """The shortest of several runs. Each is deleted, or the next would get its result."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        job = server.run(dataset, "latent", **asked)
        times.append(perf_counter() - start)
        server.http.delete(f"/jobs/{job['id']}").raise_for_status()
    return min(times)


def run(scale: Scale) -> Iterator[Row]:
    with TemporaryDirectory() as folder, running_server(Path(folder)) as server:
        small, record = (server.generate("demo", **SIZES[size]) for size in ("toy", scale))
        yield Row("A small job, the server's first", job_seconds(server, small, 1))
        yield Row("A small job", job_seconds(server, small), max_value=1)
        flux = open_stored(Folders(server.data_dir).dataset(record["id"]))["latent"]
        for method in METHODS:
            library = best_time(partial(driftmap.estimate, flux, method=method))
            name = f"{method} job, {'x'.join(map(str, flux.shape))}"
            yield Row(name, job_seconds(server, record, method=method), "library", library, min_ratio=0.5)
