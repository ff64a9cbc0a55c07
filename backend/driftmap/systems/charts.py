"""A system's figures."""

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from driftmap.axes.step import duration_label
from driftmap.core.errors import InputError
from driftmap.core.parameters import choose
from driftmap.core.quantity import Scale, colour_limits
from driftmap.fields.charts.mapped import Colours, draw_map
from driftmap.fields.tables.queries import Box
from driftmap.figures import forecast, joint, words
from driftmap.figures.builders import INK, MUTED, Figure, band, bars, chart, colour, heatmap, line, markers
from driftmap.systems import queries
from driftmap.systems.equation import CLEAR
from driftmap.systems.linear import month_names

if TYPE_CHECKING:
    from driftmap.systems.result import SystemResult

NAMES = {"type": "category", "showgrid": False, "automargin": True}
DOTTED: dict[str, Any] = {"mode": "lines+markers", "marker": {"size": 5}}
STROKES = ((3, "solid"), (1.5, "solid"), (2.5, "dot"))  # AR(1) has persistence's correlation, and must show
ROW_PIXELS = 24
USEFUL_CORRELATION = 0.5
SEEN = "The fit saw this date, so what followed is no test of it."


def skill(system: "SystemResult", query: queries.SkillFigure) -> Figure:
    """Held-out correlation or RMSE by lead, beside persistence and AR(1), and with variables switched off."""
    whole = _skill(system, query, ())
    scores = whole[query.measure]
    traces = [
        line(forecast.MODELS[str(row["model"].item())], row["lead"], row, colour(n), *STROKES[n])
        for n, row in enumerate(scores)
    ]
    if query.without:
        fewer = _skill(system, query, query.without)[query.measure][0]
        traces.append(line(f"Without {', '.join(query.without)}", fewer["lead"], fewer, colour(0), 2, "dash"))
    covered = float(whole["coverage"].mean())
    return chart(
        f"Skill for {_subject(system, query)}",
        traces,
        x=_ahead(system),
        y=words.axis_title(scores),
        note=f"{periods(whole)} The 90% intervals held {covered:.0%} of the outcomes.",
        facts={"answer": _horizon(system, query, whole["correlation"])},
        height=380,
        yaxis={"rangemode": "tozero"},
        hovermode="x unified",
    )


def _horizon(system: "SystemResult", query: queries.Skill, correlation: xr.DataArray) -> str:
    """For how long the forecasts stay useful, beside persistence."""
    axis = system.model.axis

    def reach(model: str) -> str:
        useful = int((correlation.sel(model=model).values > USEFUL_CORRELATION).cumprod().sum())
        span = duration_label(useful * axis.size, axis.unit) if useful else "no lead"
        return "at least " * (useful == correlation.sizes["lead"]) + span

    name = system.model.variable(query.variable).title
    return (
        f"On held-out time, forecasts of {name} keep a correlation above "
        f"{USEFUL_CORRELATION} for {reach('driftmap')}, and persistence for "
        f"{reach('persistence')}."
    )


def start_months(system: "SystemResult", query: queries.SkillFigure) -> Figure:
    """Held-out correlation or RMSE by start month and lead. A slanting edge is a predictability barrier."""
    found = _skill(system, query, query.without)
    if "month" not in found.dims:
        raise InputError("This system has no seasons. If its times are plain numbers, fit it with a cycle.")
    return forecast.by_start_month(
        f"Skill by start month for {_subject(system, query)}"
        + f", without {', '.join(query.without)}" * bool(query.without),
        found[f"{query.measure}_by_month"][0],
        month_names(system.model),
        _ahead(system),
        periods(found),
        (-1, 1) if query.measure == "correlation" else None,
    )


def contributions(system: "SystemResult", query: queries.Contributions) -> Figure:
    """How much one variable's held-out RMSE rises when each other one is switched off."""
    rise = 100 * system.view_for("contributions", query)
    reach, hover = float(np.fmax(np.abs(rise).max(), 1)), "Lead %{x}: %{z:+.1f}%<extra></extra>"
    return chart(
        f"What each variable adds to {_subject(system, query)}",
        [
            heatmap(
                rise["lead"],
                [system.model.variable(name).title for name in rise["without"].values.tolist()],
                rise,
                "diverging",
                (-reach, reach),
                "%",
                hovertemplate=hover,
            )
        ],
        x=_ahead(system),
        note="The rise in RMSE when the row's variable is left out and the system is fitted again.",
        height=max(200, 100 + ROW_PIXELS * len(rise)),
        yaxis=NAMES | {"autorange": "reversed"},
    )


def links(system: "SystemResult", query: queries.Month) -> Figure:
    """Who drives whom: the operator of the standardised variables, with a dot on each clear link."""
    found, names = system.view_for("links", query), system.model.titles
    values = found["standardised"]
    rows, columns = np.nonzero(np.abs(found["operator"].values) > CLEAR * found["standard_error"].values)
    reach = float(np.abs(values).max())
    colours = heatmap(names, names, values, "diverging", (-reach, reach), words.units(values.attrs["units"]))
    outlined = {"line": {"color": "var(--surface)", "width": 1}}  # to show on the darkest cells
    return chart(
        f"Who drives whom, {found.attrs['when']}",
        [
            colours | {"hovertemplate": "%{z:.3~g}<extra></extra>", "xgap": 1, "ygap": 1},
            markers(
                "Clear",
                [names[n] for n in columns],
                [names[n] for n in rows],
                INK,
                7,
                marker=outlined,
                hoverinfo="skip",
            ),
        ],
        x="Cause",
        y="Effect",
        note="How fast the row changes when the column is high, both in standard deviations. Dots are over "
        f"{CLEAR} standard errors from zero. A link may stand for a cause that is not in the system.",
        height=max(380, 140 + ROW_PIXELS * len(names)),
        xaxis=NAMES | {"range": [-0.5, len(names) - 0.5]},
        yaxis=NAMES | {"range": [len(names) - 0.5, -0.5]},
        showlegend=False,
    )


