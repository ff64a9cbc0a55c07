"""The job method ``system``: the fit, and then a second one to an earlier part, which is scored."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod
from typing import Annotated, ClassVar, Literal

import xarray as xr
from pydantic import Field

from driftmap.axes import dates
from driftmap.axes.clock import make_clock
from driftmap.axes.grid import same_grid
from driftmap.core import citations, limits
from driftmap.core.analysis import Analysis, Arrays, Inputs, Stage, merge, variable
from driftmap.core.errors import InputError
from driftmap.core.labels import describe_variable
from driftmap.systems import storage
from driftmap.systems.model import Model, fit_model, training_part
from driftmap.systems.options import SystemOptions
from driftmap.systems.selection import MODE_COUNTS, MOST_HARMONICS
from driftmap.systems.skill import FEWEST_STARTS

CHECK = "check_"
CHECK_SHARE = 2 / 3
MAPS_BESIDE_MODES = 14
BOUNDS = ("_bnds", "_bounds")
PARTS_OF_TOTAL = {"latent", "sensible"}


class SystemFit(SystemOptions, Analysis):
    """Several series or fields as one system: who drives whom, its modes, and hindcasts by lead and start
    month. It extends the linear inverse model as far as held-out time supports."""

    title: ClassVar[str] = "System"
    procedure: ClassVar[str] = (
        "The variables, with any field reduced to its leading EOFs, were fitted as a linear inverse model. "
        "A seasonal cycle, quadratic terms, state-dependent noise and levels of residuals were added where "
        "they were asked for or the data supported them."
    )
    references: ClassVar[tuple[str, ...]] = (
        citations.LINEAR_INVERSE_MODEL,
        citations.MODEL_REDUCTION,
    )
    kind: ClassVar[str] = "system"
    needs_grid: ClassVar[bool] = False

    method: Literal["system"] = "system"
    variables: list[Annotated[str, Field(max_length=limits.MAX_NAME_LENGTH)]] | None = Field(
        None,
        min_length=1,
        max_length=limits.MAX_SYSTEM_VARIABLES,
        title="Variables",
        description="The series or fields to fit together. By default all, but for a total heat flux.",
    )

    @property
    def options(self) -> SystemOptions:
        return SystemOptions(**self.model_dump(include=set(SystemOptions.model_fields)))

    def default_variable(self, dataset: xr.Dataset) -> str:
        return self._names(dataset)[0]

    def select(self, dataset: xr.Dataset, flux: str) -> Inputs:
        """``flux`` comes first, and is the one that tables and figures show unless asked for another."""
        others = (variable(dataset, name, "variables") for name in self._names(dataset) if name != flux)
        return (variable(dataset, flux, "variables" if flux in (self.variables or ()) else "flux"), *others)

    def check(self, inputs: Inputs) -> None:
        fields = [data for data in inputs if data.ndim > 1]
        for data in inputs[1:]:
            if not data.indexes["time"].equals(inputs[0].indexes["time"]):
                problem = f"{inputs[0].name} and {data.name} have different times."
                raise InputError(f"{problem} Put them on one time axis.", "variables")
        for data in fields[1:]:
            if not same_grid(data, fields[0]):
                problem = f"{fields[0].name} and {data.name} are on different grids."
                raise InputError(f"{problem} Put them on one with driftmap.open's regrid.", "variables")
        make_clock(training_part(inputs, self)[0]["time"], self.cycle)

    def expected_size(self, inputs: Inputs) -> int:
        """Of two fits with every harmonic and, unless they are given, the most modes."""
        modes = self.modes or MODE_COUNTS[-1]
        size = min(sum(modes if data.ndim > 1 else 1 for data in inputs), limits.MAX_SYSTEM_VARIABLES)
        cells, terms = sum(prod(data.shape[1:]) for data in inputs), size * (1 + 2 * MOST_HARMONICS)
        return 2 * 8 * (cells * (modes + MAPS_BESIDE_MODES) + size * (len(inputs[0]) + terms**2))

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        def fit(state: Arrays, _: int) -> Arrays:
            return storage.to_arrays(fit_model(inputs, self.options))

        def check(state: Arrays, _: int) -> Arrays:
            with suppress(InputError):  # the fit stands without its skill, whose table gives the cause
                return storage.to_arrays(fit_check(inputs, self.options), CHECK)
            return {}

        # One after the other, because each reads on every core, and both at once would double the memory.
        stages = [Stage("Fitting", [0], fit, merge), Stage("Fitting the first two thirds", [0], check, merge)]
        return stages if needs_check(inputs, self) else stages[:1]

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        parts = [
            storage.to_dataset(state, prefix) for prefix in ("", CHECK) if prefix + storage.SETTINGS in state
        ]
        table = xr.merge(parts, combine_attrs="no_conflicts")
        return table.assign_attrs(
            describe_variable(inputs[0], "x"), step=storage.from_dataset(table).axis.label
        )

    def _names(self, dataset: xr.Dataset) -> list[str]:
        held = [str(name) for name, data in dataset.items() if data.ndim and not str(name).endswith(BOUNDS)]
        names = self.variables or [
            name for name in held if name != "total" or not set(held) >= PARTS_OF_TOTAL
        ]
        if not names:
            raise InputError("The dataset has no variables.", "data")
        return list(dict.fromkeys(names))


def needs_check(inputs: Inputs, options: SystemOptions) -> bool:
    """Whether too little follows the training part to score the fit itself."""
    return inputs[0].shape[0] - training_part(inputs, options)[0].shape[0] <= FEWEST_STARTS


def fit_check(inputs: Inputs, options: SystemOptions) -> Model:
    """The whole fit again, with every choice, on the first two thirds."""
    time = training_part(inputs, options)[0]["time"]
    try:
        until = dates.label(time, int(CHECK_SHARE * time.size) - 1)
        return fit_model(inputs, options.model_copy(update={"train_until": until}))
    except InputError as error:
        raise InputError(
            f"Skill needs a fit to the first two thirds, which failed. {error}", "data"
        ) from None
