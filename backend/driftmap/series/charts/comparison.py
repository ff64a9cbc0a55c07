"""The figures of a comparison. A model has the same colour and dashes in all of them."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import xarray as xr
from pydantic import Field

from driftmap.core.errors import InputError
from driftmap.core.labels import short_name
from driftmap.core.result import Query, Result, ResultView
from driftmap.figures.builders import INK, MUTED, Figure, Trace, band, chart, colour, line, markers
from driftmap.figures.words import axis_title, with_units
from driftmap.series import storage
from driftmap.series.charts.answers import HOVER
from driftmap.series.models import ESTIMATORS
from driftmap.series.options import ModelName

MOST_MARKERS = 12
Z_95 = 1.96
DENSITY_DECADES = 4.5
FROM_ZERO = {"rangemode": "tozero"}


class ModelQuery(Query):
    model: ModelName | None = Field(None, description="Default: the recommended one")


class SampleQuery(ModelQuery):
    sample: Literal["in_sample", "held_out"] = Field("in_sample", description="What the runs are scored on")


def value_name(attrs: Mapping[Any, Any]) -> str:
    anomaly = " anomaly" if attrs["anomaly"] == "true" else ""
    return short_name(attrs["variable"], attrs["variable_long_name"]) + anomaly


def value_title(result: Result) -> str:
    return with_units(value_name(result.table.attrs), result.table.attrs.get("variable_units"))


def _reference(name: str, x: Any, y: Any, width: float = 1.8, ink: str = INK, **others: Any) -> Trace:
    return line(name, x, y, ink, width, hovertemplate=HOVER, **others)


def _model_lines(curves: xr.DataArray, x: xr.DataArray) -> list[Trace]:
    """One line for each model that has something to show."""
    traces = []
    for curve in curves.dropna("model", how="all"):
        name = curve["model"].item()
        style, mode = ESTIMATORS[name], "lines" if curve.count() > MOST_MARKERS else "lines+markers"
        marker = {"color": style.colour}
        traces.append(line(name, x, curve, style.colour, dash=style.dash, mode=mode, marker=marker))
    return [trace | {"hovertemplate": HOVER} for trace in traces]


def _model_band(label: str, data: xr.Dataset, name: str, x: xr.DataArray, model: ModelName) -> list[Trace]:
    if f"{name}_lower" not in data:
        return []
    lower, upper = (data[f"{name}_{end}"].sel(model=model) for end in ("lower", "upper"))
    return [band(label, x, lower, upper, ESTIMATORS[model].colour)]


def _chance_band(x: xr.DataArray, centre: float, standard_error: float) -> Trace:
    lower, upper = (np.full(x.size, centre + z * standard_error) for z in (-Z_95, Z_95))
    return band("95% by chance", x, lower, upper, MUTED)


def _lag_title(data: xr.Dataset) -> str:
    return f"Lag (steps of {data.attrs['step']})"


def paths(result: Result) -> Figure:
    """The observed series above one run of each model, on the same scale."""
    data = result.view("comparison")
    elapsed, seen = data["elapsed"], data["observed_path"]
    rows = {"observed": (seen, INK)}
    rows |= {run["model"].item(): (run, ESTIMATORS[run["model"].item()].colour) for run in data["path"]}
    low, high = float(seen.min()), float(seen.max())
    shared = {"range": [low - (high - low) / 4, high + (high - low) / 4], "nticks": 4}
    traces = []
    axes: dict[str, Any] = {"xaxis": {"anchor": f"y{len(rows)}"}}
    for row, (name, (path, ink)) in enumerate(rows.items()):
        number, domain = row + 1 if row else "", [1 - (row + 0.9) / len(rows), 1 - row / len(rows)]
        traces.append(_reference(name, elapsed, path, 1, ink, yaxis=f"y{number}"))
        axes[f"yaxis{number}"] = shared | {"domain": domain, "title": {"text": name}}
    caption = f"Observed and simulated paths of {value_title(result)}"
    x = axis_title(elapsed, "Time from the start")
    return chart(caption, traces, x, height=70 + 84 * len(rows), showlegend=False, **axes)


def _scored(result: Result, query: SampleQuery, name: str, x: str) -> tuple[list[Trace], str]:
    """The traces of a statistic that is scored, and its sample in words."""
    data = result.view("comparison").sel(sample=query.sample)
    model, observed = storage.chosen_model(result.table, query.model), data[f"observed_{name}"]
    if not observed.count():
        raise InputError("Half of this series is too short to fit, so only in_sample is scored.", "sample")
    data = data.isel({observed.dims[0]: slice(np.flatnonzero(observed.notnull())[-1] + 1)})
    traces = [
        *_model_band(f"90% of {model} runs", data, name, data[x], model),
        _reference("observed", data[x], data[observed.name]),
        *_model_lines(data[name], data[x]),
    ]
    return traces, "held-out half" if query.sample == "held_out" else "in sample"


def pdf(result: Result, query: SampleQuery) -> Figure:
    """The observed density beside each ensemble's mean, with the spread of one model's runs."""
    traces, sample = _scored(result, query, "pdf", "bin_centre")
    return chart(f"Density (PDF), {sample}", traces, "Standard deviations from the observed mean", "Density")


def acf(result: Result, query: SampleQuery) -> Figure:
    """The observed autocorrelation beside each ensemble's mean, with the spread of one model's runs."""
    traces, sample = _scored(result, query, "acf", "lag")
    return chart(
        f"Autocorrelation (ACF), {sample}", traces, axis_title(result.table["lag"], "Lag"), "Correlation"
    )


def _coefficient(result: Result, query: ModelQuery, name: str, caption: str) -> Figure:
    data, model = result.view("comparison"), storage.chosen_model(result.table, query.model)
    x, truth = data["x"], data.get(f"true_{name}")
    traces = [
        *_model_band(f"90% band of {model}", data, name, x, model),
        *([] if truth is None else [_reference("true", x, truth, 1.2)]),
        *_model_lines(data[name], x),
    ]
    y = axis_title(data[name], caption)
    return chart(caption, traces, value_title(result), y, showlegend=True, yaxis=FROM_ZERO)


def drift(result: Result, query: ModelQuery) -> Figure:
    """Each model's drift, with one model's bootstrap band and any known truth."""
    return _coefficient(result, query, "drift", "Drift F(x)")


def diffusion(result: Result, query: ModelQuery) -> Figure:
    """Each model's diffusion, with one model's bootstrap band and any known truth."""
    return _coefficient(result, query, "diffusion", "Diffusion b(x)")


def potential(result: Result, query: ModelQuery) -> Figure:
    """Each model's potential, with one model's stable states."""
    data, model = result.view("comparison"), storage.chosen_model(result.table, query.model)
    own, wells = data["potential"].sel(model=model), data["stable_state"].sel(model=model).dropna("well")
    depths = own.sel(x=wells.values, method="nearest")
    ring = {"line": {"color": "var(--surface)", "width": 2}}
    dots = markers(f"stable in {model}", wells, depths, ESTIMATORS[model].colour, 11, marker=ring)
    # The walls rise so steeply that on their scale the wells would not show.
    top = float(own.sel(x=slice(*data["state_group"].values[[0, -1]])).fillna(0).values.max(initial=0))
    return chart(
        "Potential and its stable states",
        [*_model_lines(data["potential"], data["x"]), dots | {"hovertemplate": "%{x:.4~g}"}],
        value_title(result),
        axis_title(own, "\N{MINUS SIGN}∫F dx"),
        showlegend=True,
        yaxis={"range": [-0.1 * top, 2 * top]} if top > 0 else {},
    )


def kernel(result: Result) -> Figure:
    """The memory kernel of each model that has one, beside Mori's."""
    data = result.view("comparison")
    lags, mori = data["kernel_lag"], data.get("mori_kernel")
    traces = _model_lines(data["kernel"], lags)
    if not traces:
        note = (
            "No model here found that earlier values add to what the present one tells, other than through "
            "coloured noise."
        )
        return chart("No memory kernel", [], note=note)
    if mori is not None and mori.count() > 1:
        traces.insert(0, _reference("Mori kernel", lags, mori, 1, MUTED))
    x, y, ticks = _lag_title(data), axis_title(data["kernel"], "K"), {"dtick": 1} if lags.size < 8 else {}
    return chart("Memory kernel", traces, x, y, showlegend=True, xaxis=ticks)


