"""The names and units of a table's columns."""

import re
from collections import Counter

from driftmap.core.errors import InputError
from driftmap.readers.tables.cells import COMMENT, CONTINUED, filled_width, is_blank, split
from driftmap.readers.tables.layout import RULE, Layout
from driftmap.readers.tables.schema import TableSchema
from driftmap.readers.tables.table import ParsedTable, excerpt

MOST_HEADER_LINES = 4
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%‰°^].*|.*[a-z] ?-[123]\b.*|deg.*|units?|-|1"
    r"|[kcm]?m|m?s|sec|[hk]?pa|mb(ar)?|k|c|pp[mbt]v?|psu"
    r"|per ?mil+e?|percent|usd|eur|utc|yyyy-.*|ft|kts?|kg|k?yrs? ?(bp|b2k)|years? (bp|b2k)|ka( bp)?",
    re.IGNORECASE,
)
_TIME_NAME = re.compile(r"date|time|year|\bage\b|\byy", re.IGNORECASE)
_STARTS_WITH_TIME = re.compile(
    r"\W*(date|datum|time|year(?!ly)|yy|age|day|dec(?!ad|emb)|(yr?|t|jahr|jaar|ann[eé]e|a[nñ]o|zeit|fecha)(?![a-z]))",
    re.IGNORECASE,
)
_SENTENCE = re.compile(
    r"\b(the|of|from|and|are|is|was|were|by|with|for|this|these|not|series)( |$)|[a-z]{3}[.!]$|://"
)
_DESCRIBED = re.compile(r"#\s*([^\s:]+) \[([^\]]*)\]\s*([^\[]*)")
_SPACED_NAME = re.compile(r"[^\s(\[]*[(\[][^)\]]*[)\]]\S*|\S+")


def read_header(layout: Layout, table: ParsedTable) -> list[tuple[str, str]]:
    """Each column's name and unit; nothing if the table has no header."""
    wanted = table.options.header_line
    rows = {} if wanted == 0 else _header_rows(layout, wanted)
    has_several = max(map(filled_width, layout.schema.rows)) > 1
    is_title = has_several and not wanted and all(filled_width(row) == 1 for row in rows.values())
    if not rows or is_title:
        table.notes.add(
            f"No line names the columns; the data starts on line {layout.first_line}.", "header_line", 0
        )
        return []
    line = wanted or _line_of_names(rows, layout.schema.width)
    table.notes.add(
        f"Line {line} names the columns; the data starts on line {layout.first_line}.", "header_line", line
    )
    names = rows[line]
    if not wanted:
        _require_plain_header(layout, line, names)
    units = next((row for at, row in rows.items() if at > line and _are_units(row, names)), [])
    for row in rows.values():
        if row is not units and filled_width(row) <= layout.schema.width:
            names = [name or _cell(row, place) for place, name in enumerate(names)]
    groups = split(layout.above[line - 2], layout.schema.separator) if line > 1 else []
    parted = [_split_unit(name, _cell(units, place)) for place, name in enumerate(names)]
    counts = Counter(name for name, _ in parted)
    kept = [name if counts[name] == 1 else whole for (name, _), whole in zip(parted, names, strict=True)]
    return list(zip(_disambiguate(kept, groups), (unit for _, unit in parted), strict=True))


def parse_description(line: str) -> tuple[str, ...] | None:
    """Name, unit and description from the KNMI Climate Explorer's "# PDO [1] Pacific Decadal Oscillation"."""
    match = _DESCRIBED.fullmatch(line.strip()[:500])
    return match.groups() if match and not _TIME_NAME.search(match[1]) else None


