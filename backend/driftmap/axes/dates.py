"""Typed dates, periods, labels and selections on an ascending time axis, in any calendar or of numbers.

A typed date covers the whole of its last part: "2013-10" is all of October. A period runs from the opening of
``start`` to the close of ``end``. Its bounds need not exist in the calendar, so "2013-12-31" also closes a
360-day year; a single time must.
"""

import re
from bisect import bisect_left
from contextlib import suppress
from datetime import timedelta
from typing import Any, Literal, get_args

import cftime
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.step import TOLERANCE, Step, find_step, has_dates
from driftmap.axes.timeline import DAY, GREGORIAN, HOUR, SECOND, Timeline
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
_TICKS_PER_PART = (HOUR, 60 * SECOND, SECOND, 1)  # of a time of day
_COMPACT_DATE = re.compile(r"(\d{4})(\d\d)(\d\d)", re.ASCII)
_MONTH_DAY = re.compile(r"(\d\d?)[-/.](\d\d?)", re.ASCII)


def calendar(time: xr.DataArray) -> str | None:
    """The axis's CF calendar, or None if it holds numbers."""
    if not has_dates(time):
        return None
    return GREGORIAN if time.dtype.kind == "M" else time.values.flat[0].calendar


def days_per_year(calendar_name: str | None) -> float:
    return _DAYS_PER_YEAR.get(str(calendar_name), 365.25)


def step_ticks(step: Step, calendar_name: str | None) -> float:
    """A step's length in a timeline's ticks. Months and years have the calendar's mean length."""
    year = days_per_year(calendar_name) * DAY
    return step.size * ({"day": DAY, "month": year / 12, "year": year}[step.unit] if calendar_name else 1)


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
    if name := calendar(time):
        parts = _parse_date(when, field)
        opens, closes = _date_span(parts, name, field)
        if opens == closes:
            raise InputError(f"The data's calendar ({name}) has no such date: {when}.", field)
        first, stop = _indices(time, opens, closes)
        index = first if first < stop else _step_containing(time, parts, first, field)
    else:
        index = _nearest(time, _parse_number(when, field))
    if index is None:
        raise InputError(f"The data has no step at {when}. Choose a time it has, from {extent(time)}.", field)
    return index


def period(time: xr.DataArray, start: Any = None, end: Any = None) -> slice:
    """The steps from ``start`` to the close of ``end``. None leaves that side open."""
    name = calendar(time)
    # Dates need no ticks here, and cftime's are slow to make.
    first, last = bounds(Timeline(np.empty(0) if name else _numbers(time.values), name), start, end)
    begin, stop = _indices(time, first, last + 1 if name else np.nextafter(last, np.inf))
    if begin >= stop:
        raise empty_period(start, end, extent(time))
    return slice(begin, stop)


def bounds(time: Timeline, start: Any, end: Any) -> tuple[float, float]:
    """The first and last tick of a period, infinite on an open side.

    A number stands for the time within 1% of a step of it, because 0.1 + 0.2 is not 0.3 in binary.
    """

    def span(when: Any, field: str) -> tuple[float, float]:
        if when is None:
            return -np.inf, np.inf
        if time.calendar:
            opens, closes = _date_span(_parse_date(when, field), time.calendar, field)
            return opens, closes - 1
        number, intervals = _parse_number(when, field), np.abs(np.diff(time.ticks))
        slack = TOLERANCE * intervals.min() if intervals.size else 0
        return number - slack, number + slack

    return span(start, "start")[0], span(end, "end")[1]


def empty_period(start: Any, end: Any, data_extent: str) -> InputError:
    """The refusal of a period that holds none of the data's times."""
    first, last = "the start" if start is None else start, "the end" if end is None else end
    return InputError(
        f"The period from {first} to {last} holds no data. "
        f"The data runs from {data_extent}: choose a period within that.",
        "end" if start is None else "start",
    )


def day_of_year(text: str) -> tuple[int, int]:
    """The month and day of text such as "02-15"."""
    match = _MONTH_DAY.fullmatch(str(text).strip())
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


def in_season(time: xr.DataArray, season: str, field: str = "season") -> NDArray[np.bool_]:
    """Which steps fall in a season."""
    seasons = get_args(Season)
    if season.upper() not in seasons:
        raise InputError(f"{season!r} is not a season. Choose one of: {', '.join(seasons)}.", field)
    return _months(time, field) % 12 // 3 == seasons.index(season.upper())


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


def _parse_number(when: Any, field: str) -> float:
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


def _parse_date(when: Any, field: str) -> list[int]:
    """Year, month, day, hour, minute, second and microsecond, as far as they are given."""
    text = str(when).strip()
    if match := _DATE.fullmatch(text) or _COMPACT_DATE.fullmatch(text):
        given = [part for part in match.groups() if part]
        parts = [int(part) for part in given[:6]] + [int(part.ljust(6, "0")) for part in given[6:]]
        ranges = range(1, 13), range(1, 32), range(24), range(60), range(60)
        if all(part in allowed for part, allowed in zip(parts[1:], ranges, strict=False)):
            return parts
    raise InputError(f"{text!r} is not a date. Write it as 2013, 2013-10-05 or 2013-10-05T12:00.", field)


def _date_span(parts: list[int], calendar_name: str, field: str) -> tuple[int, int]:
    """The ticks at which a date opens and closes. They are equal for a day that the calendar lacks."""
    if parts[0] < 1 and calendar_name in ("standard", "julian"):
        raise InputError(f"The data's calendar ({calendar_name}) starts in year 1, not {parts[0]}.", field)

    def midnight(year: int, month: int = 1, day: int = 1) -> int:
        """The start of this day, or else of the next one that the calendar has."""
        for existing in range(day, 32 if month <= 12 else 0):
            with suppress(ValueError):
                return _tick(cftime.datetime(year, month, existing, calendar=calendar_name))
        return midnight(year, month + 1) if month < 12 else midnight(year + 1)

    date = parts[:3]
    following = [*date[:-1], date[-1] + 1]
    opens, closes = midnight(*date), midnight(*following)
    if len(parts) <= 3 or opens == closes:
        return opens, closes
    opens += sum(part * ticks for part, ticks in zip(parts[3:], _TICKS_PER_PART, strict=False))
    return opens, opens + _TICKS_PER_PART[len(parts) - 4]


def _tick(date: cftime.datetime) -> int:
    epoch = cftime.datetime(1970, 1, 1, calendar=date.calendar, has_year_zero=date.has_year_zero)
    return (date - epoch) // timedelta(microseconds=1)


def _indices(time: xr.DataArray, *ticks: float) -> list[int]:
    """For each tick, how many of the axis's times come before it."""
    if time.dtype.kind == "O":
        return [bisect_left(time.values, tick, key=_tick) for tick in ticks]
    values = _wide(time).view(np.int64) if has_dates(time) else _numbers(time.values)
    return [bisect_left(values, tick) for tick in ticks]


def _step_containing(time: xr.DataArray, parts: list[int], following: int, field: str) -> int | None:
    """The step that covers a moment which no stamp matches, unless it is in a gap or outside the data."""
    if time.size < 2:
        return None
    step = find_step(time)
    if step.size == 1:  # a day, month or year may be stamped anywhere within itself
        whole = parts[: {"year": 1, "month": 2, "day": 3}[step.unit]]
        first, stop = _indices(time, *_date_span(whole, str(calendar(time)), field))
        return first if first < stop else None
    return following - 1 if 0 < following < time.size and step.joined[following - 1] else None
