"""Time axes as NetCDF and Zarr files write them."""

import re
from collections.abc import Mapping
from typing import Any

import cftime
import numpy as np
from numpy.typing import NDArray

from driftmap.axes.timeline import (
    DAY,
    EPOCH,
    GREGORIAN,
    HOUR,
    SECOND,
    Timeline,
    month_starts,
    ticks_of_digits,
)
from driftmap.core.errors import InputError

_CALENDARS = {
    "gregorian": "standard",
    "365_day": "noleap",
    "no_leap": "noleap",
    "365": "noleap",
    "366_day": "all_leap",
    "360": "360_day",
}
_TICKS = {
    "nano": 1e-3,
    "micro": 1,
    "milli": 1000,
    "s": SECOND,
    "min": 60 * SECOND,
    "h": HOUR,
    "d": DAY,
    "w": 7 * DAY,
}
_GREGORIAN_REFORM = int(np.datetime64("1582-10-15", "us").astype(np.int64))
_LARGEST_TICK = 4e18


def ticks_per(unit: str) -> float | None:
    """The length of a fixed unit of time, however it is abbreviated."""
    return next((ticks for prefix, ticks in _TICKS.items() if unit.lower().startswith(prefix)), None)


def decode_time(values: NDArray[Any], attrs: Mapping[str, Any], source: str) -> Timeline:
    """Dates where the file has dates, else its own numbers."""
    if values.dtype.kind in "MOUS":
        return Timeline(values.astype(str).astype("datetime64[us]").view(np.int64))
    units = str(attrs.get("units", "")).strip()
    if not np.all(np.abs(values) < 9e18) or np.isin(values, attrs.get("_FillValue", [])).any():
        raise InputError(f"Some times in {source} are missing: it was not written to its end. Make it again.")
    calendar = str(attrs.get("calendar") or "standard").strip().lower()
    calendar = _CALENDARS.get(calendar, calendar)
    time: Timeline | None
    try:
        if match := re.fullmatch(r"(\w+)\s+(?:since|after)\s+(.+)", units, re.IGNORECASE):
            time = _decode_offsets(values, match[1].lower(), match[2], calendar)
        else:
            time = _decode_digits(values, GREGORIAN if calendar == "standard" else calendar, source)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(
            f"The times of {source} cannot be read ({units!r}, calendar {calendar!r}). "
            "Give them CF units, for example with `cdo settaxis`."
        ) from error
    if time is None:
        return Timeline(values.astype(np.float64), None, {"units": units} if units not in ("", "1") else {})
    is_modern = time.calendar == "standard" and time.ticks.min(initial=0) >= _GREGORIAN_REFORM
    return Timeline(time.ticks) if is_modern else time


def _decode_offsets(values: NDArray[Any], unit: str, origin: str, calendar: str) -> Timeline:
    if re.match(r"0+-", origin) and calendar in ("standard", GREGORIAN):
        # Year 0 marks a climatology, and no real calendar has it.
        origin, calendar = re.sub(r"^0+", "1", origin), "noleap"
    origin = re.sub(r"^(\d+-\d+)$", r"\1-01", re.sub(r"^(\d+)$", r"\1-01", origin))
    date = cftime.num2date(0, f"days since {origin}", calendar)
    first = int(cftime.date2num(date, EPOCH, calendar))
    if unit.startswith(("mon", "y")):
        elapsed = np.round(values.astype(np.float64) * (12 if unit.startswith("y") else 1), 2)
        if np.abs(elapsed).max(initial=0) > 1e6:
            raise OverflowError(unit)
        month = 12 * date.year + date.month - 1
        whole = np.floor(elapsed).astype(np.int64)
        within = first - month_starts(np.array([month]), calendar) + np.round((elapsed - whole) * 30) * DAY
        return Timeline(month_starts(month + whole, calendar) + within.astype(np.int64), calendar)
    size = ticks_per(unit)
    if size is None or np.abs(values).max(initial=0) * float(size) > _LARGEST_TICK:
        raise ValueError(unit)
    grain = SECOND if size > SECOND else 1  # fractions of a day are seldom exact
    ticks = np.round(values.astype(np.float64) * (size / grain)).astype(np.int64) * grain
    return Timeline(first + ticks, calendar)


def _decode_digits(values: NDArray[Any], calendar: str, source: str) -> Timeline | None:
    """Dates written as YYYYMM, YYYYMMDD, YYYYMMDD.fraction or YYYYMMDDHH, or OAFlux's count within a year."""
    year = re.search(r"(?:oaflux|isccp|qnet)_(\d{4})(?![-_]?\d)", source, re.IGNORECASE)
    if year and np.array_equal(values, np.arange(1, values.size + 1)) and values.size <= 366:
        months = 12 * int(year[1]) + np.arange(12)
        starts = month_starts(months, GREGORIAN)
        return Timeline(
            starts[: values.size] if values.size <= 12 else starts[0] + DAY * np.arange(values.size)
        )
    whole = np.floor(values).astype(np.int64)
    fraction = np.round((values - whole) * 86_400).astype(np.int64) * SECOND
    for dates, hours in ((whole * 100 + 1, 0 * whole), (whole, 0 * whole), (whole // 100, whole % 100)):
        years, months, days = dates // 10_000, dates // 100 % 100, dates % 100
        in_range = (years >= 1500) & (years <= 2500) & (months >= 1) & (months <= 12) & (hours < 24)
        if np.all(in_range & (days >= 1) & (days <= 31)):
            return Timeline(ticks_of_digits(dates, calendar) + hours * HOUR + fraction, calendar)
    return None
