"""Small builders of Plotly's JSON. Other keywords are Plotly's own attributes.

Text is plain, with "\\n" for a new line: whoever draws the figure escapes it. The exception is a
``hovertemplate``, which is markup and so must never hold users' text. Colours are the theme's tokens, such
as ``"var(--ink)"``.
"""

import re
from calendar import isleap
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import xarray as xr

from driftmap.axes import dates
from driftmap.core.plotting import theme
from driftmap.core.quantity import Scale
from driftmap.stats.thinning import extremes

Trace = dict[str, Any]
Figure = dict[str, Any]

INK, MUTED = "var(--ink)", "var(--muted)"
MOST_POINTS, STRETCHES = 20_000, 1999
_FEBRUARY = re.compile(r"(\d{4})-02-(\d\d)(?:T(\d\d))?")


def colour(index: int) -> str:
    """The colour of the series with this position in a legend."""
    colours = theme()["template"]["layout"]["colorway"]
    return colours[index % len(colours)]


def chart(
    caption: str,
    traces: Iterable[Trace],
    x: str = "",
    y: str = "",
    *,
    note: str = "",
    height: int = 320,
    synthetic: bool = False,
    facts: dict[str, Any] | None = None,
    **layout: Any,
) -> Figure:
    """A figure with the axis titles ``x`` and ``y``. With no traces, the page shows only its words.

    ``note`` is a sentence of explanation. ``facts`` are what a page prints beside the chart; they join
    ``layout.meta``. A result marks its own figures as ``synthetic``.
    """
    for axis, title in (("xaxis", x), ("yaxis", y)):
        layout[axis] = ({"title": {"text": title}} if title else {}) | layout.get(axis, {})
    meta = (facts or {}) | {"note": note, "synthetic": synthetic}
    data = [_on_real_calendar(trace) for trace in traces]
    return {"data": data, "layout": layout | {"title": {"text": caption}, "height": height, "meta": meta}}


def line(
    name: str,
    x: Any,
    y: Any,
    color: str | None = None,
    width: float = 1.6,
    dash: str = "solid",
    **others: Any,
) -> Trace:
    """A line. A very long one keeps only the extremes of each stretch, unless its points carry more."""
    if len(y) > MOST_POINTS and not others.keys() & {"customdata", "text", "fill"}:
        kept = extremes([np.asarray(y, float)], STRETCHES)
        x, y = (each[kept] if isinstance(each, xr.DataArray) else np.asarray(each)[kept] for each in (x, y))
        others["meta"] = {"thinned": True}
    style = {"width": width, "dash": dash} | ({"color": color} if color else {}) | others.pop("line", {})
    return {"name": name, "x": values(x), "y": values(y), "mode": "lines", "line": style} | others


def markers(name: str, x: Any, y: Any, color: str | None = None, size: float = 6, **others: Any) -> Trace:
    style = {"size": size} | ({"color": color} if color else {}) | others.pop("marker", {})
    return {"name": name, "x": values(x), "y": values(y), "mode": "markers", "marker": style} | others


def bars(name: str, x: Any, y: Any, color: str, **others: Any) -> Trace:
    return {"type": "bar", "name": name, "x": values(x), "y": values(y), "marker": {"color": color}} | others


def band(name: str, x: Any, lower: Any, upper: Any, color: str = colour(0), **others: Any) -> Trace:
    """The area between two curves, broken wherever either has no value. ``meta.ends`` is for its CSV."""
    lower, upper = np.asarray(lower, float), np.asarray(upper, float)
    known = np.flatnonzero(np.isfinite(lower + upper))
    runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if known.size else []
    along = np.asarray(values(x)).tolist()
    outline_x = [at for run in runs for at in (*(along[i] for i in (*run, *run[::-1])), None)]
    outline_y = np.concatenate([[], *([*lower[run], *upper[run[::-1]], np.nan] for run in runs)])
    style: Trace = {"fill": "toself", "fillcolor": color, "opacity": 0.2, "hoverinfo": "skip"}
    table = {"ends": {"x": along, "lower": lower, "upper": upper}}
    return line(name, outline_x, outline_y, width=0, meta=table, **style | others)


def heatmap(
    x: Any, y: Any, z: Any, scale: Scale, limits: tuple[float, float], bar: str, **others: Any
) -> Trace:
    """``z[y, x]`` in colour, with ``bar`` as the title of its colour bar."""
    colours = theme()["scales"][scale]["colours"].split()
    return {
        "type": "heatmap",
        "x": values(x),
        "y": values(y),
        "z": np.asarray(z),
        "zmin": limits[0],
        "zmax": limits[1],
        "colorscale": [[index / (len(colours) - 1), each] for index, each in enumerate(colours)],
        "colorbar": {"title": {"text": bar}},
        "hoverongaps": False,
    } | others


def values(array: Any) -> Any:
    """What a trace holds of an array: its numbers, or its dates as text."""
    if not isinstance(array, xr.DataArray):
        return array
    if array.dtype.kind == "m":
        return array.values / np.timedelta64(1, "D")
    is_dates = array.dtype.kind == "M" or (array.size and hasattr(array.values.flat[0], "calendar"))
    return dates.labels(array) if is_dates else array.values


def _on_real_calendar(trace: Trace) -> Trace:
    """Plotly drops 30 February, which climate models have. Fit their February into the real one.

    The true dates stay in the hover label, and in ``meta.dates`` for downloads, clicks and the cursor.
    """
    stamps = trace.get("x")
    if not isinstance(stamps, list) or not any(map(_is_impossible, stamps)):
        return trace
    picture = "z" in trace
    usual = "%{x}, %{y}: %{z:.4~g}<extra></extra>" if picture else "%{x}: %{y:.4~g}"
    hover = {
        "hovertext": [stamps] * len(trace["y"]) if picture else stamps,
        "hovertemplate": re.sub(r"%\{x[^}]*\}", "%{hovertext}", trace.get("hovertemplate", usual)),
    }
    squeezed = {
        "x": [stamp and _squeezed(stamp) for stamp in stamps],
        "meta": trace.get("meta", {}) | {"dates": stamps},
    }
    return trace | squeezed | ({} if trace.get("hoverinfo") == "skip" else hover)


def _is_impossible(stamp: Any) -> bool:
    date = isinstance(stamp, str) and _FEBRUARY.match(stamp)
    return bool(date and int(date[2]) > 28 + isleap(int(date[1])))


def _squeezed(stamp: str) -> str:
    if not (date := _FEBRUARY.match(stamp)):
        return stamp
    share = (int(date[2]) - 1 + int(date[3] or 0) / 24) / 30
    moment = datetime(2000, 2, 1) + timedelta(share * (28 + isleap(int(date[1]))))
    return f"{date[1]}-{moment:%m-%dT%H:%M:%S}"
