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
_FILL_ATTRIBUTES = ("_FillValue", "missing_value", "FillValue", "fill_value", "fmissing_value")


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
    dtype = np.dtype(f"{'u' if _is_unsigned(variable) else dtype.kind}{dtype.itemsize}")
    scale, offset = (*numbers_of(attrs, "scale_factor"), 1.0)[0], (*numbers_of(attrs, "add_offset"), 0.0)[0]
    # Flags among scaled values, as in NSIDC's sea ice, mark land or the pole and are no measurements.
    keys = (*_FILL_ATTRIBUTES, "flag_values") if scale != 1 else _FILL_ATTRIBUTES
    codes = [code for code in numbers_of(attrs, *keys) if abs(code) < LARGEST_VALUE]
    if "_FillValue" not in attrs and dtype.kind != "f" and dtype.itemsize > 1:
        ends = np.iinfo(dtype)  # NetCDF's value for what was never written
        codes.append(float(ends.max) if dtype.kind == "u" else ends.min + 1.0)
    codes = list(dict.fromkeys(_as_stored(code, dtype) for code in codes))
    resolution = abs(scale) if scale != 1 and dtype.kind != "f" else 0.0
    low, high = _valid_range(attrs, dtype, scale, offset)
    return Packing(scale, offset, tuple(codes), low, high, resolution, dtype)


def _as_stored(number: float, dtype: np.dtype[Any]) -> float:
    """An attribute as the array holds it: a double as a float, and the -1 of an unsigned byte as 255."""
    if dtype.kind == "f":
        return float(dtype.type(number))
    span = 2 ** (8 * dtype.itemsize)
    return number % span if dtype.kind == "u" and -span / 2 <= number < 0 else number


def _valid_range(attrs: Mapping[str, Any], dtype: np.dtype[Any], scale: float, offset: float) -> list[float]:
    """The stored values just outside ``valid_range``, or ``valid_min`` and ``valid_max``."""
    ends = [-LARGEST_VALUE, LARGEST_VALUE]
    for side, key in enumerate(("valid_min", "valid_max")):
        key = key if len(numbers_of(attrs, key)) == 1 else "valid_range"
        given, outward = numbers_of(attrs, key), 2 * side - 1
        if len(given) != 1 + (key == "valid_range") or abs(end := given[-side]) >= LARGEST_VALUE:
            continue
        if dtype.kind == "f":
            ends[side] = float(np.nextafter(_as_stored(end, dtype), outward * np.inf))
        elif np.asarray(attrs[key]).dtype.kind in "iu":
            is_wrapped = np.asarray(attrs[key]).dtype.itemsize == dtype.itemsize
            ends[side] = (_as_stored(end, dtype) if is_wrapped else end) + outward / 2
        elif scale > 0:  # NCEP's packed files give it in unpacked units
            ends[side] = (end - offset) / scale + outward * 0.51
    return ends if ends[0] < ends[1] else [-LARGEST_VALUE, LARGEST_VALUE]


def numbers_of(attrs: Mapping[str, Any], *keys: str) -> list[float]:
    given = [attrs[key] for key in keys if attrs.get(key) is not None]
    found = [each.replace(",", " ").split() if isinstance(each, str) else np.ravel(each) for each in given]
    return [float(number) for array in found for number in array if _is_number(number)]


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
    codes, is_unsigned = packing_of(variable).codes, _is_unsigned(variable)

    def load_version(spans: tuple[slice, ...], version: int) -> NDArray[Any]:
        where: dict[str | None, Any] = {**chosen, versions: version, **dict(zip(axes, spans, strict=True))}
        values = variable.read(tuple(where[dim] for dim in variable.dims))
        values = np.expand_dims(np.asarray(values).transpose(order), absent)
        return values.view(values.dtype.str.replace("i", "u")) if is_unsigned else values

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
    """NetCDF 3 has no unsigned types. It marks them, or gives a byte a valid range up to 255."""
    attrs = variable.attrs
    is_wide_byte = variable.dtype.itemsize == 1 and "scale_factor" not in attrs
    is_wide_byte &= 127 < max(numbers_of(attrs, "valid_range", "valid_max"), default=0) <= 255
    return variable.dtype.kind == "i" and (is_wide_byte or str(attrs.get("_Unsigned")).lower() == "true")


def _is_number(value: Any) -> bool:
    try:
        return not np.isnan(float(value))
    except (TypeError, ValueError):
        return False
