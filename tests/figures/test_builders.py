"""The builders, and their figures as Plotly's objects."""

import numpy as np

from driftmap.figures.builders import line


def test_a_long_line_is_thinned_and_keeps_its_extremes():
    y = np.sin(np.arange(10**6))
    y[[123457, 123458, 123000]] = 9, -7, np.nan
    thinned = line("long", np.arange(y.size), y)
    assert len(thinned["y"]) <= 4000
    assert np.all(np.diff(thinned["x"]) >= 0)
    assert {(123457, 9), (123458, -7)} <= set(zip(thinned["x"], thinned["y"], strict=True))
