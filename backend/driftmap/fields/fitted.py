"""A table of coefficients over ``(time, state)``, and the maps that it gives on its data."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from driftmap.axes.dates import label, locate
from driftmap.core.arrays import Singles
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.core.lazy import blocks, lazy_variable
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.states import float32_edges, look_up, midpoints
from driftmap.fields.uncertainty.intervals import bounds

Rows = slice | NDArray[np.integer] | list[int]

EVERYTHING = slice(None)
COEFFICIENTS = ("drift", "diffusion", "drift_lower", "drift_upper", "diffusion_lower", "diffusion_upper")


class FittedField:
    """Drift and diffusion of a field. Maps are made on request, so a long record needs no dense cube.

    ``table`` and ``data`` may both be lazy. ``data`` may cover more time than the table.
    """

    def __init__(self, table: xr.Dataset, data: xr.DataArray) -> None:
        self.table = table
        self.data = cut_to_table(data, table)

    def __repr__(self) -> str:
        attrs = self.table.attrs
        return (
            f"<{type(self).__name__} of {attrs['variable']}: {attrs['method']}, K {attrs['K']}, "
            f"window {attrs['window']}, step {attrs['step']}, {self.time.size} times, "
            f"effective sample size {attrs['effective_sample_size']}>"
        )

    @property
    def time(self) -> xr.DataArray:
        return self.data["time"]

    @property
    def coefficients(self) -> list[str]:
        """The names that can be mapped."""
        return [name for name in COEFFICIENTS if name in self.table]

    def maps(self) -> xr.Dataset:
        """The coefficients on the data's own dimensions. Lazy: select first, then take ``.values``."""

        def read(name: str, start: int, stop: int) -> Singles:
            return self.block(name, slice(start, stop))

        variables = {
            name: lazy_variable(
                list(map(str, self.data.dims)),
                self.data.shape,
                partial(read, name),
                attrs=self.table[name].attrs | synthetic_mark(self.table),
            )
            for name in self.coefficients
        }
        return xr.Dataset(variables, self.data.coords, dict(self.table.attrs))

    def apply(self, coefficient: str, rows: Rows, values: ArrayLike) -> Singles:
        """A coefficient at any ``values``, whose first axis goes with those ``rows`` of the table."""
        if coefficient not in self.coefficients:
            known = ", ".join(self.coefficients)
            raise InputError(
                f"There is no coefficient {coefficient!r}. Choose one of: {known}.", "coefficient"
            )
        table = self.table.variables[coefficient]
        knots = "nodes" if "node" in table.dims else None
        return self.apply_table(table[rows].values, rows, values, coefficient.startswith("diffusion"), knots)

    def apply_table(
        self, table: ArrayLike, rows: Rows, values: ArrayLike, squared: bool = False, knots: str | None = None
    ) -> Singles:
        """Like ``apply``, for any quantity on ``(rows, state)``. Between knots its square may be the line."""
        x, by_state = np.ascontiguousarray(values, np.float32), np.ascontiguousarray(table, np.float32)
        if len(x) != len(by_state):
            raise InputError(
                f"There are {len(x)} rows of values for {len(by_state)} times. Give one for each."
            )
        if not x.size:
            return x.copy()
        mapped = look_up(
            x.reshape(len(x), -1), self.edges(rows, knots), by_state, "knots" in self.table, squared
        )
        return mapped.reshape(x.shape)

    def states(self, rows: Rows, values: ArrayLike) -> NDArray[np.int64]:
        """The state that each value falls in (between knots, the lower one's); -1 for a missing value."""
        x = np.ascontiguousarray(values, np.float32)
        numbers = np.tile(np.arange(self.table.sizes["state"], dtype=np.float32), (len(x), 1))
        found = look_up(x.reshape(len(x), -1), self.edges(rows), numbers, False, False)
        return np.nan_to_num(found, nan=-1).astype(np.int64).reshape(x.shape)

    def window(self, index: int) -> slice:
        """The increments that one time's estimate pools, each by the index of the time at which it starts."""
        index = range(self.time.size)[index]
        first, stop = self._windows
        return slice(int(first[index]), int(stop[index])) if index < first.size else slice(index, index)

    def frame(self, coefficient: str, index: int) -> Singles:
        """One time's map."""
        index = range(self.time.size)[index]
        return self.block(coefficient, slice(index, index + 1))[0]

    def block(
        self, coefficient: str, rows: Rows, lat: slice = EVERYTHING, lon: slice = EVERYTHING
    ) -> Singles:
        """The maps of some times, in a box of cell indices."""
        return self.apply(coefficient, rows, self.data.variable[(rows, lat, lon)[: self.data.ndim]].values)

    def series(self, *cell: int) -> xr.Dataset:
        """``value`` and the coefficients over time at a cell, given by its latitude and longitude index."""
        point = self.data[(EVERYTHING, *cell)].compute()
        variables = {"value": point.variable}
        for name in self.coefficients:
            parts = [self.apply(name, rows, point.values[rows]) for rows in blocks(self.table[name].shape)]
            variables[name] = xr.Variable("time", np.concatenate(parts), self.table[name].attrs)
        return xr.Dataset(variables, point.coords, dict(self.table.attrs))

    def positions(self, index: int) -> NDArray[np.float64]:
        """The value that each state stands for at one time: its midpoint or its knot. NaN if it is unused."""
        if "knots" in self.table:
            return self.table.variables["knots"][index].values.astype(float)
        edges = self.table.variables["edges"]
        return midpoints((edges[index] if "time" in edges.dims else edges).values)

    def edges(self, rows: Rows, name: str | None = None) -> Singles:
        """The edges or knots of some rows. Edges that serve the whole period come as a single row."""
        edges = self.table.variables[name or ("knots" if "knots" in self.table else "edges")]
        return np.ascontiguousarray(edges[rows].values) if "time" in edges.dims else self._shared_edges

    def intervals(self, time: Any = None, level: float = 0.9) -> xr.Dataset:
        """Both coefficients at one date, against the value ``x``, with intervals by the block jackknife."""
        if not 0.5 <= level <= 0.999:
            raise InputError(f"The level {level:g} is not between 0.5 and 0.999. Try 0.9.", "level")
        index = 0 if time is None else locate(self.time, time)
        found = {name: values[0] for name, values in bounds(self, slice(index, index + 1), level).items()}
        x = found.pop("nodes")
        used = np.isfinite(x) & np.isfinite(found["drift"])
        variables = {
            name: ("x", values[used], self.table[name.split("_")[0]].attrs) for name, values in found.items()
        }
        described = {
            "long_name": self.table.attrs["variable_long_name"],
            "units": self.table.attrs.get("variable_units", ""),
        }
        attrs = dict(self.table.attrs) | {"level": level, "when": label(self.time, index)}
        return xr.Dataset(variables, {"x": ("x", x[used], described)}, attrs)

    def transition_matrix(self, index: int) -> xr.DataArray:
        """The share of each state's increments that end in each state, over one time's window."""
        if self.table.attrs["method"] != "nonparametric":
            raise InputError("Only the nonparametric method has a transition matrix.", "method")
        values = self.positions(index)
        matrix = self.count_transitions(index, np.arange(values.size))
        return xr.DataArray(
            matrix / np.maximum(1, matrix.sum(axis=1, keepdims=True)),
            coords={"state": values, "next_state": values},
            dims=("state", "next_state"),
            name="probability",
            attrs={"long_name": "Transition probability", "units": "1"},
        )

    def count_transitions(self, index: int, group_of_state: NDArray[np.intp]) -> NDArray[np.float64]:
        """How many increments in one time's window run from each group of states to each."""
        size, last = int(group_of_state[-1]) + 1, group_of_state.size - 1
        counts = np.zeros(size * size)
        for pairs in self.window_pairs(index):
            before, after = group_of_state[np.minimum(self.states([index], pairs[None])[0], last)]
            counts += np.bincount(before * size + after, minlength=counts.size)
        return counts.reshape(size, size)

    def window_pairs(self, index: int) -> Iterator[Singles]:
        """The increments that one time pools, in blocks: a row of starting values over a row of ends."""
        pooled = self.window(index)
        for steps in self.record.blocks(pooled.start, pooled.stop):
            frames, joined = self.record.increments(steps)
            valid = np.isfinite(np.diff(frames, axis=0)) & joined[:, None]
            yield np.stack([frames[:-1][valid], frames[1:][valid]])

    @cached_property
    def record(self) -> FieldRecord:
        return FieldRecord.of(self.data)

    @cached_property
    def _windows(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        return self.record.windows(int(self.table.attrs["window"]))

    @cached_property
    def _shared_edges(self) -> Singles:
        return float32_edges(np.array(self.table.variables["edges"].values, float))[None]


def cut_to_table(data: xr.DataArray, table: xr.Dataset) -> xr.DataArray:
    """The part of ``data`` that a table was estimated from."""
    length = table.sizes["time"]
    if data.sizes["time"] == length:
        return data
    first: Any = data.indexes["time"].get_indexer(table.indexes["time"][:1], method="nearest")[0]
    if first + length > data.sizes["time"]:
        raise InputError("The data does not cover the table's times. Give the data that it was made from.")
    return data.isel(time=slice(first, first + length))
