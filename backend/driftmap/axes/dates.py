"""Typed dates, labels and selections on an ascending time axis in any calendar, or of plain numbers."""

import re
from datetime import timedelta
from typing import Any, Literal, get_args

import cftime
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.step import TOLERANCE, find_step, has_dates
from driftmap.core.errors import InputError

Season = Literal["DJF", "MAM", "JJA", "SON"]

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_DAYS_PER_YEAR = {"360_day": 360, "noleap": 365, "all_leap": 366}
_DATE = re.compile(
    r"(-?\d{4,5})(?:[-/.](\d\d?)(?:[-/.](\d\d?)"
    r"(?:[T ](\d\d?)(?::(\d\d)(?::(\d\d)(?:\.(\d{1,6})0*)?)?)?(?:Z|\+00:00)?)?)?)?",
    re.ASCII | re.IGNORECASE,
)
_COMPACT_DATE = re.compile(r"(\d{4})(\d\d)(\d\d)", re.ASCII)
_DAY = re.compile(r"(\d\d?)[-/.](\d\d?)", re.ASCII)


def calendar(time: xr.DataArray) -> str | None:
    """The axis's CF calendar, or None if it holds numbers."""
    if not has_dates(time):
        return None
    return "proleptic_gregorian" if time.dtype.kind == "M" else time.values.flat[0].calendar


def days_per_year(calendar_name: str | None) -> float:
    return _DAYS_PER_YEAR.get(str(calendar_name), 365.25)


def labels(time: xr.DataArray) -> list[str]:
    """Each time as text that ``locate`` reads back: ISO 8601, as short as the axis allows."""
    values = np.atleast_1d(time.values)
    if not has_dates(time):
        return [f"{value:.12g}" for value in _numbers(values).tolist()]
    if time.dtype.kind == "M":
        unit = next((u for u in ("D", "m", "s") if (values.astype(f"M8[{u}]") == values).all()), "us")
        return np.datetime_as_string(values, unit).tolist()  # type: ignore[call-overload]
    stamps = [value.isoformat() for value in values]
    needless = next((end for end in ("T00:00:00", ":00") if all(s.endswith(end) for s in stamps)), "")
    return [stamp.removesuffix(needless) for stamp in stamps]


def label(time: xr.DataArray, index: int) -> str:
    """One time's label. Its neighbours decide whether it shows the hour."""
    first = max(0, index - 1)
    return labels(time[first : index + 2])[index - first]


def extent(time: xr.DataArray) -> str:
    """The first and last time, in words."""
    return f"{label(time, 0)} to {label(time, time.size - 1)}"


def locate(time: xr.DataArray, when: Any, field: str = "time") -> int:
    """The index of a typed date. A year, month or day means its first step; a moment, the step it is in."""
    if has_dates(time):
        parts = date_parts(when, field)
        first, stop = _positions(time, parts, field)
        index = first if first < stop else _containing(time, parts, first, field)
    else:
        index = _nearest(time, _number(when, field))
    if index is None:
        raise InputError(f"The data has no step at {when}. Choose a time it has, from {extent(time)}.", field)
    return index


def period(time: xr.DataArray, start: Any = None, end: Any = None) -> slice:
    """The steps from ``start`` to the close of ``end``. None leaves that side open."""
    first = 0 if start is None else _span(time, start, "start")[0]
    stop = time.size if end is None else _span(time, end, "end")[1]
    if first >= stop:
        raise InputError(f"That period holds no data. Choose one within {extent(time)}.", "start")
    return slice(first, stop)


def day_of_year(text: str) -> tuple[int, int]:
    """The month and day of text such as "02-15"."""
    match = _DAY.fullmatch(str(text).strip())
    if not match or not (1 <= int(match[1]) <= 12 and 1 <= int(match[2]) <= 31):
        raise InputError(f"{text!r} is not a day of the year. Write month-day, as in 02-15.", "day_of_year")
    return int(match[1]), int(match[2])


def on_day(time: xr.DataArray, text: str) -> NDArray[np.bool_]:
    """Which steps fall on a calendar day, at any hour. "02-29" is in leap years only."""
    month, day = day_of_year(text)
    return (_months(time, "day_of_year") == month) & (time.dt.day.values == day)


def in_month(time: xr.DataArray, month: int) -> NDArray[np.bool_]:
    """Which steps fall in a month, 1 to 12."""
    if month not in range(1, 13):
        raise InputError(f"{month!r} is not a month. Give a number from 1 to 12.", "month")
    return _months(time, "month") == month


def in_season(time: xr.DataArray, season: str) -> NDArray[np.bool_]:
    """Which steps fall in a season."""
    seasons = get_args(Season)
    if season.upper() not in seasons:
        raise InputError(f"{season!r} is not a season. Choose one of: {', '.join(seasons)}.", "season")
    return _months(time, "season") % 12 // 3 == seasons.index(season.upper())


