"""An array as NetCDF or Zarr stores it, and how to get frames out of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from math import ceil, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.core import limits
from driftmap.readers.assembling.field import LARGEST_VALUE, Load, Packing
from driftmap.readers.sources.workspace import Workspace

Key = tuple[int | slice, ...]


@dataclass(frozen=True, eq=False)
class StoredArray:
    """``read`` gives values as they are stored. ``chunks`` is None where any part is as cheap as another."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    attrs: Mapping[str, Any]
    chunks: tuple[int, ...] | None
    read: Callable[[Key], NDArray[Any]]

    def require_bounded_chunks(self, name: str, source: str) -> None:
        size = prod(self.chunks or ()) * self.dtype.itemsize
        cure = "Write it again with smaller chunks, for example with `nccopy -c`."
        limits.require_at_most(size, limits.MAX_CHUNK_BYTES, f"Bytes in a chunk of {name} in {source}", cure)


def require_grid_size(cells: int, source: str) -> None:
    cure = "Cut out a region or coarsen it first."
    limits.require_at_most(cells, limits.MAX_CELLS, f"Cells in the grid of {source}", cure)


def packing_of(variable: StoredArray) -> Packing:
    """The CF packing and missing-value attributes."""
    attrs, dtype = variable.attrs, variable.dtype
    if dtype.kind not in "fiu":
        return Packing()

    def numbers(*keys: str) -> list[float]:
        found = [np.ravel(attrs[key]) for key in keys if attrs.get(key) is not None]
        return [float(number) for array in found for number in array if _is_number(number)]

    scale, offset = (*numbers("scale_factor"), 1.0)[0], (*numbers("add_offset"), 0.0)[0]
    codes = [code for code in numbers("_FillValue", "missing_value") if abs(code) < LARGEST_VALUE]
    if dtype.kind == "f":
        # A code written as a double must be compared as the float that the array holds.
        return Packing(scale, offset, tuple({float(dtype.type(code)) for code in codes}))
    if "_FillValue" not in attrs and dtype.kind == "i" and dtype.itemsize > 1:
        codes.append(np.iinfo(dtype).min + 1.0)  # NetCDF's value for what was never written
    low, high = -LARGEST_VALUE, LARGEST_VALUE
    if _is_unsigned(variable):
        codes = [code % 2 ** (8 * dtype.itemsize) for code in codes]
    # NCEP's packed files state their range in unpacked units, so only a range of the stored type counts.
    elif np.asarray(attrs.get("valid_range")).dtype == dtype and len(ends := numbers("valid_range")) == 2:
        low, high = ends[0] - 0.5, ends[1] + 0.5
    return Packing(scale, offset, tuple(set(codes)), low, high, abs(scale) if scale != 1 else 0.0)


def loader(
    variable: StoredArray,
    axes: tuple[str | None, str | None, str | None],
    chosen: Mapping[Any, int],
    versions: str | None,
    workspace: Workspace,
) -> Load:
    """Reads ``(time, row, column)`` along ``axes``, at the ``chosen`` position on other dimensions."""
    kept = [dim for dim in variable.dims if dim in axes]
    order = [kept.index(dim) for dim in axes if dim]
    absent = tuple(position for position, dim in enumerate(axes) if dim is None)
    sizes = dict(zip(variable.dims, variable.shape, strict=True))
    codes = packing_of(variable).codes

    def load_version(spans: tuple[slice, ...], version: int) -> NDArray[Any]:
        where: dict[str | None, Any] = {**chosen, versions: version, **dict(zip(axes, spans, strict=True))}
        values = variable.read(tuple(where[dim] for dim in variable.dims))
        values = np.expand_dims(np.asarray(values).transpose(order), absent)
        return values.view(values.dtype.str.replace("i", "u")) if _is_unsigned(variable) else values

    def load(*spans: slice) -> NDArray[Any]:
        # ERA5 lists its final version first; the preliminary one fills in the latest months.
        values = load_version(spans, 0)
        for version in range(1, sizes[versions] if versions else 1):
            if (missing := np.isin(values, codes) | ~(np.abs(values) < LARGEST_VALUE)).any():
                values = np.where(missing, load_version(spans, version), values)
        return values

    time_dim = axes[0]
    if time_dim is None or variable.chunks is None or variable.chunks[variable.dims.index(time_dim)] == 1:
        return load
    chunk = variable.chunks[variable.dims.index(time_dim)]
    return _cached_by_slabs(load, sizes[time_dim], chunk, variable.dtype.itemsize, workspace)


def _cached_by_slabs(load: Load, length: int, chunk: int, itemsize: int, workspace: Workspace) -> Load:
    """Cache parts of a compressed chunk, which may span a year, so that it is not inflated for each block."""

    token = object()  # not ``load`` itself: a key that refers to the workspace would keep it alive

    def load_kept(times: slice, rows: slice, columns: slice) -> NDArray[Any]:
        frame = (rows.stop - rows.start) * (columns.stop - columns.start) * itemsize
        share = workspace.chunks.capacity // (workspace.variables_sharing_chunks + 1)
        slab = ceil(chunk / ceil(chunk / max(1, share // frame)))
        parts, at = [], times.start
        while at < times.stop:
            chunk_start = at - at % chunk
            start = at - (at - chunk_start) % slab
            stop = min(start + slab, chunk_start + chunk, length)
            if at == start and times.stop - at >= 2 * chunk:
                stop = times.stop - times.stop % chunk
                parts.append(load(slice(at, stop), rows, columns))
            else:
                key = (token, start, stop, rows.start, rows.stop, columns.start, columns.stop)
                held = workspace.chunks(
                    key, partial(load, slice(start, stop), rows, columns), (stop - start) * frame
                )
                parts.append(held[at - start : times.stop - start])
            at = stop
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    return load_kept


def _is_unsigned(variable: StoredArray) -> bool:
    return variable.dtype.kind == "i" and str(variable.attrs.get("_Unsigned")).lower() == "true"


def _is_number(value: Any) -> bool:
    try:
        return not np.isnan(float(value))
    except (TypeError, ValueError):
        return False
