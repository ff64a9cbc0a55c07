"""Lazy access to a plain array inside a file. Nothing stays open, and no lock is taken."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import FileIO
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from driftmap.core.kernel import kernel
from driftmap.core.lazy import Positions, select_from_frames
from driftmap.store.damage import DamagedFileError

# A map holds a file descriptor, and callers may keep many small arrays, so those are copied.
SMALLEST_MAP_BYTES = 2**21
# Up to here, a read call per frame beats a page fault per frame: 10 ms against 130 for a point's 44 years.
WIDEST_BAND_BYTES = 2**14

_pread: Any = types.ExternalFunction("pread", types.intp(types.intc, types.uintp, types.uintp, types.int64))


@dataclass(frozen=True)
class FileArray:
    """An array in C order that starts ``offset`` bytes into a file."""

    path: Path
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def select(self, positions: Positions) -> NDArray[Any]:
        """The values at some positions. Of large frames, a few rows are read without the rest."""
        if self._bytes_below(0) > 2 * WIDEST_BAND_BYTES:
            times, rows, *columns = positions
            first, count = int(rows[0]), int(rows[-1] - rows[0]) + 1
            if count * self._bytes_below(1) <= WIDEST_BAND_BYTES:
                read, shape = partial(self._read_band, first, count), (self.shape[0], count, *self.shape[2:])
                return select_from_frames(read, shape, (times, rows - first, *columns))
        return select_from_frames(self._map_frames, self.shape, positions)

    def _bytes_below(self, axis: int) -> int:
        return prod(self.shape[axis + 1 :]) * self.dtype.itemsize

    def _map_frames(self, start: int, stop: int) -> NDArray[Any]:
        """Only these frames are mapped, and only while in use, so the resident size stays small."""
        position, shape = self.offset + start * self._bytes_below(0), (stop - start, *self.shape[1:])
        with stored_file(self.path) as file:
            if os.fstat(file.fileno()).st_size < self.offset + stop * self._bytes_below(0):
                raise DamagedFileError(self.path, "cannot be read to its end")
            # Copy-on-write makes the array writable, and Numba compiles anew for a read-only one.
            frames = np.asarray(np.memmap(file, self.dtype, "c", position, shape))
        return frames.copy() if frames.nbytes < SMALLEST_MAP_BYTES else frames

    def _read_band(self, first_row: int, rows: int, start: int, stop: int) -> NDArray[Any]:
        band = np.empty((stop - start, rows, *self.shape[2:]), self.dtype)
        position = self.offset + start * self._bytes_below(0) + first_row * self._bytes_below(1)
        with stored_file(self.path) as file:
            if not _gather(
                file.fileno(), position, self._bytes_below(0), band.reshape(len(band), -1).view("u1")
            ):
                raise DamagedFileError(self.path, "cannot be read to its end")
        return band


@kernel()
def _gather(descriptor: int, position: int, stride: int, bands: NDArray[np.uint8]) -> bool:
    """Compiled, because a Python loop would wait for the GIL after every call when the server is busy."""
    count, size = bands.shape
    for n in range(count):
        if _pread(descriptor, bands[n].ctypes.data, size, position + n * stride) != size:
            return False
    return True


@contextmanager
def stored_file(path: Path) -> Iterator[FileIO]:
    try:
        file = FileIO(path)
    except FileNotFoundError:
        raise DamagedFileError(path, "is missing") from None
    with file:
        yield file
