"""The figures of a moving mixture."""

from driftmap.core.result import Query, Result, ResultView
from driftmap.figures.builders import Figure, chart, line, markers
from driftmap.figures.words import axis_title
from driftmap.series.charts.comparison import value_name

MOST_POINTS = 4000
HEIGHT = 250


def _through_time(name: str, caption: str, symbol: str | None, description: str) -> ResultView:
    def draw(result: Result, _: Query) -> Figure:
        table = result.view("moving-mixture", max_points=MOST_POINTS)
        values, time = table[name], table["time"]
        subject = value_name(table.attrs)
        if "component" in values.dims:
            traces = [
                markers(f"Component {each['component'].item()}", time, each, size=2.5) for each in values.T
            ]
        else:
            traces = [line(symbol or subject, time, values, width=1)]
        x, y = axis_title(time, "Time"), axis_title(values, symbol or subject)
        stride = -(-result.table.sizes["time"] // MOST_POINTS)
        title = f"{caption}, {subject}" + f", one window in {stride}" * (stride > 1)
        return chart(title, traces, x, y, height=HEIGHT, legend={"itemsizing": "constant"})

    draw.__doc__ = description
    return ResultView(draw)


FIGURES = {
    "moving-drift": _through_time("drift", "Drift", "a(t)", "The drift through time."),
    "moving-diffusion": _through_time("diffusion", "Diffusion", "b(t)", "The diffusion through time."),
    "moving-value": _through_time("value", "The series", None, "The values that were modelled."),
    "moving-sigma": _through_time(
        "sigma", "Standard deviations", "\N{GREEK SMALL LETTER SIGMA}", "Each component's standard deviation."
    ),
    "moving-mean": _through_time("mean", "Means", "Mean increment", "Each component's mean."),
    "moving-weight": _through_time("weight", "Weights", "Weight", "Each component's weight."),
}
