"""A NetCDF file of any size, sent as it is computed and never held in memory or on disk.

The library writes a sparse file in which each large variable is one unwritten run of bytes. What lies
around those runs is small, and is sent with the computed values in between.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr

from driftmap.core.files import scratch_folder
from driftmap.core.lazy import blocks
from driftmap.core.netcdf import NETCDF_LOCK
from driftmap.core.threads import map_in_threads
from driftmap.writers.cf import as_cf
from driftmap.writers.contiguous import as_bytes, offsets, reserve

BLOCK_VALUES = 2**20


class Layout(NamedTuple):
    """A file of ``size`` bytes: its ``large`` variables at their ``starts``, and the ``rest`` by position."""

    size: int
    large: dict[Hashable, xr.Variable]
    starts: dict[Hashable, int]
    rest: dict[int, bytes]


def lay_out(maps: xr.Dataset, title: str) -> Layout:
    """A CF file of lazy variables, none of which is computed yet."""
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
        starts, rest = offsets(path, large), {}
        large = {name: large[name] for name in sorted(starts, key=starts.__getitem__)}
        with path.open("rb") as file:
            position = 0
            for name, variable in large.items():
                rest[position] = file.read(starts[name] - position)
                position = file.seek(starts[name] + variable.nbytes)
            rest[position] = file.read()
        return Layout(path.stat().st_size, large, starts, rest)


def stream_netcdf(maps: xr.Dataset, title: str) -> tuple[int, Iterator[bytes | memoryview]]:
    """The size in bytes of a CF file of lazy variables, and its content."""
    layout = lay_out(maps, title)

    def content() -> Iterator[bytes | memoryview]:
        *before, after = layout.rest.values()
        for structure, variable in zip(before, layout.large.values(), strict=True):
            yield structure
            parts = (variable[rows] for rows in blocks(variable.shape, BLOCK_VALUES))
            yield from map_in_threads(as_bytes, parts)
        yield after

    return layout.size, content()
