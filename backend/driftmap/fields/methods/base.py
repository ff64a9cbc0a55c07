"""What the field methods share: their options, their checks and the form of their tables."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import ceil
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import Field

from driftmap.core import limits
from driftmap.core.analysis import Analysis, Arrays, Inputs, Stage, split
from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.errors import InputError, LimitError
from driftmap.core.labels import compound_units, describe_variable, label
from driftmap.core.parameters import TypedDate
from driftmap.core.quantity import Scale
from driftmap.fields.binning.curves import Curves, Rows
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.table import fill_rows
from driftmap.fields.uncertainty.effective_size import effective_size
from driftmap.fields.uncertainty.intervals import Replicates, confidence_intervals

OptionalView = Literal["intervals", "transitions", "mixtures"]

ESTIMATED = ("drift", "diffusion")
BOUNDS = ("drift_lower", "drift_upper", "diffusion_lower", "diffusion_upper")

RESAMPLING_COST = 4  # beside a plain pass over the data
FEW_CELLS = 100
SMALL_GRID_SAMPLE = 200

Start = Annotated[
    TypedDate | None, Field(title="Start", description="The first date to use, such as 1990 or 1990-01-15.")
]
End = Annotated[TypedDate | None, Field(title="End", description="The last date to use, which is included.")]
Window = Annotated[
    Annotated[int, Field(ge=1, le=limits.MAX_WINDOW)] | None,
    Field(
        title="Window",
        description="How many consecutive steps each estimate pools. A longer window gives steadier maps "
        "and blurs quick changes. Chosen from the data if omitted.",
    ),
]


class Description(NamedTuple):
    """What a ``Quantity`` says of itself, before there is a result to compute it from."""

    label: str
    scale: Scale
    meaning: str
    units_of: str | None = None
    """The table's variable whose units it has. None for a pure number."""
    options: tuple[str, ...] = ()
    label_for: Callable[..., str | None] | None = None
    """Takes the table and the options. It refuses bad ones, and gives the label if they change it."""


def states_field(most: int, meaning: str = "How many groups the values are sorted into.") -> Any:
    """The field ``K``."""
    return Field(
        None,
        ge=1,
        le=most,
        title="States (K)",
        description=f"{meaning} More states follow finer detail, "
        "from fewer increments each. Chosen from the data if omitted.",
    )