def _require_plain_header(layout: Layout, line: int, names: list[str]) -> None:
    """Ask about a line that may as well be a faulty row, or a title."""
    schema, text = layout.schema, layout.above[line - 1]
    fractions = sum(bool(re.fullmatch(r"-?\d*\.\d+", name)) for name in names)
    if 2 * fractions >= len(names) and not any(map(_TIME_NAME.search, names)):
        doubt = "mixes words and numbers. Correct it if it is data"
    elif (
        _is_spaced_as_prose(text, names, schema)
        and _opens_with_dates(schema)
        and not _STARTS_WITH_TIME.match(text)
    ):
        doubt = "may be a title. Set header_line to 0 if it is"
    else:
        return
    cure = f"or set header_line to {line} if it names the columns"
    raise InputError(f"Line {line} ({excerpt(text)!r}) {doubt}, {cure}.", "header_line")


def _cell(row: list[str], place: int) -> str:
    return row[place] if place < len(row) else ""


def _header_rows(layout: Layout, wanted: int | None) -> dict[int, list[str]]:
    """The lines just above the data that have a cell for each column, by line number."""
    rows: dict[int, list[str]] = {}
    schema, follows_remark = layout.schema, False
    for number in range(layout.first_line - 1, (wanted or 1) - 1, -1):
        line = layout.above[number - 1]
        comment = COMMENT.match(line)
        bare = line[comment.end() if comment else 0 :]
        if RULE.fullmatch(bare) or is_blank(bare) or line.startswith("```"):
            if rows and not wanted and line != CONTINUED:
                break
            continue
        is_remark = (
            comment and number != wanted and (re.search(r"::|: | = ", bare) or parse_description(line))
        )
        cells = None if is_remark else _header_cells(bare, schema)
        if cells and not wanted and _is_prose(bare, cells, schema, bool(comment), follows_remark):
            follows_remark = True
            if rows or not comment:
                break
        elif cells is not None:
            rows[number] = cells
        elif number == wanted or (not rows and not comment and _is_short_header(bare, layout, number)):
            raise InputError(
                f"Line {number} ({excerpt(line)!r}) has {len(split(bare, schema.separator))} names, but the "
                f"rows have {schema.width} cells. Put quotes around numbers that hold commas, or set "
                "header_line to the line of column names (0 if there is none).",
                "header_line",
            )
        elif not wanted and (rows or not comment or layout.first_line - number > 50):
            break
        else:
            follows_remark = True
        if not wanted and (
            len(rows) == MOST_HEADER_LINES or (cells and schema.width == 1 and not _are_units(cells, []))
        ):
            break
    # Comments above an uncommented header are prose, whatever their length.
    uncommented = {at: row for at, row in rows.items() if not COMMENT.match(layout.above[at - 1])}
    return dict(sorted((rows if wanted else uncommented or rows).items()))


def _is_prose(
    line: str, cells: list[str], schema: TableSchema, is_comment: bool, follows_remark: bool
) -> bool:
    """Whether a line is a title or a sentence, which has a word for each column only by chance."""
    line = line.strip()
    is_spaced_as_prose = _is_spaced_as_prose(line, cells, schema)
    if is_spaced_as_prose and _SENTENCE.search(line):
        return True
    if not is_comment or any(map(_STARTS_WITH_TIME.match, cells[: schema.key + 2])):
        return False
    if follows_remark or _SENTENCE.search(line):
        return True
    if schema.width == 1:
        return len(_split_unit(line, "")[0].split()) > 3
    if _are_units(cells, []):
        return False
    return _opens_with_dates(schema) or (is_spaced_as_prose and bool(re.match(r"[A-Z][a-z]+ [a-z]{3}", line)))


def _is_spaced_as_prose(line: str, cells: list[str], schema: TableSchema) -> bool:
    return schema.separator == " " and line.strip() == " ".join(cells)


def _opens_with_dates(schema: TableSchema) -> bool:
    """Whether the first column holds dates or years, whatever it is called."""
    are_years = all(re.fullmatch(r"(1[6-9]|20)\d\d(\.\d+)?", row[0]) for row in schema.rows)
    return schema.kinds[0] == "date" or are_years


