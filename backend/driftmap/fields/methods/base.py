"""What every field method has: it makes a table, and it reads that table."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import Field

from driftmap.axes.grid import is_grid, same_grid
from driftmap.core.analysis import Analysis, Arrays, Inputs, execute
from driftmap.core.arrays import Indices, Singles
from driftmap.core.errors import InputError
from driftmap.core.labels import compound_units, describe_variable, label
from driftmap.core.parameters import TypedDate
from driftmap.core.quantity import Scale
from driftmap.fields.binning.curves import Curves, Evaluate, Rows
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.checking.check import check_on_sample
from driftmap.fields.checking.sample import CellSample

OptionalView = Literal["intervals", "transitions", "mixtures"]

ESTIMATED = ("drift", "diffusion")
POWERS: dict[str, tuple[int, float]] = {"drift": (1, -1), "diffusion": (1, -0.5)}
BOUNDS = ("drift_lower", "drift_upper", "diffusion_lower", "diffusion_upper")

Start = Annotated[
    TypedDate | None, Field(title="Start", description="The first date to use, such as 1990 or 1990-01-15.")
]
End = Annotated[TypedDate | None, Field(title="End", description="The last date to use, which is included.")]
SecondMoment = Annotated[
    Literal["variance", "raw"],
    Field(
        title="Second moment",
        description="variance: b squared is the variance of the increments. raw: their mean square, "
        "which adds the squared drift, as in the field paper's figures.",
    ),
]
Confidence = Annotated[
    float | None,
    Field(
        ge=0.5,
        le=0.999,
        title="Confidence",
        description="A level such as 0.9 adds the ends of an interval to every map. "
        "The methods that pool a window then take several times longer.",
    ),
]


class Description(NamedTuple):
    """What a ``Quantity`` says of itself, before there is a result to compute it from."""

    label: str
    scale: Scale | None
    meaning: str
    powers: tuple[int, float] = (0, 0)
    """Its units, as powers of the data's units and of the unit of time."""
    options: tuple[str, ...] = ()
    label_for: Callable[..., str | None] | None = None
    """Takes the table and the options. It refuses bad ones, and gives the label if they change it."""


class ByState(NamedTuple):
    """A fit as the views against the value show it: for every place, or else for one ``cell``."""

    curves: Curves
    """Its table has ``drift``, ``diffusion`` and ``count`` on ``(time, state)``."""
    frames: Callable[[int], Iterator[tuple[Singles, NDArray[np.bool_]]]]
    """The data behind one time's curves, in blocks: frames, and a mask of their valid increments."""
    intervals: Callable[[int, float], Arrays]
    """For one time and level: the coefficients and their intervals' ends, at ``nodes``."""
    cell: int | None = None


