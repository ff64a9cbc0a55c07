"""A table file as a dataset."""

import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from driftmap.axes.coordinates import DIMENSIONS
from driftmap.core.errors import InputError, listed
from driftmap.readers.assumptions import with_assumptions
from driftmap.readers.tables.array import is_array, read_array
from driftmap.readers.tables.columns import read_columns
from driftmap.readers.tables.header import parse_description
from driftmap.readers.tables.layout import find_layout
from driftmap.readers.tables.missing import mask_missing
from driftmap.readers.tables.options import TableOptions
from driftmap.readers.tables.ordering import put_in_order
from driftmap.readers.tables.table import Column, ParsedTable
from driftmap.readers.tables.text import read_text
from driftmap.readers.tables.time_axis import take_time
from driftmap.readers.tables.workbook import is_workbook, sheet_text


def read_table(path: Path, options: TableOptions, name: str | None = None) -> xr.Dataset:
    """One variable for each column of numbers, on an ascending ``time``. ``name`` is the file's."""
    name = name or path.name
    try:
        return _read(path, Path(name).stem, ParsedTable(options))
    except InputError as error:
        raise type(error)(f"{name}: {error}", error.field) from None


def _read(path: Path, stem: str, table: ParsedTable) -> xr.Dataset:
    if is_array(path):
        unused = ("sheet", "header_line", "separator", "decimal", "encoding")
        table.refuse_options("it is a NumPy array", *unused)
        read_array(path, table)
    elif is_workbook(path):
        table.refuse_options("it is a workbook", "separator", "encoding")
        read_columns(find_layout(sheet_text(path, table) or "\n", table, "\t"), table, is_sheet=True)
    else:
        table.refuse_options("it is text, not a workbook", "sheet")
        read_columns(find_layout(read_text(path, table), table), table)
    times, time_attrs = take_time(table, stem)
    _keep_numbers(table)
    mask_missing(table)
    _describe_lone_column(table)
    names = _variable_names(table.columns)
    lines = table.columns[0].values.index
    values = {name: column.values.to_numpy() for name, column in zip(names, table.columns, strict=True)}
    times, frame = put_in_order(times, pd.DataFrame(values, lines, copy=False), table)
    variables = {
        name: ("time", frame[name].to_numpy(), _attrs(name, column))
        for name, column in zip(names, table.columns, strict=True)
    }
    dataset = xr.Dataset(variables, {"time": ("time", times, time_attrs)})
    return with_assumptions(dataset, table.notes)


def _keep_numbers(table: ParsedTable) -> None:
    if texts := [column for column in table.columns if not column.is_numeric]:
        table.notes.add(f"Text is left out: {listed(column.label for column in texts)}.")
        table.remove(*texts)
        table.text_columns = texts
    if len(table.columns) > 1 and _is_row_index(table.columns[0]) and table.columns[1].name:
        table.remove(table.columns[0])
    if not table.columns:
        raise InputError(
            'It has no column of numbers beside the time. Check separator, or set time_column to "none".',
            "time_column",
        )


def _is_row_index(column: Column) -> bool:
    """Whether this is the unnamed column of row numbers that pandas and R write."""
    return not column.name and column.values.iloc[0] in (0, 1) and bool((np.diff(column.values) == 1).all())


def _describe_lone_column(table: ParsedTable) -> None:
    column = table.columns[0]
    descriptions = [found for line in table.remarks if (found := parse_description(line))]
    if len(table.columns) == 1 and descriptions and not column.name:
        column.name, column.unit, column.description = descriptions[-1]


def _variable_names(columns: list[Column]) -> list[str]:
    """The file's own names, changed only as far as NetCDF demands."""
    names: list[str] = []
    for column in columns:
        name = unicodedata.normalize("NFC", " ".join(column.name.split())).replace("/", "_")
        name = re.sub(r"^\W+|[\[\]<>\x00-\x1f\x7f]", "", name)[:60].strip()
        name = name or ("value" if len(columns) == 1 else f"column_{column.number}")
        while name in names or name in DIMENSIONS:
            name = f"{name}_{column.number}"
        names.append(name)
    return names


def _attrs(name: str, column: Column) -> dict[str, str]:
    units = {"units": column.unit} if column.unit else {}
    return {"long_name": column.description or column.name or name} | units
