import numpy as np
import pytest
import xarray as xr

from driftmap.core.errors import InputError
from driftmap.figures.preview import preview
from driftmap.readers.summary import PREVIEWED_VARIABLES, summarize


def test_a_grid_is_drawn_as_its_mean_by_date():
    values = np.arange(12.0).reshape(3, 2, 2)
    coords = {"time": xr.date_range("2001-01-01", periods=3), "lat": [0.0, 1], "lon": [0.0, 1]}
    figure = preview(summarize(xr.Dataset({"q": (list(coords), values, {"units": "W m-2"})}, coords)))
    [trace] = figure["data"]
    assert trace["x"] == ["2001-01-01", "2001-01-02", "2001-01-03"]
    assert trace["y"] == values.mean(axis=(1, 2)).tolist()
    assert figure["layout"]["title"]["text"] == "q, mean over the region"
    assert figure["layout"]["yaxis"]["title"]["text"] == "q (W m⁻²)"


def test_a_long_series_with_plain_times_says_that_it_is_thinned():
    time = np.arange(1000) / 2
    names = [f"v{index}" for index in range(PREVIEWED_VARIABLES + 1)]
    summary = summarize(xr.Dataset(dict.fromkeys(names, ("time", -time)), {"time": time}))
    figure = preview(summary, "v1")
    assert figure["data"][0]["x"] == time[::2].tolist()
    assert figure["data"][0]["y"] == (-time[::2]).tolist()
    assert figure["layout"]["title"]["text"] == "v1, at 500 of its times"
    assert preview(summary, names[-1])["data"] == []
    with pytest.raises(InputError, match="no variable 'w'"):
        preview(summary, "w")
