"""The figures of events, return levels and early warnings."""

import numpy as np
import xarray as xr

from driftmap.figures.builders import INK, MUTED, Figure, band, chart, colour, line, markers
from driftmap.figures.words import axis_title, count, time_title
from driftmap.series.models import ESTIMATORS

Z_90 = 1.645
MOST_EVENTS = 2000
HOVER = "%{y:.4~g} at %{x:.4~g}"


def events(table: xr.Dataset, record: xr.DataArray, value_title: str) -> Figure:
    threshold, side = table.attrs["threshold"], table.attrs["side"]
    farthest = np.argsort(np.abs(table["peak"].values - threshold))[-MOST_EVENTS:]
    shown, time = table.isel(time=np.sort(farthest)), record["time"]
    hover = "%{x}: a peak of %{y:.4~g}, lasting %{customdata:.4~g}"
    traces = [
        line("observed", time, record, MUTED, 0.8, hoverinfo="skip"),
        line("threshold", time[[0, -1]], [threshold, threshold], INK, 1, "dash"),
        markers(
            "peak, at the event's start",
            shown["time"],
            shown["peak"],
            colour(1),
            4,
            customdata=shown["duration"].values,
            hovertemplate=hover,
        ),
    ]
    caption = f"{count(table.sizes['time'], 'event')} {side} {threshold:.4g}"
    note = f"The {MOST_EVENTS:,} strongest are marked." if table.sizes["time"] > MOST_EVENTS else ""
    return chart(caption, traces, time_title(time), value_title, note=note)


def return_levels(table: xr.Dataset, value_title: str) -> Figure:
    name, period = table.attrs["model"], table["period"]
    (observed, modelled, lower, upper), ink = table["level"].values, ESTIMATORS[name].colour
    within = int((table["extrapolated"] == 0).sum())
    beyond = slice(max(within - 1, 0), None)
    traces = [
        band(f"90% of {name} records", period, lower, upper, ink),
        line(name, period[:within], modelled[:within], ink, hovertemplate=HOVER),
        line("extrapolated", period[beyond], modelled[beyond], ink, dash="dot", hovertemplate=HOVER),
        markers("observed", period, observed, INK, hovertemplate=HOVER),
    ]
    caption = f"Return levels of {'low' if table.attrs['side'] == 'below' else 'high'} values"
    return chart(
        caption, traces, axis_title(period, "Return period"), value_title, xaxis={"type": "log", "dtick": 1}
    )


def indicator(table: xr.Dataset, name: str) -> Figure:
    curve, reach, time = table[name], Z_90 * table[f"{name}_error"], table["time"]
    title, test = curve.attrs["long_name"].capitalize(), table.sel(indicator=name)
    ink = ESTIMATORS[table.attrs["model"]].colour
    traces = [band("90% interval", time, curve - reach, curve + reach, ink), line(title, time, curve, ink)]
    note = f"Trend: p = {test['p_value'].item():.2g}, and Kendall's τ = {test['kendall_tau'].item():.2f}."
    y = axis_title(curve, title)
    return chart(
        f"{title} through time", traces, time_title(time), y, note=note, height=250, showlegend=False
    )
