"""Stored datasets and results: NetCDF-4 files whose large variables are plain arrays on disk.

Any NetCDF tool opens them. Here the library only handles coordinates and attributes; large variables are
written with file calls and read through memory maps, so threads do not queue on the NetCDF lock.
"""

import os
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.analysis import Progress
from driftmap.core.errors import ConflictError
from driftmap.core.lazy import blocks, indexed_variable
from driftmap.core.netcdf import NETCDF_LOCK
from driftmap.store.damage import DamagedFileError
from driftmap.store.folders import require_room
from driftmap.store.mapped import FileArray, stored_file
from driftmap.writers.contiguous import offsets, reserve

FORMAT_VERSION = 1
FORMAT_ATTRIBUTE = "driftmap_store_format"
LARGE_BYTES = 2**18
PAGE_BYTES = 4096
PROBE_BYTES = 2**22
SYNC_EVERY_BLOCKS = 4


def write(dataset: xr.Dataset, path: Path, progress: Progress | None = None) -> None:
    """Write a dataset, which may be lazy, in bounded memory. The file is synced."""
    require_room(path.parent, dataset.nbytes)
    dataset = dataset.drop_encoding().assign_attrs({FORMAT_ATTRIBUTE: FORMAT_VERSION})
    large = _large_variables(dataset)
    small = dataset.drop_vars(large).compute()
    with NETCDF_LOCK:
        try:
            small.assign_attrs(variable_order=list(map(str, dataset.data_vars))).to_netcdf(
                path, engine="netcdf4"
            )
            netCDF4.set_alignment(LARGE_BYTES, PAGE_BYTES)
            reserve(path, large)
        except (RuntimeError, OSError):
            _try_writing(path, dataset.nbytes)
            raise
    _fill(path, large, progress)


def open_stored(path: Path) -> xr.Dataset:
    """A stored file, with its large variables lazy. It holds nothing open, and threads can share it."""
    try:
        return _open(path)
    except (OSError, RuntimeError, KeyError, AttributeError, ValueError) as error:
        if (getattr(error, "errno", None) or 0) > 0:  # the system's fault: NetCDF's own codes are negative
            raise
        raise DamagedFileError(path, "cannot be read as NetCDF") from error


def _open(path: Path) -> xr.Dataset:
    with (
        stored_file(path),
        NETCDF_LOCK,
        xr.open_dataset(path, engine="netcdf4", decode_cf=False, lock=False) as opened,
    ):
        if opened.attrs[FORMAT_ATTRIBUTE] > FORMAT_VERSION:
            raise ConflictError("This was stored by a later release of Driftmap. Upgrade to open it.")
        large = _large_variables(opened)
        small = opened.drop_vars(large).load()
    dates = xr.coders.CFDatetimeCoder(time_unit="us")
    dataset = xr.decode_cf(
        small,
        decode_times={
            str(name): "calendar" in array.attrs and dates for name, array in small.variables.items()
        },
        decode_timedelta=xr.coders.CFTimedeltaCoder(decode_via_units=False),
    ).load()
    for name, offset in offsets(path, large).items():
        like = large[name]
        array = FileArray(path, offset, like.shape, like.dtype)
        dataset[name] = indexed_variable(like.dims, like.shape, array.select, like.dtype, like.attrs)
    del dataset.attrs[FORMAT_ATTRIBUTE]
    order = np.atleast_1d(dataset.attrs.pop("variable_order")).tolist()
    return dataset[[*order, *dataset.coords]].drop_encoding()


def _large_variables(dataset: xr.Dataset) -> dict[Hashable, xr.Variable]:
    encoded = {"dtype", "calendar"}  # xarray marks booleans, dates and durations with these
    return {
        name: array.variable
        for name, array in dataset.data_vars.items()
        if array.dtype.kind in "fiu" and array.nbytes >= LARGE_BYTES and encoded.isdisjoint(array.attrs)
    }


def _try_writing(path: Path, position: int) -> None:
    """HDF5 does not say why a write failed. If a full disk or a quota is the cause, this one raises it."""
    with path.open("wb") as file:
        file.write(bytes(min(position, PROBE_BYTES)))
        file.truncate(position + PROBE_BYTES)
        os.fsync(file)


def _fill(path: Path, variables: dict[Hashable, xr.Variable], progress: Progress | None) -> None:
    """Copy the values. Variables advance together, because lazy ones may share what they read."""
    starts = offsets(path, variables)
    parts = sorted(
        ((rows, name) for name, variable in variables.items() for rows in blocks(variable.shape)),
        key=lambda part: part[0].start / variables[part[1]].shape[0],
    )
    with path.open("r+b") as file, ThreadPoolExecutor(1) as writer, ThreadPoolExecutor(1) as syncer:

        def put(values: NDArray[Any], position: int) -> None:
            file.seek(position)
            file.write(values.data)

        written = synced = writer.submit(file.flush)
        for done, (rows, name) in enumerate(parts, 1):
            values = np.ascontiguousarray(variables[name][rows].values, variables[name].dtype)
            written.result()
            written = writer.submit(put, values, starts[name] + rows.start * values[0].nbytes)
            if done % SYNC_EVERY_BLOCKS == 0 and done < len(parts) and synced.done():
                synced.result()
                synced = syncer.submit(os.fsync, file)  # so that the last sync has little left to do
            if progress:
                progress(done / len(parts))
        written.result()
        synced.result()
        file.flush()
        os.fsync(file)
