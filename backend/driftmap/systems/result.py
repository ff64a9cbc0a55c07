"""A system as a result: its tables, figures, summary, report and file."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from driftmap.axes import dates
from driftmap.core import limits
from driftmap.core.analysis import Progress
from driftmap.core.errors import InputError, listed
from driftmap.core.result import Listing, Query, Remark, ReportLine, Result, ResultView
from driftmap.figures import words
from driftmap.systems import charts, queries, storage, tables
from driftmap.systems.linear import month_names
from driftmap.systems.method import CHECK, SystemFit
from driftmap.systems.model import Model
from driftmap.systems.system import System
from driftmap.writers.files import is_csv, write_table

UNSTABLE = "The fit is unstable: its runs grow, and are held at bounds beyond the data."
UNSETTLED = "The fit is nearly unstable: a mode takes longer than the whole record to decay."
CURE = " The variables may have a trend or wander. Remove it with trend=True, or fit their changes."
REPORTED_MODES = 5


def _has_data(system: "SystemResult") -> bool:
    return bool(system.inputs)


def _has_seasons(system: "SystemResult") -> bool:
    return (system.model.axis.year or 0) >= 2


def _has_field(system: "SystemResult") -> bool:
    return any(each.is_field for each in system.model.variables)


def _has_plane(system: "SystemResult") -> bool:
    return len(system.model.names) > 1


def _has_several(system: "SystemResult") -> bool:
    return len(system.inputs) > 1


def _has_maps(system: "SystemResult") -> bool:
    return _has_data(system) and _has_field(system)


def _table(compute: Callable[..., Any], query: type[Query] = Query, **options: Any) -> ResultView:
    return ResultView(compute, query, formats=("json", "csv", "nc"), needs_point=False, **options)


def _method(method: Callable[..., Any], query: type[Query] = Query, **options: Any) -> ResultView:
    return ResultView.of(method, query, formats=("json", "csv", "nc"), **options)


def _by_month(scores: xr.Dataset) -> xr.Dataset:
    """A CSV file has one set of rows, so the scores of all months are those of month 0."""
    if "month" not in scores.dims:
        return scores
    whole = scores.drop_dims("month").expand_dims(month=[0])
    monthly = scores[["rmse_by_month", "correlation_by_month"]].rename(
        rmse_by_month="rmse", correlation_by_month="correlation"
    )
    return xr.concat([whole, monthly], "month", data_vars="all").transpose("variable", "model", ...)


class SystemResult(System, Result):
    """A linear inverse model of several series or fields, with a seasonal cycle, quadratic terms,
    state-dependent noise and residual levels as far as held-out time supports them."""

    methods = (SystemFit,)
    description_route = "/system"
    command_options = queries.Command
    needs_output = False
    tables: ClassVar[Mapping[str, ResultView]] = {
        "equations": ResultView(tables.equation, queries.Terms, formats=()),
        "links": _method(System.links, queries.Month),
        "modes": _method(System.modes),
        "growth-rates": _method(System.growth_rates),
        "optimal-growth": _method(System.optimal_growth, queries.Optimal),
        "tau-test": _method(System.tau_test, queries.Lags, slow=True),
        "plane": _method(System.phase_plane, queries.Plane, available=_has_plane),
        "pattern": _table(tables.pattern, queries.Pattern),
        "skill": _table(tables.skill, queries.Skill, slow=True, available=_has_data, for_csv=_by_month),
        "contributions": _table(
            tables.contributions, queries.Contributions, slow=True, available=_has_several
        ),
        "hindcast": _table(
            tables.hindcast,
            queries.Ahead,
            slow=True,
            available=lambda each: _has_data(each) and not _has_field(each),
        ),
        "forecast": _table(tables.fan, queries.Fan, available=_has_data),
        "forecast-map": _table(tables.forecast_map, queries.ForecastMap, available=_has_maps),
        "simulation": _table(tables.simulation, queries.Simulation, slow=True),
    }
    figures: ClassVar[Mapping[str, ResultView]] = {
        "start-months": ResultView(
            charts.start_months,
            queries.SkillFigure,
            available=lambda each: _has_data(each) and _has_seasons(each),
        ),
        "skill": ResultView(charts.skill, queries.SkillFigure, available=_has_data),
        "contributions": ResultView(charts.contributions, queries.Contributions, available=_has_several),
        "links": ResultView(charts.links, queries.Month),
        "growth-rates": ResultView(charts.growth_rates, queries.Component, available=_has_seasons),
        "optimal-growth": ResultView(charts.optimal_growth, queries.Optimal),
        "pattern": ResultView(charts.pattern, queries.Pattern),
        "tau-test": ResultView(charts.tau_test, queries.Lags),
        "phase-plane": ResultView(charts.phase_plane, queries.Plane, available=_has_plane),
        "forecast": ResultView(charts.fan, queries.Fan, available=_has_data, needs_point=False),
        "forecast-map": ResultView(charts.forecast_map, queries.ForecastMap, available=_has_maps),
    }

    def __init__(self, table: xr.Dataset | Model, *inputs: xr.DataArray) -> None:
        if isinstance(table, Model):
            System.__init__(self, table, inputs)
        else:
            check = storage.from_dataset(table, CHECK) if CHECK + storage.SETTINGS in table.attrs else None
            System.__init__(self, storage.from_dataset(table), inputs, check)
            self.table = table

    def __repr__(self) -> str:
        return "\n".join([self.heading, *(f"  {name}: {text}" for name, text in self.summary().items())])

    @cached_property
    def table(self) -> xr.Dataset:  # type: ignore[override]
        stored = storage.to_dataset(storage.to_arrays(self.model))
        return stored.assign_attrs(self.model.mark, method="system", step=self.model.axis.label)

    @property
    def title(self) -> str:
        return f"System of {listed((each.title for each in self.model.variables), 4)}"

    @cached_property
    def warning(self) -> str:
        """What is wrong with the fit's stability, if anything is."""
        dynamics, record = self.model.dynamics, self.model.record
        if not dynamics.is_stable(record):
            return UNSTABLE + CURE
        slow = not len(dynamics.drift.pairs) and dynamics.linear_growth > np.exp(-1 / record.steps.size)
        return UNSETTLED + CURE if slow else ""

    def summary(self) -> dict[str, str]:
        model, unit = self.model, self.model.axis.unit
        drift, noise = model.dynamics.drift, model.dynamics.noise
        fields = [
            f"{len(each.patterns)} of {each.name} ({each.shares.sum():.0%} of its variance)"
            for each in model.variables
            if each.is_field
        ]
        seasonal = [name for name, part in (("operator", drift), ("noise", noise)) if part.harmonics]
        slowest = self.modes().isel(mode=0)
        decay, period = float(slowest["decay_time"]), float(slowest["period"])
        found = {
            "Variables": listed((each.title for each in model.variables), limits.MAX_SYSTEM_VARIABLES),
            "Trained on": " to ".join(model.period),
            "EOFs": ", ".join(fields),
            "Seasonal cycle": f"in the {' and the '.join(seasonal)}" if seasonal else "none",
            "Quadratic terms": str(np.count_nonzero(drift.quadratic) or "none"),
            "State-dependent noise": "yes" if noise.state.any() else "no",
            "Residual levels": str(model.dynamics.levels or "none"),
            "Slowest mode": f"{'decay' if decay > 0 else 'growth'} time {abs(decay):.3g}"
            + f", period {period:.3g}" * (period > 0)
            + f" ({unit})",
            "Warning": self.warning,
        }
        return {name: text for name, text in found.items() if text}

    def details(self) -> dict[str, Any]:
        return {
            "variables": [each.name for each in self.model.variables],
            "components": self.model.names,
            "eofs": {each.name: each.shares.tolist() for each in self.model.variables if each.is_field},
            "months": month_names(self.model) if self.model.dynamics.drift.harmonics else [],
        }

    def report(self, options: queries.Command) -> Iterator[ReportLine]:
        for name, text in self.summary().items():
            yield Remark(text, "yellow") if name == "Warning" else f"{name}: {text}"
        yield self.equation().text
        modes = self.modes().drop_dims("component").isel(mode=slice(REPORTED_MODES)).to_dataframe()
        rows = [[n, period if period > 0 else "", decay] for n, period, decay in modes.itertuples()]
        yield Listing(["mode", "period", "decay time"], rows, f"In units of 1 {self.model.axis.unit}")
        name = self.model.variable(options.variable).name
        try:
            scores = self.view_for("skill", options, variable=name).isel(variable=0)
        except InputError as error:
            if error.field != "data":
                raise
            yield Remark(str(error), "yellow")
        else:
            yield f"Skill for {name}. {charts.periods(scores)}"
            columns = [scores["lead"], *scores["correlation"], *scores["rmse"], scores["coverage"]]
            headings = ["lead", "corr.", "persist.", "AR(1)", "RMSE", "persist.", "AR(1)", "covered"]
            yield Listing(headings, list(zip(*(each.values.tolist() for each in columns), strict=True)))
        if options.forecast_from:
            ahead = self.view_for("forecast", options, start=options.forecast_from).sel(lead=slice(1, None))
            columns = [ahead[each] for each in ("mean", "q05", "q95")]
            rows = list(
                map(
                    list,
                    zip(
                        dates.labels(ahead["time"]), *(each.values.tolist() for each in columns), strict=True
                    ),
                )
            )
            yield Listing(
                ["time", "mean", "5%", "95%"],
                rows,
                words.with_units(
                    f"Forecast of {self.model.variable(name).title}", ahead["mean"].attrs.get("units")
                ),
            )

    def save(
        self,
        path: str | os.PathLike[str],
        attrs: dict[str, Any] | None = None,
        options: queries.Command | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Write a NetCDF file that ``driftmap.systems.load`` reads. A .csv file gets the skill."""
        if is_csv(Path(path)):
            table = self.for_csv(self.tables["skill"], self.view_for("skill", options or queries.Command()))
        else:
            table = self.table.assign(self.links().data_vars).assign_attrs(attrs or {})
        write_table(table, Path(path), self.title)
