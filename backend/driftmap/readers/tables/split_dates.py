"""Dates spread over several columns, and tables with a row for each year and a column for each month."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftmap.core.errors import InputError
from driftmap.readers.tables.cells import MONTHS
from driftmap.readers.tables.dates import Times, as_duration, from_parts, full_years, require_dates
from driftmap.readers.tables.numeric_time import words_of
from driftmap.readers.tables.table import Column, ParsedTable

# Running seasons, as NOAA CPC labels them: each stands for its middle month.
SEASONS = ("djf", "jfm", "fma", "mam", "amj", "mjj", "jja", "jas", "aso", "son", "ond", "ndj")
_MONTH_PAIRS = ("dj", "jf", "fm", "ma", "am", "mj", "jj", "ja", "as", "so", "on", "nd")
_MONTH_NUMBERS = {name: number + 1.0 for names in (MONTHS, SEASONS) for number, name in enumerate(names)}
_MONTH_NUMBERS |= {f"m{month:02}": month for month in range(1, 13)}
_MONTH_NUMBERS |= {f"q{quarter}": 3 * quarter - 2 for quarter in range(1, 5)}
_PART_NAMES = {
    "year": "year yr yy yyyy jahr jaar annee année ano año",
    "month": "month mon mo mm mn mth mnth mmm maand seas season quarter qtr monat mois mes",
    "week": "week wk isoweek",
    "day": "day dy dd da dom dag tag jour dia día",
    "yearday": "doy yday jday dayofyear yearday julianday",
    "hour": "hour hr hh hhmm stunde heure hora uur",
    "minute": "minute min mm mn mi",
    "second": "second sec ss",
}
_PART_WORDS = set(" ".join(_PART_NAMES.values()).split())
_NEEDS = {"minute": "hour", "second": "minute"}
_QUALIFIER = re.compile(r"num(ber)?|no|nr|name|id|obs|of|the|calendar|local|utc|gmt|lst|ad|ce|\d+")
_RANGES = {
    "year": (1000, 2400),
    "month": (1, 12),
    "day": (1, 31),
    "hour": (0, 24),
    "minute": (0, 59),
    "second": (0, 59),
}


def date_parts(table: ParsedTable) -> dict[str, Column]:
    """The columns of a date that is split into several, known by their names or else by their values."""
    parts = named_parts(table)
    if "year" not in parts or not parts.keys() & {"month", "week", "day", "yearday"}:
        parts = _parts_by_value(table, parts.get("year"))
    return {} if len(parts) in (0, len(table.columns)) or (parts["year"].values % 1 > 0).any() else parts


def named_parts(table: ParsedTable) -> dict[str, Column]:
    """The columns whose names are parts of a date. NDBC has MM for the month and mm for the minute."""
    parts: dict[str, Column] = {}
    for column in table.columns:
        words = [
            word for word in words_of(replace(column, unit="")).split() if not _QUALIFIER.fullmatch(word)
        ]
        name = "".join(filter(str.isalpha, "".join(words)))
        name = "yearday" if name == "dayyear" else name
        if len(words) > 1 and name not in _PART_WORDS and _PART_WORDS.issuperset(words):
            name = words[0]  # MON/MMM, day of month
        for part, names in _PART_NAMES.items():
            if name in names.split() and part not in parts and _NEEDS.get(part, part) in (part, *parts):
                if column.is_numeric or part == "month":
                    parts[part] = column
                break
    if "minute" in parts and any(words_of(replace(column, unit="")) == "max" for column in table.columns):
        return {part: column for part, column in parts.items() if column.name.lower() != "min"}
    return parts


def ordered_parts(columns: list[Column], first: str = "year") -> dict[str, Column]:
    """Columns as the parts of a date from ``first`` on. A month beyond 12 is a week or a day."""
    names = list(_RANGES)[list(_RANGES).index(first) :]
    if first == "year" and columns[1].is_numeric and (most := columns[1].values.max()) > 13:
        names[1:3] = ["yearday" if most > 53 else "week"]
    parts = dict(zip(names, columns, strict=False))
    if len(parts) < len(columns) or not all(parts[part].is_numeric for part in parts.keys() - {"month"}):
        raise InputError(
            f"These columns cannot be the {', '.join(parts)}. Set time_column to others.", "time_column"
        )
    return parts


def _parts_by_value(table: ParsedTable, year: Column | None) -> dict[str, Column]:
    """Neighbouring columns whose ranges fit a year, a month and so on, as far as the rows need them."""
    ranges = dict(_RANGES)
    parts: dict[str, Column] = {}
    stamp = np.zeros(())
    for column in table.columns[:-1]:
        is_station = not parts and not (column.is_numeric and 1000 <= column.values.max() <= 2400)
        if (year and column.number < year.number) or (is_station and _is_constant(column)):
            continue
        part = next(iter(ranges))
        low, high = ranges.pop(part)
        if part != "month" and not column.is_numeric:
            break
        values = _month_numbers(column)
        if part == "month" and 12 < values.max() <= 366:
            part, (low, high) = "yearday", (1, 366)
            del ranges["day"]
        if not (values.min() >= low and values.max() <= high and (values % 1 == 0).all()):
            break
        # A column with another name may count sites or weeks, so it must run through its whole range.
        if column.name and parts and np.unique(values).size < high - 1 + (part == "month"):
            break
        parts[part], stamp = column, stamp * 400 + values
        if np.diff(stamp).all() or not ranges:
            break
    return parts if len(parts) > 1 else {}


def _is_constant(column: Column) -> bool:
    """The first rows nearly always settle it."""
    return column.values.head(100).nunique() <= 1 and column.values.nunique() == 1


def _month_numbers(column: Column) -> NDArray[np.float64]:
    if column.is_numeric:
        return np.asarray(column.values, np.float64)
    places, cells = pd.factorize(column.values.astype(str).str.strip().str[:3].str.lower())
    numbers = [_MONTH_NUMBERS.get(cell, np.nan) for cell in cells]
    return np.array([*numbers, np.nan])[places]


def join_parts(parts: dict[str, Column], table: ParsedTable) -> Times:
    years = full_years(parts["year"].values.to_numpy(), table)
    times = require_dates(from_parts(years), parts["year"], "is not a year. Correct it.")
    cure = "Correct or remove the row, or give the date's columns as time_column."
    if "week" in parts and parts.keys() & {"month", "day", "yearday"}:
        del parts["week"]
    if "month" not in parts and "day" in parts:
        parts["yearday"] = parts.pop("day")
    if "month" in parts:
        months = _month_numbers(parts["month"])
        if (
            len(parts) == 2
            and set(pd.unique(months)) == {1, 2, 3, 4}
            and parts["month"].name[:1] not in ("m", "M")
        ):
            months, parts["quarter"] = 3 * months - 2, parts.pop("month")
        month = parts.get("month") or parts["quarter"]
        times = require_dates(from_parts(years, months), month, f"is not a month, 1 to 12. {cure}")
        if "day" in parts:
            times = from_parts(years, months, parts["day"].values.to_numpy())
            require_dates(times, parts["day"], f"is not a day of that month. {cure}")
    if "yearday" in parts and "day" not in parts:
        times = from_parts(years) + _periods_before(parts["yearday"], 1, f"is not a day of the year. {cure}")
    if "week" in parts:  # as ISO 8601 counts them: the first holds 4 January
        monday = np.busday_offset(from_parts(years, 1, 4).astype("datetime64[D]"), 0, "backward", "Mon")
        times = monday + _periods_before(parts["week"], 7, f"is not a week of the year. {cure}")
    labels = ", ".join(column.key for column in parts.values())
    table.notes.add(f"Time is put together from columns {labels} ({', '.join(parts)}).", "time_column")
    table.use_as_time(*parts.values())
    return times + time_of_day(parts)


def _periods_before(column: Column, days: int, problem: str) -> Times:
    """The time from the first day or week of a year to the one that a column counts."""
    elapsed = (column.values.to_numpy() - 1) * days
    elapsed = np.where((elapsed >= 0) & (elapsed < 366), elapsed, np.nan)
    return require_dates(as_duration(elapsed * 86_400), column, problem)


def time_of_day(parts: dict[str, Column]) -> Times:
    seconds = np.zeros(1)
    for part, length, most in (("hour", 3600, 24), ("minute", 60, 59), ("second", 1, 61)):
        if part in parts:
            values = parts[part].values.to_numpy()
            if part == "hour" and np.nanmax(values) >= 100 and np.nanmax(values % 100) < 60:  # 1330
                values = values // 100 + values % 100 / 60
            if (wrong := (values < 0) | (values > most)).any():
                line = parts[part].first(wrong)
                raise InputError(f"{parts[part].at(line)} is no {part}. Correct or remove the row.")
            seconds = seconds + values * length
    return as_duration(seconds)


def unfold_months(table: ParsedTable, name: str) -> Times | None:
    """Turn a year-by-month table into one column, and return its times. None for any other table."""
    if (times := _unfold_years(table, name)) is not None:
        return times
    months = _month_columns(table.columns)
    others = [column for column in table.columns if column.number not in {month.number for month in months}]
    year = named_parts(table).get("year") or next(iter(others), None)
    if not months or year is None or not year.is_numeric:
        return None
    years = year.values.to_numpy()
    if not (np.nanmin(years) >= 1 and np.nanmax(years) < 3000 and not np.nanmax(years % 1)):
        return None
    day = next((column for column in others if _counts_days(column, year)), None)
    are_years = np.nanmin(years) >= 1000 and (day or np.median(np.abs(np.diff(years))) == 1)
    if not (months[0].name or are_years):
        return None
    for column in months:
        if not column.is_numeric:
            raise InputError(f"{column.at(column.values.first_valid_index())} is not a number. Correct it.")
    values = np.column_stack([column.values for column in months]).ravel()
    rest = [column for column in others if column is not year and column is not day]
    left = "".join(f" {column.label.capitalize()} is left out." for column in rest)
    row, step = ("a day of the month in", "daily") if day else ("a year and its", "monthly")
    table.notes.add(f"Each row is {row} twelve months, read as one {step} series.{left}", "time_column")
    table.columns = [
        Column(months[0].number, name, months[0].unit, pd.Series(values, year.values.index.repeat(12)))
    ]
    days = day.values.to_numpy()[:, None] if day else 1
    return from_parts(years[:, None] + _year_offsets(year, months), np.arange(1.0, 13), days).ravel()


def _counts_days(column: Column, year: Column) -> bool:
    """Whether a column runs from 1 to 31 in each year, as in the Met Office's daily tables."""
    if not column.is_numeric or column.values.size < 31:
        return False
    is_one_year = year.values.iloc[:31].nunique() == 1
    return is_one_year and np.array_equal(column.values, np.arange(column.values.size) % 31 + 1)


