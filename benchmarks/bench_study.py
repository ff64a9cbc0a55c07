"""Every feature through the library, the command line, REST and the browser, on records of four sizes.

The whole record is the field paper's: 161x181 cells, 16,071 days, two fluxes. It needs 25 GB of scratch
disk. Kernels are compiled beforehand, as after a first start.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.measure import Row, Scale, best_time
from benchmarks.study import local
from benchmarks.study.features import features_for
from benchmarks.study.served import Served
from driftmap.fields import write_maps
from driftmap.synthetic import Demo
from tests.support.server import running_server

RECORDS: dict[Scale, dict[str, dict[str, Any]]] = {
    "toy": {"tiny": {"years": 2, "lat_points": 7, "lon_points": 7}},
    "full": {
        "tiny": {"years": 3, "lat_points": 7, "lon_points": 7},
        "tenth": {"years": 4.4},
        "whole": {"years": 44},
        "global": {"years": 0.25, "lat_points": 721, "lon_points": 1440},
    },
}
WINDOW_COSTS = {
    # The two do the same work, so a tenth allows for the timer's noise.
    "nonparametric, window 31": ("nonparametric", 0.9),
    "piecewise_linear, window 31": ("piecewise_linear, window 1", 0.5),
}


def measure(
    size: str, recipe: dict[str, Any], folder: Path, jobs: dict[tuple[str, str], float]
) -> Iterator[Row]:
    path, features = folder / "record.nc", features_for(recipe["years"])
    write_maps(Demo(**recipe).generate()[["latent", "sensible"]], path)
    library = dict(local.library_rows(path, features))
    yield from library.values()
    for name, feature in features.items():
        if "window" not in feature.parameters:
            output = folder / (f"{name}.nc" if name in ("piecewise_linear", "nonparametric") else "result.nc")
            yield local.command_row(path, name, feature, output, library[name])
    scripts = local.xarray_views(folder / "piecewise_linear.nc", folder / "nonparametric.nc")
    view_peers = {name: best_time(script, 2) for name, script in scripts.items()}
    for output in set(folder.glob("*.nc")) - {path}:
        output.unlink()

    with running_server(folder / "server", import_roots=folder) as server:
        served = Served(server)
        yield served.import_row(path)
        for name, feature in features.items():
            yield (row := served.job_row(name, feature, library[name]))
            jobs[size, name] = row.value
        yield from served.view_rows(view_peers)
        yield from served.browser_rows()

    if size == "whole":
        for name, (single, ratio) in WINDOW_COSTS.items():
            yield Row(f"{name}, REST", jobs[size, name], "window 1", jobs[size, single], ratio)
        for name in features:
            yield Row(
                f"{name}, REST", jobs[size, name], "ten times the tenth's", 10 * jobs["tenth", name], 10 / 12
            )


def run(scale: Scale) -> Iterator[Row]:
    jobs: dict[tuple[str, str], float] = {}
    for size, recipe in RECORDS[scale].items():
        with TemporaryDirectory() as folder:
            for row in measure(size, recipe, Path(folder), jobs):
                yield replace(row, name=f"{size}: {row.name}")
