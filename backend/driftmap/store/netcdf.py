"""Stored datasets and results: NetCDF-4 files whose large variables are plain arrays on disk.

Any NetCDF tool opens them. Here the library only handles coordinates and attributes; large variables are
written with file calls and read through memory maps, so threads do not queue on the NetCDF lock.
"""

import os
from collections.abc import Hashable
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

from driftmap.core.analysis import Progress
from driftmap.core.errors import ConflictError
from driftmap.core.lazy import BLOCK_VALUES, indexed_variable
from driftmap.core.netcdf import NETCDF_LOCK
from driftmap.store.damage import DamagedFileError
from driftmap.store.folders import require_room
from driftmap.store.mapped import FileArray, stored_file
from driftmap.writers.contiguous import fill, offsets, reserve

FORMAT_VERSION = 1
FORMAT_ATTRIBUTE = "driftmap_store_format"
LARGE_BYTES = 2**18
PAGE_BYTES = 4096
PROBE_BYTES = 2**22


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
    starts = offsets(path, large)
    with path.open("r+b") as file:
        fill(file, large, starts, progress, 2 * BLOCK_VALUES)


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
