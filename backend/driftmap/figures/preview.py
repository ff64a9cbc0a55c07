"""The plot of an imported variable."""

from driftmap.core.errors import no_such_variable
from driftmap.core.labels import short_name
from driftmap.figures.builders import Figure, chart, line
from driftmap.figures.words import with_units
from driftmap.readers import DatasetSummary

FEW_POINTS = 30


def preview(summary: DatasetSummary, variable: str | None = None) -> Figure:
    """A series, or a grid's unweighted mean, at the times that the summary keeps. By default, the first."""
    known = {each.name: each for each in summary.variables}
    name = next(iter(known)) if variable is None else variable
    if name not in known:
        raise no_such_variable(name, known, "variable")
    if name not in summary.previews:
        return chart(name, [], note="Only the first variables have a preview.", synthetic=summary.synthetic)
    series, time, grid = summary.previews[name].series, summary.time, summary.grid
    caption = shown = short_name(name, known[name].long_name)
    if grid and grid.rows * grid.columns > 1:
        caption += ", mean over the region"
    if len(series.time) < time.count:
        caption += f", at {len(series.time):,} of its times"
    x = series.time if time.calendar else [float(label) for label in series.time]
    return chart(
        caption,
        [line(shown, x, series.values, mode="lines+markers" if len(x) < FEW_POINTS else "lines")],
        with_units("Time", time.units),
        with_units(shown, known[name].units),
        height=300,
        synthetic=summary.synthetic,
        xaxis={"exponentformat": "none"},
    )
