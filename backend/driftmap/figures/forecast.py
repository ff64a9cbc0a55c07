"""The charts of a forecast: one cell's fan and probability, and its calibration on held-out time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from driftmap.core.quantity import Scale, colour_limits
from driftmap.figures.builders import INK, Figure, Trace, bars, chart, colour, heatmap, line, markers
from driftmap.figures.words import axis_title, place, units, with_units

MODELS = {"driftmap": "Driftmap", "persistence": "Persistence", "climatology": "Climatology", "ar1": "AR(1)"}
FEWEST_IN_BIN = 10
SHARES = {"tickformat": ".0%", "rangemode": "tozero"}
WHOLE = SHARES | {"range": [0, 1]}


def fan(view: xr.Dataset, variable: str, threshold: float | None) -> Figure:
    """The chart of a forecast's ``fan`` table. The fan opens from the last value seen."""
    seen, ahead, later = (view.sel(lead=leads) for leads in (slice(0), slice(0, None), slice(1, None)))

    def quantile(name: str, level: int, width: float = 0, **style: Any) -> Trace:
        opening = np.append(seen["observed"].values[-1], later[f"q{level:02}"])
        return line(name, ahead["time"], opening, colour(0), width, showlegend=bool(width), **style)

    filled: dict[str, Any] = {"fill": "tonexty", "fillcolor": "var(--band)"}
    traces = [
        *(
            quantile("5%", 5),
            quantile("95%", 95, **filled),
            quantile("25%", 25),
            quantile("75%", 75, **filled),
        ),
        quantile("Median", 50, 1.6),
        line("Climatology", later["time"], later["climatology"], colour(7), 1.5, "dash"),
        line("Seen", seen["time"], seen["observed"], INK, 1.5),
    ]
    if later["observed"].notnull().any():
        traces.append(markers("What happened", later["time"], later["observed"], INK))
    return chart(
        f"Forecast{place(view) and f' at {place(view)}'}, with 50% and 90% ranges",
        [trace | {"hovertemplate": "%{y:.4~g}"} for trace in traces],
        y=with_units(variable, view["mean"].attrs["units"]),
        shapes=[] if threshold is None else [_guide(threshold, threshold, colour(1))],
        legend={"traceorder": "normal"},
        hovermode="x unified",
    )


def probability(view: xr.Dataset, threshold: float, below: bool, step: str) -> Figure:
    """The chance at each lead that one cell is past the threshold."""
    later, hover = view.sel(lead=slice(1, None)), "Step %{x}: %{y:.2~%}<extra></extra>"
    amount = f"{threshold:g} {units(view['mean'].attrs['units'])}".strip()
    return chart(
        f"Probability {'below' if below else 'above'} {amount}",
        [bars("Probability", later["lead"], later["probability"], colour(1), hovertemplate=hover)],
        x=f"Steps of {step} ahead",
        height=170,
        yaxis=SHARES | {"tickformat": ".3~%"},
    )


def ranks(scores: xr.Dataset, step: str) -> Figure:
    """The histogram of the probability integral transform, from the verification at one lead."""
    bins = scores.sizes["bin"]
    return chart(
        f"Where outcomes fell, lead {int(scores['lead'])} (steps of {step})",
        _by_model(scores, [((np.arange(bins) + 0.5) / bins, shares) for shares in scores["rank_share"]]),
        x="Forecast quantile (flat is reliable)",
        y="Share of outcomes",
        xaxis=WHOLE,
        yaxis=SHARES,
        shapes=[_guide(1 / bins, 1 / bins)],
    )


def reliability(scores: xr.Dataset, step: str) -> Figure:
    """The reliability diagram of unusually high values, from the verification at one lead."""
    columns = (scores[f"event_{name}"].values for name in ("forecast", "observed", "cases"))
    points = [(x[n >= FEWEST_IN_BIN], y[n >= FEWEST_IN_BIN]) for x, y, n in zip(*columns, strict=True)]
    return chart(
        f"Unusually high values, lead {int(scores['lead'])} (steps of {step})",
        _by_model(scores, points),
        x="Forecast probability (the diagonal is reliable)",
        y="Observed frequency",
        xaxis=WHOLE,
        yaxis=WHOLE,
        shapes=[_guide(0, 1)],
    )


def by_start_month(
    caption: str,
    scores: xr.DataArray,
    months: Sequence[str],
    lead_title: str,
    note: str,
    limits: tuple[float, float] | None = None,
) -> Figure:
    """A score on ``(month, lead)`` as a picture. Its colours diverge if ``limits`` are given."""
    scale: Scale = "diverging" if limits else "sequential"
    bar, hover = axis_title(scores), "From %{y}, lead %{x}: %{z:.3~g}<extra></extra>"
    return chart(
        caption,
        [
            heatmap(
                scores["lead"],
                list(months),
                scores,
                scale,
                limits or colour_limits([scores]),
                bar,
                hovertemplate=hover,
            )
        ],
        x=lead_title,
        note=note,
        height=380,
        yaxis={"type": "category", "autorange": "reversed", "showgrid": False, "automargin": True},
    )


def _by_model(scores: xr.Dataset, points: list[tuple[Any, Any]]) -> list[Trace]:
    return [
        line(MODELS[model], x, y, colour(n), 1.5 if n else 3, mode="lines+markers", marker={"size": 5})
        for n, (model, (x, y)) in enumerate(zip(scores["model"].values, points, strict=True))
    ]


def _guide(left: float, right: float, color: str = colour(7)) -> dict[str, Any]:
    """A dotted line across the chart, between two heights."""
    style = {"color": color, "width": 1, "dash": "dot"}
    return {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": left, "y1": right, "line": style}
