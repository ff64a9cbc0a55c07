"""Rows into time order, with one row for each time."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftmap.core.errors import InputError
from driftmap.readers.tables.dates import Times
from driftmap.readers.tables.table import Column, ParsedTable


def put_in_order(times: Times, frame: pd.DataFrame, table: ParsedTable) -> tuple[Times, pd.DataFrame]:
    """Sort the rows and merge repeated times. ``frame`` holds the values, indexed by line number."""
    if (untimed := ~np.isfinite(times)).any():
        lost = frame.index[untimed & frame.notna().any(axis=1)]
        if untimed.all():
            raise InputError("No row has a time. Choose the right column with time_column.", "time_column")
        if lost.size:
            table.notes.add(
                f"Rows with no time are left out: {lost.nunique():,}, the first on line {lost[0]}."
            )
        times, frame = times[~untimed], frame[~untimed]
    if (times[1:] > times[:-1]).all():
        return times, frame
    times, frame = _collapse_staircase(times, frame, table)
    if (times[1:] < times[:-1]).any():
        is_reversed = (times[1:] <= times[:-1]).all()
        table.notes.add(
            f"The rows are {'newest first' if is_reversed else 'out of order'}, and were sorted by time."
        )
        is_falling = is_reversed and (times[1:] < times[:-1]).all()  # then a view will do
        order = slice(None, None, -1) if is_falling else np.argsort(times, kind="stable")
        times, frame = times[order], frame.iloc[order]
    return _merge_repeats(times, frame, table)


def _equal_or_missing(first: pd.DataFrame, second: pd.DataFrame) -> NDArray[np.bool_]:
    left, right = first.to_numpy(), second.to_numpy()
    return (left == right) | (np.isnan(left) & np.isnan(right))


def _collapse_staircase(times: Times, frame: pd.DataFrame, table: ParsedTable) -> tuple[Times, pd.DataFrame]:
    """Keep one row per interval where, as in ice-core files, each value stands at both its ends."""
    for start in (0, 1):  # an excerpt may open with the bottom of an interval
        end = start + (len(times) - start) // 2 * 2
        tops, bottoms = times[start:end:2], times[start + 1 : end : 2]
        if tops.size < 3 or np.mean(tops[1:] == bottoms[:-1]) < 0.9 or np.mean(tops == bottoms) > 0.1:
            continue
        upper, lower = frame.iloc[start:end:2], frame.iloc[start + 1 : end : 2]
        is_doubled = _equal_or_missing(upper, lower).mean(axis=0) > 0.99
        if (is_doubled & (upper.nunique() > 1)).any():
            table.notes.add(
                "Every value is written twice, at the top and the bottom of its interval. "
                "It is kept once, at the interval's middle."
            )
            return tops + (bottoms - tops) / 2, (upper + lower.to_numpy()) / 2
    return times, frame


def _merge_repeats(times: Times, frame: pd.DataFrame, table: ParsedTable) -> tuple[Times, pd.DataFrame]:
    repeated = np.flatnonzero(times[1:] == times[:-1])
    if not repeated.size:
        return times, frame
    differing = repeated[~_equal_or_missing(frame.iloc[repeated], frame.iloc[repeated + 1]).all(axis=1)]
    keep = table.options.repeats
    if differing.size and not keep:
        raise _repeats_error(times, frame.index, differing, table)
    kept = f"the {keep} of each is kept" if differing.size else "the copies are dropped"
    table.notes.add(f"Rows that repeat a time ({repeated.size:,}): {kept}.", "repeats", keep)
    merged = frame.groupby(times, sort=False).agg(keep or "first")
    return merged.index.to_numpy(), merged


def _repeats_error(
    times: Times, lines: "pd.Index[int]", differing: NDArray[np.intp], table: ParsedTable
) -> InputError:
    row = differing[0]
    time = pd.Timestamp(times[row]) if times.dtype.kind == "M" else f"{times[row]:.10g}"
    problem = f"Lines {lines[row]} and {lines[row + 1]} have the same time, {time}, and different values."
    counted = 'If the rows are evenly spaced, set time_column to "none" and give time_step.'
    places = "If the table holds several places, give each its own column, or save a grid as NetCDF."
    is_systematic = differing.size > max(1, times.size // 4) and lines.is_unique
    if is_systematic and (label := _label(times[:100_000], lines[:100_000], table)):
        # A mean over the months of each year, or over places, would pass for the series itself.
        parts = ",".join(column.key for column in (*table.time_columns, label))
        return InputError(
            f"{problem} Such rows differ in {label.label}. If that is the next of year, month, day, hour and "
            f'minute, set time_column to "{parts}". {counted} {places}',
            "time_column",
        )
    repeats = 'If they measure the same thing, set repeats to "mean", "first" or "last".'
    return InputError(f"{problem} {repeats} {counted} {places}", "repeats")


def _label(times: Times, lines: "pd.Index[int]", table: ParsedTable) -> Column | None:
    """A column of a few names or whole numbers that tells apart rows of one time."""
    repeats = pd.Index(times).duplicated().sum()
    for column in sorted(table.columns + table.text_columns, key=lambda column: column.number):
        cells = column.values.loc[lines]
        is_label = cells.nunique() < cells.size and not (column.is_numeric and (cells % 1 != 0).any())
        if is_label and pd.MultiIndex.from_arrays([times, cells]).duplicated().sum() < 0.99 * repeats:
            return column
    return None
