"""The series at a point or over a box, of one result or several, beside any known truth."""

import json
from collections.abc import Sequence
from typing import Any

import xarray as xr
from pydantic import Field

from driftmap.axes.grid import nearest_cell
from driftmap.core import limits
from driftmap.core.labels import short_name
from driftmap.core.parameters import choose
from driftmap.core.result import Peer, Query, Result
from driftmap.fields.tables import queries
from driftmap.figures import words
from driftmap.figures.builders import INK, MUTED, Figure, Trace, chart, colour, line

ROW_PIXELS, FRAME_PIXELS, LEAST_PIXELS = 120, 70, 320
ROW_GAP = 1 / 7  # of a row and its gap
FEWEST_WITHOUT_MARKERS = 4


class Others(Query):
    others: tuple[Peer, ...] = Field(
        (), max_length=limits.MAX_JOBS_IN_A_CHART - 1, description="More jobs to draw"
    )


class SeriesFigure(Others, queries.SeriesQuery, queries.Named):
    # About two points a pixel, whatever the record's length.
    max_points: queries.Thinning = 1500


class TruthFigure(Others, queries.Point, queries.Coefficient):
    in_steps: bool = Field(False, description="Count steps along the time axis, as the field paper does")
    max_points: queries.Thinning = 3000


def series(result: Result, query: SeriesFigure) -> Figure:
    """Every quantity through time at a point or over a box, each in its own row; or the one named."""
    results = (result, *query.others)
    names, found = legend_names(results), [each.view_for("series", query) for each in results]
    first = found[0]
    columns = [str(name) for name in first if not str(name).endswith(("_lower", "_upper"))]
    headings = {name: short_name(name, first[name].attrs.get("long_name")) for name in columns}
    rows = {name: first[name] for name in columns if not name.startswith("true_")}
    if query.quantity:
        rows = {query.quantity: choose(rows, query.quantity, "series of", "quantity")}
    unlike = [n for n, each in enumerate(found) if not _same_units(each, rows)]
    listed = next((name for name in rows if name != "value"), None)
    mode = "lines+markers" if first.sizes["time"] < FEWEST_WITHOUT_MARKERS else "lines"
    traces: list[Trace] = []
    layout: dict[str, Any] = {}
    for height, (name, array) in zip(reversed(range(len(rows))), rows.items(), strict=True):
        lines = [("Truth", first, f"true_{name}", INK)]
        lines += [(names[n], each, name, colour(n)) for n, each in enumerate(found) if n not in unlike]
        title = array.attrs.get("long_name", name)
        if name == "value":
            lines, title = [(title, first, name, MUTED)], short_name(result.table.attrs["variable"], title)
        number = height + 1 if height else ""
        style: Trace = {
            "yaxis": f"y{number}",
            "mode": mode,
            "showlegend": name == listed,
            "hovertemplate": "%{y:.4~g}",
        }
        traces += [
            line(label, each["time"], each[key], color, 1.1, legendgroup=label, **style)
            | {"opacity": 1 if each is first else 0.65}
            for label, each, key, color in lines
            if key in each
        ]
        layout[f"yaxis{number}"] = {
            "domain": [edge / (len(rows) - ROW_GAP) for edge in (height, height + 1 - ROW_GAP)],
            "fixedrange": True,
            "title": {"text": f"{title}\n{words.units(array.attrs.get('units'))}".strip()},
        }
    return chart(
        _caption(first, query),
        traces,
        x=words.time_title(first["time"]),
        height=max(LEAST_PIXELS, FRAME_PIXELS + ROW_PIXELS * len(rows)),
        note="".join(f"“{names[n]}” has other units, and is not drawn. " for n in unlike).strip(),
        facts={"columns": headings, "names": names, "unlike": unlike, "errors": _errors(names, found)},
        showlegend=True,
        hovermode="x unified",
        hoversubplots="axis",
        margin={"l": 68, "r": 10, "t": 8, "b": 30},
        **layout,
    )


def against_truth(result: Result, query: TruthFigure) -> Figure:
    """The drift or the diffusion at one cell of synthetic data, over the truth."""
    results, name = (result, *query.others), query.quantity
    names, found = legend_names(results), [each.view_for("series", query) for each in results]
    first = found[0]
    truth = choose(first.data_vars, f"true_{name}", "series", "quantity")

    def along(each: xr.Dataset) -> Any:
        return result.table["time"].searchsorted(each["time"]) if query.in_steps else each["time"]

    grid = result.field(result.quantities[name], query)
    cell = (
        f" at cell {nearest_cell(grid, query.lat, query.lon)}"
        if query.lat is not None and query.lon is not None
        else ""
    )
    return chart(
        f"{'a' if name == 'drift' else 'b'}{cell}",
        [
            line("Truth", along(first), truth, "var(--line-strong)", 5),
            *(line(names[n], along(each), each[name], colour(n), 1.3) for n, each in enumerate(found)),
        ],
        x="Step" if query.in_steps else words.axis_title(first["time"], "Time"),
        y=words.axis_title(first[name]),
        height=290,
        facts={"errors": _errors(names, found)},
    )


def legend_names(results: Sequence[Result]) -> list[str]:
    """For each result, its method and whatever else tells it from the others."""
    traits = [
        {"variable": each.table.attrs.get("variable"), "dataset": each.origin.get("dataset")}
        | json.loads(each.table.attrs["parameters"])
        for each in results
    ]

    def name(result: Result, own: dict[str, Any]) -> str:
        title = next(
            method.title for method in result.methods if method.name() == result.table.attrs["method"]
        )
        differing = (
            value if key in ("variable", "dataset") else f"{key} {value}"
            for key, value in own.items()
            if key != "method"
            and value is not None
            and any(other.get(key, value) != value for other in traits)
        )
        return ", ".join([title, *differing])

    names = list(map(name, results, traits))
    return [f"{each} ({n})" if names.count(each) > 1 else each for n, each in enumerate(names, 1)]


def _same_units(found: xr.Dataset, rows: dict[str, xr.DataArray]) -> bool:
    return all(
        found[name].attrs.get("units") == rows[name].attrs.get("units") for name in rows if name in found
    )


def _errors(names: list[str], found: list[xr.Dataset]) -> list[dict[str, Any]]:
    """The RMSE of each result that knows the truth."""
    return [
        {"name": name} | each.rmse for name, each in zip(names, found, strict=True) if each.attrs.get("rmse")
    ]


def _caption(found: xr.Dataset, query: SeriesFigure) -> str:
    if not query.has_box:
        return f"At {words.place(found)}" if words.place(found) else "Through time"
    mean = f"Mean of {words.count(found.attrs['cells'], 'cell')}" if "cells" in found.attrs else "Area mean"
    return f"{mean}, {words.box(**query.part(queries.Box))}"
