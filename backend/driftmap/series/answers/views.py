"""A series job's answers as its tables and figures."""

from typing import TYPE_CHECKING, Any

import xarray as xr
from pydantic import Field

from driftmap.core import limits
from driftmap.core.parameters import Seed
from driftmap.core.result import Format, Query, ResultView
from driftmap.figures.builders import Figure
from driftmap.series import storage
from driftmap.series.answers.early_warning import WarningOptions, indicators_alone
from driftmap.series.answers.events import EventOptions, ReturnOptions, list_of_events
from driftmap.series.answers.indicators import INDICATORS
from driftmap.series.answers.polynomials import EquationOptions
from driftmap.series.answers.sampling import Record
from driftmap.series.charts import answers as charts
from driftmap.series.charts.comparison import ModelQuery, value_title
from driftmap.series.options import ModelName

if TYPE_CHECKING:
    from driftmap.series.result import SeriesResult

FORMATS: tuple[Format, ...] = ("json", "csv", "nc")
PASSAGE_STEPS = 20_000_000  # for each model and direction, so that an answer takes a second or so at worst


class PassageQuery(Query):
    start: float | None = None
    target: float | None = None
    model: ModelName | None = Field(None, description="Default: every stable model")
    members: int = Field(400, ge=2, le=limits.MAX_PASSAGE_MEMBERS)
    seed: Seed = 0


class EquationQuery(ModelQuery, EquationOptions):
    pass


class EventQuery(ModelQuery, EventOptions):
    pass


class ReturnQuery(ModelQuery, ReturnOptions):
    pass


class WarningQuery(ModelQuery, WarningOptions):
    pass


def _passage(result: "SeriesResult", query: PassageQuery) -> dict[str, Any]:
    """Mean first-passage times there and back, beside the record's own. By default between two stable
    states, or else up to the 95th percentile. Each model gives the time of its process, and also the time
    as the record would show it, where that differs."""
    leading = result.model(query.model)
    span = dict(zip(("start", "target"), leading.usual_passage(), strict=True))
    span |= query.model_dump(include=set(span), exclude_none=True)
    models = [leading] if query.model else list(map(result.model, storage.models_in(result.table)))
    steps = max(PASSAGE_STEPS // query.members // max(model.substeps for model in models), 1)
    runs = {
        "members": query.members,
        "steps": steps,
        "seed": query.seed,
        "scheme": result.table.attrs["scheme"],
    }
    ways: dict[str, list[dict[str, Any]]] = {"times": [], "back": []}
    for model in (model for model in models if query.model or model.stable):
        pairs = [model.passage_times(**span, **runs)]
        if not pairs[0][0].as_recorded:
            pairs.append(model.passage_times(**span, **runs, observed=True))
        for times, passages in zip(ways.values(), zip(*pairs, strict=True), strict=True):
            times += [
                {"model": model.method} | each._asdict() | {"record": each.record and each.record._asdict()}
                for each in passages
            ]
    return span | ways | {"followed_for": steps * leading.step, "time_unit": leading.labels.time_unit}


def _equation(result: "SeriesResult", query: EquationQuery) -> dict[str, Any]:
    """The few terms of a model's drift and noise that the data supports, as text, LaTeX and numbers."""
    model = result.model(query.model)
    return {"model": model.method} | model.equation(**query.part(EquationOptions)).to_dict()


def _events(result: "SeriesResult", query: EventQuery) -> xr.Dataset:
    """How often, how long and how far the series passes a threshold, observed beside modelled. CSV lists
    the record's events."""
    return result.model(query.model).events(**query.part(EventOptions))


def _return_levels(result: "SeriesResult", query: ReturnQuery) -> xr.Dataset:
    """The level that is passed once in each period, observed beside modelled."""
    return result.model(query.model).return_levels(**query.part(ReturnOptions))


def _early_warning(result: "SeriesResult", query: WarningQuery) -> xr.Dataset:
    """The restoring rate, noise, variance and autocorrelation through time, and tests of their trends. CSV
    leaves out the tests."""
    return result.model(query.model).early_warning(**query.part(WarningOptions))


def _draw_events(result: "SeriesResult", query: EventQuery) -> Figure:
    """The record, with its events beyond a threshold."""
    record = Record.of(result.model(query.model))
    values = xr.DataArray(record.values, {"time": record.time.variable})
    return charts.events(result.view_for("threshold-events", query), values, value_title(result))


def _draw_return_levels(result: "SeriesResult", query: ReturnQuery) -> Figure:
    """The record's return levels beside a model's, with 90% of its surrogate records."""
    return charts.return_levels(result.view_for("return-levels", query), value_title(result))


def _has_record(result: "SeriesResult") -> bool:
    return result.has_record


def _can_simulate(result: "SeriesResult") -> bool:
    return bool(result.table["stable"].any()) and result.has_record


def _has_return_levels(result: "SeriesResult") -> bool:
    """An angle has no highest value."""
    return _can_simulate(result) and not result.model().period


def _indicator_figure(name: str) -> ResultView:
    def draw(result: "SeriesResult", query: WarningQuery) -> Figure:
        return charts.indicator(result.view_for("early-warning", query), name)

    draw.__doc__ = f"The {INDICATORS[name][0]} in a moving window, with the test of its trend."
    return ResultView(draw, WarningQuery, available=_has_record)


def _table(compute: Any, query: type[Query], name: str, **more: Any) -> ResultView:
    download = f"{{job}} {{model}} {name}"
    return ResultView(compute, query, True, _has_record, FORMATS, download=download, **more)


TABLES = {
    "passage": ResultView(_passage, PassageQuery, slow=True, formats=()),
    "equation": ResultView(_equation, EquationQuery, formats=()),
    "threshold-events": _table(_events, EventQuery, "events", for_csv=list_of_events),
    "return-levels": _table(_return_levels, ReturnQuery, "return levels"),
    "early-warning": _table(_early_warning, WarningQuery, "early warning", for_csv=indicators_alone),
}
FIGURES = {
    "events": ResultView(_draw_events, EventQuery, available=_can_simulate),
    "return-levels": ResultView(_draw_return_levels, ReturnQuery, available=_has_return_levels),
    **{f"warning-{name}": _indicator_figure(name) for name in INDICATORS},
}
