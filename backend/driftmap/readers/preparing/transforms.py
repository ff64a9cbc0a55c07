"""Logarithms, log returns, and residuals from a trend or the seasonal cycle, all a block at a time."""

import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from tempfile import TemporaryFile
from threading import Lock
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.dates import days_per_year
from driftmap.axes.step import find_step
from driftmap.axes.timeline import DAY, Timeline
from driftmap.core.errors import InputError, listed
from driftmap.core.lazy import blocks
from driftmap.readers.assembling.field import Frames, LazyField
from driftmap.readers.assumptions import Notes
from driftmap.readers.preparing.ready import as_analysis_ready

ANNUAL_HARMONICS = 3
DAILY_HARMONICS = 2
CELLS_AT_ONCE = 2**15
LARGEST_HELD_BYTES = 2**22

Basis = Callable[[slice], NDArray[np.float64]]


def transformed(fields: list[LazyField], transform: str, notes: Notes) -> list[LazyField]:
    """One transform of fields that share their times."""
    time = fields[0].time
    if transform in ("anomaly", "detrend"):
        basis, removed = _seasons(time) if transform == "anomaly" else _trend(time)
        notes.add(f"{removed} is removed at each place.", "transform", transform)
        label = "{}, anomaly" if transform == "anomaly" else "{}, detrended"
        return [_labelled(_residuals(field, basis), label, field.attrs.get("units")) for field in fields]
    samples = {field.name: field.head(10**6) for field in fields}
    if not any((sample > 0).any() or np.isnan(sample).all() for sample in samples.values()):
        raise InputError(
            f"The values of {listed(samples)} are not positive, so have no logarithm.", "transform"
        )
    hit = listed(name for name, sample in samples.items() if (sample <= 0).any())
    lost = "Values that are not positive become missing" + (f", as some of {hit} do." if hit else ".")
    if transform == "log":
        notes.add(f"The natural logarithm is taken. {lost}", "transform", transform)
        return [_labelled(_logarithm(field), "Logarithm of {}", "1") for field in fields]
    joined = np.concatenate([[False], find_step(time.coordinate()).joined])
    notes.add(f"Each value is the log of its ratio to the one a step before. {lost}", "transform", transform)
    return [_labelled(_log_return(field, joined), "Log return of {}", "1") for field in fields]


def anomaly(data: xr.DataArray) -> xr.DataArray:
    """An array less its seasonal cycle, in memory: what ``transform="anomaly"`` does to a file."""
    data = as_analysis_ready(data)
    time = Timeline.of(data["time"])
    values = data.values.reshape(len(time), -1)
    fit = _least_squares(lambda block: values[block], values.shape, basis := _seasons(time)[0])
    return data.copy(data=(values - basis(slice(None)) @ fit).astype(np.float32).reshape(data.shape))


def _labelled(field: LazyField, label: str, units: str | None) -> LazyField:
    attrs = {key: value for key, value in field.attrs.items() if key != "standard_name"}
    attrs["long_name"] = label.format(attrs.get("long_name", field.name))
    return replace(field, attrs=attrs | ({"units": units} if units else {}))


def _positive(frames: Frames) -> Frames:
    frames[frames <= 0] = np.nan
    return frames


def _logarithm(field: LazyField) -> LazyField:
    return replace(field, read=lambda start, stop: np.log(_positive(field.read(start, stop))))


def _log_return(field: LazyField, joined: NDArray[np.bool_]) -> LazyField:
    def read(start: int, stop: int) -> Frames:
        values = _positive(field.read(max(start - 1, 0), stop))
        frames = field.empty(stop - start)
        frames[int(start == 0) :] = np.log(values[1:] / values[:-1].astype(np.float64))
        frames[~joined[start:stop]] = np.nan
        return frames

    return replace(field, read=read)


def _trend(time: Timeline) -> tuple[Basis, str]:
    if len(time) < 3:
        raise InputError("A trend needs at least three times. Choose a longer period.", "transform")
    position = (time.ticks - time.ticks[0]) / (time.ticks[-1] - time.ticks[0]) - 0.5
    return lambda block: np.vander(position[block], 2), "The least-squares linear trend"


