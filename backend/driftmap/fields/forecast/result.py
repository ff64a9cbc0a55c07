"""A finished forecast as a result: its quantities, tables and report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import xarray as xr
from pydantic import Field

from driftmap.axes import dates
from driftmap.axes.grid import is_grid, nearest_cell
from driftmap.axes.step import has_dates
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.core.quantity import Quantity, Scale
from driftmap.core.result import Listing, Query, ReportLine, ResultView
from driftmap.fields.forecast.fan import fan
from driftmap.fields.forecast.method import Forecasting
from driftmap.fields.forecast.start_months import by_start_month
from driftmap.fields.forecast.statistics import ForecastStatistics
from driftmap.fields.mapped import MappedResult
from driftmap.fields.tables import selection
from driftmap.fields.tables.queries import MapQuery, Point, When
from driftmap.figures import forecast as charts
from driftmap.figures.builders import Figure

FINDINGS = (
    *("start", "time_unit", "variable_long_name", "variable_units"),
    *("trained_from", "season_reach", "climate", "share_own_fit"),
)


class Event(Query):
    threshold: float | None = Field(
        None,
        description="Also give the probability of passing this value, in the variable's units",
        json_schema_extra={"in_data_units": True},
    )
    below: bool = Field(
        False,
        title="Below it",
        description="The probability of staying below the threshold, not above it",
    )


class StatisticOptions(Event):
    level: float | None = Field(None, gt=0, lt=1, description="The quantile's level")


class FanQuery(Point, Event):
    pass


class LeadQuery(MapQuery):
    lead: int | None = Field(None, description="One lead's map, from 1")


class ScoredLead(Query):
    lead: int = Field(1, description="How many steps ahead")


class Measure(Query):
    measure: Literal["correlation", "rmse", "crps"] = "correlation"
    model: Literal["driftmap", "persistence", "ar1"] = "driftmap"


def _map(result: "Forecast", query: LeadQuery) -> xr.DataArray:
    """A map at one lead or time, or its mean over some. A threshold alone gives a probability, and a level
    alone a quantile."""
    if query.lead is not None:
        if any(choice is not None for choice in query.part(When).values()):
            raise InputError("A lead chooses the map. Give no other time with it.", "lead")
        result.at(query.lead)  # refuses one that the forecast lacks
        query = query.model_copy(update={"index": query.lead - 1})
    limits = result.view_for("limits", query, kind=query.kind_of_map)
    return selection.select_map(result, query).assign_attrs(low=limits["low"], high=limits["high"])


def _fan(result: "Forecast", query: FanQuery) -> xr.Dataset:
    """One cell's recent values, its forecast, and what then happened. A plain series needs no point."""
    return fan(result, result.inputs[0], **query.part(FanQuery))


def _verification(result: "Forecast", _: Query) -> xr.Dataset:
    """Scores on held-out time before the start, beside persistence, climatology and AR(1)."""
    return result.verification


def _skill_on_own_rows(scores: xr.Dataset) -> xr.Dataset:
    """In a flat table, a skill on a baseline's row would be read as that baseline's."""
    own = scores["model"] == "driftmap"
    skills = {
        f"skill_over_{model}": scores["skill"].sel(model=model, drop=True).where(own)
        for model in scores["model"].values[1:]
    }
    return scores.drop_dims("bin").drop_vars("skill").assign(skills).transpose("model", "lead")


def _start_months(result: "Forecast", _: Query) -> xr.Dataset:
    """Held-out scores by start month and lead, beside persistence, climatology and AR(1)."""
    return result.start_months()


def _draw_start_months(result: "Forecast", query: Measure) -> Figure:
    """A held-out score by start month and lead. A slanting edge is a predictability barrier."""
    scores = result.view("start-months")
    return charts.by_start_month(
        f"Skill by start month: {charts.MODELS[query.model]}",
        scores[query.measure].sel(model=query.model),
        dates.MONTHS,
        f"Lead (steps of {result.table.attrs['step']})",
        f"Scored on {scores.attrs['verified_from']} to {scores.attrs['verified_to']}, held out.",
        (-1, 1) if query.measure == "correlation" else None,
    )


def _draw_fan(result: "Forecast", query: FanQuery) -> Figure:
    """One cell's recent values, and the range of outcomes at every lead."""
    return charts.fan(_fan(result, query), result.table.attrs["variable_long_name"], query.threshold)


