"""NetCDF-4 variables that are plain runs of bytes, which can be written and read without the library."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import netCDF4
import numpy as np
import xarray as xr

from driftmap.core.analysis import Progress
from driftmap.core.lazy import blocks, sharing
from driftmap.core.netcdf import NETCDF_LOCK

SYNC_EVERY_BLOCKS = 8


def reserve(path: Path, variables: Mapping[Hashable, xr.Variable], missing: float | None = None) -> None:
    """Add variables to a file without their values. ``missing`` is declared as their fill value."""
    if not variables:
        return
    with NETCDF_LOCK, netCDF4.Dataset(path, "a") as file:
        file.set_fill_off()
        for name, variable in variables.items():
            dims = list(map(str, variable.dims))
            for dim, size in zip(dims, variable.shape, strict=True):
                if dim not in file.dimensions:
                    file.createDimension(dim, size)
            stored = file.createVariable(str(name), variable.dtype, dims, contiguous=True, fill_value=missing)
            stored[(-1,) * variable.ndim] = 0  # HDF5 gives a variable its place at the first write
            stored.setncatts({key: value for key, value in variable.attrs.items() if key != "_FillValue"})


def offsets(path: Path, names: Iterable[Hashable]) -> dict[Hashable, int]:
    """Where in the file each variable's values begin."""
    with NETCDF_LOCK, h5py.File(path, "r", locking=False) as file:
        return {name: file[name].id.get_offset() for name in names}


def as_bytes(block: xr.Variable) -> memoryview:
    return np.ascontiguousarray(block.values, block.dtype).data.cast("B")


def fill(
    file: BinaryIO,
    variables: Mapping[Hashable, xr.Variable],
    starts: Mapping[Hashable, int],
    progress: Progress | None,
    values_at_once: int,
    mapped: Callable[..., Iterable[Any]] = map,
    sync: Callable[[BinaryIO], None] = os.fsync,
) -> None:
    """Write the values at their ``offsets`` and sync them, while ``mapped`` reads or computes the next.

    Variables advance together, because lazy ones may share what they read.
    """
    together: dict[float, dict[Hashable, slice]] = defaultdict(dict)
    for name, variable in variables.items():
        for rows in blocks(variable.shape, values_at_once // len(variables)):
            together[rows.start / len(variable)][name] = rows

    def position(name: Hashable, rows: slice) -> int:
        return starts[name] + variables[name].nbytes // len(variables[name]) * rows.start

    def take(parts: dict[Hashable, slice]) -> dict[int, memoryview]:
        with sharing():
            return {position(name, rows): as_bytes(variables[name][rows]) for name, rows in parts.items()}

    with ThreadPoolExecutor(1) as writer, ThreadPoolExecutor(1) as syncer:
        written = synced = writer.submit(file.flush)
        for done, pieces in enumerate(mapped(take, map(together.get, sorted(together))), 1):
            written.result()
            written = writer.submit(write_at, file, pieces)
            if done % SYNC_EVERY_BLOCKS == 0 and done < len(together) and synced.done():
                synced.result()
                synced = syncer.submit(sync, file)  # so that the last sync has little left to do
            if progress:
                progress(done / len(together))
        written.result()
        synced.result()
    file.flush()
    os.fsync(file)


def write_at(file: BinaryIO, pieces: Mapping[int, bytes | memoryview]) -> None:
    for position, content in pieces.items():
        file.seek(position)
        file.write(content)
