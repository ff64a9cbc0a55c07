"""Dates written as text."""

import re
from dataclasses import replace
from sys import intern
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftmap.core.errors import InputError
from driftmap.readers.tables.cells import CLOCK, MONTHS, kind_of, normalise, plain_date
from driftmap.readers.tables.table import Column, ParsedTable

Times = NDArray[Any]

_ORDERS = {"day_first": "dmy", "month_first": "mdy", "year_first": "ymd"}
_ISO = re.compile(r"\d{4}-\d\d(-\d\d)?|\d{8}T")
_CLOCK_START = re.compile(r"[T_, ](?= ?\d\d?:\d\d)")
_ZONE = re.compile(r"(?<=\d\d:\d\d)(?::[\d.]+)? ?([-+]\d\d(?::?\d\d)?)$")
_FIELD = re.compile(rf"q[1-4]|\d+|{'|'.join(MONTHS)}")
_HELP = "Correct it, or describe the dates with date_format."


def from_parts(year: Any, month: Any = 1, day: Any = 1) -> Times:
    """Dates from arrays of floats; NaT where they make no date."""
    year, month, day = np.broadcast_arrays(year, month, day)
    valid = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    valid &= (year % 1 == 0) & (month % 1 == 0) & (day % 1 == 0)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype("int64").astype("datetime64[M]")
    days = months.astype("datetime64[D]") + np.where(valid, day - 1, 0).astype("int64")
    valid &= days.astype("datetime64[M]") == months
    return np.where(valid, days.astype("datetime64[us]"), np.datetime64("NaT", "us"))


def as_duration(seconds: Any) -> Times:
    """NaT for what is missing, or too long to add to a date."""
    return np.round(np.where(np.abs(seconds) < 3e11, seconds, np.nan) * 1e6).astype("timedelta64[us]")


def full_years(years: NDArray[np.float64], table: ParsedTable) -> NDArray[np.float64]:
    """Two-digit years are taken for the latest that are not in the future."""
    if not (years < 100).any():
        return years
    pivot = pd.Timestamp.now().year % 100 + 1
    years = np.where(years < 100, years + np.where(years <= pivot, 2000, 1900), years)
    table.notes.add(f"Two-digit years run from {np.nanmin(years):.0f} to {np.nanmax(years):.0f}.")
    return years


def require_dates(times: Times, column: Column, problem: str = f"is not a date. {_HELP}") -> Times:
    unread = np.isnat(times)
    if unread.any() and (failed := unread & column.values.notna().to_numpy()).any():
        field = "date_format" if "date_format" in problem else None
        raise InputError(f"{column.at(column.first(failed))} {problem}", field)
    return times


def parse_dates(column: Column, table: ParsedTable) -> Times:
    cells, options = column.values, table.options
    if column.is_dates:
        return (cells.dt.tz_convert(None) if cells.dt.tz else cells).to_numpy()
    first = str(cells[cells.first_valid_index()]) if pd.isna(cells.iloc[0]) else cells.iloc[0]
    if options.date_format or (_ISO.match(first) and not _ZONE.search(first)):
        try:
            read = pd.to_datetime(
                cells, format=options.date_format or "ISO8601", errors="coerce", utc=True, cache=False
            )
        except (ValueError, re.error) as error:
            raise InputError(f"date_format is not a strftime pattern: {error}.", "date_format") from None
        times = read.dt.tz_localize(None).to_numpy()
        if options.date_format or not np.isnat(times).any():
            return require_dates(times, column)
    # A long record repeats its days and its times of day, so each is read once.
    days, clocks = [], []
    texts = cells.fillna("").tolist()
    for text in texts if plain_date(first) == first else map(plain_date, texts):
        cut = clock.start() if (clock := _CLOCK_START.search(text)) else len(text)
        days.append(intern(text[:cut]) or None)
        clocks.append(intern(text[cut + 1 :]) or "0:00")
    dates = _parse_days(replace(column, values=pd.Series(days, cells.index, object)), table)
    return require_dates(dates + parse_clocks(pd.Series(clocks, dtype=object), table), column)


