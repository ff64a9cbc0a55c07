"""A stored table of coefficients on its data. The method that made the table says how to read it."""

from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.axes.grid import Grid, cell_of, is_grid, same_grid
from driftmap.axes.step import find_step
from driftmap.core.arrays import Indices, Singles
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.core.lazy import Key, derive, shared
from driftmap.core.parameters import choose
from driftmap.fields import methods
from driftmap.fields.binning.curves import Evaluate, Rows
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.lineage import with_lineage
from driftmap.fields.methods.base import (
    BOUNDS,
    ESTIMATED,
    ByState,
    OptionalView,
    coefficient_attrs,
    cut_to_table,
)
from driftmap.figures.words import mid_sentence
from driftmap.readers import as_analysis_ready

FEWEST_WORKING_VALUES = 128


class FittedField:
    """Drift and diffusion of a field. Maps are made on request, so a long record needs no dense cube.

    ``table`` and ``data`` may both be lazy. ``data`` may cover more time than the table.
    """

    def __init__(self, table: xr.Dataset, data: xr.DataArray) -> None:
        self.table: xr.Dataset = table
        self.data = cut_to_table(data, table)
        self.inputs: tuple[xr.DataArray, ...] = (self.data,)
        self.method = methods.method_of(table)
        self.model = self.method.read(table)

    def __repr__(self) -> str:
        attrs = self.table.attrs
        facts = [attrs["method"], f"step {attrs['step']}", f"{self.time.size} times"]
        facts += [f"{mid_sentence(label)} {text}" for label, text in self.method.summary(attrs).items()]
        return f"<{type(self).__name__} of {attrs['variable']}: {', '.join(facts)}>"

    def __str__(self) -> str:
        return "\n".join(filter(None, [repr(self), self.table.attrs.get("check")]))

    @property
    def time(self) -> xr.DataArray:
        return self.data["time"]

    @cached_property
    def cell_numbers(self) -> xr.DataArray:
        return cell_numbers(self.data)

    @property
    def coefficients(self) -> list[str]:
        """The drift and diffusion, and the ends of their intervals if the table has them."""
        return [*ESTIMATED, *(BOUNDS if self.method.confidence else ())]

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
        return self.method.evaluate(self.model, name, rows, cells, values, **options)

    def evaluate_on_data(self, name: str, key: Key, **options: Any) -> Singles:
        """The same at the data's own values, for a slice or an array of positions along each axis."""
        cells = self.cell_numbers.variable[key[1:]].values
        return self.evaluate(name, key[0], cells, self.data.variable[key].values, **options)

    @cached_property
    def working_values(self) -> int:
        """About how many values the method holds for each time that it evaluates."""
        rows = (each for each in self.table.variables.values() if each.dims[:1] == ("time",))
        return max(FEWEST_WORKING_VALUES, 4 * max(each.size // len(each) for each in rows))

    def maps(self) -> xr.Dataset:
        """``drift`` and ``diffusion`` on the data's own axes, with any confidence intervals.

        The Dataset is lazy, so select first and then take ``.values``. The last time is NaN.
        """

        return self._maps(self.data, self.evaluate)

    def predict(self, other: xr.DataArray) -> xr.Dataset:
        """The same lazy maps as ``maps``, for times that were not fitted.

        Args:
            other: Data with the same grid, step, calendar and units as the fitted data.
        """
        other = as_analysis_ready(other)
        require_alike(self.data, other, self.table.attrs["step"])
        return self._maps(other, self.method.at_other_times(self.model, other["time"]))

    def _maps(self, data: xr.DataArray, evaluate: Evaluate) -> xr.Dataset:
        def compute(name: str, key: Key) -> Singles:
            values = shared(data, key, lambda: data.variable[key].values)
            return evaluate(name, key[0], self.cell_numbers.variable[key[1:]].values, values)

        def lazily(name: str) -> xr.DataArray:
            attrs = coefficient_attrs(self.table.attrs, name, self.method.confidence)
            marks = synthetic_mark(self.table) | synthetic_mark(data)
            array = derive(data, partial(compute, name), name, attrs | marks, self.working_values)
            return with_lineage(array, data, raw=self.method.raw)

        return xr.Dataset({name: lazily(name) for name in self.coefficients}, attrs=dict(self.table.attrs))

    def by_state(self, lat: float | None = None, lon: float | None = None) -> ByState:
        """The curves against the value that hold at a point. Without one, for all cells or a typical one."""
        cell = (
            int(self.cell_numbers.values[cell_of(self.data, lat, lon)])
            if (lat, lon) != (None, None)
            else None
        )
        return self.method.by_state(self.model, self.record, cell)

    def place_of(self, curves: ByState) -> dict[Any, Any]:
        """The coordinates of the cell that some curves are for, if they are for one."""
        return place_of_cell(self.cell_numbers, curves.cell)

    def intervals(
        self, time: Any = None, level: float = 0.9, lat: float | None = None, lon: float | None = None
    ) -> xr.Dataset:
        """The curves ``a(x)`` and ``b(x)`` at one time, with their confidence intervals.

        A pooled method uses the block jackknife (Kuensch 1989), and the local method the standard errors of
        its coefficients.

        Args:
            time: A date, such as "2001-06-01". The first time if omitted.
            level: The confidence level, from 0.5 to 0.999.
            lat: The cell's latitude, for the local method. A typical cell if omitted.
            lon: Its longitude.

        Returns:
            ``drift`` and ``diffusion``, each also with ``_lower`` and ``_upper``, against the value ``x``.
        """
        self.require("intervals")
        if not 0.5 <= level <= 0.999:
            raise InputError(f"The level {level:g} is not between 0.5 and 0.999. Try 0.9.", "level")
        index = 0 if time is None else dates.locate(self.time, time)
        shown = self.by_state(lat, lon)
        found = shown.intervals(index, level)
        x = found.pop("nodes")
        used = np.isfinite(x) & np.isfinite(found["drift"])
        variables = {
            name: ("x", values[used], coefficient_attrs(self.table.attrs, name.split("_")[0]))
            for name, values in found.items()
        }
        attrs = dict(self.table.attrs) | {"level": level, "when": dates.label(self.time, index)}
        return xr.Dataset(variables, {"x": ("x", x[used], self.value_attrs)} | self.place_of(shown), attrs)

    def transition_matrix(
        self, index: int, max_states: int | None = None, lat: float | None = None, lon: float | None = None
    ) -> xr.DataArray:
        """The Markov transition probabilities between the states, over one time's window.

        Args:
            index: The position on the time axis.
            max_states: Past this many, neighbouring states are merged and labelled by their mean value.
            lat: The cell's latitude, for the local method. A typical cell if omitted.
            lon: Its longitude.

        Returns:
            Probabilities on ``(state, next_state)``. Each row with data adds up to 1.
        """
        self.require("transitions")
        shown, index = self.by_state(lat, lon), range(self.time.size)[index]
        centres = shown.curves.centres(index)
        if not centres.size:
            raise self.no_increment(index)
        merged = -(-centres.size // (max_states or centres.size))
        group = np.arange(centres.size) // merged
        size = group[-1] + 1
        counts = np.zeros((size, size))
        for frames, valid in shown.frames(index):
            pairs = np.stack([frames[:-1][valid], frames[1:][valid]])
            before, after = group.take(shown.curves.states([index], pairs[None])[0], mode="clip")
            counts += np.bincount(before * size + after, minlength=counts.size).reshape(size, size)
        x = np.bincount(group, centres) / np.bincount(group)
        return xr.DataArray(
            counts / np.maximum(1, counts.sum(axis=1, keepdims=True)),
            {dim: (dim, x, self.value_attrs) for dim in ("state", "next_state")} | self.place_of(shown),
            ("state", "next_state"),
            "probability",
            {"long_name": "Transition probability", "units": "1", "states_per_group": merged},
        )

    def no_increment(self, index: int) -> InputError:
        when = dates.label(self.time, index)
        return InputError(f"No increment was seen there at {when}. Choose another time.", "time")


def cell_numbers(data: xr.DataArray) -> xr.DataArray:
    """Each cell's position in a flattened map, on the data's grid. One series is cell 0."""
    coords = {dim: data[dim] for dim in data.dims[1:]}
    return xr.DataArray(np.arange(prod(data.shape[1:])).reshape(data.shape[1:]), coords, list(coords))


def place_of_cell(numbers: xr.DataArray, cell: int | None) -> dict[Any, Any]:
    """The coordinates of one of the ``cell_numbers``. Empty for no cell, and for data with no grid."""
    return {} if cell is None or not numbers.ndim else dict(numbers[divmod(cell, numbers.shape[1])].coords)


def require_alike(fitted: xr.DataArray, other: xr.DataArray, step: str) -> None:
    """Refuse data that a fit does not describe."""

    def describe(data: xr.DataArray) -> dict[str, Any]:
        return {
            "calendar": dates.calendar(data["time"]) or "none",
            "unit": data.attrs.get("units") or fitted.attrs.get("units"),
            "step": find_step(data["time"]).label if data is other and data.shape[0] > 2 else step,
            "grid": str(Grid.of(data)) if is_grid(data) else "a single series",
        }

    own, given = describe(fitted), describe(other)
    if is_grid(fitted) and is_grid(other) and same_grid(fitted, other):
        del own["grid"]
    for name in (name for name in own if own[name] != given[name]):
        raise InputError(
            f"The fit's {name} is {own[name]}, and this data's is {given[name]}. Give data like the fit's.",
            "other",
        )
