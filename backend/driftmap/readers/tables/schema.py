"""A table's separator and column types, inferred from a sample of its lines."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import zip_longest

from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.readers.tables.cells import COMMENT, SEPARATORS, Kind, is_value, kind_of, split
from driftmap.readers.tables.table import TOO_LARGE

SAMPLED_LINES = 120
SAMPLED_BYTES = 50_000
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class TableSchema:
    """The separator, each column's usual kind of cell, and the sampled rows."""

    separator: str
    kinds: list[Kind]
    rows: list[list[str]]

    @property
    def width(self) -> int:
        return len(self.kinds)

    @property
    def key(self) -> int:
        """The first column that holds values, which is usually the time."""
        return next((place for place, kind in enumerate(self.kinds) if is_value(kind)), 0)

    def is_row(self, line: str) -> bool:
        """Whether a line is a row of data, rather than a title, a header or a footer."""
        if COMMENT.match(line):
            return False
        cells = split(line, self.separator)
        found = [kind_of(cell) for cell, kind in zip(cells, self.kinds, strict=False) if kind != "word"]
        key = kind_of(cells[self.key]) if self.key < len(cells) else "blank"
        values, words = sum(map(is_value, found)), found.count("word")
        if not is_value(key):
            return words == 0 and (values > 0 or key == "missing")
        if len(cells) == 1 < self.width:
            return False
        return self.kinds[self.key] == "date" if key == "date" else values >= words


def infer_schema(text: str, separator: str | None) -> TableSchema:
    lines = [line for line in _sample(text) if not COMMENT.match(line)]
    separator = separator or _guess_separator(lines)
    rows = [cells for line in lines if _share_of_digits_read(cells := split(line, separator)) > 0]
    rows = [cells for cells in rows if _share_of_digits_read(cells) > 0.9] or rows
    if not rows:
        raise InputError(
            "It holds no rows of numbers. Driftmap reads NetCDF, GRIB, Zarr, workbooks and text tables; "
            "if this is a table, check that it has data below its header, or set separator."
        )
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: widths[width] * min(width, 3))  # a footer's lone numbers count less
    limits.require_at_most(max(widths), limits.MAX_COLUMNS, "Columns", TOO_LARGE)
    rows = [cells for cells in rows if 2 * len(cells) > width]
    columns = list(zip_longest(*rows, fillvalue=""))[:width]
    schema = TableSchema(separator, [_usual_kind(column) for column in columns], rows)
    # Prose can hold numbers too, but not where the rows have their first.
    fitting = (schema.kinds[schema.key], "blank", "missing")
    return replace(
        schema, rows=[row for row in rows if kind_of("".join(row[schema.key : schema.key + 1])) in fitting]
    )


def _sample(text: str) -> list[str]:
    """Whole lines, spread evenly over the text."""
    count = SAMPLED_LINES if len(text) > 20_000 else len(text) // 2 + 1
    lines: list[str] = []
    end, size = -1, 0
    for position in range(0, len(text), 1 + len(text) // count):
        if position > end and (size < SAMPLED_BYTES or len(lines) < 10):
            start, end = text.rfind("\n", 0, position) + 1, text.index("\n", position)
            limits.require_at_most(end - start, limits.MAX_LINE_LENGTH, "Characters in one line", TOO_LARGE)
            lines.append(text[start:end])
            size += end - start
    return lines[:: 1 + len(lines) // (2 * SAMPLED_LINES)]


def _share_of_digits_read(cells: list[str]) -> float:
    """The share of a line's digits that stand in cells that read as values."""
    digits = [len(_DIGIT.findall(cell)) for cell in cells]
    read = sum(count for count, cell in zip(digits, cells, strict=True) if count and is_value(kind_of(cell)))
    return read / max(1, sum(digits))


def _guess_separator(lines: list[str]) -> str:
    """Each line votes for the separator that reads most of its digits as values. Prose counts less."""
    votes: Counter[str] = Counter()
    for line in lines:
        present = [mark for mark in SEPARATORS.values() if mark in line.strip(" ")]
        scores = {mark: _share_of_digits_read(split(line, mark)) for mark in present or ["\t"]}
        if "\t" in line:
            scores.setdefault(" ", _share_of_digits_read(split(line, " ")))
        best = max(scores, key=scores.__getitem__)
        is_prose = best == " " and sum(kind_of(word) == "word" for word in line.split()) > 1
        votes[best] += round(100 * scores[best] * (0.1 if is_prose or not present else 1))
    winner = max(votes, key=votes.__getitem__, default="\t")
    if winner == " ":
        # Spaces also part the words of a date in an unknown form, and then leave "2001,0.5" in one piece.
        spaces_fit = any(_share_of_digits_read(split(line, " ")) == 1 for line in lines)
        witnesses = lines if spaces_fit else lines[len(lines) // 2 :]
        if not (spaces_fit and _DIGIT.search(lines[0])):
            return next((mark for mark in ";|," if all(mark in line for line in witnesses)), " ")
    if winner == "\t":
        rows = [line for line in lines if _share_of_digits_read(split(line, " ")) == 1]
        by_tabs, by_spaces = ({len(split(line, mark)) for line in rows} for mark in "\t ")
        if len(by_tabs) > 1 == len(by_spaces):  # tabs that only align the columns
            return " "
    return winner


def _usual_kind(cells: tuple[str, ...]) -> Kind:
    counts = Counter(kind for cell in cells if (kind := kind_of(cell)) not in ("blank", "missing"))
    return max(counts, key=lambda kind: (counts[kind], kind != "word"), default="blank")
