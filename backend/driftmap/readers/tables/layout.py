"""Where a table's rows begin and end among the titles, comments and footers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.readers.tables.cells import COMMENT, CONTINUED, SEPARATORS, is_blank, is_value, kind_of, split
from driftmap.readers.tables.schema import TableSchema, infer_schema
from driftmap.readers.tables.table import TOO_LARGE, ParsedTable, excerpt

SCANNED_LENGTH = 2**18
RULE = re.compile(r"[-=_*~+|:\s]*[-=_*~]{3}[-=_*~+|:\s]*")
# The end of the line before one that is a comment, or in which no cell starts with a digit.
_BEFORE_TEXT_LINE = re.compile(r"\n(?![-\d]\d|\d|\n)(?=[ \t]*[#%!/`]|(?!(?:[^\n]*?[ \t,;|\"])??[-+$]?\.?\d))")


@dataclass(frozen=True)
class Layout:
    """``body`` holds the rows, with every other line among them emptied so that line numbers hold."""

    schema: TableSchema
    above: list[str]
    body: str
    below: list[str]

    @property
    def first_line(self) -> int:
        return len(self.above) + 1


def find_layout(text: str, table: ParsedTable, separator: str | None = None) -> Layout:
    """Separate the rows from the text around them. ``text`` must end in a line break."""
    options = table.options
    above, start = _lines_from(text, options.header_line or 0)
    separator = separator or SEPARATORS.get(options.separator or "")
    schema = infer_schema(text[start:], separator)
    while not _is_first_row(line := _line_at(text, start), schema, above, table):
        above.append(line)
        start += len(line) + 1
        if start >= len(text) or len(above) > limits.MAX_LINES_AROUND:
            raise InputError(
                "No row of data was found. Name the line that holds the column names with header_line.",
                "header_line",
            )
    if separator is None and _is_one_column_with_commas(schema, above):
        if options.decimal == "comma" or (options.decimal is None and any(map(str.strip, above))):
            return find_layout(text, table, "\t")
        if options.decimal is None:
            raise InputError(
                f"Line {len(above) + 1}: {excerpt(line)!r} may be one number or two. Set decimal to "
                '"comma" for one, or "point" for two.',
                "decimal",
            )
    end = _find_end(text, start, schema)
    below = text[end:].splitlines()
    layout = _clear_interruptions(Layout(schema, above, text[start:end], below), table)
    if footer := [line for line in below if not is_blank(line)]:
        table.notes.add(f"The text below the last row, from {excerpt(footer[0])!r} on, is not data.")
    return layout


def _line_at(text: str, start: int) -> str:
    end = text.index("\n", start)
    limits.require_at_most(end - start, limits.MAX_LINE_LENGTH, "Characters in one line", TOO_LARGE)
    return text[start:end]


def _lines_from(text: str, count: int) -> tuple[list[str], int]:
    lines, start = [], 0
    for _ in range(count):
        lines.append(_line_at(text, start))
        start += len(lines[-1]) + 1
        if start >= len(text):
            raise InputError(f"There are no rows below line {count}. Check header_line.", "header_line")
    return lines, start


def _is_first_row(line: str, schema: TableSchema, above: list[str], table: ParsedTable) -> bool:
    cells = split(line, schema.separator)
    kinds = [kind_of(cell) for cell in cells]
    if 2 * len(cells) <= schema.width and (schema.separator == " " or len(cells) < 2):
        return False  # such as the first and last year, which open a NOAA PSL file
    if COMMENT.match(line) or RULE.fullmatch(line) or schema.key >= len(cells):
        return False
    if not set("".join(cells)) - {"-"}:  # a row of units that has none
        return False
    if not schema.is_row(line):
        header = split(above[-1], schema.separator) if above else []
        under_header = len(header) == len(cells) and all(kind_of(cell) == "word" for cell in header)
        return under_header and _is_faulty_row(line, schema)
    if table.options.header_line is None and (
        _is_header_of_years(cells) or (not any(above) and _is_header_of_numbers(cells, schema))
    ):
        return False
    return not is_value(kinds[schema.key]) or kinds[schema.key] == schema.kinds[schema.key]


def _is_faulty_row(line: str, schema: TableSchema) -> bool:
    """Whether a line is a row with a mistyped first cell, which must not pass for a header or footer."""
    cells = split(line, schema.separator)
    if len(cells) != schema.width or COMMENT.match(line) or not any(map(str.isdigit, cells[schema.key])):
        return False
    return 2 * sum(is_value(kind_of(cell)) for cell in cells) >= schema.width > 1


def _is_header_of_years(cells: list[str]) -> bool:
    """Whether the cells are a label and consecutive years, as in "Month, 2001, 2002"."""
    years = [int(cell) for cell in cells[1:] if re.fullmatch(r"[12]\d{3}", cell)]
    is_run = len(years) == len(cells) - 1 > 1 and years == list(range(years[0], years[0] + len(years)))
    return is_run and kind_of(cells[0]) in ("word", "blank")


def _is_header_of_numbers(cells: list[str], schema: TableSchema) -> bool:
    """Whether the cells are the names 0, 1, 2 that pandas gives to unnamed columns."""
    names = cells[1:] if cells[0] == "" else cells
    others = [row[-1] for row in schema.rows if row != cells]
    is_count = names == [str(number) for number in range(len(names))]
    return is_count and (cells[0] == "" or (len(names) > 1 and all("." in cell for cell in others)))


def _is_one_column_with_commas(schema: TableSchema, above: list[str]) -> bool:
    if schema.separator != "," or schema.width != 2 or any("," in line for line in above[-2:]):
        return False
    if not all(re.fullmatch(r"-?\d+,\d+", ",".join(row)) for row in schema.rows):
        return False
    firsts = [int(row[0]) for row in schema.rows]
    return firsts != sorted(set(firsts))


def _find_end(text: str, start: int, schema: TableSchema) -> int:
    if schema.separator == " " and schema.width >= 13:
        # NOAA PSL closes the rows with the missing-value code; free text follows it.
        code = re.compile(r"\n[ \t]*(?:-[\d.]+|9[\d.]+)[ \t]*\n").search(text, max(start, len(text) - 10_000))
        if code:
            return code.start() + 1
    end = len(text)
    for _ in range(limits.MAX_LINES_AROUND):
        last = max(start, text.rfind("\n", 0, end - 1) + 1)
        line = _line_at(text, last)
        is_row = schema.is_row(line) and not RULE.fullmatch(line)
        if last == start or is_row or _is_faulty_row(line, schema):
            break
        end = last
    return end


def _clear_interruptions(layout: Layout, table: ParsedTable) -> Layout:
    """Empty the comments and repeated headers among the rows, and stop at a second table."""
    body, schema = layout.body, layout.schema
    skipped = {line.strip() for line in layout.above}
    verdicts: dict[str, bool] = {}
    kept, position = [], 0
    for start in _non_numeric_lines(body):
        line = _line_at(body, start)
        if line not in verdicts:
            verdicts[line] = schema.is_row(line) or (bool(line.strip(" " + CONTINUED)) and is_blank(line))
        if verdicts[line]:
            continue
        kept.append(body[position:start])
        position = start + len(line)
        if not (line.strip() in skipped or not line.strip() or COMMENT.match(line) or RULE.fullmatch(line)):
            _note_second_table(layout, start, table)
            return replace(layout, body="".join(kept))
    return replace(layout, body="".join([*kept, body[position:]])) if kept else layout


def _non_numeric_lines(body: str) -> Iterator[int]:
    """Where each comment or line without numbers starts. The slow search skips blocks that have none."""
    start = 0
    while start < len(body) - 1:
        end = body.find("\n", start + SCANNED_LENGTH) + 1 or len(body)
        codes = np.frombuffer(body[start:end].encode(), np.uint8)
        opening = np.flatnonzero(codes[:-1] == ord("\n")) + 1
        first = codes[opening]
        first = codes[opening + ((first == ord("-")) | (first == ord('"')))]
        if ((first < ord("0")) | (first > ord("9"))).any():
            matches = _BEFORE_TEXT_LINE.finditer(body, start, end)
            yield from (match.end() for match in matches if match.end() < end)
        start = end - 1


def _note_second_table(layout: Layout, start: int, table: ParsedTable) -> None:
    body, schema = layout.body, layout.schema
    number = layout.first_line + body.count("\n", 0, start)
    following = body[start : start + 10_000].split("\n")
    offset = next((offset for offset, line in enumerate(following) if schema.is_row(line)), 0)
    opening, reopening = (split(line, schema.separator) for line in (_line_at(body, 0), following[offset]))
    first, again = ("".join(cells[: schema.key + 1]) for cells in (opening, reopening))
    has_header = offset > 1 and following[offset - 1] in layout.above[-1:]
    # It covers the same times again, or other kinds of time: years below months.
    if schema.width == 1 or not (first == again or (has_header and len(first) != len(again))):
        raise InputError(
            f"Line {number}: {excerpt(following[0])!r} stands among the rows but is not one. Correct it or "
            "remove it; if the table starts further down, give the line of its column names as header_line.",
            "header_line",
        )
    table.notes.add(
        f"Only the first table is read. Another starts at {excerpt(following[0])!r}: "
        f"its column names are on line {number + offset - 1}.",
        "header_line",
    )
