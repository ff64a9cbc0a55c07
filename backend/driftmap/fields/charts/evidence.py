"""Maps of how far a fit can be trusted: stippling, and the check's scores."""

from pydantic import Field

from driftmap.core.result import Result
from driftmap.fields.charts.mapped import Colours, MapFigure, draw_map, field_map
from driftmap.fields.checking.tables import CheckMapQuery
from driftmap.fields.tables.dots import FalseDiscoveries
from driftmap.figures.builders import INK, Figure, markers


class StippledMap(FalseDiscoveries, MapFigure):
    stipple: bool = Field(
        False, description="Mark the cells where a mean, trend or difference is significant"
    )


class CheckFigure(Colours, CheckMapQuery):
    pass


def stippled_map(result: Result, query: StippledMap) -> Figure:
    """A map at one time, or its mean or trend, with the coast and any stippling."""
    figure = field_map(result, query)
    if query.stipple:
        dots, meta = result.view_for("significance", query), figure["layout"]["meta"]
        figure["data"].append(markers("Significant", dots["lon"], dots["lat"], INK, 3, hoverinfo="skip"))
        meta["note"] = f"{meta['note']} {dots['note']}".strip()
    return figure


def check(result: Result, query: CheckFigure) -> Figure:
    """Where the fit predicts held-out time, or where its noise has the wrong size."""
    found = result.view_for("check-map", query)
    caption, limits = "{long_name}, {when}".format_map(found.attrs), (found.attrs["low"], found.attrs["high"])
    return draw_map(caption, found, "diverging", limits, query)
