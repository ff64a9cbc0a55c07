"""The charts that every gridded result has: its map, its sections and its domain statistics."""

from dataclasses import asdict
from typing import Any, Literal

import numpy as np
import xarray as xr
from pydantic import Field

from driftmap.core.quantity import Scale
from driftmap.core.result import Query, Result
from driftmap.fields import views
from driftmap.fields.tables import queries
from driftmap.fields.tables.selection import scale_and_limits
from driftmap.figures.builders import INK, Figure, chart, colour, heatmap, line
from driftmap.figures.words import axis_title, box, time_title, units

AXIS_TITLES = {"lat": "Latitude (°N)", "lon": "Longitude (°E)"}
MOST_MARKED_LATITUDES = 20
MAP_PIXELS = 680  # the width of a map in a notebook


class Colours(Query):
    low: float | None = Field(None, description="The value at the low end of the colour scale")
    high: float | None = Field(None, description="The value at its high end")


class MapFigure(Colours, queries.MapQuery):
    pass


class HovmollerFigure(Colours, queries.HovmollerQuery):
    max_points: queries.MostRows = 800


class DomainFigure(queries.DomainQuery):
    measure: Literal["maximum", "minimum", "mean", "median"] = "mean"
    max_points: queries.Thinning = 6000


def field_map(result: Result, query: MapFigure) -> Figure:
    """A map at one time, or its mean or trend, with the coast."""
    found = result.view_for("map", query)
    colours = result.view_for("limits", query, kind=query.kind_of_map)
    caption = ", ".join(filter(None, [found.attrs.get("long_name"), found.attrs.get("when")]))
    return draw_map(caption, found, colours["scale"], (colours["low"], colours["high"]), query)


def draw_map(
    caption: str, found: xr.DataArray, scale: Scale, usual: tuple[float, float], asked: Colours
) -> Figure:
    stretch = 1 / max(0.2, float(np.cos(np.radians(found["lat"].mean()))))
    figure = _picture(
        caption,
        found.transpose("lat", "lon"),
        scale,
        usual,
        asked,
        xaxis={"showgrid": False, "zeroline": False, "constrain": "domain"},
        yaxis={
            "showgrid": False,
            "zeroline": False,
            "constrain": "domain",
            "scaleanchor": "x",
            "scaleratio": stretch,
        },
        plot_bgcolor="var(--land)",
        showlegend=False,
    )
    lon, lat = views.coast(found)
    figure["data"].append(line("Coast", lon, lat, "var(--coast)", 0.7, hoverinfo="skip"))
    for axis, centres in (("xaxis", found["lon"].values), ("yaxis", found["lat"].values)):
        half = np.diff(centres).max() / 2 if centres.size > 1 else 0.5
        figure["layout"][axis]["range"] = [float(centres[0] - half), float(centres[-1] + half)]
    width, height = (np.ptp(figure["layout"][axis]["range"]) for axis in ("xaxis", "yaxis"))
    figure["layout"]["height"] = int(np.clip(MAP_PIXELS * stretch * height / width + 80, 240, 440))
    return figure


def hovmoller(result: Result, query: HovmollerFigure) -> Figure:
    """Time against latitude or longitude, averaged over the other."""
    section = result.view_for("hovmoller", query)
    scale = query.scale if query.minus else result.quantity(query).scale
    caption, picture = _caption(query, section.attrs["long_name"]), section.transpose(query.along, "time")
    return _picture(caption, picture, *scale_and_limits([section], scale), query)


def zonal_mean(result: Result, query: queries.MapQuery) -> Figure:
    """A map's mean along each latitude."""
    mean = result.view_for("zonal", query)
    mode = "lines" if mean.size > MOST_MARKED_LATITUDES else "lines+markers"
    name, hover = mean.attrs.get("long_name", str(mean.name)), "%{y}°: %{x:.4~g}<extra></extra>"
    return chart(
        _caption(query, f"{name}, zonal mean", mean.attrs.get("when")),
        [line(name, mean, mean["lat"], mode=mode, hovertemplate=hover)],
        x=axis_title(mean),
        y=AXIS_TITLES["lat"],
        height=398,
        yaxis={"autorangeoptions": {"clipmin": -90, "clipmax": 90}},
    )


def domain(result: Result, query: DomainFigure) -> Figure:
    """The domain's maximum, minimum, area-weighted mean or median through time, with its trend."""
    found = result.view_for("domain", query)
    series, time, trend = found[query.measure], found["time"], found.attrs["trends"][query.measure]
    name = series.attrs["long_name"]
    traces = [line(name, time, series, colour(list(found).index(query.measure)), 1)]
    if trend:
        traces.append(line("Trend", time[[0, -1]], [trend.first, trend.last], INK, 2, "dash"))
    return chart(
        _caption(query, f"{name}: {result.quantity(query).label}"),
        traces,
        x=axis_title(time, "Time"),
        y=axis_title(series, query.measure.title()),
        height=270,
        facts={"measure": name, "trend": trend and asdict(trend), "steps": found.attrs["total_points"]},
        showlegend=False,
    )


def _caption(query: queries.Subset, *parts: str | None) -> str:
    """With the box that was averaged over, which no axis shows."""
    return ", ".join(filter(None, [*parts, box(**query.part(queries.Box))]))


def _picture(
    caption: str, array: xr.DataArray, scale: Scale, usual: tuple[float, float], asked: Colours, **layout: Any
) -> Figure:
    """A heatmap of an array on ``(y, x)``, with the colour limits that were asked for over the usual ones."""
    low, high = usual[0] if asked.low is None else asked.low, usual[1] if asked.high is None else asked.high
    y, x = (array[dim] for dim in array.dims)
    bar, hover = units(array.attrs.get("units")), "%{x}, %{y}°: %{z:.4~g}<extra></extra>"
    return chart(
        caption,
        [heatmap(x, y, array, scale, (low, high) if low < high else usual, bar, hovertemplate=hover)],
        x=AXIS_TITLES.get(str(x.name)) or time_title(x),
        y=AXIS_TITLES[str(y.name)],
        note="" if low < high else "The low colour limit is not below the high one, so both are ignored.",
        height=440,
        facts={"limits": list(usual)},
        **layout,
    )
