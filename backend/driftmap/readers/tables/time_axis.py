"""Which columns hold a table's time."""

import re

import numpy as np

from driftmap.core.errors import InputError, listed
from driftmap.readers.tables import split_dates
from driftmap.readers.tables.cells import Kind, kind_of
from driftmap.readers.tables.dates import Times, parse_clocks, parse_dates, require_dates
from driftmap.readers.tables.numeric_time import (
    AGE,
    interpret_numbers,
    months_after_point,
    packed_dates,
    words_of,
)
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
    if (axis := _find_axis(table, series_name)) is None:
        return _count_rows(table)
    if axis[0].dtype.kind == "M":
        table.refuse_options('the rows have dates, and time_column is not "none"', "time_step", "time_unit")
    else:
        table.refuse_options("the time is a column of numbers", "time_step", "date_order", "date_format")
    return axis


def _find_axis(table: ParsedTable, series_name: str) -> Axis | None:
    options = table.options
    chosen = _chosen(table, options.time_column) if options.time_column else []
    column, later = chosen[0] if chosen else _column_of_dates(table), chosen[1:]
    if options.time_kind in (None, "dates"):
        if later and chosen[0].is_numeric and chosen[0].values.max() < 10_000:
            return split_dates.join_parts(split_dates.ordered_parts(chosen), table), {}
        if column is None and (times := split_dates.unfold_months(table, series_name)) is not None:
            return times, {}
        if column is None and (parts := split_dates.date_parts(table)):
            return split_dates.join_parts(parts, table), {}
    if (column := column or _column_of_numbers(table)) is None:
        return None
    named = split_dates.named_parts(table)
    table.use_as_time(column)
    times, attrs = _read_column(column, table)
    if times.dtype.kind == "M":
        return _add_time_of_day(times, later or _time_of_day_columns(times, named, table), table), attrs
    if later:
        raise InputError(f"{column.label} holds no dates. Set time_column to one column.", "time_column")
    return times, attrs


def _read_column(column: Column, table: ParsedTable) -> Axis:
    if not column.values.notna().to_numpy().any():
        raise InputError(
            f"The time, {column.label}, is empty. Choose another with time_column.", "time_column"
        )
    if column.is_numeric:
        return interpret_numbers(column, table)
    if table.options.time_kind != "dates":
        table.refuse_options(f"the time, {column.label}, is not a number", "time_kind")
    if _kind(column) == "clock":
        table.notes.add(f"Time is {column.label}, in seconds.", "time_column", column.key)
        clocks = require_dates(parse_clocks(column.values, table), column, "is not a time. Correct it.")
        return clocks / np.timedelta64(1, "s"), {"units": "s"}
    times = parse_dates(column, table)
    table.notes.add(f"Time is {column.label}.", "time_column", column.key)
    return times, {}


def _chosen(table: ParsedTable, wanted: str) -> list[Column]:
    known: dict[str, Column] = {}
    for column in table.columns:
        known |= {str(column.number): column, f"column_{column.number}": column}
    for column in reversed(table.columns):  # a name comes before a number, and the first before its repeats
        known |= {name.casefold(): column for name in (column.name, f"{column.name} ({column.unit})")}
    names = [wanted] if wanted.casefold() in known else [name.strip() for name in wanted.split(",")]
    if unknown := [name for name in names if name.casefold() not in known]:
        keys = ", ".join(column.key for column in table.columns)
        raise InputError(
            f"There is no column {unknown[0]!r}. Set time_column to one of: {keys}.", "time_column"
        )
    return [known[name.casefold()] for name in names]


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
    if first.is_numeric and not first.name and months_after_point(first.values.to_numpy()[:1000]) is not None:
        return first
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


def _time_of_day_columns(days: Times, named: dict[str, Column], table: ParsedTable) -> list[Column]:
    """A clock, or the hour, minute and second, where the dates are whole days that need them."""
    present = {column.number for column in table.columns}
    clock = next((column for column in table.columns if _kind(column) == "clock"), None)
    hour, *later = (named.get(part) for part in ("hour", "minute", "second"))
    if not hour or hour.number not in present:
        hour = next((each for each in table.columns if each.is_numeric and words_of(each) == "time"), None)
    if not (clock or hour) or (days.astype("datetime64[D]") < days).any():
        return []
    days_repeat = not np.diff(days).all()
    if clock and (days_repeat or re.search("time|hour|utc|zeit|^$", words_of(clock))):
        return [clock]
    return [hour, *filter(None, later)] if hour and days_repeat else []


def _add_time_of_day(days: Times, columns: list[Column], table: ParsedTable) -> Times:
    if not columns:
        return days
    table.use_as_time(*columns)
    table.notes.add(f"The time of day is {listed(column.label for column in columns)}.")
    if len(columns) == 1 and _kind(clock := columns[0]) == "clock":
        clocks = parse_clocks(clock.values, table)
        return days + require_dates(clocks, clock, "is not a time of day. Correct it.")
    return days + split_dates.time_of_day(split_dates.ordered_parts(columns, "hour"))


def _count_rows(table: ParsedTable) -> Axis:
    table.refuse_options("there is no time column", "time_kind", "date_order", "date_format")
    step, unit = table.options.time_step, table.options.time_unit
    unit = unit or ("time unit" if step else "step")
    table.notes.add(
        f"There is no time column: rows are {step or 1:g} {unit} apart, oldest first.", "time_step", step or 1
    )
    return np.arange(len(table.columns[0].values)) * (step or 1.0), {"units": unit}