def _seasons(time: Timeline) -> tuple[Basis, str]:
    if not time.calendar or time.spacing > 200 * DAY:
        raise InputError(
            "A seasonal cycle needs dates that are less than a year apart. Try detrend.", "transform"
        )
    year = days_per_year(time.calendar) * DAY
    is_monthly = time.spacing > 27 * DAY
    years = 2 if is_monthly else 1
    if not time.ticks[-1] - time.ticks[0] + time.spacing > 0.97 * years * year:
        span = "two years" if is_monthly else "a year"
        raise InputError(f"A seasonal cycle needs {span} of data. Choose a longer period.", "transform")
    if is_monthly:
        month = time.months() % 12
        return lambda block: np.eye(12)[month[block]], "The mean of each calendar month"
    # Means by day of the year would absorb 1/years of the variance, and take 366 maps to hold.
    cycles = [harmonic / year for harmonic in range(1, ANNUAL_HARMONICS + 1)]
    cycles += [harmonic / DAY for harmonic in range(1, DAILY_HARMONICS + 1) if time.spacing < DAY]

    def basis(block: slice) -> NDArray[np.float64]:
        angles = 2 * np.pi * np.outer(time.ticks[block], cycles)
        return np.column_stack([np.ones(len(angles)), np.cos(angles), np.sin(angles)])

    daily = f", with {DAILY_HARMONICS} of the day" if time.spacing < DAY else ""
    return basis, f"The seasonal cycle (the mean and {ANNUAL_HARMONICS} harmonics of the year{daily})"


def _residuals(field: LazyField, basis: Basis) -> LazyField:
    """The field less its least-squares fit in each cell. The fit waits for the first read."""
    shape = len(field.time), field.frame[0] * field.frame[1]
    lock = Lock()

    @cache
    def fit() -> Callable[[], Frames]:
        return _stowed(
            _least_squares(lambda at: field.read(at.start, at.stop).reshape(-1, shape[1]), shape, basis)
        )

    def read(start: int, stop: int) -> Frames:
        with lock:
            fetch = fit()
        frames, coefficients = field.read(start, stop), fetch()
        flat = frames.reshape(stop - start, -1)
        for block in blocks((len(flat), max(16, flat.shape[1])), 2**20):
            flat[block] -= (
                basis(slice(start + block.start, start + block.stop)).astype(np.float32) @ coefficients
            )
        return frames

    return replace(field, read=read)


def _stowed(values: Frames) -> Callable[[], Frames]:
    """A large array waits on disk, so that memory does not grow with the number of variables."""
    if values.nbytes <= LARGEST_HELD_BYTES:
        return lambda: values
    file = TemporaryFile()  # noqa: SIM115
    values.tofile(file)
    fetch: Callable[[], Any] = partial(np.memmap, file, values.dtype, "r", 0, values.shape)
    weakref.finalize(fetch, file.close)
    return fetch


def _least_squares(read: Callable[[slice], Frames], shape: tuple[int, ...], basis: Basis) -> Frames:
    """Coefficients on ``(term, cell)``. Cells without gaps share one normal matrix, and one pass."""
    length, cells, terms = shape[0], shape[1], basis(slice(1)).shape[1]
    parts = list(blocks((length, max(cells, terms**2))))
    tiles = list(blocks((cells,), CELLS_AT_ONCE))
    normal, moments, counts = np.zeros((terms, terms)), np.zeros((terms, cells)), np.zeros(cells, np.int64)
    for block in parts:
        values, functions = read(block), basis(block)
        valid = ~np.isnan(values)
        normal += functions.T @ functions
        for tile in tiles:
            moments[:, tile] += functions.T @ np.where(valid[:, tile], values[:, tile], 0)
        counts += valid.sum(axis=0)
    coefficients = np.empty((terms, cells), np.float32)
    for tile in tiles:
        coefficients[:, tile] = _inverse(normal) @ moments[:, tile]
    gapped = np.flatnonzero((counts > 0) & (counts < length))
    for at in range(0, gapped.size, CELLS_AT_ONCE):
        some = gapped[at : at + CELLS_AT_ONCE]
        normals = np.zeros((some.size, terms**2))
        for block in parts:
            valid, functions = (
                ~np.isnan(read(block)[:, some]),
                basis(block),
            )
            normals += valid.T @ np.einsum("ti,tj->tij", functions, functions).reshape(-1, terms**2)
        inverses = _inverse(normals.reshape(-1, terms, terms))
        coefficients[:, some] = np.einsum("cij,jc->ic", inverses, moments[:, some])
    return coefficients


def _inverse(normal: NDArray[Any]) -> NDArray[np.float64]:
    # Singular where a month has no data, or a daily harmonic is sampled at its zeros.
    return np.linalg.pinv(normal, rcond=1e-10, hermitian=True)