def parse_clocks(cells: "pd.Series[Any]", table: ParsedTable) -> Times:
    """Times of day, in UTC if they name a zone."""
    places, clocks = pd.factorize(cells)
    seconds, zones = np.full(len(clocks) + 1, np.nan), np.zeros(len(clocks) + 1)
    for place, cell in enumerate(clocks):
        if (clock := CLOCK.fullmatch(normalise(cell))) and int(clock["minute"]) < 60:
            hour = int(clock["hour"])
            if clock["half"]:
                hour = hour % 12 + 12 * (clock["half"].lower() == "pm")
            second = float((clock["second"] or "0").replace(",", "."))
            seconds[place] = 3600 * hour + 60 * int(clock["minute"]) + second
            if clock["sign"]:
                zones[place] = int(clock["sign"] + "60") * (
                    60 * int(clock["hours"]) + int(clock["minutes"] or 0)
                )
    if zones.any() and (seconds > 0).any():  # local midnights are days, whatever the zone or the season
        table.notes.add("Times with a zone are converted to UTC.")
        seconds -= zones
    return as_duration(seconds)[places]


def _parse_days(column: Column, table: ParsedTable) -> Times:
    places, cells = pd.factorize(column.values)
    fields = [_fields(cell) for cell in cells]
    wanted = table.options.date_order
    readings = {}
    for order in [wanted] if wanted else _ORDERS:
        parts = np.array([*(_year_month_day(found, _ORDERS[order]) for found in fields), [np.nan] * 3])
        scratch = ParsedTable(table.options)
        readings[order] = from_parts(full_years(parts[:, 0], scratch), parts[:, 1], parts[:, 2]), scratch
    fewest = min(np.isnat(days).sum() for days, _ in readings.values())
    possible = {order: days for order, (days, _) in readings.items() if np.isnat(days).sum() == fewest}
    order, days = next(iter(possible.items()))
    require_dates(
        days[places], column, f"is not a date{' in that order' if wanted else ' like the others'}. {_HELP}"
    )
    if rivals := [other for other in possible.values() if (other[:-1] != days[:-1]).any()]:
        steady = [order for order, other in possible.items() if _is_evenly_spaced(other[:-1])]
        if len(steady) != 1:
            place = np.argmax(rivals[0][:-1] != days[:-1])
            raise InputError(
                f"{column.at(column.first(places == place))} may be "
                f"{days[place].astype('datetime64[D]')} or {rivals[0][place].astype('datetime64[D]')}. "
                f"Set date_order to {' or '.join(f'{order!r}' for order in possible)}.",
                "date_order",
            )
        order = steady[0]
    if rivals or len(possible) < len(_ORDERS):
        table.notes.add(f"Dates such as {cells[0]} are read {order.replace('_', ' ')}.", "date_order", order)
    table.notes += readings[order][1].notes
    return possible[order][places]


def _is_evenly_spaced(days: Times) -> bool:
    """Whether over 13 dates follow one another by days or by months, with no jump."""
    steps = np.abs(np.diff(days)) / np.timedelta64(1, "D")
    return steps.size > 12 and steps.max() <= max(5, 1.2 * np.median(steps)) and steps.max() < 100


def _fields(cell: str) -> list[str]:
    fields = _FIELD.findall(normalise(cell[:60]).lower())
    # 2024-001 and "week 1 of 2024" are no months.
    return [] if len(fields) == 2 and kind_of(cell) != "date" else fields


def _year_month_day(fields: list[str], order: str) -> tuple[float, float, float]:
    """Year, month and day. A month's name or a four-digit year overrides ``order``."""
    numbers = [field for field in fields if field.isdigit()]
    named = [
        3 * int(field[1]) - 2 if field[0] == "q" else MONTHS.index(field) + 1
        for field in fields
        if not field.isdigit()
    ]
    if len(fields) == 1 and len(fields[0]) == 8:
        numbers, order = [fields[0][:4], fields[0][4:6], fields[0][6:]], "ymd"
    elif len(fields) not in (2, 3) or len(named) > 1:
        return np.nan, np.nan, np.nan
    elif len(numbers[0]) == 4:
        order = "ymd"
    elif order == "ymd" and (len(numbers[-1]) == 4 or named):
        if len(fields) == 3 and not named:
            return np.nan, np.nan, np.nan
        order = "dmy"
    letters = [
        letter for letter in order if (letter != "m" or not named) and (letter != "d" or len(fields) == 3)
    ]
    found = dict(zip(letters, map(float, numbers), strict=True))
    return found["y"], named[0] if named else found["m"], found.get("d", 1)
