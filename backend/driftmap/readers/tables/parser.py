"""The rows of a table through ``pandas.read_csv``."""

import io
import re
import warnings

import pandas as pd

from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.readers.tables.cells import MISSING_WORDS
from driftmap.readers.tables.layout import Layout
from driftmap.readers.tables.table import TOO_LARGE, excerpt


class _Stream(io.StringIO):
    """Text as a file, without the copy that ``StringIO`` makes."""

    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0

    def read(self, size: int | None = None, /) -> str:
        start, self.position = self.position, self.position + (size or len(self.text))
        return self.text[start : self.position]


def parse_rows(
    layout: Layout, width: int, decimal: str | None, texts: set[int], dated: set[int]
) -> pd.DataFrame:
    """A row for each line, indexed by line number.

    Columns in ``texts`` stay text, and those in ``dated`` become dates. A column that pandas converts only
    in part is parsed again as text.
    """
    body, separator = layout.body, layout.schema.separator
    lines = body.count("\n")
    limits.require_at_most(lines, limits.MAX_ROWS, "Rows", TOO_LARGE)
    limits.require_at_most(lines * width, limits.MAX_TEXT_CELLS, "Cells", TOO_LARGE)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                _Stream(body),
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                header=None,
                dtype=dict.fromkeys(texts, object),
                parse_dates=sorted(dated),
                date_format="ISO8601",
                decimal="," if decimal == "comma" and separator != "," else ".",
                na_values=list(MISSING_WORDS),
                skip_blank_lines=False,
                skipinitialspace=" " in body,  # it slows pandas by a sixth
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
            offset = int(found[1]) - 1
            line = excerpt(body.split("\n", offset + 1)[offset])
            raise InputError(
                f"Line {layout.first_line + offset} ({line!r}) has {found[2]} cells, and the table has "
                f"{width} columns. Correct it, or quote a cell that holds the separator."
            ) from None
        frame = pd.DataFrame()
    if len(frame) != lines:
        offset = next((at for at, line in enumerate(body.split("\n")) if line.count('"') % 2), 0)
        raise InputError(
            f"Line {layout.first_line + offset} opens a quote that it does not close. Close it, or remove it."
        )
    if mixed := {place for place in range(width) if frame[place].dtype.kind not in "fiuM"} - texts:
        del frame
        return parse_rows(layout, width, decimal, texts | mixed, dated - mixed)
    if lines * len(texts) > limits.MAX_TEXTS:
        what = "Count of different texts, such as dates not written as 2024-01-31"
        limits.require_at_most(
            sum(frame[place].nunique() for place in texts), limits.MAX_TEXTS, what, TOO_LARGE
        )
    return frame.set_axis(pd.RangeIndex(layout.first_line, layout.first_line + lines))