def _draw_probability(result: "Forecast", query: FanQuery) -> Figure:
    """One cell's chance of passing the threshold at every lead."""
    threshold = _required(query.threshold)
    return charts.probability(_fan(result, query), threshold, query.below, result.table.attrs["step"])


def _draw_ranks(result: "Forecast", query: ScoredLead) -> Figure:
    """Where held-out outcomes fell among the forecast's quantiles at one lead. Flat is reliable."""
    return charts.ranks(_scores_at(result, query.lead), result.table.attrs["step"])


def _draw_reliability(result: "Forecast", query: ScoredLead) -> Figure:
    """How often unusually high values came, against their forecast probability, at one lead."""
    return charts.reliability(_scores_at(result, query.lead), result.table.attrs["step"])


def _scores_at(result: "Forecast", lead: int) -> xr.Dataset:
    return ForecastStatistics(result.dataset).at(lead).verification


def _required(threshold: float | None) -> float:
    if threshold is None:
        raise InputError("A probability needs a threshold, in the variable's units.", "threshold")
    return threshold


def _has_data(result: "Forecast") -> bool:
    return bool(result.inputs)


def _has_months(result: "Forecast") -> bool:
    return (
        _has_data(result)
        and has_dates(result.inputs[0]["time"])
        and result.table.attrs["time_unit"] != "year"
    )


