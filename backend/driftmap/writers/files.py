"""Results written to disk: dense maps of any size, and tables that fit in memory."""

import os
import sys
from pathlib import Path
from typing import Any, BinaryIO

import xarray as xr

from driftmap.core.analysis import Progress
from driftmap.core.errors import InputError
from driftmap.core.files import written_aside
from driftmap.core.lazy import BLOCK_VALUES
from driftmap.core.threads import map_in_threads
from driftmap.writers.cf import netcdf_bytes
from driftmap.writers.contiguous import fill, write_at
from driftmap.writers.netcdf_stream import lay_out
from driftmap.writers.spreadsheet import to_csv


def write_maps(
    maps: xr.Dataset,
    path: str | os.PathLike[str],
    attrs: dict[str, Any] | None = None,
    progress: Progress | None = None,
) -> None:
    """Write maps as CF NetCDF, in bounded memory. The file appears only once it is whole.

    Args:
        maps: Any selection of a result's lazy ``maps()``.
        path: The file to write.
        attrs: More global attributes.
        progress: Called with the fraction done.
    """
    if 0 in maps.sizes.values():
        raise InputError("The selection is empty, so there is nothing to write. Choose a wider one.")
    if "time" in maps.coords and not maps["time"].ndim:
        maps = maps.expand_dims("time")
    title = (
        maps.attrs.get("title") or f"Drift and diffusion of {maps.attrs.get('variable_long_name', 'a field')}"
    )
    layout = lay_out(maps.assign_attrs(attrs or {}), title)
    with written_aside(path) as temporary, temporary.open("wb") as file:
        write_at(file, layout.rest)
        fill(file, layout.large, layout.starts, progress, BLOCK_VALUES, map_in_threads, _sync_and_release)


def _sync_and_release(file: BinaryIO) -> None:
    """Gigabytes of maps would push the input out of the page cache, and fresh pages are slow to come by."""
    os.fsync(file)
    if sys.platform == "linux":
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def write_table(table: xr.Dataset, path: Path, title: str) -> None:
    """CSV if the name ends in .csv, else NetCDF."""
    with written_aside(path) as temporary:
        temporary.write_bytes(to_csv(table).encode() if is_csv(path) else netcdf_bytes(table, title))
