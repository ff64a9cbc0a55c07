"""Results as CSV: one row for each combination of coordinates, with units in the header."""

import numpy as np
import pandas as pd
import xarray as xr

from driftmap.axes import dates
from driftmap.axes.step import has_dates
from driftmap.core.labels import is_synthetic, short_name
from driftmap.writers.cf import AXES

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(text: str) -> str:
    """Text that a spreadsheet will show and not run."""
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text


def to_csv(view: xr.Dataset | xr.DataArray, header: bool = True) -> str:
    """Coordinates come first, and a missing value is an empty cell. Synthetic data says so in every row."""
    dataset = view if isinstance(view, xr.Dataset) else view.to_dataset(name=view.name or "value")
    dimensions = dict.fromkeys(name for each in dataset for name in dataset.variables[each].dims)
    sizes = {name: dataset.sizes[name] for name in dimensions | dict.fromkeys(dataset.dims)}
    names = dict.fromkeys([*sizes, *dataset.coords, *dataset.data_vars])
    # ``dataset[name]`` looks through every variable, which would make a wide table's cost quadratic.
    arrays = (
        xr.DataArray(dataset.variables[n], name=n) if n in dataset.data_vars else dataset[n] for n in names
    )
    columns = {_heading(array): _cells(array).set_dims(sizes).values.ravel() for array in arrays}
    table = pd.DataFrame(columns)
    if note := _reduction(view):
        table["note"] = note
    if is_synthetic(dataset):
        table["data"] = "synthetic"
    return table.to_csv(index=False, header=header, lineterminator="\r\n")


def _reduction(view: xr.Dataset | xr.DataArray) -> str:
    """How a view was averaged or thinned to suit a chart, if it was."""
    steps, states = view.attrs.get("steps_per_row", 1), view.attrs.get("states_per_group", 1)
    if steps > 1:
        return f"mean of up to {steps} steps from this time"
    if states > 1:
        return f"states in groups of {states}"
    total = view.attrs.get("total_points", 0)
    return f"thinned from {total} points" if total > max(view.sizes.values(), default=1) else ""


def _heading(column: xr.DataArray) -> str:
    units = AXES.get(str(column.name), column.attrs).get("units")
    name = short_name(column.name, column.attrs.get("long_name"))
    return as_text(f"{name} [{units}]" if units else name)


def _cells(column: xr.DataArray) -> xr.Variable:
    if column.dtype.kind in "UTO" and all(isinstance(value, str) for value in column.values.flat):
        texts = [as_text(str(value)) for value in column.values.flat]
    elif has_dates(column):
        texts = dates.labels(column)
    else:
        return column.variable
    return xr.Variable(column.dims, np.array(texts, object).reshape(column.shape))