class Forecast(ForecastStatistics, MappedResult):
    """The distribution of the values some steps past a date, with its verification on earlier time.

    ``dataset`` is what a job stores, and ``Forecast(xarray.open_dataset(path))`` reads a saved one.
    """

    methods = (Forecasting,)
    description_route = "/forecast"
    spelling: ClassVar[Mapping[str, str]] = {"quantity": "statistic", "statistic": "over"}
    quantity_options = StatisticOptions
    command_options = FanQuery
    needs_output = False
    tables: ClassVar[Mapping[str, ResultView]] = {
        **MappedResult.tables,
        "map": replace(MappedResult.tables["map"], compute=_map, query=LeadQuery),
        "fan": ResultView(_fan, FanQuery, available=_has_data, formats=("json", "csv", "nc")),
        "start-months": ResultView(
            _start_months, slow=True, available=_has_months, formats=("json", "csv", "nc")
        ),
        "verification": ResultView(_verification, formats=("json", "csv", "nc"), for_csv=_skill_on_own_rows),
    }
    figures: ClassVar[Mapping[str, ResultView]] = {
        **MappedResult.figures,
        "fan": ResultView(_draw_fan, FanQuery, available=_has_data),
        "probability": ResultView(_draw_probability, FanQuery, available=_has_data),
        "ranks": ResultView(_draw_ranks, ScoredLead),
        "reliability": ResultView(_draw_reliability, ScoredLead),
        "start-months": ResultView(_draw_start_months, Measure, available=_has_months),
    }

    def __init__(self, dataset: xr.Dataset, *inputs: xr.DataArray) -> None:
        ForecastStatistics.__init__(self, dataset)
        MappedResult.__init__(self, dataset, *inputs)

    @property
    def title(self) -> str:
        return f"Forecast of {self.table.attrs['variable_long_name']} from {self.table.attrs['start']}"

    @cached_property
    def quantities(self) -> Mapping[str, Quantity]:
        units = self.table.attrs.get("variable_units", "")

        def of(
            name: str, label: str, scale: Scale, meaning: str, statistic: Callable[..., Any], *options: str
        ) -> Quantity:
            def compute(**given: Any) -> xr.DataArray:
                return self.lazily(lambda forecast: statistic(forecast, **given))

            return Quantity(name, label, units, scale, meaning, compute, options)

        def quantile(forecast: ForecastStatistics, level: float | None = None) -> xr.DataArray:
            return forecast.quantile(level or 0.5)

        def probability(forecast: ForecastStatistics, threshold: float | None, below: bool) -> xr.DataArray:
            return forecast.probability(_required(threshold), below)

        chance = of(
            "probability",
            "Probability",
            "sequential",
            "The chance of passing a threshold.",
            probability,
            "threshold",
            "below",
        )
        listed = [
            of("mean", "Mean", "sequential", "The expected value.", ForecastStatistics.mean),
            of(
                "anomaly",
                "Anomaly",
                "diverging",
                "The expected value less the climatology.",
                ForecastStatistics.anomaly,
            ),
            of(
                "std",
                "Standard deviation",
                "sequential",
                "How far the outcome may be from the mean.",
                ForecastStatistics.std,
            ),
            of(
                "quantile",
                "Quantile",
                "sequential",
                "The value that the outcome stays under with a given probability.",
                quantile,
                "level",
            ),
            replace(chance, units="1", limits=(0, 1)),
        ]
        return {quantity.name: quantity for quantity in listed}

    def quantity(self, query: Any) -> Quantity:
        implied = "probability" if query.threshold is not None else "quantile" if query.level else "mean"
        return super().quantity(query) if getattr(query, "quantity", None) else self.quantities[implied]

    def computable(self, query: Any) -> list[Quantity]:
        needs = {"quantile": query.level, "probability": query.threshold}
        return [each for name, each in self.quantities.items() if needs.get(name, True) is not None]

    def export(self, query: Any) -> xr.Dataset:
        maps = self.maps(query.threshold, query.below)
        if getattr(query, "level", None):
            maps["quantile"] = self.field(self.quantities["quantile"], query)
        return maps

    def start_months(self) -> xr.Dataset:
        """Held-out scores on ``(model, month, lead)``. It needs the data, and up to twelve more fits."""
        if not _has_months(self):
            raise InputError("Scores by start month need the data itself, with dates less than a year apart.")
        method = Forecasting.model_validate_json(self.table.attrs["parameters"])
        scores = self.cached("start months", lambda: by_start_month(method, self.inputs[0]))
        period = {name: self.table.attrs[name] for name in ("verified_from", "verified_to")}
        return scores.assign_attrs(period | synthetic_mark(self.table))

    def summary(self) -> dict[str, str]:
        attrs = self.table.attrs
        reach = f"within {attrs['season_reach']:.3g} {attrs['time_unit']}s of the start's date"
        season = reach if attrs["season_reach"] else "all year"
        own = f"the cell's own in {attrs['share_own_fit']:.0%} of cells, else the pooled one"
        drift = (
            "one, with one climatology, for all cells that fit it" if attrs["climate"] == "shared" else own
        )
        return {
            "Start": attrs["start"],
            "Leads": f"1 to {self.table.sizes['lead']} steps of {attrs['step']}",
            "Trained on": f"{attrs['trained_from']} onwards, {season}",
        } | ({"Drift that verified best": drift} if self.template[0].size > 1 else {})

    def details(self) -> dict[str, Any]:
        high = float(self.at(1).quantile(0.9).quantile(0.75))  # a first threshold to try
        first = {"high_value": high, "suggested": {"threshold": float(f"{high:.3g}"), "level": 0.9}}
        return {name: self.table.attrs[name] for name in FINDINGS} | first

    @classmethod
    def check_command(cls, inputs: Sequence[xr.DataArray], options: FanQuery) -> None:
        if (options.lat is None) != (options.lon is None):
            raise InputError("A point needs both --lat and --lon.", "lat")
        if options.lat is not None and options.lon is not None and is_grid(inputs[0]):
            nearest_cell(inputs[0], options.lat, options.lon)

    def report(self, options: FanQuery) -> Iterator[ReportLine]:
        yield from super().report(options)
        point = self.at(lat=options.lat, lon=options.lon).maps(options.threshold, options.below)
        if point["mean"].size == point.sizes["time"]:
            names = [name for name in ("mean", "q05", "q50", "q95", "probability") if name in point]
            columns = [point[name].values.ravel().tolist() for name in names]
            rows = zip(point["lead"].values.tolist(), dates.labels(point["time"]), *columns, strict=True)
            units = self.table.attrs["variable_units"]
            yield Listing(["lead", "time", *names], list(rows), units and f"In {units}")
        else:
            yield "--lat and --lon print one cell's forecast, and --output writes the maps."
        scores = self.verification
        yield (
            f"CRPS on held-out time, {scores.attrs['verified_from']} to {scores.attrs['verified_to']}. "
            "Less is better, and the 90% interval should cover 90%."
        )
        covered = [f"{share:.0%}" for share in scores["coverage"].sel(model="driftmap").values]
        columns = [scores["lead"].values.tolist(), *scores["crps"].values.tolist(), covered]
        rows = zip(*columns, scores["cases"].values.tolist(), strict=True)
        yield Listing(["lead", *scores["model"].values, "covered", "cases"], [row for row in rows if row[-1]])
