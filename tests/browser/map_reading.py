"""What a map on the page holds, and what the server says it should."""

import numpy as np


def shown(figure):
    """The values, limits and view of a ``field-map`` locator."""
    state = figure.evaluate(
        """({frame, view}) => ({
          values: [...frame.values], shape: [frame.lat.length, frame.lon.length], limits: frame.limits, view,
        })"""
    )
    return state | {"values": np.array(state["values"], float).reshape(state["shape"])}


def served(server, job, **query):
    answer = server.http.get(f"/jobs/{job}/map", params=query)
    assert answer.is_success, answer.text
    return np.array(answer.json()["values"], float)


def assert_shows(figure, server, job, **query):
    expected = served(server, job, **query)
    assert np.isfinite(expected).any()
    np.testing.assert_allclose(shown(figure)["values"], expected, rtol=1e-6)


def position(figure, lat, lon):
    """Where a place is on the screen."""
    figure.locator(".map-surface").scroll_into_view_if_needed()
    area, view = figure.locator(".map-surface").bounding_box(), shown(figure)["view"]
    across = (lon - view["west"]) / (view["east"] - view["west"])
    down = (view["north"] - lat) / (view["north"] - view["south"])
    return area["x"] + across * area["width"], area["y"] + down * area["height"]


def drag(page, figure, start, end):
    page.mouse.move(*position(figure, *start))
    page.mouse.down()
    page.mouse.move(*position(figure, *end), steps=2)
    page.mouse.up()


def traces(chart):
    """The traces that a ``plot-chart`` or ``field-map`` locator has drawn."""
    return chart.evaluate("({plot}) => plot.data.map(({name, x, y, yaxis}) => ({name, x, y, yaxis}))")


def enter(control, text):
    control.fill(text)
    control.press("Enter")
