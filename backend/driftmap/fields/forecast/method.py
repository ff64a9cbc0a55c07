"""The forecast as a recipe: sample the cells, fit and verify on the sample, then forecast every tile."""

from collections.abc import Iterable, Sequence
from functools import cache
from math import prod
from typing import ClassVar, Literal, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import Field

from driftmap.axes import dates
from driftmap.axes.clock import make_clock, times_ahead
from driftmap.axes.step import find_step
from driftmap.core import citations, limits, tiles
from driftmap.core.analysis import Arrays, Inputs, Stage, merge
from driftmap.core.arrays import Singles
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.core.parameters import TypedDate
from driftmap.fields.cells.method import SeasonalAnalysis, provenance
from driftmap.fields.forecast import verification
from driftmap.fields.forecast.axis import ForecastAxis
from driftmap.fields.forecast.choices import Choice, choose
from driftmap.fields.forecast.linear import RECENT_STEPS
from driftmap.fields.forecast.model import FEWEST_STEPS, Training, varies
from driftmap.fields.local.design import MEAN_HARMONICS
from driftmap.stats.screening import set_wild_values_aside

SAMPLE_VALUES = 2**21
SAMPLE_CELLS = (8, 1024)
SAMPLE_ROWS = 12
LONGEST_EMPTY_END = 1000  # steps


