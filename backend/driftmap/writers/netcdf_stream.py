"""A NetCDF file of any size, sent as it is computed and never held in memory or on disk.

The library writes a sparse file in which each large variable is one unwritten run of bytes. What lies
around those runs is small, and is sent with the computed values in between.
"""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from driftmap.core.files import scratch_folder
from driftmap.core.lazy import blocks
from driftmap.core.netcdf import NETCDF_LOCK
from driftmap.core.threads import map_in_threads
from driftmap.writers.cf import as_cf
from driftmap.writers.contiguous import offsets, reserve

BLOCK_VALUES = 2**20


def stream_netcdf(maps: xr.Dataset, title: str) -> tuple[int, Iterator[bytes | memoryview]]:
    """The size in bytes of a CF file of lazy variables, and its content."""
    maps = as_cf(maps, title)
    large = {
        name: array.variable
        for name, array in maps.data_vars.items()
        if array.ndim and array.dtype.kind == "f"
    }
    small = maps.drop_vars(large).compute()
    with scratch_folder() as folder:
        path = folder / "frame.nc"
        with NETCDF_LOCK:
            small.to_netcdf(path, engine="netcdf4")
        reserve(path, large, missing=np.nan)
        starts, size = offsets(path, large), path.stat().st_size
        with path.open("rb") as file:
            before = {}
            for name in sorted(starts, key=starts.__getitem__):
                before[name] = file.read(starts[name] - file.tell())
                file.seek(starts[name] + large[name].nbytes)
            after = file.read()

    def content() -> Iterator[bytes | memoryview]:
        for name, structure in before.items():
            yield structure
            yield from map_in_threads(
                _bytes, (large[name][rows] for rows in blocks(large[name].shape, BLOCK_VALUES))
            )
        yield after

    return size, content()


def _bytes(block: xr.Variable) -> memoryview:
    return np.ascontiguousarray(block.values).data.cast("B")
