"""The rows of a table through ``pandas.read_csv``, in blocks, to bound its memory and use every core."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.readers.tables.cells import MISSING_WORDS, split
from driftmap.readers.tables.table import TOO_LARGE, excerpt

BLOCK_LENGTH = 2**21


@dataclass(frozen=True)
class Block:
    start: int
    end: int
    first_line: int
    lines: int


@dataclass(frozen=True)
class Parser:
    """Columns in ``texts`` stay text. Those in ``dated`` become dates, unless one of theirs is faulty."""

    separator: str
    width: int
    decimal: str | None
    texts: set[int]
    dated: set[int]
    first_line: int

    def parse(self, body: str) -> pd.DataFrame:
        """A row for each line, indexed by line number."""
        blocks = list(self._blocks(body))
        lines = sum(block.lines for block in blocks)
        limits.require_at_most(lines, limits.MAX_ROWS, "Rows", TOO_LARGE)
        limits.require_at_most(lines * self.width, limits.MAX_TEXT_CELLS, "Cells", TOO_LARGE)
        if len(blocks) == 1:
            return self._parse_block(body, blocks[0])
        from driftmap.core.threads import map_in_threads  # slow to import, so only for a large table

        frames = map_in_threads(lambda block: self._parse_block(body, block), blocks)
        return _joined(frames, pd.RangeIndex(self.first_line, self.first_line + lines))

    def _blocks(self, body: str) -> Iterator[Block]:
        start, line = 0, self.first_line
        while start < len(body):
            end = body.find("\n", start + BLOCK_LENGTH) + 1 or len(body)
            yield (block := Block(start, end, line, _count_lines(body[start:end])))
            start, line = end, line + block.lines

    def _parse_block(self, body: str, block: Block) -> pd.DataFrame:
        text = body[block.start : block.end]
        # pandas would take the surplus cells of a first row for an index.
        if (cells := len(split(text[: text.index("\n")], self.separator))) > self.width:
            raise self._too_wide(text, block, 0, cells)
        try:
            frame = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=r"\s+" if self.separator == " " else self.separator,
                names=range(self.width),
                header=None,
                dtype=dict.fromkeys(self.texts, object),
                parse_dates=sorted(self.dated),
                date_format="ISO8601",
                decimal="," if self.decimal == "comma" and self.separator != "," else ".",
                na_values=list(MISSING_WORDS),
                skip_blank_lines=False,
                skipinitialspace=" " in text,  # it slows pandas by a sixth
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
                raise self._too_wide(text, block, int(found[1]) - 1, int(found[2])) from None
            frame = pd.DataFrame()
        if len(frame) != block.lines:
            offset = next((at for at, line in enumerate(text.split("\n")) if line.count('"') % 2), 0)
            raise InputError(
                f"Line {block.first_line + offset} opens a quote that it does not close. "
                "Keep each row on one line."
            )
        return frame.set_axis(pd.RangeIndex(block.first_line, block.first_line + block.lines))

    def _too_wide(self, text: str, block: Block, offset: int, cells: int) -> InputError:
        line = excerpt(text.split("\n")[offset])
        return InputError(
            f"Line {block.first_line + offset} ({line!r}) has {cells} cells, and the table has {self.width} "
            "columns. Correct it, or quote a cell that holds the separator."
        )


def _count_lines(text: str) -> int:
    """The number of line breaks, several times faster than ``str.count``."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))


def _joined(frames: Iterable[pd.DataFrame], lines: pd.RangeIndex) -> pd.DataFrame:
    """Join the blocks in preallocated columns: ``pandas.concat`` would hold them all twice."""
    columns: dict[Any, NDArray[Any]] = {}
    start = texts = 0
    for frame in frames:
        for place, cells in frame.items():
            values = _plain_values(cells)
            if place not in columns:
                columns[place] = np.empty(len(lines), values.dtype)
            if values.dtype != columns[place].dtype:
                # The caller reads such a column again, as text.
                columns[place] = np.broadcast_to(False, len(lines))
                continue
            columns[place][start : start + len(frame)] = values
            texts += len(set(values)) if values.dtype == object else 0
        what = "Count of different texts, such as dates not written as 2024-01-31"
        limits.require_at_most(texts, limits.MAX_TEXTS, what, TOO_LARGE)
        start += len(frame)
    series = {place: pd.Series(values, lines, values.dtype, copy=False) for place, values in columns.items()}
    return pd.DataFrame(series, copy=False)


def _plain_values(cells: "pd.Series[Any]") -> NDArray[Any]:
    if cells.dtype.kind == "M":
        return (cells.dt.tz_convert(None) if cells.dt.tz else cells).to_numpy("datetime64[us]")
    return cells.to_numpy(float if cells.dtype.kind in "fiu" else object)
