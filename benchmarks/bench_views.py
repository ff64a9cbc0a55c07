"""Views of the field paper's 44 years, beside xarray getting the same from a compressed dense export.

The peer opens its file for each request, as a script would. Targets are against NetCDF's default chunks,
which ``to_netcdf`` with ``zlib=True`` gives. One chunk per frame, xarray's best case for maps, is shown too.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import netCDF4
import psutil
import xarray as xr

from benchmarks.measure import Row, Scale, best_time
from driftmap.axes import dates
from driftmap.fields import FieldResult, views
from driftmap.store.folders import Folders
from driftmap.store.netcdf import open_stored
from tests.support.server import running_server

SIZES: dict[str, dict[str, Any]] = {
    "toy": {"years": 0.3, "lat_points": 17, "lon_points": 19},
    "full": {"years": 44},
}
FRAMES_AT_ONCE = 500
DAY = "2001-01-05"

# Each takes a number that changes the request, so that no answer comes from a cache.
Query = Callable[[int], dict[str, Any]]
QUICK: dict[str, tuple[str, Query, float]] = {
    "A frame": ("map", lambda n: {"time": f"2001-01-{n + 1:02}"}, 0.03),
    "A point's series": ("series", lambda n: {"lat": 30, "lon": -40 - n}, 0.1),
    "An average-year map": ("map", lambda n: {"day_of_year": f"02-{n + 10}"}, 0.2),
}
WHOLE_RECORD: dict[str, tuple[str, dict[str, Any]]] = {
    "A monthly mean": ("map", {"month": 1}),
    "The whole period's mean": ("map", {"statistic": "mean"}),
    "A trend map": ("map", {"statistic": "trend"}),
    "A 10 degree box's series": ("series", {"south": 30, "north": 40, "west": -60, "east": -50}),
    "A Hovmoller diagram": ("hovmoller", {}),
    "Domain statistics": ("domain", {}),
    "The existence check": ("existence", {}),
    "Time by state": ("states", {}),
    "Colour limits": ("limits", {}),
}


def write_compressed(maps: xr.Dataset, path: Path, by_frame: bool) -> None:
    xr.Dataset(coords=maps.coords).to_netcdf(path)
    with netCDF4.Dataset(path, "a") as file:
        for name, values in maps.items():
            layout: dict[str, Any] = {"chunksizes": (1, *values.shape[1:])} if by_frame else {}
            stored = file.createVariable(
                str(name), "f4", ("time", "lat", "lon"), "zlib", complevel=1, **layout
            )
            length = FRAMES_AT_ONCE if by_frame else int(stored.chunking()[0])
            for start in range(0, len(values), length):
                stored[start : start + length] = values[start : start + length].values


def from_export(path: Path, query: dict[str, Any]) -> object:
    with xr.open_dataset(path) as export:
        if "time" in query:
            return export["drift"].sel(query).load()
        if "lat" in query:
            return export.sel(query, method="nearest").load()
        month, day = dates.day_of_year(query["day_of_year"])
        return export["drift"][(export["time"].dt.month == month) & (export["time"].dt.day == day)].mean(
            "time"
        )


def from_library(result: FieldResult, query: dict[str, Any]) -> object:
    if "lat" in query:
        return views.series(result, **query)
    return (views.frame if "time" in query else views.average)(views.field(result), **query)


def varied(call: Callable[[dict[str, Any]], object], query: Query, repeats: int) -> float:
    numbers = count()
    return best_time(lambda: call(query(next(numbers))), repeats)


def run(scale: Scale) -> Iterator[Row]:
    with TemporaryDirectory() as name, running_server(Path(name)) as server:

        def get(job: dict[str, Any], route: str, query: dict[str, Any]) -> None:
            server.http.get(f"/jobs/{job['id']}/{route}", params=query).raise_for_status()

        dataset, folders = server.generate("demo", **SIZES[scale]), Folders(server.data_dir)
        job = server.run(dataset, "latent")
        flux = open_stored(folders.dataset(dataset["id"]))["latent"]
        result = FieldResult(open_stored(folders.result(job["computation"])), flux)
        short = server.run(dataset, "latent", end=dates.label(result.time, max(10, result.time.size // 11)))
        usual, by_frame = Path(name, "usual.nc"), Path(name, "by-frame.nc")
        write_compressed(result.maps(), usual, by_frame=False)
        write_compressed(result.maps()[["drift"]], by_frame, by_frame=True)

        for title, (route, query, guide) in QUICK.items():
            peer = varied(partial(from_export, usual), query, 2)
            library = varied(partial(from_library, result), query, 9)
            yield Row(f"{title}, library", library, "xarray", peer, min_ratio=5)
            rest = varied(partial(get, job, route), query, 9)
            yield Row(f"{title}, REST (JSON)", rest, "xarray", peer, min_ratio=5, max_value=guide)
            if route == "map":
                best = varied(partial(from_export, by_frame), query, 9)
                yield Row(f"{title}, library", library, "xarray, a chunk per frame", best)
        calls = [partial(get, each, "map", {"time": DAY, "format": "binary"}) for each in (job, short)]
        # In turn, so that both meet the same noise.
        turns = [[best_time(call, 1) for call in calls] for _ in range(50)]
        whole, part = map(min, zip(*turns, strict=True))
        yield Row("A frame, REST (binary)", whole, "a record an eleventh as long", part, min_ratio=0.8)

        for title, (route, fixed) in WHOLE_RECORD.items():
            get(short, route, fixed)  # loads the kernels
            first, second = (best_time(partial(get, job, route, fixed), 1) for _ in range(2))
            yield Row(f"{title}, REST, first look", first)
            yield Row(f"{title}, REST, second look", second, max_value=0.1)

        def export() -> None:
            with server.http.stream("GET", f"/jobs/{job['id']}/export.nc") as answer:
                for _ in answer.raise_for_status().iter_raw():
                    pass

        yield Row("The dense export, REST", best_time(export, 1))
        memory = psutil.Process(server.process.pid).memory_info().rss / 1e6
        yield Row("The server's memory afterwards", memory, max_value=1000, unit="MB")
