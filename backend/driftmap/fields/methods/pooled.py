"""Methods that pool all places, so that drift and diffusion depend on the time and the value alone."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.step import scattered
from driftmap.core.analysis import Arrays, Inputs, Stage, split
from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.errors import InputError
from driftmap.core.labels import label
from driftmap.fields.binning.curves import Curves, Evaluate, Rows
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.seasonal import SeasonalCurves
from driftmap.fields.binning.table import fill_rows
from driftmap.fields.checking.sample import CellSample
from driftmap.fields.methods.base import (
    BOUNDS,
    ESTIMATED,
    ByState,
    FieldMethod,
    OptionalView,
    coefficient_attrs,
)
from driftmap.fields.methods.windowed import WindowedMethod, window_summary
from driftmap.fields.uncertainty.intervals import Replicates, confidence_intervals

RESAMPLING_COST = 4  # beside a plain pass over the data
QUICKLY_AVERAGED_ROWS = 2048


class PooledMethod(FieldMethod, WindowedMethod):
    """A method whose result is a table of ``drift`` and ``diffusion`` over ``(time, state)``."""

    curves: ClassVar[type[Curves]]
    """Where the states of its table lie."""

    @classmethod
    def supports(cls, view: OptionalView) -> bool:
        """Intervals come with ``refit``."""
        return cls.refit is not PooledMethod.refit if view == "intervals" else super().supports(view)

    def read(self, table: xr.Dataset) -> Curves:
        return self.curves(table)

    def summary(self, attrs: Mapping[Any, Any]) -> dict[str, str]:
        return window_summary(attrs)

    def note_on_intervals(self, attrs: Mapping[Any, Any]) -> str:
        return (
            f"A full window holds {attrs['increments_per_window']:,} increments, which are worth about "
            f"{attrs['effective_sample_size']:,} independent ones. The bands come from refitting without "
            "each block of them. They cover sampling error, not what the method blurs or pools."
        )

    def evaluate(
        self,
        model: Curves,
        name: str,
        rows: Rows,
        cells: Indices,
        values: NDArray[np.floating],
        **options: Any,
    ) -> Singles:
        return model.at(name, rows, values)

    def by_state(self, model: Curves, record: FieldRecord, cell: int | None) -> ByState:
        def frames(index: int) -> Iterator[tuple[Singles, NDArray[np.bool_]]]:
            for steps in record.blocks(record.window(index, self.sizes[1])):
                values, joined = record.increments(steps)
                yield values, np.isfinite(np.diff(values, axis=0)) & joined[:, None]

        def intervals(index: int, level: float) -> Arrays:
            return confidence_intervals(model, record, self.refit, slice(index, index + 1), level)

        return ByState(model, frames, intervals)

    def at_other_times(self, model: Curves, time: xr.DataArray) -> Evaluate:
        """A time that the fit has seen keeps its own curves. Any other gets its season's, and no interval."""
        seasonal = SeasonalCurves(model, time)
        own_row = model.table.indexes["time"].get_indexer(time.to_index())

        def evaluate(name: str, rows: Rows, cells: Indices, values: NDArray[np.floating]) -> Singles:
            found, own = seasonal.at(name, rows, values), own_row[rows]
            if (seen := np.flatnonzero(own >= 0)).size:
                seen = seen[model.table.variables["count"][own[seen]].values.any(axis=1)]
                found[seen] = self.evaluate(model, name, own[seen], cells, values[seen])
            return found

        return evaluate

    def refitted_quickly(self, model: Curves, sample: CellSample, trained: int) -> Evaluate:
        """A few cells cannot fill the states. But rows whose windows end in time are such a fit already."""
        stop = sample.first + trained - 1 - self.sizes[1] // 2
        if stop - sample.first < trained / 2:
            return super().refitted_quickly(model, sample, trained)
        rows = sample.first + np.unique(scattered(stop - sample.first, QUICKLY_AVERAGED_ROWS))
        seasonal = SeasonalCurves(model, sample.data["time"][trained:], rows)
        return lambda name, rows, cells, values: seasonal.at(name, rows, values)

    def for_shorter_record(self, data: xr.DataArray) -> Self:
        method, record = super().for_shorter_record(data), FieldRecord.of(data)
        return method.model_copy(update={"K": min(self.sizes[0], self.most_states(record))})

    def refit(
        self, curves: Curves, record: FieldRecord, index: int, steps: slice, nodes: Doubles
    ) -> Replicates:
        """The fit of time ``index`` at ``nodes``, without each block of its window, ``steps``, in turn."""
        raise self._no_intervals()

    def check(self, inputs: Inputs) -> None:
        if self.confidence is not None and not self.supports("intervals"):
            raise self._no_intervals()
        super().check(inputs)

    def bytes_per_time(self, states: int) -> int:
        return super().bytes_per_time(states) + (4 * len(BOUNDS) * states if self.confidence else 0)

    def _no_intervals(self) -> InputError:
        return InputError(f"The {self.method} method gives no intervals. Leave confidence out.", "confidence")

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        record, level = self.record(inputs), self.confidence
        if level is None:
            return self.estimation(record)

        def resample(state: Arrays, rows: slice) -> Arrays:
            curves = self.curves(self.finalize(inputs, state))
            found = confidence_intervals(curves, record, self.refit, rows, level)
            return {name: found[name] for name in BOUNDS + ("nodes",) * curves.interpolated}

        shards = split(record.steps, max(RESAMPLING_COST * record.cells, 2**14))
        fill = partial(fill_rows, record.steps + 1)
        return [*self.estimation(record), Stage("Resampling blocks", shards, resample, fill)]

    @abstractmethod
    def estimation(self, record: FieldRecord) -> list[Stage]:
        """Stages that leave ``drift``, ``diffusion`` and ``count``, with a row for every time."""

    @abstractmethod
    def own_variables(self, state: Arrays, units: str) -> dict[str, Any]:
        """The table's other variables. ``units`` are the data's."""

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        record = self.record(inputs)
        attrs = self.describe(record) | {"moment": self.moment}
        units, dims = attrs["variable_units"], ("time", "state")
        count = state["count"].astype(np.min_scalar_type(state["count"].max()), copy=False)
        variables = {
            **{name: (dims, state[name], coefficient_attrs(attrs, name)) for name in ESTIMATED},
            "count": (dims, count, label("Increments in the window", "1")),
        }
        if "nodes" in state:
            dims = ("time", "node")
            variables["nodes"] = (dims, state["nodes"], label("Values at which intervals are given", units))
        for bound in (name for name in BOUNDS if name in state):
            variables[bound] = (dims, state[bound], coefficient_attrs(attrs, bound, self.confidence))
        time = record.data["time"].variable
        return xr.Dataset(variables | self.own_variables(state, units), {"time": time}, attrs)
