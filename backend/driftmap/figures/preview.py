"""The plot of an imported variable."""

from driftmap.core.errors import no_such_variable
from driftmap.figures.builders import Figure, chart, line
from driftmap.figures.words import with_units
from driftmap.readers import DatasetSummary

FEW_POINTS = 30


def preview(summary: DatasetSummary, variable: str | None = None) -> Figure:
    """A series, or a grid's unweighted mean, at the times that the summary keeps. By default, the first."""
    units = {each.name: each.units for each in summary.variables}
    name = next(iter(units)) if variable is None else variable
    if name not in units:
        raise no_such_variable(name, units, "variable")
    if name not in summary.previews:
        return chart(name, [], note="Only the first variables have a preview.", synthetic=summary.synthetic)
    series, time, grid = summary.previews[name].series, summary.time, summary.grid
    caption = name
    if grid and grid.rows * grid.columns > 1:
        caption += ", mean over the region"
    if len(series.time) < time.count:
        caption += f", at {len(series.time):,} of its times"
    x = series.time if time.calendar else [float(label) for label in series.time]
    return chart(
        caption,
        [line(name, x, series.values, mode="lines+markers" if len(x) < FEW_POINTS else "lines")],
        with_units("Time", time.units),
        with_units(name, units[name]),
        height=300,
        synthetic=summary.synthetic,
        xaxis={"exponentformat": "none"},
    )