class WindowedMethod(Analysis):
    """A method that estimates, for each time, from the increments in a window around it."""

    increments_per_state: ClassVar[int] = 2

    K: int | None = states_field(limits.MAX_STATES)
    window: Window = None
    start: Start = None
    end: End = None

    def record(self, inputs: Inputs) -> FieldRecord:
        return FieldRecord.of(inputs[0], self.start, self.end)

    @property
    def sizes(self) -> tuple[int, int]:
        """``K`` and ``window``, once resolved."""
        assert self.K is not None
        assert self.window is not None
        return self.K, self.window

    def check(self, inputs: Inputs) -> None:
        record = self.record(inputs)
        if not record.increments_per_step:
            raise InputError(
                f"{inputs[0].name or 'The data'} has no two valid values one step apart in this period. "
                'Choose another variable or period; if the land mask hid everything, use mask="none".',
                "flux",
            )
        self.check_sizes(record)

    def check_sizes(self, record: FieldRecord) -> None:
        """Refuse a ``K`` or ``window`` that the data cannot fill, or that memory cannot hold."""
        if self.K is None:
            return
        supported = self.most_states(record)
        if supported < self.K:
            widen = ", or a longer window" if self.most_states(record, record.steps) > supported else ""
            raise InputError(
                f"K = {self.K} is too large for this data, which has about "
                f"{record.increments_per_step:.0f} increments at each of {record.steps} steps. "
                f"Choose a K of at most {supported}{widen}, or leave K out.",
                "K",
            )
        fitting = self.states_that_fit(record, self.window or 1)
        if fitting < self.K:
            raise LimitError(
                f"A table of {self.K} states over {record.steps} steps is too large for memory. "
                f"Choose a K of at most {fitting}, a shorter window or a shorter period.",
                "K",
            )

    def most_states(self, record: FieldRecord, window: int | None = None) -> int:
        """The largest ``K`` that leaves each state enough increments."""
        steps = min(window or self.window or self.choose_window(record), record.steps)
        return max(1, int(record.increments_per_step * steps) // self.increments_per_state)

    def states_that_fit(self, record: FieldRecord, window: int) -> int:
        in_a_window = limits.MAX_WINDOW_BY_STATES // min(window, record.steps)
        return max(1, min(limits.MAX_STEPS_BY_STATES // record.steps, in_a_window))

    def resolve(self, inputs: Inputs) -> Self:
        if self.K and self.window:
            return self
        record = self.record(inputs)
        window = self.window or self.choose_window(record)
        if not self.window:
            refined = self.refine_window(record, window)
            window = refined if self.most_states(record, refined) >= (self.K or 1) else window
        states = self.K or min(
            max(1, self.choose_states(record, min(window, record.steps))),
            self.most_states(record, window),
            self.states_that_fit(record, window),
        )
        return self.model_copy(update={"K": states, "window": window})

    def choose_window(self, record: FieldRecord) -> int:
        """The paper's single step, unless the grid is too small to fill any state."""
        if record.increments_per_step >= FEW_CELLS:
            return 1
        return min(ceil(SMALL_GRID_SAMPLE / record.increments_per_step), record.steps) | 1

    def refine_window(self, record: FieldRecord, window: int) -> int:
        """A better choice, which may take longer than a check should."""
        return window

    @abstractmethod
    def choose_states(self, record: FieldRecord, window: int) -> int:
        """``K`` for this data."""

    def describe(self, record: FieldRecord) -> dict[str, Any]:
        """The attributes that say what a result was estimated from."""
        states, window = self.sizes
        pooled = min(window, int(record.step.joined.sum()))
        return {
            "K": states,
            "window": window,
            "step": record.step.label,
            "step_size": record.step.size,
            "time_unit": record.step.unit,
            "increments_per_window": round(record.increments_per_step * pooled),
            "effective_sample_size": max(1, round(effective_size(record).over(pooled))),
        } | describe_variable(record.data, "x")


class FieldMethod(WindowedMethod):
    """A method whose result is a table of ``drift`` and ``diffusion`` over ``(time, state)``.

    It makes the table and it reads the table: shared code asks the method, and never which method it has.
    The table's curves are those that all cells share, and are what the views against the state show.
    """

    kind: ClassVar[str] = "field"
    needs_grid: ClassVar[bool] = False
    curves: ClassVar[type[Curves]]
    """Where the states of its table lie."""
    quantities: ClassVar[Mapping[str, Description]] = {}
    """What its ``evaluate`` gives besides the coefficients."""
    optional_views: ClassVar[tuple[OptionalView, ...]] = ()
    """The views that make sense for it. Intervals are not listed: they come with ``refit``."""
    note_on_curves: ClassVar[str] = ""
    """What a reader should know who sees its curves over the increments."""

    moment: Literal["variance", "raw"] = Field(
        "variance",
        title="Second moment",
        description="variance: b squared is the variance of the increments. raw: their mean square, "
        "which adds the squared drift, as in the field paper's figures.",
    )
    confidence: float | None = Field(
        None,
        ge=0.5,
        le=0.999,
        title="Confidence",
        description="A level such as 0.9 adds the ends of an interval to every map, by resampling blocks "
        "of the window. That takes several times longer.",
    )

    @property
    def raw(self) -> bool:
        return self.moment == "raw"

    @classmethod
    def supports(cls, view: OptionalView) -> bool:
        return cls.refit is not FieldMethod.refit if view == "intervals" else view in cls.optional_views

    def evaluate(
        self,
        curves: Curves,
        name: str,
        rows: Rows,
        cells: Indices,
        values: NDArray[np.floating],
        **options: Any,
    ) -> Singles:
        """A coefficient or one of ``quantities`` at ``values``. Unless overridden, the place plays no part.

        ``rows`` are the times of the first axis, as positions in ``curves.table``. ``cells`` has the shape of
        the other axes, and holds positions in a flattened map.
        """
        return curves.at(name, rows, values)

    def refit(
        self, curves: Curves, record: FieldRecord, index: int, steps: slice, nodes: Doubles
    ) -> Replicates:
        """The fit of time ``index`` at ``nodes``, without each block of its window, ``steps``, in turn."""
        raise self._no_intervals()

    def check(self, inputs: Inputs) -> None:
        if self.confidence is not None and not self.supports("intervals"):
            raise self._no_intervals()
        super().check(inputs)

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
        units, name, dims = attrs["variable_units"], attrs["variable_long_name"], ("time", "state")
        count = state["count"].astype(np.min_scalar_type(state["count"].max()), copy=False)
        variables = {
            "drift": (dims, state["drift"], label(f"Drift of {name}", per_time(units, record, 1))),
            "diffusion": (
                dims,
                state["diffusion"],
                label(f"Diffusion of {name}", per_time(units, record, 0.5)),
            ),
            "count": (dims, count, label("Increments in the window", "1")),
        }
        if "nodes" in state:
            dims = ("time", "node")
            variables["nodes"] = (dims, state["nodes"], label("Values at which intervals are given", units))
        for bound in (name for name in BOUNDS if name in state):
            coefficient, end = bound.split("_")
            own = variables[coefficient][2]
            words = f"{own['long_name']}: {end} end of the {100 * (self.confidence or 0):g}% interval"
            variables[bound] = (dims, state[bound], own | {"long_name": words})
        time = record.data["time"].variable
        return xr.Dataset(variables | self.own_variables(state, units), {"time": time}, attrs)


def per_time(units: str, record: FieldRecord, power: float) -> str:
    """``units`` per a power of the record's unit of time."""
    return compound_units(units, 1, record.step.unit, -power)
