"""Running an analysis on files, whose frames would otherwise be decoded again at every pass."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.analysis import LARGEST_SHARD, Analysis, Inputs, Progress, run
from driftmap.core.files import scratch_folder
from driftmap.core.lazy import Positions, blocks, lazy_like, select_from_frames
from driftmap.core.provenance import recording

HELD_VALUES = 2**25
COPY_SHARE = 0.6  # of the progress bar


@contextmanager
def run_on_copy(
    analysis: Analysis, inputs: Inputs, progress: Progress | None = None, scratch: Path | None = None
) -> Iterator[tuple[xr.Dataset, Inputs]]:
    """Decode the inputs once, run the analysis, and yield its result with the decoded inputs.

    Large inputs go to a folder inside ``scratch``, or else the system's temporary folder.
    """
    # A check reads a series whole, and a lazy point of a grid costs a pass over its files each time.
    inputs = tuple(data.compute() if data.ndim == 1 else data for data in inputs)
    analysis.admit(inputs)
    times, report = analysis.times_read_by_cell(inputs), progress or (lambda fraction: None)
    share = 0 if _fit_in_memory(inputs, times) else COPY_SHARE
    with ExitStack() as kept:
        with recording(inputs if share else ()) as record:  # a copy on disk does not know its source
            inputs = kept.enter_context(decoded(inputs, times, lambda done: report(share * done), scratch))
            table = run(analysis, inputs, lambda done: report(share + (1 - share) * done))
        yield table.assign_attrs(record), inputs


@contextmanager
def decoded(
    inputs: Inputs,
    times: NDArray[np.intp] | None = None,
    progress: Progress = lambda done: None,
    scratch: Path | None = None,
) -> Iterator[Inputs]:
    """Series and small fields in memory, and large lazy fields as ``copy_to_disk`` lays them out."""
    if _fit_in_memory(inputs, times):
        yield tuple(data if data.variable._in_memory else data.compute() for data in inputs)
        return
    with scratch_folder(scratch) as folder:
        copies = iter(copy_to_disk(tuple(data for data in inputs if data.ndim > 1), times, folder, progress))
        yield tuple(next(copies) if data.ndim > 1 else data.compute() for data in inputs)


def _fit_in_memory(inputs: Inputs, times: NDArray[np.intp] | None) -> bool:
    lazy = sum(data.size for data in inputs if data.ndim > 1 and not data.variable._in_memory)
    return lazy <= (HELD_VALUES if times is None else LARGEST_SHARD)


def copy_to_disk(inputs: Inputs, times: NDArray[np.intp] | None, folder: Path, progress: Progress) -> Inputs:
    """Copies in which whole maps are quick to read or, given ``times``, a few rows at those times alone."""
    shape = inputs[0].shape
    bands = 1 if times is None else shape[1]
    pairs = [(data, _Bands(folder / str(number), shape, bands)) for number, data in enumerate(inputs)]
    for block in blocks(shape):
        if times is None or times.searchsorted(block.start) < times.searchsorted(block.stop):
            for data, file in pairs:  # together, because the variables may share what they read
                file.write(block.start, data.variable[block].values)
            progress(block.stop / shape[0])
    return tuple(lazy_like(data, file.select, data.name, data.attrs) for data, file in pairs)


class _Bands:
    """A float32 file of ``(band, time, cell)``, where a band is a whole map or one row of it."""

    def __init__(self, path: Path, shape: tuple[int, ...], count: int) -> None:
        self.path, self.shape, self.count, self.cells = path, shape, count, prod(shape[1:]) // count
        path.touch()

    def write(self, start: int, frames: NDArray[Any]) -> None:
        by_band = frames.reshape(len(frames), self.count, self.cells).swapaxes(0, 1)
        with self.path.open("r+b") as file:
            for band, values in enumerate(by_band):
                file.seek(self._offset(band, start))
                file.write(np.ascontiguousarray(values, np.float32).data)

    def select(self, positions: Positions) -> NDArray[Any]:
        bands, shape = [0], self.shape
        if self.count > 1:
            times, rows, columns = positions
            bands, shape = rows.tolist(), (shape[0], rows.size, self.cells)
            positions = times, np.arange(rows.size), columns
        return select_from_frames(partial(self._read, bands, shape[1:]), shape, positions)

    def _read(self, bands: list[int], frame: tuple[int, ...], start: int, stop: int) -> NDArray[Any]:
        by_band = np.empty((len(bands), stop - start, self.cells), np.float32)
        with self.path.open("rb") as file:
            for band, values in zip(bands, by_band, strict=True):
                file.seek(self._offset(band, start))
                file.readinto(values.data)
        return by_band.swapaxes(0, 1).reshape(-1, *frame)

    def _offset(self, band: int, time: int) -> int:
        return (band * self.shape[0] + time) * self.cells * 4
