"""What a time column of numbers means: packed dates, years, ages, or just numbers."""

import re

import numpy as np
import pandas as pd

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.readers.options import SECONDS
from driftmap.readers.tables.dates import Times, as_duration, from_parts, require_dates
from driftmap.readers.tables.table import Column, ParsedTable

FIRST_GREGORIAN_YEAR = 1583
AGE = re.compile(r"\b(age|(cal)?(k?yrs?|ka|years?)?(bp|b2k)|ka|kyrs?|ma|myr|ago|before present)\b")
_COMMON_ERA = re.compile(r"\b(ad|ce)\b")
_YEAR = re.compile(r"\b(years?|yr|yyyy|ad|ce|dec(imal)? ?(year|date))\b")

_UNIT_NAMES = {name: unit for unit in ("day", "hour", "month") for name in (unit, f"{unit}s")}
_UNIT_NAMES |= {"seconds": "s", "minutes": "minute", "years": "year", "yr": "year"}
_AGE_UNITS = {"kyr": r"\b(cal)?(ka|kyr|ky\b)", "Myr": r"\b(ma|myr)\b"}


def words_of(column: Column) -> str:
    """A column's name and unit in lower case, with spaces between the words."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", f"{column.name} {column.unit}")
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def packed_dates(values: Doubles) -> Times | None:
    """Dates written as YYYYMM, YYYYMMDD and so on to the second, if the first and last are."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    digits = len(f"{low:.0f}")
    scale = 10 ** (digits - 4)
    if digits not in (6, 8, 10, 12, 14) or not 1000 <= low / scale <= high / scale < 2400:
        return None
    full = values * 10.0 ** (14 - digits)
    year = full // 1e10
    month, day, hour, minute, second = (full // 10**power % 100 for power in (8, 6, 4, 2, 0))
    is_clock = (hour <= 24) & (minute < 60) & (second < 60) & (values % 1 == 0)
    clock = as_duration(np.where(is_clock, 3600 * hour + 60 * minute + second, np.nan))
    times = from_parts(year, month, day if digits > 6 else 1) + clock
    return times if np.isnat(times[~np.isnan(values)]).mean() < 0.1 else None


def interpret_numbers(column: Column, table: ParsedTable) -> tuple[Times, dict[str, str]]:
    """The time axis that a numeric column stands for, and its attributes."""
    values, words = column.values.to_numpy(), words_of(column)
    kind = table.options.time_kind or _guess_kind(column, table)

    def say(meaning: str) -> None:
        table.notes.add(f"Time is {column.label}, {meaning}.", "time_kind", kind)

    if kind == "age":
        named = (unit for unit, pattern in _AGE_UNITS.items() if re.search(pattern, words))
        unit = table.options.time_unit or next(named, "year")
        say(f"an age ({column.unit or unit}). Time runs forward, so it is minus the age")
        return 0 - values, {"units": unit, "long_name": f"minus the age ({column.unit or unit})"}
    if kind == "numbers" or (kind == "years" and not _fits_calendar(values)):
        unit = column.unit or ("year" if kind == "years" else _UNIT_NAMES.get(words, ""))
        unit = table.options.time_unit or _UNIT_NAMES.get(unit.lower(), unit)
        say(f"as numbers that run forward{f' ({unit})' if unit else ''}")
        return values, {"units": unit or ("step" if (values % 1 == 0).all() else "time unit")}
    if kind == "years":
        times, meaning = _from_years(values)
    elif kind == "excel":
        times = np.datetime64("1899-12-30") + as_duration(np.round(values * 86_400))
        meaning = "in spreadsheet days"
    elif kind == "unix":
        scale = next((scale for scale in (1, 1e3, 1e6) if np.nanmax(values) < 1e11 * scale), 1e9)
        times = np.datetime64("1970-01-01") + as_duration(values / scale)
        meaning = "counted from 1970 (Unix time)"
    elif (counted := _counted_since(column)) is not None:
        times, meaning = counted, f"in {column.unit}"
    elif (packed := packed_dates(values)) is not None:
        times, meaning = packed, "as dates with the year first"
    else:
        times, meaning = np.full(values.shape, np.datetime64("NaT", "us")), ""
    say(meaning)
    return require_dates(times, column), {}


def _fits_calendar(years: Doubles) -> bool:
    return bool(np.nanmin(years) >= FIRST_GREGORIAN_YEAR and np.nanmax(years) < 10_000)


def _guess_kind(column: Column, table: ParsedTable) -> str:
    values, words = column.values.to_numpy(), words_of(column)
    low, high = np.nanmin(values), np.nanmax(values)
    if AGE.search(words):
        return "years" if _COMMON_ERA.search(words) else "age"
    if _counted_since(column) is not None or packed_dates(values) is not None:
        return "dates"
    is_vague = words in ("", "time", "date")
    if _YEAR.search(words) or (is_vague and low >= FIRST_GREGORIAN_YEAR and high <= 2400):
        return "years"
    if re.search("date|time|unix|epoch", words) and low > 1e8:
        return "unix"
    where = column.at(column.values.first_valid_index())
    if "date" in words or (words in ("time", "timestamp") and low > 20_000 and high < 80_000):
        raise InputError(
            f'{where} is not a date. Set time_kind to "excel" if it is a spreadsheet\'s day number or to '
            '"numbers" to keep it as it is, or describe it with date_format.',
            "time_kind",
        )
    if re.match(r"(mid |top |core )?depth", words):
        raise InputError(
            f'{where} is a depth, and no column gives a time. Set time_kind to "age" if deeper is older, or '
            'to "numbers" if time runs downward.',
            "time_kind",
        )
    if is_vague and re.search(r"\bBP\b|\bb2k\b|[Bb]efore [Pp]resent", " ".join(table.remarks)):
        raise InputError(
            f"{where} may be an age, since the file speaks of time before the present. Set time_kind to "
            '"age" if it runs backwards, or to "numbers".',
            "time_kind",
        )
    return "numbers"


def _counted_since(column: Column) -> Times | None:
    pattern = r"(second|minute|hour|day)s? since (\d{4}-[-\d :T.Z]+)"
    if not (match := re.search(pattern, f"{column.name} {column.unit}")):
        return None
    origin = pd.to_datetime(match[2].strip(), errors="coerce", utc=True).tz_localize(None).to_datetime64()
    return origin.astype("datetime64[us]") + as_duration(column.values.to_numpy() * SECONDS[match[1]])


def _from_years(years: Doubles) -> tuple[Times, str]:
    """Dates from decimal years, and how they were read. Rounded fractions snap to months or days."""
    whole = np.floor(years)
    if not np.nanmax(years - whole):
        return from_parts(years), "in calendar years"
    if (months := months_after_point(years)) is not None:
        return from_parts(whole, months), "with the month after the point"
    steps = np.diff(np.unique(years[~np.isnan(years)])) * 12
    if steps.size and steps.min() > 0.5 and np.abs(steps - np.round(steps)).max() < 0.2:
        months = _snap(years * 12)
        return from_parts(months // 12, months % 12 + 1), "in fractions of a year that mark months"
    start = from_parts(whole)
    days = (years - whole) * ((from_parts(whole + 1) - start) / np.timedelta64(1, "D"))
    slots = (years - whole) * 366
    # KNMI gives every year a place for 29 February.
    if _distance_from_integers(slots) < min(0.05, _distance_from_integers(days) / 2):
        is_short = np.isnat(from_parts(whole, 2, 29))
        days = np.round(slots) - (is_short & (slots > 59.5))
    if steps.size and np.median(steps) * 365 / 12 > 0.8:
        return start + as_duration(_snap(days) * 86_400), "in fractions of a year that mark days"
    return start + as_duration(np.round(days * 1440) * 60), "in fractions of a year, to the minute"


def months_after_point(years: Doubles) -> Doubles | None:
    """The months of times written as 1990.01 to 1990.12, or as 1990.1 to 1990.12, if they are."""
    digits = np.round(years % 1 * 100, 4)
    seen = set(np.unique(digits[~np.isnan(digits)])[:13])
    if seen == set(range(1, 13)) and np.nanmax(years) - np.nanmin(years) > 0.5:
        return digits
    if seen != {11, 12, *range(10, 100, 10)} or not _fits_calendar(years):
        return None
    # As numbers, January and October are alike, so their neighbours tell them apart.
    is_autumn = np.pad(np.isin(digits, (90, 11)), 1)
    is_october = (digits == 10) & (is_autumn[:-2] | is_autumn[2:])
    return np.where(is_october | (digits % 10 > 0), digits, digits / 10)


def _snap(counts: Doubles) -> Doubles:
    """The whole number that each count falls in, whether counts mark the starts or the middles."""
    return np.round(counts) if _distance_from_integers(counts) < 0.2 else np.floor(counts)


def _distance_from_integers(counts: Doubles) -> float:
    return float(np.nanmean(np.abs(counts - np.round(counts))))
