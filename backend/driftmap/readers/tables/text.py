"""A file as text, with each row on one line."""

import re
from pathlib import Path

from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.readers.tables.cells import CONTINUED
from driftmap.readers.tables.table import TOO_LARGE, ParsedTable

_ENCODINGS = (
    'Set encoding to the one that it was saved in: "cp1252" for most Western files from Windows, '
    'or "utf-16" for "Unicode text" from a spreadsheet.'
)
# Without these, a line that closes its quotes is a run of pairs: a test ten times quicker than the search.
_OTHER_BYTES = bytes(set(range(256)) - set(b'"\n'))
# A line that is no comment and leaves a quoted cell open, with the lines up to the end of its row.
_BROKEN_ROW = re.compile(
    r'^(?![#%!])[^"\n]*+(?:"[^"\n]*+"[^"\n]*+)*+(?<![^\n,;\t| "])'
    r'(?:"[^"]*+"(?![^\n,;\t| "])[^"\n]*+)++$',
    re.MULTILINE,
)


def read_text(path: Path, table: ParsedTable) -> str:
    """The text, which ends in a line break. Its lines keep their numbers."""
    limits.require_at_most(path.stat().st_size, limits.MAX_TEXT_BYTES, "Bytes", TOO_LARGE)
    encoding = table.options.encoding
    try:
        text = path.read_text("utf-8-sig" if encoding == "utf-8" else encoding)
    except UnicodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1 if isinstance(error, UnicodeDecodeError) else 1
        raise InputError(f"Line {line} is not text in {encoding}. {_ENCODINGS}", "encoding") from None
    if (zero := text.find("\0")) >= 0:
        line = text.count("\n", 0, zero) + 1
        raise InputError(
            f"Line {line} holds a zero byte, so this is neither NetCDF, GRIB, Zarr, a workbook nor text in "
            f"{encoding}. If it is a damaged table, remove the byte. {_ENCODINGS}",
            "encoding",
        )
    if '"' in text and b'"' in text.encode().translate(None, _OTHER_BYTES).replace(b'""', b""):
        text, broken = _BROKEN_ROW.subn(_on_one_line, text)
        if broken:
            line = text.count("\n", 0, text.find(CONTINUED))
            table.notes.add(f"Line breaks in quoted cells, as on line {line}, are read as spaces.")
    return text if text.endswith("\n") else text + "\n"


def _on_one_line(row: re.Match[str]) -> str:
    return row[0].replace("\n", " ") + f"\n{CONTINUED}" * row[0].count("\n")
