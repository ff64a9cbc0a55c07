"""The library and the command line, on a NetCDF file."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import xarray as xr

from benchmarks.measure import Row, best_time
from benchmarks.study.features import BOX, POINT, Feature
from benchmarks.study.timing import Timing, timed_process


def run_script(path: Path, name: str, runs: int) -> tuple[Timing, str]:
    return timed_process([sys.executable, "-m", "benchmarks.study.library", path, name, runs])


def run_command(path: Path, feature: Feature, output: Path) -> Timing:
    options = {"flux": feature.flux, "method": feature.method, "mask": "none", "output": output}
    words = [
        word for option, value in (options | feature.parameters).items() for word in (f"--{option}", value)
    ]
    return timed_process([sys.executable, "-m", "driftmap", feature.command, path, *words])[0]


def library_rows(path: Path, features: dict[str, Feature]) -> Iterator[tuple[str, Row]]:
    """Cold is a whole script, from Python's start. Both times include opening the file."""
    reading = best_time(lambda: xr.open_dataset(path)["latent"].load().close(), 2)
    for name in features:
        timing, output = run_script(path, name, 2)
        warm = float(output)
        cold, peak = timing.seconds - warm, timing.peak_megabytes
        yield (
            name,
            Row(f"{name}, library", warm, "xarray reading one flux", reading, cold=cold, peak_megabytes=peak),
        )


def command_row(path: Path, name: str, feature: Feature, output: Path, library: Row) -> Row:
    """A command is always cold. It also checksums its input, and writes its result as dense maps."""
    timing = run_command(path, feature, output)
    return Row(
        f"{name}, CLI", timing.seconds, "library, cold", library.cold, peak_megabytes=timing.peak_megabytes
    )


def xarray_views(export: Path, other: Path) -> dict[str, Callable[[], object]]:
    """Each view from uncompressed dense exports, xarray's best case. Its box mean takes no weights."""

    def average(path: Path) -> xr.DataArray:
        with xr.open_dataset(path) as maps:
            return maps["drift"][(maps["time"].dt.month == 1) & (maps["time"].dt.day == 15)].mean("time")

    def part(**selection: object) -> xr.Dataset:
        with xr.open_dataset(export) as maps:
            return maps.sel(selection, method="nearest" if selection == POINT else None).load()

    box = {"lat": slice(BOX["south"], BOX["north"]), "lon": slice(BOX["west"], BOX["east"])}
    return {
        "frame": lambda: xr.open_dataset(export)["drift"][9].load(),
        "point series": partial(part, **POINT),
        "average year": partial(average, export),
        "difference": lambda: average(export) - average(other),
        "box mean": lambda: part(**box).mean(["lat", "lon"]),
    }
