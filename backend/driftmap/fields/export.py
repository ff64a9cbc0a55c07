"""Dense maps as a CF NetCDF file, written a block of time at a time."""

import os
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.analysis import Progress
from driftmap.core.cf import as_cf
from driftmap.core.errors import InputError
from driftmap.core.files import written_aside
from driftmap.core.lazy import block_length, blocks
from driftmap.core.netcdf import NETCDF_LOCK
from driftmap.core.threads import map_in_threads

BLOCK_VALUES = 2**21
CHUNK_VALUES = 2**15


def write_maps(
    maps: xr.Dataset,
    path: str | os.PathLike[str],
    attrs: dict[str, Any] | None = None,
    progress: Progress | None = None,
    compress: bool = False,
) -> None:
    """Write any selection of lazy maps in bounded memory. The file appears only once it is whole."""
    if 0 in maps.sizes.values():
        raise InputError("The selection is empty, so there is nothing to write. Choose a wider one.")
    if "time" not in maps.dims:
        maps = maps.expand_dims("time")
    streamed = [str(name) for name, values in maps.data_vars.items() if values.dims[:1] == ("time",)]
    title = f"Drift and diffusion of {maps.attrs.get('variable_long_name', 'a field')}"
    maps = as_cf(maps.assign_attrs(attrs or {}), title)
    pieces = [(name, rows) for rows in blocks(maps[streamed[0]].shape, BLOCK_VALUES) for name in streamed]

    def compute(piece: tuple[str, slice]) -> NDArray[Any]:
        return maps.variables[piece[0]][piece[1]].values

    with written_aside(path) as temporary:
        file = _create(maps, streamed, temporary, compress)
        try:
            for done, values in enumerate(map_in_threads(compute, pieces)):
                name, rows = pieces[done]
                with NETCDF_LOCK:
                    file[name][rows] = values
                if progress:
                    progress((done + 1) / len(pieces))
        finally:
            with NETCDF_LOCK:
                file.close()


def _create(maps: xr.Dataset, streamed: list[str], path: Path, compress: bool) -> netCDF4.Dataset:
    """The open file, with everything in it but the values of the streamed variables."""
    small = maps.drop_vars(streamed).load()
    with NETCDF_LOCK:
        small.to_netcdf(path, engine="netcdf4")
        file = netCDF4.Dataset(path, "a")
        file.set_fill_off()
        for name in streamed:
            source = maps.variables[name]
            chunks = (min(source.shape[0], block_length(source.shape, CHUNK_VALUES)), *source.shape[1:])
            layout: dict[str, Any] = {"compression": "zlib", "complevel": 1} if compress else {}
            dims = tuple(map(str, source.dims))
            created = file.createVariable(name, "f4", dims, fill_value=np.nan, chunksizes=chunks, **layout)
            created.setncatts(source.attrs)
            created.set_auto_maskandscale(False)
            created.set_var_chunk_cache(size=2**20)
    return file
