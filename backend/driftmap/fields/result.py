"""The result of a field method: its quantities, tables and figures."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import xarray as xr
from pydantic import Field

from driftmap.core import limits
from driftmap.core.analysis import Progress
from driftmap.core.quantity import Quantity
from driftmap.core.result import Query, ResultView
from driftmap.core.working_copy import decoded
from driftmap.fields import views
from driftmap.fields.charts import evidence, model
from driftmap.fields.charts.series import TruthFigure, against_truth
from driftmap.fields.checking.check import check_in_full
from driftmap.fields.checking.tables import CheckMapQuery, CheckQuery, check_map, check_table, overall
from driftmap.fields.fitted import FittedField, place_of_cell
from driftmap.fields.mapped import MappedResult, on_grid
from driftmap.fields.methods import FIELD_METHODS
from driftmap.fields.methods.auto import Auto
from driftmap.fields.methods.base import OptionalView
from driftmap.fields.tables.dots import StipplingQuery, stippling
from driftmap.fields.tables.queries import Box, Coefficient, Moment, MostRows, Period, Point, SeriesQuery
from driftmap.fields.tables.selection import require_one_place
from driftmap.synthetic import true_coefficients
from driftmap.writers.files import write_maps


class TailOptions(Query):
    threshold: float | None = Field(
        None,
        gt=0,
        le=1e30,
        title="Increment past",
        description="For tail_probability: the size of increment to pass",
    )


class ExistenceQuery(Query):
    trim: float = Field(0.03, ge=0, lt=0.5, description="The share of values left out on each side")
    block: int = Field(1000, ge=1, le=2**31, description="How many steps give each pair of quantiles")
    separation: float = Field(0.1, ge=1e-30, le=1e30, description="The least distance between two states")


class AtOnePlace(Point, Moment):
    """The point matters where the curves differ by place. Without one, they are a typical cell's."""


class IncrementsQuery(AtOnePlace):
    max_points: int = Field(4000, ge=1, le=limits.MAX_POINTS, description="The size of the sample")


class StatesQuery(Point):
    coefficient: Literal["drift", "diffusion"] = "drift"
    max_points: MostRows = 1000


class TransitionsQuery(AtOnePlace):
    max_states: int = Field(
        1000, ge=1, le=limits.MAX_TRANSITION_STATES, description="Past this many, neighbouring states merge"
    )


class IntervalsQuery(AtOnePlace):
    level: float = Field(0.9, ge=0.5, le=0.999, description="The share of intervals that cover the truth")


class OneInterval(IntervalsQuery, Coefficient):
    pass


class CurvesFigure(AtOnePlace, Coefficient):
    pass


class StatesFigure(Point, Coefficient):
    pass


class ExistenceFigure(ExistenceQuery, Coefficient):
    pass


def _margins(result: "FieldResult", query: OneInterval) -> xr.DataArray:
    """Half the width of a coefficient's confidence interval at each cell's value, with colour limits."""
    values = result.view("map", quantity="value", time=query.time)
    ends = [f"{query.quantity}_{end}" for end in ("lower", "upper")]
    if result.by_state().cell is None:  # one interval serves every cell
        found = result.view_for("intervals", query)
        width = found[ends[1]].values - found[ends[0]].values
        width = np.interp(values, found["x"], width) if width.size else values * np.nan
    else:
        method = result.method.model_copy(update={"confidence": query.level})
        where = [values.attrs["index"]], result.cell_numbers.values, values.values[None]
        lower, upper = (method.evaluate(result.model, end, *where)[0] for end in ends)
        width = upper - lower
    margins = values.copy(data=width / 2)
    low, high = views.colour_limits([margins])
    about = {"long_name": f"Margin of the {query.quantity} (±)", "units": result.quantity(query).units}
    return margins.rename("margin").assign_attrs(about, quantity=query.quantity, low=low, high=high)


def _series(result: "FieldResult", query: SeriesQuery) -> xr.Dataset:
    """The data, drift and diffusion at a point, or their area means over a box, with any known truth."""
    require_one_place(query)
    select, place = (views.area_series, Box) if query.has_box else (views.series, Point)
    whole = result.kept(
        ("series", *query.part(Point, Box).values()),
        lambda: select(result, **query.part(place), truth=true_coefficients),
    )
    series = views.subset(whole, **query.part(Period))
    about = {"rmse": views.rmse(series), "total_points": series.sizes["time"]}
    return views.thin(series, query.max_points).assign_attrs(about)


def _accuracy(result: "FieldResult", _: Query) -> xr.Dataset:
    """For synthetic data, each coefficient's RMSE against the truth over every cell and time."""
    return views.accuracy(result, true_coefficients)


def has_truth(result: "FieldResult") -> bool:
    return "true_drift" in result.quantities


def supporting(view: OptionalView) -> Callable[["FieldResult"], bool]:
    return lambda result: result.supports(view)


