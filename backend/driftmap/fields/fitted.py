"""A stored table of coefficients on its data. The method that made the table says how to read it."""

from collections.abc import Iterator
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.core.arrays import Indices, Singles
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.core.lazy import lazy_variable
from driftmap.core.parameters import choose
from driftmap.fields import methods
from driftmap.fields.binning.curves import Rows
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.methods.base import BOUNDS, ESTIMATED, OptionalView
from driftmap.fields.uncertainty.intervals import confidence_intervals


class FittedField:
    """Drift and diffusion of a field. Maps are made on request, so a long record needs no dense cube.

    ``table`` and ``data`` may both be lazy. ``data`` may cover more time than the table.
    """

    def __init__(self, table: xr.Dataset, data: xr.DataArray) -> None:
        self.table: xr.Dataset = table
        self.data = cut_to_table(data, table)
        self.method = methods.method_of(table)
        self.curves = self.method.curves(table)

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

    @cached_property
    def cell_numbers(self) -> xr.DataArray:
        """Each cell's position in a flattened map, on the data's grid. One series is cell 0."""
        coords = {dim: self.data[dim] for dim in self.data.dims[1:]}
        shape = self.data.shape[1:]
        return xr.DataArray(np.arange(prod(shape)).reshape(shape), coords, list(coords))

    @property
    def coefficients(self) -> list[str]:
        """The drift and diffusion, and the ends of their intervals if the table has them."""
        return [name for name in ESTIMATED + BOUNDS if name in self.table]

    @property
    def value_attrs(self) -> dict[str, str]:
        """The attributes of an axis of the data's values."""
        attrs = self.table.attrs
        return {"long_name": attrs["variable_long_name"], "units": attrs["variable_units"]}

    @cached_property
    def record(self) -> FieldRecord:
        return FieldRecord.of(self.data)

    def supports(self, view: OptionalView) -> bool:
        """Whether this result's method gives one of the views that not all do."""
        return self.method.supports(view)

    def require(self, view: OptionalView) -> None:
        """Refuse a view that this result's method does not give, and name the methods that do."""
        if not self.supports(view):
            others = ", ".join(other.name() for other in methods.FIELD_METHODS if other.supports(view))
            refusal = f"The {self.method.method} method gives no {view}. Use a method that does: {others}."
            raise InputError(refusal, "method")

    def evaluate(
        self, name: str, rows: Rows, cells: Indices, values: NDArray[np.floating], **options: Any
    ) -> Singles:
        """A coefficient, or a quantity of the method's own, at values of some times and cells.

        ``rows`` are the times along the first axis of ``values``; ``cells`` are the others' ``cell_numbers``.
        """
        known = dict.fromkeys([*self.coefficients, *self.method.quantities])
        choose(known, name, "coefficient", "coefficient")
        return self.method.evaluate(self.curves, name, rows, cells, values, **options)

    def maps(self) -> xr.Dataset:
        """The coefficients on the data's own dimensions. Lazy: select first, then take ``.values``."""

        def read(name: str, start: int, stop: int) -> Singles:
            rows = slice(start, stop)
            return self.evaluate(name, rows, self.cell_numbers.values, self.data.variable[rows].values)

        dims, shape, mark = self.data.dims, self.data.shape, synthetic_mark(self.table)
        variables = {
            name: lazy_variable(dims, shape, partial(read, name), attrs=self.table[name].attrs | mark)
            for name in self.coefficients
        }
        return xr.Dataset(variables, self.data.coords, dict(self.table.attrs))

    def intervals(self, time: Any = None, level: float = 0.9) -> xr.Dataset:
        """Both coefficients at one date, against the value ``x``, with intervals by the block jackknife."""
        self.require("intervals")
        if not 0.5 <= level <= 0.999:
            raise InputError(f"The level {level:g} is not between 0.5 and 0.999. Try 0.9.", "level")
        index = 0 if time is None else dates.locate(self.time, time)
        rows = slice(index, index + 1)
        found = confidence_intervals(self.curves, self.record, self.method.refit, rows, level)
        x = found.pop("nodes")
        used = np.isfinite(x) & np.isfinite(found["drift"])
        variables = {
            name: ("x", values[used], self.table[name.split("_")[0]].attrs) for name, values in found.items()
        }
        attrs = dict(self.table.attrs) | {"level": level, "when": dates.label(self.time, index)}
        return xr.Dataset(variables, {"x": ("x", x[used], self.value_attrs)}, attrs)

    def transition_matrix(self, index: int, max_states: int | None = None) -> xr.DataArray:
        """The share of each state's increments that end in each state, over one time's window.

        Past ``max_states``, neighbouring states are merged, and each group is labelled by its mean value.
        """
        self.require("transitions")
        centres = self.curves.centres(index)
        if not centres.size:
            raise self.no_increment(index)
        merged = -(-centres.size // (max_states or centres.size))
        group = np.arange(centres.size) // merged
        size = group[-1] + 1
        counts = np.zeros((size, size))
        for frames, valid in self.window_frames(index):
            pairs = np.stack([frames[:-1][valid], frames[1:][valid]])
            before, after = group.take(self.curves.states([index], pairs[None])[0], mode="clip")
            counts += np.bincount(before * size + after, minlength=counts.size).reshape(size, size)
        x = np.bincount(group, centres) / np.bincount(group)
        return xr.DataArray(
            counts / np.maximum(1, counts.sum(axis=1, keepdims=True)),
            {dim: (dim, x, self.value_attrs) for dim in ("state", "next_state")},
            ("state", "next_state"),
            "probability",
            {"long_name": "Transition probability", "units": "1", "states_per_group": merged},
        )

    def window_frames(self, index: int) -> Iterator[tuple[Singles, NDArray[np.bool_]]]:
        """One time's window in blocks: frames on ``(time, cell)``, and a mask of their valid increments."""
        pooled = self.record.window(range(self.time.size)[index], int(self.table.attrs["window"]))
        for steps in self.record.blocks(pooled):
            frames, joined = self.record.increments(steps)
            yield frames, np.isfinite(np.diff(frames, axis=0)) & joined[:, None]

    def no_increment(self, index: int) -> InputError:
        when = dates.label(self.time, index)
        return InputError(f"No increment was seen there at {when}. Choose another time.", "time")


def cut_to_table(data: xr.DataArray, table: xr.Dataset) -> xr.DataArray:
    """The part of ``data`` that a table was estimated from."""
    length = table.sizes["time"]
    if data.sizes["time"] == length:
        return data
    first: Any = data.indexes["time"].get_indexer(table.indexes["time"][:1], method="nearest")[0]
    if first + length > data.sizes["time"]:
        raise InputError("The data does not cover the table's times. Give the data that it was made from.")
    return data.isel(time=slice(first, first + length))
