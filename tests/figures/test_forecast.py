import numpy as np
import pytest

import driftmap
from driftmap.fields.forecast.result import Forecast
from tests.fields.cells_and_forecasts.processes import as_grid, relaxing

CELL = {"lat": 1, "lon": 2}


@pytest.fixture(scope="module")
def data():
    return as_grid(relaxing(400, np.full((2, 3), 4.0)))


@pytest.fixture(scope="module")
def result(data):
    return Forecast(driftmap.forecast(data, start="2001-01-01", steps=5).dataset, data)


def by_name(figure):
    return {trace["name"]: trace for trace in figure["data"]}


def test_the_fan_opens_from_the_last_value_seen(result, data):
    figure = result.figure("fan", **CELL, threshold=1.5)
    traces, series, forecast = by_name(figure), data.sel(CELL), result.at(**CELL)
    last = series.sel(time="2001-01-01").item()
    for name, level in {"5%": 0.05, "25%": 0.25, "Median": 0.5, "75%": 0.75, "95%": 0.95}.items():
        assert traces[name]["x"] == [f"2001-01-0{day}" for day in range(1, 7)]
        np.testing.assert_allclose(traces[name]["y"], [last, *forecast.quantile(level)], rtol=1e-6)
    assert (traces["Seen"]["x"][-1], traces["What happened"]["x"][0]) == ("2001-01-01", "2001-01-02")
    for name in ("Seen", "What happened"):
        np.testing.assert_allclose(traces[name]["y"], series.sel(time=traces[name]["x"]))
    np.testing.assert_allclose(traces["Climatology"]["y"], forecast.dataset["climatology"])
    layout = figure["layout"]
    assert layout["title"]["text"].startswith("Forecast at 1°N 2°E")
    assert (layout["shapes"][0]["y0"], layout["meta"]["synthetic"]) == (1.5, True)
    assert result.plot("fan", **CELL).layout.shapes == ()


@pytest.mark.parametrize("side", ["above", "below"])
def test_the_probability_at_each_lead(result, side):
    figure = result.figure("probability", **CELL, threshold=0.5, below=side == "below")
    (bars,) = figure["data"]
    above = result.at(**CELL).probability(0.5)
    assert list(bars["x"]) == [1, 2, 3, 4, 5]
    np.testing.assert_allclose(bars["y"], above if side == "above" else 1 - above, atol=1e-6)
    assert figure["layout"]["title"]["text"] == f"Probability {side} 0.5 W m⁻²"


def test_the_calibration_of_each_model_at_one_lead(result):
    ranks, events = (by_name(result.figure(name, lead=3)) for name in ("ranks", "reliability"))
    for model, name in {"driftmap": "Driftmap", "persistence": "Persistence", "ar1": "AR(1)"}.items():
        scores = result.verification.sel(lead=3, model=model)
        np.testing.assert_allclose(ranks[name]["y"], scores["rank_share"])
        assert ranks[name]["y"].sum() == pytest.approx(1)
        filled = scores.isel(bin=scores["event_cases"].values >= 10)
        assert filled.sizes["bin"] > 0
        np.testing.assert_allclose(events[name]["x"], filled["event_forecast"])
        np.testing.assert_allclose(events[name]["y"], filled["event_observed"])


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("probability", CELL, "needs a threshold"),
        ("ranks", {"lead": 6}, "from 1 to 5"),
        ("fan", {}, "one cell"),
    ],
)
def test_refusals(result, name, options, words):
    with pytest.raises(driftmap.InputError, match=words):
        result.figure(name, **options)
