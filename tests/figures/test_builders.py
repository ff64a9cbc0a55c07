"""The builders, and their figures as Plotly's objects."""

import html

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from driftmap.core.plotting import to_plotly
from driftmap.figures import words
from driftmap.figures.builders import INK, band, chart, heatmap, line


def test_a_long_line_is_thinned_and_keeps_its_extremes():
    y = np.sin(np.arange(10**6))
    y[[123457, 123458, 123000]] = 9, -7, np.nan
    thinned = line("long", np.arange(y.size), y)
    assert len(thinned["y"]) <= 4000
    assert np.all(np.diff(thinned["x"]) >= 0)
    assert {(123457, 9), (123458, -7)} <= set(zip(thinned["x"], thinned["y"], strict=True))


def test_a_band_is_broken_where_it_has_no_value():
    drawn = band("b", [0, 1, 2, 3, 4], [1, 2, np.nan, 4, 5], [6, 7, 8, 9, np.nan])
    assert drawn["x"] == [0, 1, 1, 0, None, 3, 3, None]
    np.testing.assert_array_equal(drawn["y"], [1, 2, 7, 6, np.nan, 4, 9, np.nan])


@pytest.mark.parametrize("year", ["0850", "2000", "2001"])
def test_30_february_is_drawn_in_order_and_keeps_its_name(year):
    dates = xr.date_range(f"{year}-01-29", periods=140, freq="6h", calendar="360_day", use_cftime=True)
    time, values = xr.DataArray(dates.values, dims="time"), np.arange(140.0)
    for trace in chart(
        "c", [line("a", time, values), heatmap(time, [0], [values], "sequential", (0, 1), "")]
    )["data"]:
        assert np.all(np.diff(np.array(trace["x"], "M8[s]")).astype(int) > 0)
        assert f"{year}-02-30T06:00" in trace["meta"]["dates"]
        assert np.ravel(trace["hovertext"]).tolist() == trace["meta"]["dates"]
        assert "%{hovertext}" in trace["hovertemplate"]


@given(
    st.lists(st.sampled_from(["<b>", "&amp;", "&", "%{y}", "var(--ink)", "x", '"']), min_size=1).map("".join)
)
def test_text_is_escaped_once_in_a_notebook(text):
    drawn = to_plotly(chart(text, [line(text, [text], [1])], x=text))
    [trace], layout = drawn.data, drawn.layout
    for shown in (trace.name, trace.x[0], layout.title.text, layout.xaxis.title.text):
        assert "<" not in shown
        assert "%{" not in shown
        assert html.unescape(shown) == text


def test_a_notebook_has_the_light_theme_the_note_and_the_mark():
    traces = [line("a", [0], [1], INK, fillcolor="var(--band)")]
    drawn = to_plotly(chart("Caption", traces, note="Why.", synthetic=True))
    assert (drawn.data[0].line.color, drawn.data[0].fillcolor) == ("#1a2733", "rgba(0,114,178,0.16)")
    assert drawn.layout.template.layout.colorway[0] == "#0072b2"
    assert (drawn.layout.title.text, drawn.layout.title.subtitle.text) == ("Caption (synthetic data)", "Why.")


def test_units_and_places():
    spellings = ["W m-2 day-1", "W m**-2", "K day-1/2", "K day^(-0.5)", "m2 s-2", "1", "ppm CO2"]
    assert list(map(words.units, spellings)) == [
        "W m⁻² day⁻¹", "W m⁻²", "K day⁻¹ᐟ²", "K day⁻¹ᐟ²", "m² s⁻²", "", "ppm CO2",
    ]  # fmt: skip
    assert list(map(words.longitude, [0, 180, 190.25, -359])) == ["0°", "180°", "169.75°W", "1°E"]