class Forecasting(SeasonalAnalysis):
    """Forecast the distribution some steps ahead of a date, from earlier data alone, and verify it."""

    title: ClassVar[str] = "Forecast"
    procedure: ClassVar[str] = (
        "Standardised anomalies were forecast from earlier data alone, by a periodic AR(2) process with "
        "regressions for nonlinear drift and state-dependent noise, and normal mixtures for the tails. The "
        "whole fit was verified on the last fifth of the history by the continuous ranked probability "
        "score."
    )
    references: ClassVar[tuple[str, ...]] = (citations.BURG, citations.SCORING_RULES)
    kind: ClassVar[str] = "forecast"
    needs_grid: ClassVar[bool] = False

    method: Literal["forecast"] = "forecast"
    start: TypedDate | None = Field(
        None,
        title="Start",
        description="The date of the last value that the forecast may see. Omitted, the last that there is.",
    )
    steps: int = Field(
        14,
        ge=1,
        le=limits.MAX_FORECAST_STEPS,
        title="Steps ahead",
        description="The longest lead, in time steps.",
    )

    def check(self, inputs: Inputs) -> None:
        (data,) = inputs
        past = self.times(data)
        if past.size <= limits.MIN_FORECAST_HISTORY:
            cure = "Use a longer record, or a shorter step."
            if data.shape[0] > limits.MIN_FORECAST_HISTORY:
                cure = f"Start on {dates.label(data['time'], limits.MIN_FORECAST_HISTORY)} or later."
            raise InputError(
                f"A forecast learns from at least {limits.MIN_FORECAST_HISTORY} steps before its start, "
                f"and there are {max(0, past.size - 1)}. {cure}",
                "start",
            )
        find_step(data["time"][past])
        values, cure = prod(data.shape[1:]) * self.steps, "Choose fewer steps or a smaller region."
        limits.require_at_most(
            values, limits.MAX_FORECAST_VALUES, "Cells times steps in the forecast", cure, "steps"
        )

    def expected_size(self, inputs: Inputs) -> int:
        return (12 * self.steps + 8) * prod(inputs[0].shape[1:])

    def resolve(self, inputs: Inputs) -> Self:
        (data,) = inputs
        past = self.times(data)
        start = self.start or dates.label(data["time"], int(past[-1]))
        harmonics = MEAN_HARMONICS if self.harmonics is None else self.harmonics
        return self.with_cycle(data, past[:-1]).model_copy(update={"start": start, "harmonics": harmonics})

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        (data,) = inputs
        past = self.times(data)
        before = past[:-1]

        @cache
        def training() -> Training:
            return Training(self.axis(data), before.size)

        def read_sample(state: Arrays, part: int) -> Arrays:
            return {"sample": self.sample(data)}

        def learn(state: Arrays, task: str) -> Arrays:
            sample, axis = state["sample"], training().axis
            if not len(sample):
                raise InputError(
                    f"Too little varies before {self.start}: a forecast learns from cells with at least "
                    f"{FEWEST_STEPS} values that are not all the same. Choose a later start.",
                    "start",
                )
            if task == "verify":
                return verification.score(verification.hold_out(sample, axis), self.steps)
            return choose(sample, training()).choice.to_arrays() | {"sampled": np.array([len(sample)])}

        def forecast_tile(state: Arrays, tile: tiles.Tile) -> Arrays:
            cells, recent = tiles.read_tile(data, tile, past[-RECENT_STEPS - 1 :])
            recent[np.isinf(recent)] = np.nan
            kept, history = tiles.drop_sparse(*tiles.read_tile(data, tile, before), FEWEST_STEPS)
            set_wild_values_aside(history)
            recent = recent[cells.searchsorted(kept)]
            recent[:, :-1] = history[:, 1 - recent.shape[1] :]
            found = Choice.from_arrays(state).forecast(training(), history, recent)
            found["cell"] = kept
            has_value = np.isfinite(found["location"][:, 0])
            return {name: values[has_value] for name, values in found.items()}

        return [
            Stage("Sampling cells", [0], read_sample),
            Stage("Fitting and verifying", ["verify", "fit"], learn, _without_sample),
            Stage("Forecasting cells", tiles.tiles(data, before.size), forecast_tile),
        ]

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        (data,) = inputs
        if not state["cell"].size:
            raise InputError(
                f"There is no value in the {RECENT_STEPS} steps up to {self.start}. Choose another start.",
                "start",
            )
        units, space = data.attrs.get("units", ""), data.dims[1:]

        def maps(name: str, words: str, units: str) -> xr.Variable:
            values = tiles.on_grid(data, state["cell"], state.pop(name))
            attrs = {"long_name": words, "units": units} | synthetic_mark(data)
            return xr.Variable(("lead", *space)[-values.ndim :] if values.ndim else (), values, attrs)

        attrs = provenance(data) | self._findings(data, state)
        variables = {
            "location": maps("location", "Forecast mean", units),
            "scale": maps("scale", "Scale of the forecast's mixture", units),
            "climatology": maps("climatology", "Climatological mean", units),
            "state_class": maps("state", "Class of the starting anomaly", "1"),
            "own_fit": maps("own_fit", "Whether the cell uses its own drift", "1"),
        }
        for name, values in zip(("weight", "mean", "sigma"), Choice.from_arrays(state).mixture, strict=True):
            described = {"long_name": f"Component {name} of the standardised outcome", "units": "1"}
            variables[f"mixture_{name}"] = xr.Variable(("lead", "state", "component"), values, described)
        coords = {
            "lead": (
                "lead",
                np.arange(1, self.steps + 1, dtype=np.int32),
                {"long_name": f"Steps of {attrs['step']} ahead"},
            ),
            "time": ("lead", times_ahead(data["time"][self.times(data)], self.steps)),
            **{name: data[name].variable for name in space},
        }
        return (
            verification.as_dataset(state, units).assign(variables).assign_coords(coords).assign_attrs(attrs)
        )

    def _findings(self, data: xr.DataArray, state: Arrays) -> dict[str, str | float]:
        past, axis = data["time"][self.times(data)], self.axis(data)
        choice, start = Choice.from_arrays(state), axis.start
        reach = axis.reach(start, choice.narrow)
        year = (axis.clock.year or 0) * axis.clock.step.size
        return {
            "start": dates.label(past, start),
            "step": axis.clock.step.label,
            "time_unit": axis.clock.step.unit,
            "trained_from": dates.label(past, 0),
            "verified_from": dates.label(past, verification.first_held_out(start)),
            "verified_to": dates.label(past, start - 1),
            "season_reach": 0.0 if reach == 0.5 else reach * year,
            "climate": "shared" if choice.common else "per cell",
            "share_own_fit": float(state["own_fit"].mean()),
            "sampled_cells": int(state["sampled"][0]),
        }

    def times(self, data: xr.DataArray) -> NDArray[np.intp]:
        """The time indices that the forecast may see. The last is the start."""
        start = (
            _last_with_a_value(data)
            if self.start is None
            else dates.locate(data["time"], self.start, "start")
        )
        return np.arange(max(0, start - limits.MAX_FORECAST_HISTORY), start + 1)

    def sample(self, data: xr.DataArray) -> Singles:
        """The cells that the fit learns from, at the times before the start."""
        before = self.times(data)[:-1]
        cells = int(np.clip(SAMPLE_VALUES // before.size, *SAMPLE_CELLS))
        sample = tiles.read_sample(data, before, cells, SAMPLE_ROWS)
        set_wild_values_aside(sample)
        return sample[varies(sample)]

    def axis(self, data: xr.DataArray) -> ForecastAxis:
        clock = make_clock(data["time"][self.times(data)], self.cycle)
        return ForecastAxis(clock, self.steps, self.harmonics or 0, prod(data.shape[1:]))


def _last_with_a_value(data: xr.DataArray) -> int:
    """Or simply the last, if the record ends in a very long gap."""
    last = data.shape[0] - 1
    recent = range(last, max(last - LONGEST_EMPTY_END, -1), -1)
    return next((index for index in recent if np.isfinite(data.variable[index].values).any()), last)


def _without_sample(state: Arrays, parts: Iterable[Arrays]) -> Arrays:
    return merge({}, parts)
