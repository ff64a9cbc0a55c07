"""Time axes as NetCDF and Zarr files write them."""

import re
from collections.abc import Mapping
from dataclasses import replace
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

# By their letters and digits alone, without "day" or "days".
_CALENDARS = {
    "gregorian": "standard",
    "prolepticgregorian": GREGORIAN,
    "365": "noleap",
    "noleap": "noleap",
    "366": "all_leap",
    "allleap": "all_leap",
    "360": "360_day",
}
_ORIGIN = re.compile(
    r"(?P<year>[-+]?\d+)(?:[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?)?"
    r"(?:[T_,\s]+(?P<hour>\d\d?)(?::?(?P<minute>\d\d?)(?::?(?P<second>\d\d?(?:\.\d*)?))?)?)?"
    r"\s*(?P<half>[ap]m)?\s*(?:[a-z]{1,4}\s*)?"
    r"(?:(?P<sign>[-+ ])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?![\w:-])",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{4}")  # its day and month may be in either order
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
    calendar = _CALENDARS.get(re.sub(r"[\W_]|days?", "", calendar), calendar)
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


def with_bounds(time: Timeline, values: NDArray[Any], attrs: Mapping[str, Any], source: str) -> Timeline:
    """The times with their CF bounds. Bounds that are damaged, or that do not hold their times, are stale."""
    try:
        ends = decode_time(values.ravel(), attrs, source)
    except InputError:
        return time
    if not (time.calendar and ends.calendar and len(ends) == 2 * len(time)):
        return time
    bounds = np.sort(ends.ticks.reshape(-1, 2))
    is_inside = (bounds[:, 0] <= time.ticks) & (time.ticks <= bounds[:, 1])
    return replace(time, bounds=bounds) if is_inside.all() else time


def _parse_origin(origin: str, calendar: str) -> tuple[cftime.datetime, int]:
    """The day that a UDUNITS origin names, and its ticks after that midnight in UTC.

    cftime would drop, in silence, a time of day that it does not know, such as the 12 of "2000-01-01 12".
    """
    found = _ORIGIN.match(re.sub(r"^(\d{4})(\d\d)(\d\d)(?!\d)", r"\1-\2-\3", origin))
    if not found or _YEAR_LAST.match(origin):
        raise ValueError(origin)
    hour, minute, second, hours, minutes = (
        float(found[part] or 0) for part in ("hour", "minute", "second", "hours", "minutes")
    )
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "pm")
    zone = (-60 if found["sign"] == "-" else 60) * (60 * hours + minutes)
    day = f"{found['year']}-{found['month'] or 1}-{found['day'] or 1}"
    seconds = 3600 * hour + 60 * minute + second - zone
    return cftime.num2date(0, f"days since {day}", calendar), round(seconds * SECOND)


def _decode_offsets(values: NDArray[Any], unit: str, origin: str, calendar: str) -> Timeline:
    if re.match(r"0+-", origin) and calendar in ("standard", GREGORIAN):
        # Year 0 marks a climatology, and no real calendar has it.
        origin, calendar = re.sub(r"^0+", "1", origin), "noleap"
    date, clock = _parse_origin(origin, calendar)
    first = int(cftime.date2num(date, EPOCH, calendar)) + clock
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
