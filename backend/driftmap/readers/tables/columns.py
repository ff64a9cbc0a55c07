"""From the text of a table to its columns."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.readers.tables.cells import FUSED_MINUS, SEPARATORS, split
from driftmap.readers.tables.header import read_header
from driftmap.readers.tables.layout import Layout
from driftmap.readers.tables.numbers import convert_to_numbers, find_decimal
from driftmap.readers.tables.parser import parse_rows
from driftmap.readers.tables.schema import TableSchema
from driftmap.readers.tables.table import TOO_LARGE, Column, ParsedTable, excerpt

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:[\d.]+)?(Z|\+00:00)?)?")
_LINE = re.compile(r".*\n")
_WORD = re.compile(r"\S+")


def read_columns(layout: Layout, table: ParsedTable, *, is_sheet: bool = False) -> None:
    """Fill in the table's columns and remarks."""
    schema = layout.schema
    header = read_header(layout, table)
    decimal = find_decimal(schema, table)
    if schema.separator == " ":
        layout = replace(layout, body=FUSED_MINUS.sub(" -", layout.body))
    opening = split(layout.body[: layout.body.index("\n")], schema.separator)
    width = max(len(header), len(opening), *map(len, schema.rows))
    limits.require_at_most(width, limits.MAX_COLUMNS, "Columns", TOO_LARGE)
    as_text = {place for place, kind in enumerate(schema.kinds) if kind in ("date", "clock", "word")}
    if decimal == "unsure" or table.options.date_format:
        as_text = set(range(width))
    dated = set() if table.options.date_format else {place for place in as_text if _is_iso(schema, place)}
    frame = parse_rows(layout, width, decimal, as_text - dated, dated)
    if schema.separator == " " and (aligned := _fill_blanks(frame, layout)):
        del frame
        frame = parse_rows(replace(layout, body=aligned), width, decimal, as_text - dated, dated)
    frame = _without_empty_lines(frame, layout.body, table)
    table.remarks = [*layout.above, *layout.below]
    for place in range(width):
        name, unit = header[place] if place < len(header) else ("", "")
        column = Column(place + 1, name, unit, frame[place])
        if not name and not column.values.notna().any():
            continue
        if header and place >= len(header):
            raise InputError(
                f"{column.at(column.values.first_valid_index())} stands beyond the {len(header)} named "
                "columns. Name its column, or put quotes around a cell that holds the separator."
            )
        if column.values.dtype.kind in "iu":
            column.values = column.values.astype(float)
        elif column.values.dtype.kind not in "fM" and not (
            table.options.date_format and _is_dated(column, table)
        ):
            convert_to_numbers(column, decimal, table)
        table.columns.append(column)
    if decimal == "comma":
        table.notes.add("Numbers have a decimal comma.", "decimal", "comma")
    if not is_sheet and len(table.columns) > 1:
        word = next(word for word, mark in SEPARATORS.items() if mark == schema.separator)
        table.notes.add(f"Columns are separated by {word}s.", "separator", word)


def _is_iso(schema: TableSchema, place: int) -> bool:
    """Whether a column holds ISO 8601 dates, which pandas parses several times faster than text."""
    return all(place < len(row) and _ISO.fullmatch(row[place]) for row in schema.rows)


def _is_dated(column: Column, table: ParsedTable) -> bool:
    """Whether this is the column that ``date_format`` describes."""
    if chosen := table.options.time_column:
        return chosen.casefold() in (column.name.casefold(), str(column.number))
    return column.number == 1 or bool(re.search("date|time", column.name, re.IGNORECASE))


def _fill_blanks(frame: pd.DataFrame, layout: Layout) -> str | None:
    """Write NaN in the empty cells of a space-separated table, found by alignment. None if it has none."""
    body, width = layout.body, layout.schema.width
    is_short = frame[width - 1].isna().to_numpy()
    if not is_short.any():
        return None
    full = next((line[0] for line in _LINE.finditer(body) if len(line[0].split()) == width), "")
    parts, position = [], 0
    for offset, line in compress(enumerate(_LINE.finditer(body)), is_short.tobytes()):
        words = line[0].split()
        if not 0 < len(words) < width:
            continue
        if placed := _align(line[0], full):
            if placed[: len(words)] != words:
                parts += [body[position : line.start()], " ".join(placed), "\n"]
                position = line.end()
        elif width < 13 or offset not in (0, len(frame) - 1) or not _is_latest(offset, frame):
            raise InputError(
                f"Line {layout.first_line + offset} ({excerpt(line[0])!r}) has {len(words)} of {width} "
                "cells, and nothing shows which are empty. Write NaN in their place."
            )
    return "".join([*parts, body[position:]]) if parts else None


def _align(line: str, full: str) -> list[str] | None:
    """A short line's cells under those of a full one, if they share their right or their left edges."""
    for edge in (re.Match.end, re.Match.start) if "  " in full else ():
        words = {edge(word): word[0] for word in _WORD.finditer(line)}
        edges = [edge(word) for word in _WORD.finditer(full)]
        if words.keys() <= set(edges):
            return [words.get(place, "NaN") for place in edges]
    return None


def _is_latest(offset: int, frame: pd.DataFrame) -> bool:
    """Whether a row is the present year of a year-by-month table, whose last months are yet to come."""
    return frame[0].dtype.kind in "fi" and frame[0].iloc[offset] == frame[0].max()


def _without_empty_lines(frame: pd.DataFrame, body: str, table: ParsedTable) -> pd.DataFrame:
    if not frame[0].hasnans or "\n\n" not in body:
        return frame
    is_empty = np.diff(np.flatnonzero(np.frombuffer(body.encode(), np.uint8) == ord("\n")), prepend=-1) == 1
    if frame.shape[1] == 1:
        table.notes.add(
            f"Empty lines, such as line {frame.index[int(is_empty.argmax())]}, are skipped. "
            "If they stand for missing values, write NaN in them."
        )
    return frame[~is_empty]
