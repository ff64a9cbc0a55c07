"""The per-cell analysis as a recipe of tiles."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from driftmap.axes import dates
from driftmap.axes.clock import make_clock
from driftmap.axes.step import Step, find_step, has_dates
from driftmap.core import citations
from driftmap.core.analysis import Analysis, Arrays, Inputs, Stage, concatenate, variable
from driftmap.core.arrays import Indices, Singles
from driftmap.core.errors import InputError
from driftmap.core.labels import compound_units, describe_variable, label, synthetic_mark
from driftmap.core.parameters import TypedDate
from driftmap.core.tiles import Tile, drop_sparse, grid_shape, on_grid, read_tile, tiles
from driftmap.fields.cells import feedback
from driftmap.fields.cells.averaging import look_like_means, stated_sampling
from driftmap.fields.cells.catalogue import QUANTITIES
from driftmap.fields.cells.measuring import make_anomalies, measure_cells
from driftmap.fields.cells.quantities import cell_quantities
from driftmap.fields.cells.scales import haar_variances, two_scales
from driftmap.fields.methods.base import require_pair
from driftmap.figures.words import count
from driftmap.stats.autoregression import FEWEST_INCREMENTS
from driftmap.stats.climatology import HARMONICS, make_basis
from driftmap.stats.cycle import Cycle, Harmonics, choose_cycle, find_cycle

FORMAT_VERSION = 1
LONGEST_GAP = 1024  # steps: absent times beyond this many are closed up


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
    procedure: ClassVar[str] = (
        "A harmonic climatology and a trend were removed from each cell. The anomalies were fitted by "
        "Burg's method as a relaxation driven by red noise, allowing for averaging where the values are "
        "time means. Any heat-flux feedback is the ratio of lagged covariances."
    )
    references: ClassVar[tuple[str, ...]] = (citations.BURG, citations.TIME_MEANS, citations.FEEDBACK)
    kind: ClassVar[str] = "cells"
    needs_grid: ClassVar[bool] = False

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
    sampling: Literal["means", "points"] | None = Field(
        None,
        title="Sampling",
        description="Whether each value is a mean over its step, or a sample at one instant. "
        "Omitted, the variable's cell_methods says which, or else the data does.",
    )
    partner: str | None = Field(
        None,
        max_length=200,
        title="Second variable",
        description="For the heat-flux feedback: the flux that goes with a sea temperature, or the reverse. "
        'Omitted, sst is paired with a heat flux if the dataset has both. "none" pairs nothing.',
    )
    flux_direction: Literal["up", "down"] | None = Field(
        None,
        title="Direction of the flux",
        description="For the feedback: the direction in which the flux is positive. "
        "Omitted, its attributes say which, or else whether it warms or cools the sea.",
    )
    feedback_lag: int | None = Field(
        None,
        ge=1,
        le=LONGEST_GAP,
        title="Lag of the feedback",
        description="The shortest lag in steps, which must outlast the weather. "
        "Omitted, two weeks or one step.",
    )

    def select(self, dataset: xr.Dataset, flux: str) -> Inputs:
        data = variable(dataset, flux)
        partner = self.partner or feedback.usual_partner(dataset, flux)
        if partner == flux:
            raise InputError("The feedback needs two variables. Name another in partner.", "partner")
        return (data,) if partner in (None, "none") else (data, variable(dataset, str(partner), "partner"))

    def check(self, inputs: Inputs) -> None:
        data = inputs[0]
        require_pair((data, inputs[-1]))
        increments = self._joined(data).sum()
        if increments < FEWEST_INCREMENTS:
            raise InputError(
                f"A cell needs {FEWEST_INCREMENTS} increments, and this period has {increments}. "
                "Choose a longer period, or a shorter step.",
                "start" if self.season == "all" else "season",
            )

    def resolve(self, inputs: Inputs) -> Self:
        data = inputs[0]
        times = self.times(data)
        if self.harmonics is not None:
            return self.with_cycle(data, times)
        cycle, harmonics = choose_cycle(data, times, self._joined(data), self.cycle)
        return self.model_copy(update={"harmonics": harmonics, "cycle": cycle})

    def times_read_by_cell(self, inputs: Inputs) -> NDArray[np.intp]:
        return (self._whole_year(inputs[0]) or self).times(inputs[0])

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        def judge(state: Arrays, parts: Iterable[Arrays]) -> Arrays:
            cells = concatenate(state, parts)
            return {"means": np.array([look_like_means(cells, usual=True)])}

        if year := self._whole_year(inputs[0]):
            first = replace(year._fitting(inputs[:1]), name="Telling means from samples", combine=judge)
            return [first, self._fitting(inputs)]
        return [self._fitting(inputs)]

    def _whole_year(self, data: xr.DataArray) -> Self | None:
        """The fit that tells means from point samples, where a season's three values in a row cannot."""
        if (
            self.season == "all"
            or self.sampling
            or stated_sampling(data)
            or find_step(data["time"]).unit != "month"
        ):
            return None
        return self.model_copy(update={"season": "all", "harmonics": HARMONICS})

    def _fitting(self, inputs: Inputs) -> Stage:
        data = inputs[0]
        times = self.times(data)

        @cache
        def shared() -> tuple[Singles, NDArray[np.bool_], Indices, tuple[int, int]]:
            clock = make_clock(data["time"], self.cycle)
            terms = make_basis(clock, clock.steps[times], self.harmonics or 0).terms
            slots = clock.slots(LONGEST_GAP)[times]
            return terms, self._joined(data), slots - slots[0], feedback.lags(clock.step, self.feedback_lag)

        def fit_tile(state: Arrays, tile: Tile) -> Arrays:
            terms, joined, slots, lags = shared()
            every, series = read_tile(data, tile, times)
            cells, series = drop_sparse(every, series, FEWEST_INCREMENTS)
            wild = make_anomalies(series, terms)
            usable, measured = measure_cells(series, terms, joined, self.season != "all")
            cells, series = cells[usable], series if usable.all() else series[usable]
            if self.season == "all":
                measured |= haar_variances(series, slots, measured["spread"])
            for partner in inputs[1:]:
                other = read_tile(partner, tile, times)[1][every.searchsorted(cells)]
                other[np.isinf(other)] = np.nan
                make_anomalies(other, terms)
                pair = (other, series) if feedback.flux_comes_first(*inputs) else (series, other)
                measured |= feedback.measure_feedback(*pair, slots, *lags)
            return measured | {"cell": cells, "wild": wild[usable]}

        return Stage("Fitting cells", tiles(data, times.size), fit_tile)

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        data = inputs[0]
        if not state["cell"].size:
            raise InputError(
                f"No cell has {FEWEST_INCREMENTS} increments that vary. "
                "Choose another variable or a longer period.",
                "flux",
            )
        clock, times = make_clock(data["time"], self.cycle), self.times(data)
        step = clock.step
        where = np.zeros(grid_shape(data), bool)
        where.flat[state["cell"]] = True
        sampling, source = self._sampling(data, state, step)
        means = sampling == "means"
        quantities, findings = cell_quantities(
            state, where, step.size, means=means, neighbours=self.neighbours
        )
        quantities |= two_scales(state, step.size, means)
        own = data.attrs.get("units", "")
        units = {
            name: compound_units(own, each.power, step.unit, each.time_power)
            for name, each in QUANTITIES.items()
        }
        if len(inputs) > 1:
            temperature, flux = inputs[::-1] if feedback.flux_comes_first(*inputs) else inputs
            found, about = self._feedback(temperature, flux, state, step)
            quantities, findings = quantities | found, findings | about
            units |= dict.fromkeys(found, feedback.feedback_units(temperature, flux))
        labels = {
            name: label(each.label, units[name]) for name, each in QUANTITIES.items() if name in quantities
        }
        labels |= {name: {} for name in quantities if name not in labels}
        maps = {
            name: (
                data.dims[1:],
                on_grid(data, state["cell"], quantities[name]),
                words | synthetic_mark(data),
            )
            for name, words in labels.items()
        }
        attrs = {
            "step": step.label,
            "time_unit": step.unit,
            "season": self.season,
            "harmonics": (self.harmonics or 0) if clock.year else 0,
            "cycle": (clock.year or 0) * step.size,
            "first_time": dates.label(data["time"], int(times[0])),
            "last_time": dates.label(data["time"], int(times[-1])),
            "sampling": sampling,
            "sampling_from": source,
            "wild_values": int(state["wild"].sum()),
        }
        coords = {name: data[name].variable for name in data.dims[1:]}
        return xr.Dataset(maps, coords, provenance(data) | attrs | findings)

    def times(self, data: xr.DataArray) -> NDArray[np.intp]:
        time = data["time"]
        times = np.arange(time.size)[dates.period(time, self.start, self.end)]
        return times if self.season == "all" else times[dates.in_season(time[times], self.season)]

    def _joined(self, data: xr.DataArray) -> NDArray[np.bool_]:
        times = self.times(data)
        return find_step(data["time"]).joined[times[:-1]] & (np.diff(times) == 1)

    def _sampling(self, data: xr.DataArray, state: Arrays, step: Step) -> tuple[str, str]:
        """``means`` or ``points``, and what says so."""
        if self.sampling:
            return self.sampling, "the option"
        if stated := stated_sampling(data):
            return stated, "cell_methods"
        means = (
            state["means"][0]
            if "means" in state
            else look_like_means(state, step.unit != "day" and has_dates(data["time"]))
        )
        return "means" if means else "points", "the data"

    def _feedback(
        self, temperature: xr.DataArray, flux: xr.DataArray, state: Arrays, step: Step
    ) -> tuple[Arrays, dict[str, float | str]]:
        direction, source = (
            (self.flux_direction, "the option")
            if self.flux_direction
            else feedback.direction(flux, state["warming"])
        )
        first, last = feedback.lags(step, self.feedback_lag)
        found = {
            "feedback": state["feedback"] * (1 if direction == "up" else -1),
            "feedback_error": state["feedback_error"],
            "own_feedback_freedom": state["feedback_freedom"],
        }
        return found, {
            "feedback_of": f"{flux.name or 'the flux'} on {temperature.name or 'the temperature'}",
            "feedback_lags": f"{first} to {last} steps" if last > first else count(first, "step"),
            "flux_direction": direction,
            "flux_direction_from": source,
        }
