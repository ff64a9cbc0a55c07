"""The per-cell analysis as a recipe of tiles."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from driftmap.axes import dates
from driftmap.axes.clock import make_clock
from driftmap.axes.step import find_step, has_dates
from driftmap.core.analysis import Analysis, Arrays, Inputs, Stage
from driftmap.core.arrays import Singles
from driftmap.core.errors import InputError
from driftmap.core.labels import compound_units, describe_variable, label, synthetic_mark
from driftmap.core.parameters import TypedDate
from driftmap.core.tiles import Tile, drop_sparse, on_grid, read_tile, tiles
from driftmap.fields.cells.quantities import cell_quantities, fit_cells
from driftmap.stats.autoregression import FEWEST_INCREMENTS
from driftmap.stats.climatology import make_basis
from driftmap.stats.cycle import Cycle, Harmonics, choose_cycle, find_cycle

FORMAT_VERSION = 1


# Each quantity's name in words, and the powers of the variable's units and of time in its own.
QUANTITIES = {
    "relaxation_time": ("Relaxation time", 0, 1),
    "noise": ("Noise level b", 1, -0.5),
    "noise_dependence": ("Change of noise with the anomaly", 0, 0),
    "noise_curvature": ("Growth of noise at both extremes", 0, 0),
    "memory": ("Memory of the residuals", 0, 0),
    "local_gain": ("Held-out gain of the local fit", 0, 0),
    "spread": ("Standard deviation of the anomaly", 1, 0),
    "relaxation_time_error": ("Standard error of the relaxation time", 0, 1),
    "count": ("Increments", 0, 0),
}


class SeasonalAnalysis(Analysis):
    """A method that works on each cell's departures from its own seasonal cycle."""

    harmonics: Harmonics = None
    cycle: Cycle = None

    @abstractmethod
    def times(self, data: xr.DataArray) -> NDArray[np.intp]:
        """The indices of the times that the method reads."""

    def times_read_by_cell(self, inputs: Inputs) -> NDArray[np.intp]:
        return self.times(inputs[0])

    def with_cycle(self, data: xr.DataArray, times: NDArray[np.intp]) -> Self:
        """This method with the cycle of a numeric axis found from the given times."""
        if self.cycle is not None or has_dates(data["time"]) or self.harmonics == 0:
            return self
        return self.model_copy(update={"cycle": find_cycle(data, times)})


def provenance(data: xr.DataArray) -> dict[str, str | int]:
    """The attributes that say what a result describes."""
    return {"format_version": FORMAT_VERSION} | describe_variable(data, "value")


class Cells(SeasonalAnalysis):
    """Fit every cell's anomalies on their own, and map the relaxation time, the noise and its memory."""

    title: ClassVar[str] = "Per-cell fit"
    kind: ClassVar[str] = "cells"

    method: Literal["cells"] = "cells"
    season: Annotated[
        Literal["all", "DJF", "MAM", "JJA", "SON"],
        BeforeValidator(lambda name: "all" if str(name).lower() in ("all", "none") else str(name).upper()),
    ] = Field("all", title="Season", description="Use only these three months of every year.")
    start: TypedDate | None = Field(
        None, title="From", description="The first date to use, such as 1990-01-01."
    )
    end: TypedDate | None = Field(None, title="To", description="The last date to use.")
    neighbours: bool | None = Field(
        None,
        title="Borrow from neighbours",
        description="Steady the relaxation time and memory with nearby cells, within their sampling error. "
        "Omitted, this is done only when the record is too short for a cell on its own.",
    )

    def check(self, inputs: Inputs) -> None:
        (data,) = inputs
        if data.ndim != 3:
            raise InputError("Maps of cells need a grid. Fit a series model to a single series.", "method")
        increments = self._joined(data).sum()
        if increments < FEWEST_INCREMENTS:
            raise InputError(
                f"A cell needs {FEWEST_INCREMENTS} increments, and this period has {increments}. "
                "Choose a longer period, or a shorter step.",
                "start" if self.season == "all" else "season",
            )

    def resolve(self, inputs: Inputs) -> Self:
        (data,) = inputs
        times = self.times(data)
        if self.harmonics is not None:
            return self.with_cycle(data, times)
        cycle, harmonics = choose_cycle(data, times, self._joined(data), self.cycle)
        return self.model_copy(update={"harmonics": harmonics, "cycle": cycle})

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        (data,) = inputs
        times = self.times(data)

        @cache
        def shared() -> tuple[Singles, NDArray[np.bool_]]:
            clock = make_clock(data["time"], self.cycle)
            return make_basis(clock, clock.steps[times], self.harmonics or 0).terms, self._joined(data)

        def fit_tile(state: Arrays, tile: Tile) -> Arrays:
            cells, series = drop_sparse(*read_tile(data, tile, times), FEWEST_INCREMENTS)
            usable, measured = fit_cells(series, *shared())
            return measured | {"cell": cells[usable]}

        return [Stage("Fitting cells", tiles(data, times.size), fit_tile)]

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        (data,) = inputs
        if not state["cell"].size:
            raise InputError(
                f"No cell has {FEWEST_INCREMENTS} increments that vary. "
                "Choose another variable or a longer period.",
                "flux",
            )
        clock, times = make_clock(data["time"], self.cycle), self.times(data)
        step = clock.step
        where = np.zeros(data.shape[1:], bool)
        where.flat[state["cell"]] = True
        quantities, findings = cell_quantities(state, where, step.size, self.neighbours)
        units = data.attrs.get("units", "")
        maps = {
            name: (
                ("lat", "lon"),
                on_grid(data, state["cell"], quantities[name]),
                label(words, compound_units(units, power, step.unit, time_power)) | synthetic_mark(data),
            )
            for name, (words, power, time_power) in QUANTITIES.items()
        }
        attrs = {
            "step": step.label,
            "time_unit": step.unit,
            "season": self.season,
            "harmonics": (self.harmonics or 0) if clock.year else 0,
            "cycle": (clock.year or 0) * step.size,
            "first_time": dates.label(data["time"], int(times[0])),
            "last_time": dates.label(data["time"], int(times[-1])),
        }
        coords = {name: data[name].variable for name in ("lat", "lon")}
        return xr.Dataset(maps, coords, provenance(data) | attrs | findings)

    def times(self, data: xr.DataArray) -> NDArray[np.intp]:
        time = data["time"]
        times = np.arange(time.size)[dates.period(time, self.start, self.end)]
        return times if self.season == "all" else times[dates.in_season(time[times], self.season)]

    def _joined(self, data: xr.DataArray) -> NDArray[np.bool_]:
        times = self.times(data)
        return find_step(data["time"]).joined[times[:-1]] & (np.diff(times) == 1)
