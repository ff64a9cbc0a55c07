"""Opening ERA5 files and reading their daily mean fluxes, beside plain xarray doing the same."""

import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import eccodes
import netCDF4
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy.spatial import KDTree

import driftmap
from benchmarks import first_release
from benchmarks.measure import Row, Scale, best_time
from driftmap.core.lazy import blocks

Fluxes = dict[str, NDArray[Any]]

FLUXES = ("slhf", "sshf")
PEAK_MEMORY = """
import re, sys, pathlib
from benchmarks.bench_readers import read_all
read_all([pathlib.Path(sys.argv[1])], transform=["anomaly", "detrend"])
status = pathlib.Path("/proc/self/status").read_text()
print(re.search(r"VmHWM:\\s*(\\d+)", status)[1])
"""


def write_months(folder: Path, layout: str, months: int, shape: tuple[int, int]) -> list[Path]:
    """Synthetic 6-hourly accumulations, a file a month, laid out as the old or new data store or as GRIB."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    lat, lon = 80 - 0.5 * np.arange(shape[0]), 0.5 * np.arange(shape[1]) - 90
    # Smooth and of 16 bits, so that it compresses about as ERA5 does.
    walk = rng.normal(size=(124, *shape)).cumsum(axis=2)
    packed = np.round(walk * (30_000 / np.abs(walk).max())).astype(np.int16)
    for start in pd.date_range("2000-01-01", periods=months, freq="MS"):
        time = pd.date_range(start, periods=4 * start.days_in_month, freq="6h")
        values = packed[: time.size] * np.float32(32) - 300_000
        path = folder / f"{start:%Y-%m}"
        if layout == "grib":
            _write_grib(path, time, lat, lon, values)
            continue
        dims = ("time" if layout == "old" else "valid_time", "latitude", "longitude")
        data = xr.Dataset(
            dict.fromkeys(FLUXES, (dims, values, {"units": "J m**-2"})),
            dict(zip(dims, (time, lat, lon), strict=True)),
        )
        if layout == "old":
            packing = {"dtype": "int16", "scale_factor": 32.0, "add_offset": -3e5, "_FillValue": -32767}
            data.to_netcdf(path, format="NETCDF3_64BIT", encoding=dict.fromkeys(FLUXES, packing))
        else:
            chunks = tuple((length + 1) // 2 for length in values.shape)
            compression = {"zlib": True, "complevel": 1, "chunksizes": chunks}
            data.to_netcdf(path, encoding=dict.fromkeys(FLUXES, compression))
    return sorted(folder.iterdir())


def _write_grib(path: Path, time: pd.DatetimeIndex, lat: Any, lon: Any, values: Any) -> None:
    message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib1")
    keys = {"Nj": lat.size, "Ni": lon.size, "bitsPerValue": 16, "marsClass": "ea"}
    for name, axis, step in (("latitude", lat, "j"), ("longitude", lon, "i")):
        keys |= {f"{name}OfFirstGridPointInDegrees": axis[0], f"{name}OfLastGridPointInDegrees": axis[-1]}
        keys[f"{step}DirectionIncrementInDegrees"] = 0.5
    eccodes.codes_set_key_vals(message, keys)
    with path.open("wb") as file:
        for stamp, frame in zip(time, values, strict=True):
            eccodes.codes_set_values(message, frame.ravel().astype(float))
            for name in FLUXES:
                when = {"dataDate": int(f"{stamp:%Y%m%d}"), "dataTime": 100 * stamp.hour}
                eccodes.codes_set_key_vals(message, {"shortName": name, **when})
                eccodes.codes_write(message, file)
    eccodes.codes_release(message)


def daily_fluxes(paths: Sequence[Path], **options: Any) -> Iterator[Fluxes]:
    with driftmap.open(paths, step="1D", **options) as data:
        for block in blocks(data["latent"].shape):
            yield {str(name): array.variable[block].values for name, array in data.data_vars.items()}


def daily_fluxes_by_xarray(paths: Sequence[Path], **options: Any) -> Iterator[Fluxes]:
    """A file at a time, with a reshape for the daily mean, which is several times faster than resample."""
    for path in paths:
        with xr.open_dataset(path, **options) as data:
            stored = [data[name].values for name in FLUXES]
        latent, sensible = (x.reshape(-1, 4, *x.shape[1:]).mean(axis=1)[:, ::-1] / -3600 for x in stored)
        fluxes = {"latent": latent, "sensible": sensible, "total": latent + sensible}
        yield {name: flux.astype(np.float32) for name, flux in fluxes.items()}


def read_all(paths: Sequence[Path], **options: Any) -> None:
    deque(daily_fluxes(paths, **options), maxlen=0)


def read_with_xarray(paths: Sequence[Path], **options: Any) -> None:
    deque(daily_fluxes_by_xarray(paths, **options), maxlen=0)


def read_raw(paths: Sequence[Path]) -> None:
    for path in paths:
        with netCDF4.Dataset(path) as file:
            file.set_auto_maskandscale(False)
            for name in FLUXES:
                file[name][:]


def write_model(path: Path, days: int, shape: tuple[int, int]) -> Path:
    """Synthetic daily values on a global curvilinear grid."""
    lat, lon = np.meshgrid(
        np.linspace(-78, 84, shape[0]), np.linspace(0, 360, shape[1], False), indexing="ij"
    )
    where = {"lat": (("j", "i"), lat + 5 * np.sin(np.deg2rad(lon))), "lon": (("j", "i"), lon)}
    values = np.random.default_rng(0).standard_normal((days, *shape), np.float32)
    time = pd.date_range("2000", periods=days)
    xr.Dataset({"tos": (("time", "j", "i"), values)}, where | {"time": time}).to_netcdf(path)
    return path


def regrid_with_scipy(path: Path) -> None:
    """The nearest cell on the sphere, with no test of what the model covers."""

    def on_sphere(lat: Any, lon: Any) -> NDArray[Any]:
        lat, lon = np.deg2rad(lat).ravel(), np.deg2rad(lon).ravel()
        return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

    with xr.open_dataset(path) as data:
        wanted = np.meshgrid(np.arange(-90, 91), np.arange(-180, 180), indexing="ij")
        nearest = KDTree(on_sphere(data["lat"].values, data["lon"].values)).query(on_sphere(*wanted))[1]
        data["tos"].values.reshape(data.sizes["time"], -1)[:, nearest]


def run(scale: Scale) -> Iterator[Row]:
    months, shape, target = (24, (161, 181), 1.0) if scale == "full" else (1, (12, 14), None)
    with TemporaryDirectory() as scratch:
        for layout, label in (("old", "packed NetCDF 3"), ("new", "compressed NetCDF 4")):
            paths = write_months(Path(scratch, layout), layout, months, shape)
            ours, name = best_time(partial(read_all, paths)), f"Daily fluxes from {label}, {months} files"
            yield Row(
                name, ours, "xarray and NumPy", best_time(partial(read_with_xarray, paths)), min_ratio=target
            )
            yield Row(name, ours, "netCDF4, stored values only", best_time(partial(read_raw, paths)))
            yield first_release.row(name, "", f"driftmap.open({str(paths[0].parent)!r}, step='1D').load()")
        paths = write_months(Path(scratch, "grib"), "grib", max(1, months // 4), shape)
        peer = best_time(partial(read_with_xarray, paths, engine="cfgrib", indexpath=""))
        name = f"Daily fluxes from GRIB, {len(paths)} files"
        yield Row(name, best_time(partial(read_all, paths)), "cfgrib and NumPy", peer, min_ratio=target)
        model = write_model(Path(scratch, "model.nc"), 30 * months, (2 * shape[0], 2 * shape[1]))
        ours = best_time(lambda: driftmap.open(model, regrid=1).load())
        yield Row(
            "A curvilinear grid on one degree",
            ours,
            "xarray and SciPy",
            best_time(partial(regrid_with_scipy, model)),
        )
        if scale == "full" and sys.platform == "linux":
            command = [sys.executable, "-c", PEAK_MEMORY, str(Path(scratch, "new"))]
            peak = int(subprocess.check_output(command, cwd=Path(__file__).parents[1])) / 1024
            yield Row("Peak memory, daily fluxes less season and trend", peak, max_value=1000, unit="MB")