def elapsed(time: xr.DataArray) -> tuple[NDArray[np.float64], str]:
    """The time since the first step, and its unit: years for dates, else the axis's own."""
    if not has_dates(time):
        numbers = _numbers(time.values)
        return numbers - numbers[0], "day" if time.dtype.kind == "m" else time.attrs.get("units") or "step"
    values = _wide(time)
    days = (values - values[0]).astype("timedelta64[us]") / np.timedelta64(1, "D")
    return days / days_per_year(calendar(time)), "year"


def _months(time: xr.DataArray, field: str) -> NDArray[Any]:
    if not has_dates(time):
        raise InputError("This time axis holds numbers, not dates. Choose a time or a period.", field)
    return time.dt.month.values


def _wide(time: xr.DataArray) -> NDArray[Any]:
    """The dates in a form that can span millennia. Nanoseconds overflow at 292 years."""
    return time.values.astype("M8[us]", copy=False) if time.dtype.kind == "M" else time.values


def _numbers(values: NDArray[Any]) -> NDArray[np.float64]:
    return values / np.timedelta64(1, "D") if values.dtype.kind == "m" else values.astype(float, copy=False)


def _number(when: Any, field: str) -> float:
    try:
        number = float(when)
    except (TypeError, ValueError):
        number = np.nan
    if not np.isfinite(number):
        raise InputError(f"This time axis holds numbers, and {when!r} is not one.", field)
    return number


def _nearest(time: xr.DataArray, number: float) -> int | None:
    numbers = _numbers(time.values)
    index = int(np.abs(numbers - number).argmin())
    reach = np.median(np.diff(numbers)) / 2 if numbers.size > 1 else 0
    return index if abs(numbers[index] - number) <= reach else None


def _span(time: xr.DataArray, when: Any, field: str) -> tuple[int, int]:
    if has_dates(time):
        return _positions(time, date_parts(when, field), field)
    numbers, number = _numbers(time.values), _number(when, field)
    slack = TOLERANCE * np.diff(numbers).min() if numbers.size > 1 else 0
    return int(numbers.searchsorted(number - slack)), int(numbers.searchsorted(number + slack, "right"))


def date_parts(when: Any, field: str) -> list[int]:
    """Year, month, day, hour, minute, second and microsecond, as far as they are given."""
    text = str(when).strip()
    match = _DATE.fullmatch(text) or _COMPACT_DATE.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} is not a date. Write it as 2013-10-05 or 2013-10-05T12:00.", field)
    given = [part for part in match.groups() if part]
    return [int(part) for part in given[:6]] + [int(part.ljust(6, "0")) for part in given[6:]]


def _positions(time: xr.DataArray, parts: list[int], field: str) -> tuple[int, int]:
    """The indices at which the year, month, day or moment in ``parts`` opens and closes."""
    opens = _date(time, parts, field)
    if len(parts) <= 2:
        year, month = divmod(12 * parts[0] + (parts[1] if len(parts) == 2 else 12), 12)
        closes = _date(time, [year, month + 1], field)
    else:
        unit = ("days", "hours", "minutes", "seconds", "microseconds")[len(parts) - 3]
        length = timedelta(**{unit: 1})
        closes = opens + (np.timedelta64(length) if time.dtype.kind == "M" else length)
    values = _wide(time)
    return int(values.searchsorted(opens)), int(values.searchsorted(closes))


def _date(time: xr.DataArray, parts: list[int], field: str) -> Any:
    year, month, day = [*parts, 1, 1][:3]
    hour, minute, second, microsecond = [*parts[3:], 0, 0, 0, 0][:4]
    name = calendar(time)
    year_zero = time.dtype.kind == "M" or time.values[0].has_year_zero
    try:
        if year < 1 and not year_zero:
            raise ValueError
        date = cftime.datetime(
            year, month, day, hour, minute, second, microsecond, calendar=name, has_year_zero=year_zero
        )
    except ValueError:
        typed = "-".join(f"{part:02}" for part in parts[:3])
        raise InputError(f"The data's calendar ({name}) has no such date or hour: {typed}.", field) from None
    return np.datetime64(date.isoformat(), "us") if time.dtype.kind == "M" else date


def _containing(time: xr.DataArray, parts: list[int], following: int, field: str) -> int | None:
    """The step that covers a moment which no stamp matches, unless it is in a gap or outside the data."""
    if time.size < 2:
        return None
    step = find_step(time)
    if step.size == 1:  # a day, month or year may be stamped anywhere within itself
        first, stop = _positions(time, parts[: {"year": 1, "month": 2, "day": 3}[step.unit]], field)
        return first if first < stop else None
    return following - 1 if 0 < following < time.size and step.joined[following - 1] else None
