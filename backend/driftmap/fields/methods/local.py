"""The local estimator as a recipe: the shared curves from a sample, every tile's cells, then shrinkage."""

from collections.abc import Mapping, Sequence
from functools import cache
from math import prod
from typing import Any, ClassVar, Literal, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.axes.clock import make_clock
from driftmap.axes.step import has_dates
from driftmap.core import citations
from driftmap.core.analysis import Arrays, Inputs, Stage, merge
from driftmap.core.arrays import Indices, Singles
from driftmap.core.errors import InputError
from driftmap.core.tiles import Tile, drop_sparse, grid_shape, read_sample, read_tile, tiles
from driftmap.fields.binning.curves import Evaluate, Rows
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.local.cell_curves import cell_curves, fitted_series, typical_cell
from driftmap.fields.local.cell_fit import CellFitter
from driftmap.fields.local.design import LocalDesign, default_harmonics
from driftmap.fields.local.fitting import FEWEST_INCREMENTS, draws_for, fit_cells, shrink_cells
from driftmap.fields.local.model import LocalModel
from driftmap.fields.local.shape import SharedCurves
from driftmap.fields.local.shape_fit import fit_shared_curves
from driftmap.fields.local.table import as_table
from driftmap.fields.methods.base import (
    POWERS,
    ByState,
    Description,
    End,
    FieldMethod,
    OptionalView,
    Start,
    describe_record,
    require_increments,
)
from driftmap.stats.cycle import Cycle, Harmonics, find_cycle

FEWEST_STEPS = 8
SAMPLED_VALUES = 2**20
SAMPLED_CELLS = (8, 1024)
SAMPLED_ROWS = 12


