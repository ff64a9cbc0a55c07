"""Logarithms, log returns, and residuals from a trend or the seasonal cycle, all a block at a time."""

import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from math import prod
from tempfile import TemporaryFile
from threading import Lock
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.step import find_step
from driftmap.core.errors import InputError, listed
from driftmap.readers.assembling.field import Frames, LazyField
from driftmap.readers.assumptions import Notes
from driftmap.readers.preparing.ready import as_analysis_ready
from driftmap.stats.climatology import DAILY_HARMONICS
from driftmap.stats.trend import Design, Part, fit_field, fit_frames

LARGEST_HELD_BYTES = 2**22


def transformed(fields: list[LazyField], transform: str, notes: Notes) -> list[LazyField]:
    """One transform of fields that share their times."""
    time = fields[0].time
    if transform in ("anomaly", "detrend"):
        design = Design.of(time.coordinate())
        part: Part = "cycle" if transform == "anomaly" else "trend"
        removed = _describe_cycle(design) if part == "cycle" else _describe_trend(design)
        notes.add(f"{removed} is removed at each place.", "transform", transform)
        label = "{}, anomaly" if part == "cycle" else "{}, detrended"
        return [_labelled(_residuals(f, design, part), label, f.attrs.get("units")) for f in fields]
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
    data = as_analysis_ready(data.compute() if getattr(data, "dtype", None) == np.float64 else data)
    design = Design.of(data["time"])
    _describe_cycle(design)
    if data.dtype == np.float64:  # the fit is in single precision
        data = as_analysis_ready(data.copy(data=data - data.mean("time")))
    return fit_field(data, design).residuals(data, "cycle")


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


def _describe_trend(design: Design) -> str:
    if design.clock.steps.size < 3:
        raise InputError("A trend needs at least three times. Choose a longer period.", "transform")
    return "The least-squares linear trend" + (", fitted with the seasonal cycle," * bool(design.harmonics))


def _describe_cycle(design: Design) -> str:
    """The seasonal cycle in words, or an error if the record cannot show one."""
    clock = design.clock
    if not clock.year or clock.year < 2:
        raise InputError(
            "A seasonal cycle needs dates that are less than a year apart. Try detrend.", "transform"
        )
    is_monthly = clock.step.unit == "month"
    if not design.harmonics or (is_monthly and clock.steps[-1] + 1 < 2 * clock.year):
        span = "two years" if is_monthly else "a year"
        raise InputError(f"A seasonal cycle needs {span} of data. Choose a longer period.", "transform")
    daily = f", with {DAILY_HARMONICS} of the day" if clock.day else ""
    terms = f"the mean and {design.harmonics} harmonics of the year{daily}"
    return f"The seasonal cycle ({'the mean of each calendar month' if is_monthly else terms})"


def _residuals(field: LazyField, design: Design, part: Part) -> LazyField:
    """The field less a part of each cell's climatology. The fit waits for the first read."""
    lock = Lock()
    if field.dtype is np.float64:
        field = _centred(field)

    @cache
    def fit() -> Callable[[], Frames]:
        return _spilled(fit_frames(field.read, prod(field.frame), design).curve(part))

    def read(start: int, stop: int) -> Frames:
        with lock:
            fetch = fit()
        frames = field.read(start, stop)
        design.subtract(frames.reshape(stop - start, -1), start, fetch())
        return frames

    return replace(field, read=read)


def _centred(field: LazyField) -> LazyField:
    """The field less its first values' level, which the fit's single precision can hold."""
    head = np.ma.masked_invalid(field.head(10**6))
    level = head.mean(axis=0).filled(0)
    return replace(field, dtype=np.float32, read=lambda *ends: (field.read(*ends) - level).astype(np.float32))


def _spilled(values: Frames) -> Callable[[], Frames]:
    """A large array waits on disk, so that memory does not grow with the number of variables."""
    if values.nbytes <= LARGEST_HELD_BYTES:
        return lambda: values
    file = TemporaryFile()  # noqa: SIM115
    values.tofile(file)
    fetch: Callable[[], Any] = partial(np.memmap, file, values.dtype, "r", 0, values.shape)
    weakref.finalize(fetch, file.close)
    return fetch