def _thinning_note(data: xr.Dataset) -> str:
    """A result of release 0.1.0 has no strides, and thinned nothing."""
    return " ".join(
        f"The {each['model'].item()} model is fitted to one value in {each.item()}. So its lags are that "
        f"many steps each, and its band of chance is {each.item() ** 0.5:.1f} times the one drawn."
        for each in data.get("residual_stride", ())
        if each > 1
    )


def _correlogram(result: Result, name: str, caption: str) -> Figure:
    """For white noise, a sample autocorrelation has the standard error ``1 / sqrt(N)``."""
    data = result.view("comparison")
    lags = data["residual_lag"]
    traces = [_chance_band(lags, 0, data.attrs["increments"] ** -0.5), *_model_lines(data[name], lags)]
    return chart(caption, traces, _lag_title(data), "Correlation", note=_thinning_note(data))


def residual_acf(result: Result) -> Figure:
    """The autocorrelation of the innovations, which is 0 where a model is right."""
    return _correlogram(result, "residual_acf", "Memory left in the innovations")


def noise_acf(result: Result) -> Figure:
    """The autocorrelation of the noise that drives each model."""
    return _correlogram(result, "noise_acf", "Colour of the noise")


def residual_variance(result: Result) -> Figure:
    """The variance of the innovations in ten groups of states, which is 1 where a model is right."""
    data = result.view("comparison")
    states = data["state_group"]
    chance = _chance_band(states, 1, np.sqrt(2 * states.size / data.attrs["increments"]))
    traces = [chance, *_model_lines(data["residual_variance"], states)]
    caption = "Variance of the innovations by state"
    return chart(caption, traces, value_title(result), "Variance", note=_thinning_note(data))


