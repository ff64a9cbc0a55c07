"""The columns of a table, between parsing its text and making a dataset."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftmap.core.errors import InputError
from driftmap.readers.assumptions import Notes
from driftmap.readers.tables.options import TableOptions

TOO_LARGE = "Keep only the rows and columns that you need, or save the data as NetCDF."


@dataclass
class Column:
    """``values`` are floats, dates or text, indexed by line number. ``name`` may be empty."""

    number: int
    name: str
    unit: str
    values: "pd.Series[Any]"
    description: str = ""

    @property
    def label(self) -> str:
        return f"column {self.name!r}" if self.name else f"column {self.number}"

    @property
    def key(self) -> str:
        """What ``time_column`` calls it."""
        return self.name if self.name and "," not in self.name else str(self.number)

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind == "f"

    @property
    def is_dates(self) -> bool:
        return self.values.dtype.kind == "M"

    def first(self, where: NDArray[np.bool_]) -> int:
        """The line of the first cell that is marked."""
        return int(self.values.index[int(where.argmax())])

    def at(self, line: Any) -> str:
        """Where a cell is and what it holds, to open a message."""
        value = self.values.loc[[line]].iloc[0]
        shown = f"{value:.14g}" if self.is_numeric else repr(excerpt(str(value)))
        return f"Line {line}, {self.label}: {shown}"


@dataclass
class ParsedTable:
    """The columns so far, the text above and below the rows (``remarks``), and what was assumed."""

    options: TableOptions
    columns: list[Column] = field(default_factory=list)
    time_columns: list[Column] = field(default_factory=list)
    text_columns: list[Column] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)

    def remove(self, *used: Column) -> None:
        numbers = {column.number for column in used}
        self.columns = [column for column in self.columns if column.number not in numbers]

    def use_as_time(self, *used: Column) -> None:
        self.time_columns += used
        self.remove(*used)

    def refuse_options(self, reason: str, *names: str) -> None:
        """Refuse any of these options that is set, because it would do nothing."""
        for name in names:
            if getattr(self.options, name) != TableOptions.model_fields[name].default:
                raise InputError(f"{name} does not apply, because {reason}. Leave it out.", name)


def excerpt(text: str, length: int = 60) -> str:
    text = " ".join(text[: 10 * length].split())
    return text if len(text) <= length else text[: length - 1] + "…"
