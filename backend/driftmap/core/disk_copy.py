"""Lazy data decoded once into scratch files, for work that reads it many times."""

from collections.abc import Iterable
from functools import partial
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.analysis import Inputs, Progress
from driftmap.core.lazy import Positions, blocks, indexed_variable, lazy_variable, select_from_frames


def scratch_folder(parent: Path | None) -> TemporaryDirectory[str]:
    """A folder for copies, inside ``parent`` or the system's temporary folder."""
    return TemporaryDirectory(prefix=".driftmap-", dir=parent)


def copy_by_frames(inputs: Inputs, folder: Path, progress: Progress) -> Inputs:
    """Copies in which a run of whole maps is quick to read."""
    files = [_Bands(folder / str(number), data.shape, 1) for number, data in enumerate(inputs)]
    _fill(files, inputs, blocks(inputs[0].shape), progress)
    return tuple(
        _like(data, lazy_variable(data.dims, data.shape, file.frames))
        for data, file in zip(inputs, files, strict=True)
    )


def copy_by_rows(
    data: xr.DataArray, needed: NDArray[np.intp], folder: Path, progress: Progress
) -> xr.DataArray:
    """A copy in which a few rows are quick to read at all times. Only the ``needed`` times can be read."""
    file = _Bands(folder / "rows", data.shape, data.shape[1])
    wanted = (at for at in blocks(data.shape) if needed.searchsorted(at.start) < needed.searchsorted(at.stop))
    _fill([file], (data,), wanted, progress)
    return _like(data, indexed_variable(data.dims, data.shape, file.select_rows))


class _Bands:
    """A file of ``(band, time, cell)``, where ``count`` equal bands make up a map."""

    def __init__(self, path: Path, shape: tuple[int, ...], count: int) -> None:
        self.path, self.shape, self.count, self.dtype = path, shape, count, np.dtype(np.float32)
        self.cells = prod(shape[1:]) // count
        path.touch()

    def write(self, start: int, frames: NDArray[Any]) -> None:
        by_band = frames.reshape(len(frames), self.count, self.cells).swapaxes(0, 1)
        with self.path.open("r+b") as file:
            for band, values in enumerate(by_band):
                file.seek(self._offset(band, start))
                file.write(np.ascontiguousarray(values, self.dtype).data)

    def read(self, bands: list[int], start: int, stop: int) -> NDArray[Any]:
        by_band = np.empty((len(bands), stop - start, self.cells), self.dtype)
        with self.path.open("rb") as file:
            for band, values in zip(bands, by_band, strict=True):
                file.seek(self._offset(band, start))
                file.readinto(values.data)
        return by_band.swapaxes(0, 1)

    def frames(self, start: int, stop: int) -> NDArray[Any]:
        return self.read(list(range(self.count)), start, stop).reshape(-1, *self.shape[1:])

    def select_rows(self, positions: Positions) -> NDArray[Any]:
        """Where each row is a band, only the rows that are asked for are read."""
        times, rows, columns = positions
        shape = self.shape[0], rows.size, self.cells
        return select_from_frames(
            partial(self.read, rows.tolist()), shape, (times, np.arange(rows.size), columns)
        )

    def _offset(self, band: int, time: int) -> int:
        return (band * self.shape[0] + time) * self.cells * self.dtype.itemsize


def _fill(files: list[_Bands], inputs: Inputs, wanted: Iterable[slice], progress: Progress) -> None:
    """The variables advance together, because they may share what they read."""
    for times in wanted:
        for file, data in zip(files, inputs, strict=True):
            file.write(times.start, data.variable[times].values)
        progress(times.stop / inputs[0].shape[0])


def _like(data: xr.DataArray, values: xr.Variable) -> xr.DataArray:
    return xr.DataArray(values, data.coords, name=data.name, attrs=data.attrs)