def _year_offsets(year: Column, months: list[Column]) -> NDArray[np.float64]:
    """Each month's calendar year less its row's, where rows run from October to September or the like."""
    places = np.array([column.number for column in months])
    first = int(places.argmin())
    if not first or (np.diff(np.roll(places, -first)) < 0).any():
        return np.zeros(12)
    is_later = (np.arange(12) < first).astype(float)
    if re.search(r"\b(wy|water ?(year|yr)|end)\b", words_of(year)):
        return is_later - 1
    if re.search(r"\bstart\b", words_of(year)):
        return is_later
    raise InputError(
        f"Each row runs from {months[first].name} to {months[first - 1].name}, so it spans two years. Rename "
        f'{year.label} to "start year" if it holds the first of them, or to "end year" if the second.'
    )


def _unfold_years(table: ParsedTable, name: str) -> Times | None:
    """As ``unfold_months``, for a table with a row per month and a column per year."""
    first, *years = table.columns
    if len(first.values) != 12 or not all(
        year.is_numeric and re.fullmatch(r"[12]\d{3}", year.name) for year in years
    ):
        return None
    if not years or _month_numbers(first).tolist() != list(range(1, 13)):
        return None
    table.notes.add("Each column is a year's twelve months, read as one monthly series.", "time_column")
    table.columns = [Column(years[0].number, name, "", pd.concat([year.values for year in years]))]
    return from_parts(np.array([[float(year.name)] for year in years]), np.arange(1.0, 13)).ravel()


def _month_columns(columns: list[Column]) -> list[Column]:
    if not any(column.name for column in columns):
        if len(columns) == 14 and _counts_days(columns[1], columns[0]):
            return columns[2:]
        return columns[1:13] if len(columns) in (13, 14) else []
    names = [words_of(column).removeprefix("month").strip().lstrip("0")[:3] for column in columns]
    if all(month in names for month in MONTHS):
        return [columns[names.index(month)] for month in MONTHS]
    for start in range(1, len(columns) - 11):
        found = names[start : start + 12]
        for labels in (MONTHS, SEASONS, _MONTH_PAIRS, [str(number) for number in range(1, 13)]):
            # Half is enough: the months of most European languages share that many with English.
            if sum(name == label for name, label in zip(found, labels, strict=True)) >= 6:
                return columns[start : start + 12]
    return []