def growth_rates(system: "SystemResult", query: queries.Component) -> Figure:
    """One component's own growth rate by calendar month."""
    names = system.model.names
    name = choose({each: each for each in names}, query.component or names[0], "component", "component")
    found, months = system.view("growth-rates").sel(component=name), month_names(system.model)
    months = [month.removeprefix("part ")[:3] for month in months]
    rate, reach = found["growth_rate"], CLEAR * found["standard_error"]
    return chart(
        f"Growth rate of {system.model.titles[names.index(name)]}",
        [
            band(f"{CLEAR} standard errors", months, rate - reach, rate + reach),
            line("Its own", months, rate, colour(0), 2.5, **DOTTED),
            line("Least damped mode", months, found["leading_mode"], colour(1), dash="dash"),
        ],
        y=words.axis_title(rate),
        note="Above zero, an anomaly grows by itself."
        if system.model.dynamics.drift.harmonics
        else "The operator has no seasonal cycle.",
        height=380,
        xaxis=NAMES,
        yaxis={"rangemode": "tozero"},
    )


def optimal_growth(system: "SystemResult", query: queries.Optimal) -> Figure:
    """The largest factor by which an initial pattern's variance can grow, by lead."""
    found = system.view_for("optimal-growth", query)
    growth = found["growth"]
    best = int(growth.values.argmax())
    return chart(
        f"Optimal growth, {found.attrs['when']}",
        [line("Growth", growth["lead"], growth, colour(0), 2.5, **DOTTED)],
        x=_ahead(system),
        y="Variance over initial variance",
        note=f"It is largest at lead {best + 1}, at {growth.values[best]:.2f}. Above 1, a pattern grows.",
        yaxis={"rangemode": "tozero"},
        showlegend=False,
    )


def tau_test(system: "SystemResult", query: queries.Lags) -> Figure:
    """How far a constant operator, fitted at one step, misses the correlations at longer lags."""
    found = system.view_for("tau-test", query)
    meaning = {
        "passed": "A linear inverse model explains the longer lags as well as chance allows.",
        "failed": "A linear inverse model misses longer lags: there is memory, a cycle or nonlinearity.",
    }
    return chart(
        f"Tau test: {found.attrs['verdict']}",
        [
            line("The data", found["lag"], found["misfit"], colour(0), 2.5, **DOTTED),
            line("Most by chance", found["lag"], found["limit"], MUTED, dash="dash"),
        ],
        x=f"Lag (steps of {system.model.axis.label})",
        y="RMS misfit of the correlations",
        note=meaning[found.attrs["verdict"]],
    )


def phase_plane(system: "SystemResult", query: queries.Plane) -> Figure:
    """Where two components' anomalies lie, where the drift takes them, and the noise's shape."""
    return joint.phase_plane(system.view_for("plane", query))


def pattern(system: "SystemResult", query: queries.Pattern) -> Figure:
    """A mode, an optimal pattern or an EOF: a map for a field, and bars for series."""
    found = system.view_for("pattern", query)
    if "lat" in found.dims:
        return _map(f"{found.attrs['title']}: {found.attrs['long_name']}", found, "diverging")
    trace = bars(
        "Pattern",
        system.model.titles,
        found,
        colour(0),
        hovertemplate="%{y:.2f}<extra></extra>",
    )
    return chart(found.attrs["title"], [trace], y="Standard deviations", xaxis=NAMES, showlegend=False)


def fan(system: "SystemResult", query: queries.Fan) -> Figure:
    """A variable's recent values, and the range of outcomes at every lead."""
    found = system.view_for("forecast", query)
    title = system.model.variable(query.variable).title
    subject = title if "lat" in found.coords else _subject(system, query, "area mean")
    return _noted(forecast.fan(found, subject, None), found)


def forecast_map(system: "SystemResult", query: queries.ForecastMap) -> Figure:
    """A field's forecast from a date at one lead."""
    found = system.view_for("forecast-map", query)
    scale: Scale = "diverging" if query.statistic == "anomaly" else "sequential"
    return _noted(_map(f"{found.attrs['long_name']}, {found.attrs['when']}", found, scale), found)


def _noted(figure: Figure, found: xr.Dataset | xr.DataArray) -> Figure:
    figure["layout"]["meta"]["note"] = "" if found.attrs["held_out"] == "true" else SEEN
    return figure


def _skill(system: "SystemResult", query: queries.Skill, without: tuple[str, ...]) -> xr.Dataset:
    name = system.model.variable(query.variable).name
    return system.view_for("skill", query, variable=name, without=without).isel(variable=0)


def _subject(system: "SystemResult", query: Any, whole: str = "cell by cell") -> str:
    variable = system.model.variable(query.variable)
    return (
        f"{variable.title}, {words.box(**query.part(Box)) or whole}" if variable.is_field else variable.title
    )


def _ahead(system: "SystemResult") -> str:
    return f"Lead (steps of {system.model.axis.label})"


def periods(scores: xr.Dataset) -> str:
    return f"Fitted to {scores.attrs['trained']}, and scored on {scores.attrs['scored']}."


def _map(caption: str, found: xr.DataArray, scale: Scale) -> Figure:
    figure = draw_map(caption, found, scale, colour_limits([found], scale == "diverging"), Colours())
    figure["layout"]["height"] = 320
    return figure
