"""An import beside a plain xarray script that reads, checksums and writes the same ERA5-like files."""

import hashlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.measure import Row, Scale, best_time
from driftmap.jobs import datasets
from driftmap.store.accounts import BUILT_IN_ADMINISTRATOR
from driftmap.store.schema import open_store
from driftmap.store.settings import Settings
from driftmap.store.store import Store

MONTHS = {"toy": 2, "full": 12}
SHAPES = {"toy": (17, 19), "full": (161, 181)}
NAMES = {"slhf": "Surface latent heat flux", "sshf": "Surface sensible heat flux"}


def write_months(folder: Path, scale: Scale, compressed: bool) -> list[Path]:
    """Six-hourly accumulations, a file a month, in the Climate Data Store's layout. The values are noise."""
    random, (rows, columns) = np.random.default_rng(0), SHAPES[scale]
    paths = []
    for month in pd.period_range("2001-01", periods=MONTHS[scale], freq="M"):
        time = pd.date_range(month.start_time, month.end_time, freq="6h")
        axes = {
            "valid_time": time,
            "latitude": np.linspace(80, 0, rows),
            "longitude": np.linspace(-90, 0, columns),
        }
        data = xr.Dataset(coords=axes)
        for name, long_name in NAMES.items():
            values = (-3e5 + 2e5 * random.standard_normal((time.size, rows, columns), np.float32)).round(-2)
            data[name] = tuple(axes), values, {"units": "J m**-2", "long_name": long_name}
            data[name].encoding = {"zlib": True, "complevel": 1, "shuffle": True} if compressed else {}
        paths.append(folder / f"{month}.nc")
        data.to_netcdf(paths[-1], encoding={"valid_time": {"units": "seconds since 1970-01-01"}})
    return paths


def plain_script(paths: list[Path], daily: bool, target: Path) -> None:
    """It holds everything in memory, masks no land and does not sync what it writes."""
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, "sha256")
    data = xr.concat([xr.load_dataset(path) for path in paths], "valid_time")
    data = (data.resample(valid_time="1D").mean() if daily else data).isel(
        latitude=slice(None, None, -1)
    ) / -3600
    data.assign(total=data["slhf"] + data["sshf"]).drop_encoding().to_netcdf(target)


def seconds(store: Store, paths: list[Path], daily: bool, target: Path) -> tuple[float, float]:
    """The import's time and the script's. What they wrote is removed afterwards."""
    options, start = {"step": "1D"} if daily else {}, perf_counter()
    dataset = datasets.import_now(store, paths, options, None, BUILT_IN_ADMINISTRATOR, lambda _: None)
    times = perf_counter() - start, best_time(partial(plain_script, paths, daily, target), 1)
    datasets.delete(store, dataset.id, [])
    target.unlink()
    return times


def run(scale: Scale) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        store = open_store(Settings(data_dir=folder / "data", database_url=None))
        for compressed in (True, False):
            paths = write_months(folder, scale, compressed)
            for daily in (True, False):
                form = f"{'zlib' if compressed else 'raw'}, {'to daily means' if daily else 'kept 6-hourly'}"
                own, script = np.min([seconds(store, paths, daily, folder / "plain.nc") for _ in range(3)], 0)
                yield Row(f"Import {len(paths)} months, {form}", own, "xarray script", script, min_ratio=1)
