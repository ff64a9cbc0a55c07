"""Inside a field method's model: its coefficients against the state, their intervals and their bounds."""

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from driftmap.fields import views
from driftmap.fields.tables.selection import scale_and_limits
from driftmap.figures.builders import INK, MUTED, Figure, band, bars, chart, colour, heatmap, line, markers
from driftmap.figures.words import axis_title, count, place, units

if TYPE_CHECKING:
    from driftmap.fields.result import FieldResult

CLOUDS = {"drift": ("rate", "Increment ÷ step"), "diffusion": ("spread", "|Residual| ÷ √step")}
CLOUD_POINTS = 2000
MOST_MARKED_STATES = 60
MOST_NAMED_BLOCKS = 6
MOST_TIMES, MOST_STATES = 600, 50
NO_GRID = {"showgrid": False}


def curves(result: "FieldResult", quantity: str, **where: Any) -> Figure:
    """The drift or the diffusion against the state at one time, over the increments behind it."""
    found = result.view("curves", **where)
    x, counts = found["x"], found["count"].values
    if not x.size:
        return chart("No increment was seen at this time", [], note="Choose another time.")
    cloud = result.view("increments", **where, max_points=CLOUD_POINTS)
    (dots, dots_name), total = CLOUDS[quantity], cloud.attrs["total_points"]
    title = f"{result.quantities[quantity].label}(x)"
    curve = {
        "customdata": counts,
        "mode": "lines" if x.size > MOST_MARKED_STATES else "lines+markers",
        "line": _shape(result),
        "marker": {"size": 5},
        "hovertemplate": "%{y:.4~g} at x = %{x:.4~g}<br>%{customdata:,} increments<extra></extra>",
    }
    below = {
        "yaxis": "y2",
        "showlegend": False,
        "hovertemplate": "%{y:,} increments at x = %{x:.4~g}<extra></extra>",
    }
    shown = f"a sample of {cloud['x'].size:,} of" if cloud["x"].size < total else "all"
    note = (
        f"The dots are {shown} the {count(total, 'increment')} {result.method.behind_curves}. "
        "The drift is their mean, and the diffusion the root mean square of what is left. "
        f"{result.method.note_on_curves}"
    )
    return chart(
        f"{title}{_at(found)}, {found.attrs['when']}",
        [
            markers(
                dots_name, cloud["x"], cloud[dots], MUTED, 3.5, marker={"opacity": 0.35}, hoverinfo="skip"
            ),
            line(title, x, found[quantity], colour(list(CLOUDS).index(quantity)), 2, **curve),
            markers("Increments in the state", x, counts, colour(2), 4, **below),
        ],
        x=axis_title(x),
        y=axis_title(found[quantity]),
        note=note.strip(),
        height=400,
        xaxis={"anchor": "y2"},
        yaxis={"domain": [0.24, 1]},
        yaxis2={"domain": [0, 0.16], "title": {"text": "Count"}, "rangemode": "tozero", "nticks": 3},
    )


def intervals(result: "FieldResult", quantity: str, level: float, **where: Any) -> Figure:
    """The drift or the diffusion against the state at one time, in its confidence interval."""
    found = result.view("intervals", **where, level=level)
    x, label, attrs = found["x"], result.quantities[quantity].label, found.attrs
    estimate, lower, upper = (found[quantity + end].values for end in ("", "_lower", "_upper"))
    if np.isnan(found["drift_lower"].values).all():
        cure = "This time's window has fewer than three independent blocks. Run the job with a longer window."
        return chart("Too few independent samples for an interval", [], note=cure)
    # A band may be far wider where few values lie, so its widest twelfth may leave the picture.
    ends = [np.sort(end[np.isfinite(end)]) for end in (lower, upper)]
    skipped = ends[0].size // 12
    shown = np.concatenate([estimate, ends[0][skipped:][:1], ends[1][::-1][skipped:][:1]]).astype(float)
    low, high = np.nanmin(shown), np.nanmax(shown)
    return chart(
        f"{label}(x){_at(found)}, {attrs['when']}",
        [
            band(f"{100 * level:g}% interval", x, lower, upper, line=_shape(result)),
            line("Estimate", x, estimate, colour(0), 2, line=_shape(result)),
        ],
        x=axis_title(x),
        y=axis_title(found[quantity], label),
        note=result.method.note_on_intervals(attrs),
        height=340,
        yaxis={"range": [low - (high - low) / 8 if quantity == "drift" else 0, high + (high - low) / 8]},
    )


