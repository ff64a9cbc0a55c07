"""Results written to disk: dense maps of any size, and tables that fit in memory."""

import os
from pathlib import Path
from typing import Any

import xarray as xr

from driftmap.core.analysis import Progress
from driftmap.core.errors import InputError
from driftmap.core.files import written_aside
from driftmap.writers.cf import netcdf_bytes
from driftmap.writers.netcdf_stream import stream_netcdf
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
    size, content = stream_netcdf(maps.assign_attrs(attrs or {}), title)
    with written_aside(path) as temporary, temporary.open("wb") as file:
        for piece in content:
            file.write(piece)
            if progress:
                progress(file.tell() / size)


def is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def write_table(table: xr.Dataset, path: Path, title: str) -> None:
    """CSV if the name ends in .csv, else NetCDF."""
    with written_aside(path) as temporary:
        temporary.write_bytes(to_csv(table).encode() if is_csv(path) else netcdf_bytes(table, title))