def pawula(result: Result) -> Figure:
    """The increments' conditional kurtosis over 3: 1 for a diffusion, and more if there are jumps."""
    data = result.view("comparison")
    traces = [
        _reference("a diffusion", data["x"], np.ones(data.sizes["x"]), 1),
        _reference("measured", data["x"], data["pawula"], 1.6, colour(0)),
    ]
    caption, y = "Pawula check: are there jumps?", "Kurtosis of the increments ÷ 3"
    return chart(caption, traces, value_title(result), y, yaxis=FROM_ZERO)


def stationary_density(result: Result) -> Figure:
    """The long-run density of each stable model, on a logarithmic scale."""
    density = result.view("comparison")["density"]
    top = float(np.log10(density.fillna(0).max().item() or 1))
    axis = {"type": "log", "range": [top - DENSITY_DECADES, top + 0.2], "dtick": 1}
    traces, y = _model_lines(density, density["density_x"]), axis_title(density, "Density")
    return chart("Stationary density", traces, value_title(result), y, showlegend=True, yaxis=axis)


FIGURES = {
    "paths": ResultView.of(paths),
    "pdf": ResultView(pdf, SampleQuery),
    "acf": ResultView(acf, SampleQuery),
    "drift": ResultView(drift, ModelQuery),
    "diffusion": ResultView(diffusion, ModelQuery),
    "potential": ResultView(potential, ModelQuery),
    "kernel": ResultView.of(kernel),
    "residual-acf": ResultView.of(residual_acf),
    "residual-variance": ResultView.of(residual_variance),
    "noise-acf": ResultView.of(noise_acf),
    "pawula": ResultView.of(pawula),
    "stationary-density": ResultView.of(
        stationary_density, available=lambda result: bool(result.table["stable"].any())
    ),
}