def states(result: "FieldResult", quantity: str, **where: Any) -> Figure:
    """The drift or the diffusion by time and state. Grey is where no such value was seen."""
    found = result.view("states", coefficient=quantity, max_points=MOST_TIMES, **where)
    run, hover = found.attrs["steps_per_row"], "%{z:.4~g} at x = %{y:.4~g}<br>%{x}<extra></extra>"
    colours = scale_and_limits([found], result.quantities[quantity].scale)
    return chart(
        f"{found.attrs['long_name']} by time and state{_at(found)}"
        + (f", means of {run} steps" if run > 1 else ""),
        [
            heatmap(
                found["time"], found["x"], found.T, *colours, units(found.attrs["units"]), hovertemplate=hover
            )
        ],
        x=axis_title(found["time"], "Time"),
        y=axis_title(found["x"]),
        facts={"drawn_with": {"max_points": MOST_TIMES}},
        plot_bgcolor="var(--land)",
        xaxis=NO_GRID,
        yaxis=NO_GRID,
    )


def transitions(result: "FieldResult", **where: Any) -> Figure:
    """The share of each state's increments that end in each state, over one time's window."""
    found = result.view("transitions", **where, max_states=MOST_STATES)
    merged, hover = found.attrs["states_per_group"], "%{z:.3~g} from %{y} to %{x}<extra></extra>"
    _, high = views.colour_limits([found.copy(data=np.where(found.values > 0, found.values, np.nan))])
    # States hold equal shares of the values, so they get equal room, whatever their width.
    names, axis = _distinct_names(found["state"]), NO_GRID | {"type": "category", "nticks": 8, "tickangle": 0}
    return chart(
        f"Transition matrix{_at(found)}, {found.attrs['when']}"
        + (f", states in groups of {merged}" if merged > 1 else ""),
        [heatmap(names, names, found, "sequential", (0, min(high, 1)), "Probability", hovertemplate=hover)],
        x=axis_title(found["state"], "Next state"),
        y=axis_title(found["state"], "State"),
        height=402,
        facts={"drawn_with": {"max_states": MOST_STATES}},
        xaxis=axis,
        yaxis=axis,
    )


def components(result: "FieldResult", **where: Any) -> Figure:
    """The mixture of the state that a cell is in at one time, over the histogram that it was fitted to."""
    fit = result.view("components", **where)
    x, densities = fit["increment"], fit["density"].values
    return chart(
        f"Mixture{_at(fit)}, {fit.attrs['when']}",
        [
            bars("Observed", fit["bar"], fit["histogram"], "var(--line-strong)"),
            line("Mixture", x, np.nansum(densities, axis=0), INK, 2),
            *(line(f"{index + 1}", x, each, colour(index)) for index, each in enumerate(densities)),
        ],
        x=axis_title(x),
        y=axis_title(fit["density"], "Density"),
        height=280,
        facts=fit.attrs
        | {name: fit[name].values for name in ("weight", "mean", "sigma")}
        | {"units": x.units},
        bargap=0.06,
        # A component that has collapsed onto tied values would flatten all the rest.
        yaxis={"range": [0, 1.25 * float(fit["histogram"].max())]},
    )


def existence(result: "FieldResult", quantity: str, **options: Any) -> Figure:
    """The trimmed bounds of the drift or the diffusion in each block of steps."""
    check = result.view("existence", **options)
    time, trim, title = check["time"], check.attrs["trim"], result.quantities[quantity].label
    return chart(
        f"{title}: quantiles of each block",
        [
            line(f"{100 * level:.3g}%", time, check[f"{quantity}_{side}"], mode="lines+markers")
            for side, level in (("upper", 1 - trim), ("lower", trim))
        ],
        x=axis_title(time, "Start of the block"),
        y=axis_title(check[f"{quantity}_upper"], title),
        height=280,
        xaxis={} if time.size > MOST_NAMED_BLOCKS else {"type": "category"},
    )


def _at(view: xr.Dataset | xr.DataArray) -> str:
    return place(view) and f" at {place(view)}"


def _shape(result: "FieldResult") -> dict[str, str]:
    return {"shape": "linear" if result.by_state().curves.interpolated else "hvh"}


def _distinct_names(values: xr.DataArray) -> list[str]:
    """Numbers with the fewest digits, from three, that tell them apart."""
    for digits in range(3, 11):
        names = [f"{float(f'{value:.{digits}g}'):.12g}" for value in values.values]
        if len(set(names)) == len(names):
            break
    return names
