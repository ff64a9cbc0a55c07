"""NetCDF 3 and 4, checked for truncation and for references to other files before the library opens them."""

import fcntl
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from math import prod
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
from numpy.typing import NDArray

from driftmap.core.memo import Memo
from driftmap.core.netcdf import NETCDF_LOCK
from driftmap.readers.assembling.field import Inventory
from driftmap.readers.formats.cf import list_fragments
from driftmap.readers.formats.hdf5 import DeflatedArray, require_self_contained
from driftmap.readers.formats.stored import Key, StoredArray
from driftmap.readers.sources.files import SourceFile
from driftmap.readers.sources.workspace import Workspace

OPEN_FILES = 8
_TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 4, 6: 8, 7: 1, 8: 2, 9: 4, 10: 8, 11: 8}


class NetcdfReader:
    """Lists a file's variables. The most recently used files stay open for reading their values."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._files = Memo(OPEN_FILES, release=netCDF4.Dataset.close)
        workspace.resources.callback(_close_files, self._files)
        weakref.finalize(self, _close_files, self._files)  # for files opened again after a close

    def __call__(self, source: SourceFile) -> Inventory:
        (_require_complete if source.kind == "netcdf3" else require_self_contained)(source)
        with self._open(source.path) as file:
            variables = {
                name: StoredArray(
                    variable.dimensions,
                    variable.shape,
                    variable.dtype if isinstance(variable.datatype, np.dtype) else np.dtype(object),
                    variable.__dict__,
                    tuple(chunks) if isinstance(chunks := variable.chunking(), list) else None,
                    self._reader(source, name, variable.shape),
                )
                for name, variable in file.variables.items()
            }
            attrs, groups = file.__dict__, list(file.groups)
        inventory = list_fragments(variables, attrs, source.name, self.workspace)
        for group in groups:
            inventory.unusable[group] = (
                f"{group} in {source.name} is a group. Flatten it with `ncks -G : in out`."
            )
        return inventory

    @contextmanager
    def _open(self, path: Path) -> Iterator[netCDF4.Dataset]:
        with NETCDF_LOCK:
            yield self._files(path, partial(_open_raw, path))

    def _reader(self, source: SourceFile, name: str, shape: tuple[int, ...]) -> Callable[[Key], NDArray[Any]]:
        deflated = cache(partial(DeflatedArray.of, source.path, name, shape))

        def read(key: Key) -> NDArray[Any]:
            if source.kind == "hdf5" and len(shape) > 2 and (array := deflated()):
                return array.read(key)
            with self._open(source.path) as file:
                return file.variables[name][key or ...]

        return read


def _open_raw(path: Path) -> netCDF4.Dataset:
    try:
        file = netCDF4.Dataset(path)
    except OSError:
        with path.open("rb") as probe:  # the library does not say why. If it is the lock, this raises that
            fcntl.flock(probe, fcntl.LOCK_SH | fcntl.LOCK_NB)
        raise
    file.set_auto_maskandscale(False)
    if file.disk_format == "HDF5":
        # The library would keep up to 64 MB for every variable of every open file.
        for variable in file.variables.values():
            if variable.ndim > 2:
                variable.set_var_chunk_cache(size=0)
    return file


def _close_files(files: Memo) -> None:
    with NETCDF_LOCK:
        files.clear()


def _require_complete(source: SourceFile) -> None:
    """Refuse a truncated NetCDF 3 file, whose missing values the library would read as zeros."""
    size = source.path.stat().st_size
    with source.path.open("rb") as file:
        version = file.read(4)[3]
        width = 8 if version == 5 else 4

        def number(length: int = width) -> int:
            if len(data := file.read(length)) < length:
                raise EOFError("its header is cut short")
            return int.from_bytes(data)

        def skip(length: int) -> None:
            file.seek(length + -length % 4, 1)

        def entries() -> Iterator[None]:
            number(4)
            if (count := number()) > 100_000:
                raise ValueError("its header is damaged")
            for _ in range(count):
                skip(number())
                yield

        def look_up(table: Mapping[int, int], key: int) -> int:
            if key not in table:
                raise ValueError("its header is damaged")
            return table[key]

        def skip_attributes() -> None:
            for _ in entries():
                skip(look_up(_TYPE_BYTES, number(4)) * number())

        records = number()
        lengths = dict(enumerate(number() for _ in entries()))
        skip_attributes()
        fixed: list[tuple[int, int]] = []
        growing: list[tuple[int, int]] = []
        for _ in entries():
            shape = [look_up(lengths, number()) for _ in range(number())]
            skip_attributes()
            length = look_up(_TYPE_BYTES, number(4)) * prod(filter(None, shape))
            number()
            (growing if shape[:1] == [0] else fixed).append((number(4 if version == 1 else 8), length))
    record = growing[0][1] if len(growing) == 1 else sum(length + -length % 4 for _, length in growing)
    ends = [begin + length for begin, length in fixed]
    ends += [begin + (records - 1) * record + length for begin, length in growing if records]
    if size < max(ends, default=0):
        raise EOFError(f"it has {size:,} of its {max(ends):,} bytes")
