"""Numbers as people write them: decimal commas, thousands marks, currency signs."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from driftmap.core.errors import InputError
from driftmap.readers.tables.cells import kind_of, normalise
from driftmap.readers.tables.schema import TableSchema
from driftmap.readers.tables.table import Column, ParsedTable

_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SYMBOLS = str.maketrans("dD", "ee", "$€£¥%* '")
_WRITTEN_WITH = {
    "point": re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?"),
    "comma": re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?"),
}
_TO_PYTHON = {"point": str.maketrans("", "", ","), "comma": str.maketrans(",", ".", ".")}


def find_decimal(schema: TableSchema, table: ParsedTable) -> str | None:
    """The table's decimal mark, if the user or the sampled rows settle it."""
    if table.options.decimal:
        return table.options.decimal
    cells = [_strip_symbols(cell) for row in schema.rows for cell in row if kind_of(cell) == "number"]
    if decimal := _unambiguous_mark(cells):
        return decimal
    dotted = [cell for cell in cells if "." in cell]
    if dotted and schema.separator == ";":
        # Where semicolons part the columns, 1.234 beside 987 is as likely to be a thousand and more.
        for place in range(schema.width):
            column = [row[place] for row in schema.rows if place < len(row)]
            has_small_integer = any(re.fullmatch(r"-?\d{1,3}", cell) for cell in column)
            if has_small_integer and any(map(_AMBIGUOUS.fullmatch, column)):
                return "unsure"
        table.notes.add(f"The point in {dotted[0]} is a decimal mark.", "decimal", "point")
    return "point" if dotted and not any("," in cell for cell in cells) else None


def _strip_symbols(cell: str) -> str:
    return normalise(cell).translate(_SYMBOLS)


def _unambiguous_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first number that can be read in only one way."""
    for cell in cells:
        marks = [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
    return None


def convert_to_numbers(column: Column, decimal: str | None, table: ParsedTable) -> None:
    """Turn a column of text into floats if it mostly holds numbers. Any other cell in it is an error."""
    present = column.values.dropna()
    sampled = [kind_of(cell) for cell in present.iloc[:: 1 + len(present) // 200]]
    numbers = sampled.count("number")
    others = len(sampled) - numbers - sampled.count("missing") - sampled.count("blank")
    if 4 * numbers < others:
        return
    places, cells = pd.factorize(column.values)
    kinds = [kind_of(cell) for cell in cells]
    bare = [_strip_symbols(cell) if kind == "number" else "" for cell, kind in zip(cells, kinds, strict=True)]
    mark = table.options.decimal or _unambiguous_mark(bare) or decimal
    values = np.full(len(cells) + 1, np.nan)  # the last stands for the empty cells, whose place is -1

    def where(place: int) -> str:
        return column.at(column.first(places == place))

    for place, (cell, kind) in enumerate(zip(bare, kinds, strict=True)):
        if kind in ("blank", "missing"):
            continue
        if kind != "number":
            raise InputError(
                f"{where(place)} is not a number. Correct it, or empty the cell if it is missing."
            )
        if mark not in _WRITTEN_WITH and _AMBIGUOUS.fullmatch(cell):
            raise InputError(
                f"{where(place)} may have a decimal mark or a thousands mark. "
                'Set decimal to "point" or "comma".',
                "decimal",
            )
        used = mark if mark in _WRITTEN_WITH else "point"
        if not _WRITTEN_WITH[used].fullmatch(cell):
            raise InputError(
                f"{where(place)} is not a number with a decimal {used}. Correct it, or set decimal.",
                "decimal",
            )
        values[place] = float(cell.translate(_TO_PYTHON[used]))
    column.values = pd.Series(values[places], column.values.index)
    if mark == "comma":
        table.notes.add("Numbers have a decimal comma.", "decimal", "comma")
