"""What NetCDF 4 needs of the HDF5 file beneath it: that it stands alone, and its compressed chunks."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from math import ceil, prod
from pathlib import Path
from typing import Any, Self

import deflate
import h5py
import numpy as np
from numpy.typing import NDArray

from driftmap.core.errors import InputError
from driftmap.core.netcdf import NETCDF_LOCK
from driftmap.core.threads import thread_count
from driftmap.readers.formats.stored import Key
from driftmap.readers.sources.files import SourceFile

SMALLEST_CHUNK_BYTES = 2**14  # below it, a loop in Python costs more than it saves
INFLATING_BYTES = 96 * 2**20


def require_self_contained(source: SourceFile) -> None:
    """Refuse links, external storage and virtual datasets, which the NetCDF library would follow."""

    def reaches_out(name: bytes, link: Any) -> bytes | None:
        if link.type != h5py.h5l.TYPE_HARD:
            return name
        item = h5py.h5o.open(file.id, name)
        if isinstance(item, h5py.h5d.DatasetID):
            storage = item.get_create_plist()
            if storage.get_external_count() or storage.get_layout() == h5py.h5d.VIRTUAL:
                return name
        return None

    with NETCDF_LOCK, h5py.File(source.path, "r") as file:
        name = file.id.links.visit(reaches_out, info=True)
    if name:
        raise InputError(
            f"{name.decode(errors='replace')} in {source.name} is a link or refers to another file, which is "
            "never followed. Write the values into the file itself.",
            "files",
        )


@dataclass(frozen=True)
class DeflatedArray:
    """A zlib-compressed variable, as the Climate Data Store writes them, read without the NetCDF lock.

    libdeflate inflates three times as fast as the NetCDF library, and on several threads.
    ``places`` holds each chunk's offset and size in the file.
    """

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    chunks: tuple[int, ...]
    shuffled: bool
    places: NDArray[np.int64]

    @classmethod
    def of(cls, path: Path, name: str, shape: tuple[int, ...]) -> Self | None:
        """None for any other storage, which is left to the library."""
        with NETCDF_LOCK, h5py.File(path, "r") as file:
            array = file.get(name)
            if not isinstance(array, h5py.Dataset) or array.shape != shape or not array.chunks:
                return None
            storage = array.id.get_create_plist()
            filters = [storage.get_filter(at)[0] for at in range(storage.get_nfilters())]
            shuffled = filters == [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]
            chunks, dtype = array.chunks, array.dtype
            counts = [ceil(length / chunk) for length, chunk in zip(shape, chunks, strict=True)]
            is_plain = (shuffled and dtype.itemsize in (2, 4, 8)) or filters == [h5py.h5z.FILTER_DEFLATE]
            is_large = prod(chunks) * dtype.itemsize >= SMALLEST_CHUNK_BYTES
            if not (is_plain and is_large and array.id.get_num_chunks() == prod(counts)):
                return None
            found: list[Any] = []
            array.id.chunk_iter(found.append)
        if any(chunk.filter_mask for chunk in found):
            return None
        places = np.zeros((*counts, 2), np.int64)
        corners = np.array([chunk.chunk_offset for chunk in found]) // chunks
        places[tuple(corners.T)] = [(chunk.byte_offset, chunk.size) for chunk in found]
        return cls(path, shape, dtype, chunks, shuffled, places)

    def read(self, key: Key) -> NDArray[Any]:
        spans = [
            range(length)[part] if isinstance(part, slice) else range(part, part + 1)
            for part, length in zip(key, self.shape, strict=True)
        ]
        values = np.empty([len(span) for span in spans], self.dtype)
        sized = list(zip(spans, self.chunks, strict=True))

        def fill(index: tuple[int, ...]) -> None:
            inside, outside = [], []
            for at, (span, size) in zip(index, sized, strict=True):
                start, stop = max(span.start, at * size), min(span.stop, (at + 1) * size)
                inside.append(slice(start - at * size, stop - at * size))
                outside.append(slice(start - span.start, stop - span.start))
            values[tuple(outside)] = self._inflated(index, inside[0])[(slice(None), *inside[1:])]

        indices = list(product(*(range(span.start // size, ceil(span.stop / size)) for span, size in sized)))
        chunk_bytes = prod(self.chunks) * self.dtype.itemsize
        threads = min(thread_count(), len(indices), INFLATING_BYTES // (2 * chunk_bytes))
        if threads > 1 and chunk_bytes >= 2**18:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(fill, indices))
        else:
            list(map(fill, indices))
        return values[tuple(slice(None) if isinstance(part, slice) else 0 for part in key)]

    def _inflated(self, index: tuple[int, ...], rows: slice) -> NDArray[Any]:
        """Some rows of a chunk's first axis."""
        offset, size = self.places[index].tolist()
        width, row = self.dtype.itemsize, prod(self.chunks[1:])
        length = width * row * self.chunks[0]
        with self.path.open("rb") as file:
            file.seek(offset)
            data = np.frombuffer(deflate.zlib_decompress(file.read(min(size, 2 * length)), length), np.uint8)
        if self.shuffled:
            whole = _unshuffled(data.reshape(width, -1)[:, rows.start * row : rows.stop * row])
            return whole.view(self.dtype).reshape(-1, *self.chunks[1:])
        return data.view(self.dtype).reshape(self.chunks)[rows]


def _unshuffled(planes: NDArray[np.uint8]) -> NDArray[Any]:
    """The shuffle filter stores every value's first byte, then every second byte, and so on."""
    whole = planes[-1].astype(f"<u{len(planes)}")
    for plane in planes[-2::-1]:
        whole <<= 8
        whole |= plane
    return whole