class FieldMethod(Analysis):
    """A method that gives ``drift`` and ``diffusion`` at any time, cell and value.

    Shared code asks the method, and never which method it has.
    """

    kind: ClassVar[str] = "field"
    needs_grid: ClassVar[bool] = False
    quantities: ClassVar[Mapping[str, Description]] = {}
    """What its ``evaluate`` gives besides the coefficients."""
    optional_views: ClassVar[tuple[OptionalView, ...]] = ()
    behind_curves: ClassVar[str] = "in this time's window"
    """Which increments go with one time's curves."""
    note_on_curves: ClassVar[str] = ""
    """What a reader should know who sees its curves over the increments."""

    moment: SecondMoment = "variance"
    confidence: Confidence = None

    @property
    def raw(self) -> bool:
        return self.moment == "raw"

    @classmethod
    def supports(cls, view: OptionalView) -> bool:
        return view in cls.optional_views

    @abstractmethod
    def read(self, table: xr.Dataset) -> Any:
        """The fitted model in a table of this method's, as ``evaluate`` takes it."""

    @abstractmethod
    def summary(self, attrs: Mapping[Any, Any]) -> dict[str, str]:
        """Its settings and findings in words, from its table's attributes."""

    @abstractmethod
    def note_on_intervals(self, attrs: Mapping[Any, Any]) -> str:
        """Where its intervals come from, and what they leave out."""

    @abstractmethod
    def evaluate(
        self, model: Any, name: str, rows: Rows, cells: Indices, values: NDArray[np.floating], **options: Any
    ) -> Singles:
        """A coefficient or one of ``quantities`` at ``values``.

        ``rows`` are the times of the first axis, as positions in the table. ``cells`` has the shape of the
        other axes, and holds positions in a flattened map.
        """

    @abstractmethod
    def by_state(self, model: Any, record: FieldRecord, cell: int | None) -> ByState:
        """The curves that hold at a cell. With None, a method whose curves differ by place picks one."""

    def at_other_times(self, model: Any, time: xr.DataArray) -> Evaluate:
        """``evaluate`` without its first argument, for rows of another time axis with the same step."""
        raise InputError(f"The {self.method} method cannot predict other times.", "method")

    def assemble(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        """The table, with one sentence of its check in the attribute ``check``."""
        table = super().assemble(inputs, state)
        data = cut_to_table(inputs[0], table)
        return table.assign_attrs(check=check_on_sample(self, self.read(table), data))

    def trial_fit(self, data: xr.DataArray) -> xr.Dataset:
        """A table that is not checked, for a fit that is itself part of a choice or a check."""
        self.check((data,))
        method = self.resolve((data,))
        return Analysis.assemble(method, (data,), execute(method.stages((data,))))

    def refitted(self, data: xr.DataArray, trained: int) -> Evaluate:
        """The coefficients at a record's later times, from a fit with these settings to its first ones."""
        method = self.for_shorter_record(data[:trained])
        return method.at_other_times(method.read(method.trial_fit(data[:trained])), data["time"][trained:])

    def refitted_quickly(self, model: Any, sample: CellSample, trained: int) -> Evaluate:
        """The same for a sample of the record that ``model`` was fitted to."""
        return self.refitted(sample.data, trained)

    def for_shorter_record(self, data: xr.DataArray) -> Self:
        """These settings, as far as a part of the record can bear them."""
        return self.model_copy(update={"start": None, "end": None, "confidence": None})


def cut_to_table(data: xr.DataArray, table: xr.Dataset) -> xr.DataArray:
    """The part of ``data`` that a table was estimated from."""
    length = table.sizes["time"]
    if data.sizes["time"] == length:
        return data
    first: Any = data.indexes["time"].get_indexer(table.indexes["time"][:1], method="nearest")[0]
    if first + length > data.sizes["time"]:
        raise InputError("The data does not cover the table's times. Give the data that it was made from.")
    return data.isel(time=slice(first, first + length))


def require_increments(record: FieldRecord) -> None:
    if not record.increments_per_step:
        raise InputError(
            f"{record.data.name or 'The data'} has no two valid values one step apart in this period. "
            'Choose another variable or period; if the land mask hid everything, use mask="none".',
            "flux",
        )


def require_pair(inputs: Inputs) -> None:
    first, second = inputs
    if first.dims != second.dims or (is_grid(first) and not same_grid(first, second)):
        raise InputError("The two variables are on different grids. Put them on one first.", "partner")
    if not first.indexes["time"].equals(second.indexes["time"]):
        raise InputError("The two variables have different times. Select the same for both.", "partner")


def describe_record(record: FieldRecord) -> dict[str, Any]:
    """The attributes that say what a result was estimated from."""
    step = record.step
    return {"step": step.label, "step_size": step.size, "time_unit": step.unit} | describe_variable(
        record.data, "x"
    )


def units_of(attrs: Mapping[Any, Any], powers: tuple[int, float]) -> str:
    """Powers of the data's units and of the unit of time, from a table's attributes."""
    return compound_units(attrs.get("variable_units", ""), powers[0], attrs["time_unit"], powers[1])


def coefficient_attrs(attrs: Mapping[Any, Any], name: str, level: float | None = None) -> dict[str, str]:
    """The name and units of the drift, the diffusion, or an end of their intervals."""
    coefficient, _, end = name.partition("_")
    words = f"{coefficient.title()} of {attrs['variable_long_name']}"
    words += f": {end} end of the {100 * (level or 0):g}% interval" if end else ""
    return label(words, units_of(attrs, POWERS[coefficient]))
