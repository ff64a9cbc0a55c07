"""A temporary copy of a lazy grid, laid out so that a band of rows is quick to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from driftmap import readers
from driftmap.core.analysis import LARGEST_SHARD, Progress, run
from driftmap.core.lazy import blocks
from driftmap.fields.cells.method import SeasonalAnalysis

COPY_SHARE = 0.6  # of the progress bar


def run_by_tiles(
    analysis: SeasonalAnalysis, data: xr.DataArray, progress: Progress | None, scratch: Path | None = None
) -> xr.Dataset:
    """Run an analysis that reads tiles, on any array that a user may bring.

    Files are decoded by whole frames, so every tile would decode them all again. They are read once instead,
    into a folder inside ``scratch`` or the system's temporary folder.
    """
    data = readers.as_analysis_ready(data)
    if data.ndim == 1 or data.variable._in_memory:
        return run(analysis, (data,), progress)
    analysis.check((data,))
    if data.size <= LARGEST_SHARD:
        return run(analysis, (data.compute(),), progress)
    report = progress or (lambda fraction: None)
    with _spooled(
        data, analysis.times(data), scratch, lambda fraction: report(COPY_SHARE * fraction)
    ) as copy:
        return run(analysis, (copy,), lambda fraction: report(COPY_SHARE + (1 - COPY_SHARE) * fraction))


@contextmanager
def _spooled(
    data: xr.DataArray, needed: NDArray[np.intp], scratch: Path | None, progress: Progress
) -> Iterator[xr.DataArray]:
    """The copy. Blocks of time with nothing that is needed are left empty."""
    with TemporaryDirectory(prefix=".driftmap-", dir=scratch) as folder:
        rows = _Rows(Path(folder) / "rows", data.shape)
        with rows.path.open("wb") as file:
            for times in blocks(data.shape):
                if needed.searchsorted(times.start) == needed.searchsorted(times.stop):
                    continue
                block = data.variable[times].values
                for row in range(data.shape[1]):
                    file.seek(rows.offset(row, times.start))
                    file.write(np.ascontiguousarray(block[:, row], np.float32).data)
                progress(times.stop / data.shape[0])
        variable = xr.Variable(data.dims, indexing.LazilyIndexedArray(rows), data.attrs)
        yield xr.DataArray(variable, data.coords, name=data.name)


class _Rows(BackendArray):
    """A ``(time, lat, lon)`` array that is stored as ``(lat, time, lon)``."""

    def __init__(self, path: Path, shape: tuple[int, ...]) -> None:
        self.path, self.shape, self.dtype = path, shape, np.dtype(np.float32)

    def offset(self, row: int, time: int) -> int:
        return (row * self.shape[0] + time) * self.shape[2] * self.dtype.itemsize

    def __getitem__(self, key: indexing.ExplicitIndexer) -> NDArray[Any]:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._get)

    def _get(self, key: tuple[Any, ...]) -> NDArray[Any]:
        times, rows = (np.arange(self.shape[axis])[key[axis]] for axis in (0, 1))
        first = int(times.min())
        block = np.empty((rows.size, times.max() + 1 - first, self.shape[2]), self.dtype)
        with self.path.open("rb") as file:
            for target, row in zip(block, rows.flat, strict=True):
                file.seek(self.offset(int(row), first))
                file.readinto(target.data)
        within = [part if isinstance(part, slice) else None for part in key[:2]]
        times_kept = slice(None, None, within[0].step) if within[0] else 0
        return block.swapaxes(0, 1)[times_kept, slice(None) if within[1] else 0, key[2]]