def _is_short_header(line: str, layout: Layout, number: int) -> bool:
    separator = layout.schema.separator
    is_adjacent = number == layout.first_line - 1
    return separator == "," and is_adjacent and filled_width(split(line, separator)) > 1 and ", " not in line


def _header_cells(line: str, schema: TableSchema) -> list[str] | None:
    """A line's cells, if they can stand over the columns."""
    width = max(1, min(map(filled_width, schema.rows)))
    if schema.separator != " ":
        cells = split(line, schema.separator)
        if len(cells) >= Counter(map(filled_width, schema.rows)).most_common(1)[0][0]:
            return cells
        spellings = [cells]
    else:
        words = split(line, " ") if '"' in line else [word.rstrip(",") for word in _SPACED_NAME.findall(line)]
        with_units = _SPACED_NAME.findall(re.sub(r"(?<=\S) (?=[(\[])", "\0", line))
        spellings = [
            words,
            [word.replace("\0", " ") for word in with_units],
            re.split(r"\s\s+|\t", line.strip()),
        ]
        spellings.append([cell.strip() for cell in line.split(",")])
        for cells in spellings:
            if len(cells) in (schema.width, width, max(map(len, schema.rows))):
                return cells
        if words[:2] == ["YYYY", "MM"]:  # NDBC's header of 2000 names a column that its rows lack
            return words
    for cells in spellings:
        if len(cells) == schema.width - 1 and "clock" in schema.kinds and schema.separator == " ":
            place = schema.kinds.index("clock")
            return [*cells[:place], "", *cells[place:]]
        if (
            len(cells) == schema.width - 1
            and line.startswith('"')
            and (schema.kinds[0] != "date" or not _TIME_NAME.search(cells[0]))
        ):
            return ["", *cells]  # R leaves the row names without a header
    return None


def _are_units(row: list[str], names: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    known = sum(bool(_UNIT.fullmatch(cell)) for cell in filled)
    is_ticker = len(set(filled[1:])) == 1 and filled[0] == "Ticker"
    return row is not names and not is_ticker and 3 * known >= len(filled)


def _line_of_names(rows: dict[int, list[str]], width: int) -> int:
    """The line with the most different cells that are not units; among equals, one that names a time."""

    def merit(line: int) -> tuple[int, bool, int]:
        names = {
            cell for cell in rows[line][:width] if cell and not _UNIT.fullmatch(_split_unit(cell, "")[0])
        }
        is_units = line != min(rows) and _are_units(rows[line], []) and not _TIME_NAME.search(rows[line][0])
        return 0 if is_units else len(names), any(map(_TIME_NAME.search, names)), line

    return max(rows, key=merit)


def _split_unit(name: str, unit: str) -> tuple[str, str]:
    """Split "Flux (W/m2)" into a name and a unit."""
    if unit:
        bracketed = _BRACKETED.fullmatch(unit)
        return name, bracketed[2] if bracketed and not bracketed[1] else unit
    match = _BRACKETED.fullmatch(name[:200])
    is_function = match and name[len(match[1])] == "(" and not _UNIT.fullmatch(match[2])  # x(t), ln(Ca)
    return (match[1], match[2].strip()) if match and match[1] and not is_function else (name, "")


def _disambiguate(names: list[str], groups: list[str]) -> list[str]:
    """Qualify a repeated name by the column before each (NINO3 ANOM), or else by the groups above."""
    counts, told = Counter(names), list(names)
    groups = [group for group in groups if group]
    for repeated in (name for name, count in counts.items() if name and count > 1):
        places = [place for place, name in enumerate(names) if name == repeated]
        before = [names[place - 1] for place in places if place and counts[names[place - 1]] == 1]
        owners = before if len(before) == len(places) else groups
        if len(owners) == len(places):
            for place, owner in zip(places, owners, strict=True):
                told[place] = f"{owner}_{repeated}"
    return told