class Local(FieldMethod):
    """Gives every cell its own seasonal cycle, relaxation rate and noise, with curves for nonlinear drift and
    state-dependent noise that all cells share. The method for most real records."""

    title: ClassVar[str] = "Local fit"
    procedure: ClassVar[str] = (
        "The drift a and diffusion b of dX = a dt + b dW were estimated from the increments of each cell, "
        "which relaxes to its own harmonic climatology and trend at a seasonal rate, with seasonal and "
        "slowly changing noise. Curves for nonlinear drift and state-dependent noise were shared by all "
        "cells and chosen by cross-validation. Maps of the coefficients were smoothed so as to minimise "
        "Stein's unbiased estimate of their error."
    )
    references: ClassVar[tuple[str, ...]] = (citations.HASSELMANN, citations.STEIN)
    optional_views: ClassVar[tuple[OptionalView, ...]] = ("intervals", "transitions")
    behind_curves: ClassVar[str] = "of this cell in the same season of every year"
    quantities: ClassVar[Mapping[str, Description]] = {
        "seasonal_march": Description(
            "Drift: seasonal march",
            "diverging",
            "The part of the drift that follows the climatology: its change per unit of time.",
            POWERS["drift"],
        ),
        "relaxation": Description(
            "Drift: relaxation",
            "diverging",
            "The part of the drift that pulls the anomaly back towards the climatology.",
            POWERS["drift"],
        ),
        "relaxation_rate": Description(
            "Relaxation rate",
            None,
            "How quickly a small anomaly decays in this season; it is negative where anomalies grow.",
            (0, -1),
        ),
        "climatology": Description(
            "Climatology", "sequential", "The cell's mean, trend, and seasonal and daily cycles.", (1, 0)
        ),
        "anomaly": Description("Anomaly", "diverging", "The value less its climatology.", (1, 0)),
    }

    method: Literal["local"] = "local"
    start: Start = None
    end: End = None
    harmonics: Harmonics = None
    cycle: Cycle = None

    def record(self, inputs: Inputs) -> FieldRecord:
        return FieldRecord.of(inputs[0], self.start, self.end)

    def check(self, inputs: Inputs) -> None:
        record = self.record(inputs)
        require_increments(record)
        if (steps := record.step.joined.sum()) < FEWEST_STEPS:
            raise InputError(
                f"The local method fits each cell through time, so it needs {FEWEST_STEPS} increments, "
                f"and this period has {steps}. Choose a longer period, or the method piecewise_linear.",
                "method",
            )

    def times_read_by_cell(self, inputs: Inputs) -> NDArray[np.intp]:
        time = inputs[0]["time"]
        return np.arange(time.size)[dates.period(time, self.start, self.end)]

    def resolve(self, inputs: Inputs) -> Self:
        data, cycle = self.record(inputs).data, self.cycle
        if cycle is None and self.harmonics != 0 and not has_dates(data["time"]):
            cycle = find_cycle(data, np.arange(data.shape[0]))
        clock = make_clock(data["time"], cycle)
        harmonics = default_harmonics(clock) if self.harmonics is None else self.harmonics
        return self.model_copy(update={"cycle": cycle, "harmonics": harmonics})

    def for_shorter_record(self, data: xr.DataArray) -> Self:
        fewer = min(self.harmonics or 0, default_harmonics(make_clock(data["time"], self.cycle)))
        return super().for_shorter_record(data).model_copy(update={"harmonics": fewer})

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        data = self.record(inputs).data
        times, fitter = np.arange(data.shape[0]), cache(lambda: CellFitter(self.design(data)))

        def fit_curves(state: Arrays, _: None) -> Arrays:
            return curves_of_a_sample(fitter(), data).as_arrays()

        def fit_tile(state: Arrays, tile: Tile) -> Arrays:
            cells, series = drop_sparse(*read_tile(data, tile, times), FEWEST_INCREMENTS + 1)
            draws = draws_for(fitter().design, prod(data.shape[1:]))
            return fit_cells(fitter(), SharedCurves.from_arrays(state), series, draws) | {"cell": cells}

        return [
            Stage("Fitting the shared curves", [None], fit_curves, merge),
            Stage("Fitting cells", tiles(data, times.size), fit_tile),
        ]

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        record, curves = self.record(inputs), SharedCurves.from_arrays(state)
        cells = {name: values for name, values in state.items() if name not in curves.as_arrays()}
        usable = (cells["count"] >= FEWEST_INCREMENTS) | np.isfinite(cells["bounds"][:, 0])
        if not usable.any():
            raise InputError(
                f"No cell has {FEWEST_INCREMENTS} increments. Choose the method piecewise_linear.",
                "method",
            )
        if not usable.all():
            cells |= {name: values[usable] for name, values in cells.items() if name != "at_bound"}
        where, design = np.zeros(grid_shape(record.data), bool), self.design(record.data)
        where.flat[cells["cell"]] = True
        attrs = describe_record(record) | {"moment": self.moment}
        return as_table(record.data, design, curves, shrink_cells(design, cells, where), attrs)

    def read(self, table: xr.Dataset) -> LocalModel:
        return LocalModel(table, self.cycle, self.harmonics or 0)

    def summary(self, attrs: Mapping[Any, Any]) -> dict[str, str]:
        found = {
            "Cells": f"{attrs['cells']:,}",
            "Nonlinear drift": attrs["nonlinear_drift"],
            "State-dependent noise": attrs["state_dependent_noise"],
        }
        rare = {
            "Values set aside": attrs["values_set_aside"],
            "Cells that rest at a bound": attrs["cells_with_bound"],
        }
        return found | {name: f"{count:,}" for name, count in rare.items() if count}

    def note_on_intervals(self, attrs: Mapping[Any, Any]) -> str:
        return (
            "The bands come from how blocks of the record disagree about this cell's coefficients, after "
            "shrinkage. They cover sampling error, not what the model lacks."
        )

    def evaluate(
        self,
        model: LocalModel,
        name: str,
        rows: Rows,
        cells: Indices,
        values: NDArray[np.floating],
        **options: Any,
    ) -> Singles:
        steps = model.clock.steps[rows]
        found = model.at(steps, cells, values).quantity(name, self.confidence, self.raw)
        if name not in ("climatology", "anomaly"):
            found[steps == model.clock.steps[-1]] = np.nan  # no increment follows the last time
        return found

    def by_state(self, model: LocalModel, record: FieldRecord, cell: int | None) -> ByState:
        cell = typical_cell(model) if cell is None else cell
        return cell_curves(model, fitted_series(model, record.data, cell), cell, self.raw)

    def at_other_times(self, model: LocalModel, time: xr.DataArray) -> Evaluate:
        """The climatology's trend goes on, and the noise keeps its level of the record's nearest third."""
        steps = model.steps_of(time)
        return lambda name, rows, cells, x: model.at(steps[rows], cells, x).quantity(
            name, self.confidence, self.raw
        )

    def design(self, data: xr.DataArray) -> LocalDesign:
        return LocalDesign(make_clock(data["time"], self.cycle), self.harmonics or 0)


def curves_of_a_sample(fitter: CellFitter, data: xr.DataArray) -> SharedCurves:
    cells = int(np.clip(SAMPLED_VALUES // data.shape[0], *SAMPLED_CELLS))
    sample = read_sample(data, np.arange(data.shape[0]), cells, SAMPLED_ROWS)
    return fit_shared_curves(fitter, drop_sparse(np.arange(len(sample)), sample, FEWEST_INCREMENTS + 1)[1])