class FieldResult(FittedField, MappedResult):
    """Drift and diffusion of a field or a series, by the local method or by one that pools all places.

    Maps are made on request, so a long record needs no dense cube.
    """

    methods = (Auto, *FIELD_METHODS)
    prefix, description_route = "", "/axes"
    spelling: ClassVar[Mapping[str, str]] = {"quantity": "coefficient"}
    quantity_options = TailOptions
    tables: ClassVar[Mapping[str, ResultView]] = {
        **MappedResult.tables,
        "series": replace(MappedResult.tables["series"], compute=_series),
        "significance": ResultView(stippling, StipplingQuery, slow=True, available=on_grid, formats=()),
        "intervals": ResultView.of(
            FittedField.intervals, IntervalsQuery, slow=True, available=supporting("intervals")
        ),
        "margins": ResultView(
            _margins, OneInterval, available=lambda result: on_grid(result) and result.supports("intervals")
        ),
        "check": ResultView(check_table, CheckQuery, formats=("json", "csv", "nc"), for_csv=overall),
        "check-map": ResultView(check_map, CheckMapQuery, available=on_grid),
        "existence": ResultView.of(views.existence, ExistenceQuery, slow=True),
        "accuracy": ResultView(_accuracy, slow=True, available=has_truth),
        "curves": ResultView.of(views.curves, AtOnePlace),
        "increments": ResultView.of(views.increments, IncrementsQuery, slow=True),
        "states": ResultView.of(views.time_by_state, StatesQuery, slow=True),
        "transitions": ResultView.of(
            views.transitions, TransitionsQuery, available=supporting("transitions")
        ),
        "components": ResultView.of(
            views.cell_mixture,
            AtOnePlace,
            available=supporting("mixtures"),
            for_csv=lambda view: view[["weight", "mean", "sigma"]],
        ),
    }
    figures: ClassVar[Mapping[str, ResultView]] = {
        **MappedResult.figures,
        "map": replace(
            MappedResult.figures["map"], compute=evidence.stippled_map, query=evidence.StippledMap
        ),
        "check": ResultView(evidence.check, evidence.CheckFigure, available=on_grid, canvas=True),
        "curves": ResultView.of(model.curves, CurvesFigure),
        "intervals": ResultView.of(model.intervals, OneInterval, available=supporting("intervals")),
        "states": ResultView.of(model.states, StatesFigure),
        "transitions": ResultView.of(model.transitions, AtOnePlace, available=supporting("transitions")),
        "components": ResultView.of(model.components, AtOnePlace, available=supporting("mixtures")),
        "existence": ResultView.of(model.existence, ExistenceFigure),
        "truth": ResultView(against_truth, TruthFigure, available=has_truth),
    }

    @cached_property
    def quantities(self) -> Mapping[str, Quantity]:
        return views.coefficients(self, true_coefficients)

    @property
    def title(self) -> str:
        return f"Drift and diffusion of {self.table.attrs['variable_long_name']}"

    def quantity(self, query: Query) -> Quantity:
        if (name := getattr(query, "quantity", None)) and name not in self.quantities:
            views.field(self, name, truth=true_coefficients)  # its refusal names a method that has it
        return super().quantity(query)

    def computable(self, query: Query) -> list[Quantity]:
        """The coefficients, and beside them the data, except in a NetCDF file of any size."""
        data = () if getattr(query, "format", None) == "nc" else ("value",)
        return [self.quantities[name] for name in (*data, *self.coefficients)]

    def save(self, path: Path, attrs: dict[str, Any], options: Any, progress: Progress) -> None:
        write_maps(self.maps(), path, attrs, progress)

    def check(self) -> xr.Dataset:
        """Skill on held-out time, and the spread of the standardised increments, overall and by cell.

        The method is fitted again to the first two thirds of the record, and scored on the last third
        beside a seasonal AR(1) in each cell and zero drift.

        Returns:
            ``explained``, the share of the increments' variance, and ``log_likelihood`` for each ``model``;
                and ``spread``, which is 1 where the diffusion has the right size. Each also comes
                ``_by_cell``.
        """

        def compute() -> xr.Dataset:
            # A server's stored data is quick to read by cell as it is.
            inputs, times = (self.data,), np.arange(self.time.size)
            with nullcontext(inputs) if self.origin else decoded(inputs, times) as (data,):
                return check_in_full(self.method, self.model, data)

        return self.kept(("check",), compute).copy(deep=True)

    def summary(self) -> dict[str, str]:
        checked = {"Check": self.table.attrs["check"]} if "check" in self.table.attrs else {}
        return {"Method": self.table.attrs["method"]} | self.method.summary(self.table.attrs) | checked

    def details(self) -> dict[str, Any]:
        """``typical_cell`` is where the curves are shown without a point. None if all cells share them."""
        place = place_of_cell(self.cell_numbers, self.by_state().cell if on_grid(self) else None)
        point = {axis: round(place[axis].item(), 4) for axis in ("lat", "lon")} if place else None
        return {"has_truth": has_truth(self), "typical_cell": point}
