"""Which columns hold a table's time."""

import re

import numpy as np

from driftmap.core.errors import InputError
from driftmap.readers.tables import split_dates
from driftmap.readers.tables.cells import Kind, kind_of
from driftmap.readers.tables.dates import Times, parse_clocks, parse_dates, require_dates
from driftmap.readers.tables.numeric_time import AGE, interpret_numbers, packed_dates, words_of
from driftmap.readers.tables.table import Column, ParsedTable

Axis = tuple[Times, dict[str, str]]

_TIME = re.compile(
    r"(\w+ )?(date|time|datetime|timestamp|datum|zeit|fecha|yyyymm\w*)\b.*|(decimal |dec )?(year|yr)\b.*"
)
# These name a time only if their values rise or fall throughout: T may be a temperature.
_PERHAPS_TIME = re.compile(
    r"(t|n|step|index|day|week|month|hour|minute|second|epoch|unix|period|frame)s?\b.*"
)
_NOT_TIME = re.compile(r"\b(err|error|unc|uncertainty|sigma|sd|mce|delta)\b")


def take_time(table: ParsedTable, series_name: str) -> Axis:
    """Remove the time columns from the table, and return the axis that they make, row by row."""
    options = table.options
    if options.time_column and options.time_column.lower() == "none":
        return _count_rows(table)
    column = _chosen(table, options.time_column) if options.time_column else _column_of_dates(table)
    parts = split_dates.named_parts(table)
    if column is None and options.time_kind in (None, "dates"):
        if (times := split_dates.unfold_months(table, series_name)) is not None:
            return times, {}
        parts = parts or split_dates.unnamed_parts(table)
        is_split = "year" in parts and parts.keys() & {"month", "day", "yearday"}
        if is_split and not (parts["year"].values % 1 > 0).any():
            return split_dates.join_parts(parts, table), {}
    column = column or _column_of_numbers(table)
    if column is None:
        return _count_rows(table)
    if not column.values.notna().to_numpy().any():
        raise InputError(
            f"The time, {column.label}, is empty. Choose another with time_column.", "time_column"
        )
    table.remove(column)
    if column.is_numeric:
        times, attrs = interpret_numbers(column, table)
    elif _kind(column) == "clock":
        table.notes.add(f"Time is {column.label}, in seconds.", "time_column", column.name or column.number)
        clocks = require_dates(parse_clocks(column.values, table), column, "is not a time. Correct it.")
        times, attrs = clocks / np.timedelta64(1, "s"), {"units": "s"}
    else:
        times, attrs = parse_dates(column, table), {}
        table.notes.add(f"Time is {column.label}.", "time_column", column.name or column.number)
    return (_add_time_of_day(times, parts, table) if times.dtype.kind == "M" else times), attrs


def _chosen(table: ParsedTable, wanted: str) -> Column:
    by_name = (column for column in table.columns if wanted.casefold() in _spellings(column))
    by_number = (each for each in table.columns if wanted.removeprefix("column_") == str(each.number))
    if column := next(by_name, None) or next(by_number, None):
        return column
    known = ", ".join(column.name or str(column.number) for column in table.columns)
    raise InputError(f"There is no column {wanted!r}. Set time_column to one of: {known}.", "time_column")


def _spellings(column: Column) -> list[str]:
    return [name.casefold() for name in (column.name, f"{column.name} ({column.unit})")]


def _kind(column: Column) -> Kind:
    if column.is_numeric:
        return "number"
    if column.is_dates:
        return "date"
    cells = column.values.iloc[:: 1 + len(column.values) // 20].dropna()
    kinds = [kind_of(cell) for cell in cells]
    return max(kinds, key=kinds.count, default="blank")


def _column_of_dates(table: ParsedTable) -> Column | None:
    texts = [column for column in table.columns if not column.is_numeric]
    dated = [column for column in texts if _kind(column) == "date"]
    if table.options.date_format:
        dated = dated or texts
    return next((column for column in dated if _TIME.fullmatch(words_of(column))), next(iter(dated), None))


def _column_of_numbers(table: ParsedTable) -> Column | None:
    columns = [column for column in table.columns if not _NOT_TIME.search(words_of(column))]
    if len(table.columns) < 2 or not columns:
        return None
    ages = [column for column in columns if column.is_numeric and AGE.search(words_of(column))]
    named = [column for column in columns if _TIME.fullmatch(words_of(column)) or _kind(column) == "clock"]
    numeric = [column for column in columns if column.is_numeric]
    for column in ages + named:
        if column is columns[0] or not column.is_numeric or _monotonic_share(column) > 0.9:
            return column
    for column in numeric:
        if _PERHAPS_TIME.fullmatch(words_of(column)) and _monotonic_share(column) > 0.95:
            return column
    for column in numeric[:2]:
        if _monotonic_share(column) > 0.95 and packed_dates(column.values.to_numpy()) is not None:
            return column
    first = columns[0]
    if first.is_numeric and (table.options.time_kind or _is_axis(first)):
        return first
    if _kind(first) == "word" and not first.name and first.values.head(20).str.contains(r"\d\W+\d").all():
        return first  # dates in a form that needs date_format, which the error will say
    return None


def _monotonic_share(column: Column) -> float:
    """The share of the changes from row to row that go the commoner way."""
    steps = np.diff(column.values.dropna().to_numpy()[:10_000])
    rising, falling = int((steps > 0).sum()), int((steps < 0).sum())
    return max(rising, falling) / max(1, rising + falling)


def _is_axis(column: Column) -> bool:
    """Whether a first column without a time's name is monotonic and regular enough to be the time."""
    steps = np.abs(np.diff(column.values.dropna().to_numpy()[:10_000]))
    moving = steps[steps > 0]
    if moving.size < max(2, 0.4 * steps.size) or _monotonic_share(column) < 0.99:
        return False
    is_even = np.mean(np.abs(moving / np.median(moving) - 1) < 0.15) > 0.9
    return bool(is_even or (not column.name and moving.size >= 10))


def _add_time_of_day(days: Times, parts: dict[str, Column], table: ParsedTable) -> Times:
    present = {column.number for column in table.columns}
    clock = next((column for column in table.columns if _kind(column) == "clock"), None)
    parts = {part: column for part, column in parts.items() if column.number in present}
    timed = next((each for each in table.columns if each.is_numeric and words_of(each) == "time"), None)
    if "hour" not in parts and timed:
        parts["hour"] = timed
    if not (clock or "hour" in parts) or (days.astype("datetime64[D]") < days).any():
        return days
    if clock and (re.search("time|hour|utc|zeit|^$", words_of(clock)) or not np.diff(days).all()):
        table.remove(clock)
        table.notes.add(f"The time of day is {clock.label}.")
        clocks = parse_clocks(clock.values, table)
        return days + require_dates(clocks, clock, "is not a time of day. Correct it.")
    if "hour" not in parts or np.diff(days).all():
        return days
    table.remove(*parts.values())
    table.notes.add(f"The time of day is {parts['hour'].label}.")
    return days + split_dates.time_of_day(parts)


def _count_rows(table: ParsedTable) -> Axis:
    step, unit = table.options.time_step, table.options.time_unit
    unit = unit or ("time unit" if step else "step")
    table.notes.add(
        f"There is no time column: rows are {step or 1:g} {unit} apart, oldest first.", "time_step", step or 1
    )
    return np.arange(len(table.columns[0].values)) * (step or 1.0), {"units": unit}
