"""Methods that estimate, for each time, from the increments in a window around it."""

from abc import abstractmethod
from collections.abc import Mapping
from math import ceil
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from driftmap.core import limits
from driftmap.core.analysis import Analysis, Inputs
from driftmap.core.errors import InputError, LimitError
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.methods.base import End, Start, describe_record, require_increments
from driftmap.fields.uncertainty.effective_size import effective_size

FEW_CELLS = 100
SMALL_GRID_SAMPLE = 200

Window = Annotated[
    Annotated[int, Field(ge=1, le=limits.MAX_WINDOW)] | None,
    Field(
        title="Window",
        description="How many consecutive steps each estimate pools. A longer window gives steadier maps "
        "and blurs quick changes. Chosen from the data if omitted.",
    ),
]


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
        require_increments(record)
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

    def expected_size(self, inputs: Inputs) -> int:
        record = self.record(inputs)
        states = self.K or self.choose_states(record, self.window or self.choose_window(record))
        return (record.steps + 1) * (8 + self.bytes_per_time(max(1, states)))

    def bytes_per_time(self, states: int) -> int:
        """In the result's table: here a drift, a diffusion and a count for each state."""
        return 10 * states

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
            "increments_per_window": round(record.increments_per_step * pooled),
            "effective_sample_size": max(1, round(effective_size(record).over(pooled))),
        } | describe_record(record)


def window_summary(attrs: Mapping[Any, Any]) -> dict[str, str]:
    """The settings and sample sizes of such a method, from its table's attributes."""
    return {
        "K": str(attrs["K"]),
        "Window": f"{attrs['window']} step{'s' if attrs['window'] != 1 else ''}",
        "Increments in a window": f"{attrs['increments_per_window']:,}",
        "Effective sample size": f"{attrs['effective_sample_size']:,}",
    }
