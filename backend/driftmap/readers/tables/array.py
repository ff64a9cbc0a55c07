"""A NumPy ``.npy`` file as the columns of a table."""

from pathlib import Path

import numpy as np
import pandas as pd

from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.readers.tables.table import TOO_LARGE, Column, ParsedTable


def is_array(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(6) == np.lib.format.MAGIC_PREFIX


def read_array(path: Path, table: ParsedTable) -> None:
    """Fill in the table's columns. Python objects are refused, because loading them can run code."""
    cure = "Save a series, or a table with a row for each time, as plain numbers; save a grid as NetCDF."
    try:
        array = np.load(path, mmap_mode="r").squeeze()
    except ValueError as error:
        raise InputError(f"The NumPy array cannot be read ({error}). {cure}") from None
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2) or len(array) < max(array.shape[-1], 1):
        raise InputError(f"It is a NumPy array of {array.dtype} with the shape {array.shape}. {cure}")
    limits.require_at_most(len(array), limits.MAX_ROWS, "Rows", TOO_LARGE)
    limits.require_at_most(array.size, limits.MAX_TEXT_CELLS, "Cells", TOO_LARGE)
    limits.require_at_most(array[0].size, limits.MAX_COLUMNS, "Columns", TOO_LARGE)
    rows = pd.RangeIndex(1, len(array) + 1)
    for number, values in enumerate(array.reshape(len(array), -1).T, 1):
        table.columns.append(Column(number, "", "", pd.Series(np.array(values, float), rows)))
