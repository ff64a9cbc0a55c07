"""Cells and forecasts as jobs on a live server."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import driftmap
from tests.fields.cells_and_forecasts.processes import as_grid, daily, ramp, relaxing, seasons

SHAPE = (5, 6)
START = "2002-02-20"


@pytest.fixture(scope="module")
def data():
    values = relaxing(900, ramp(1, 8, SHAPE), 0.3) + seasons(900, SHAPE, 360)
    values[:, 0, 0] = np.nan
    return as_grid(values, daily(900, "360_day"))


@pytest.fixture(scope="module")
def dataset(server, data):
    return server.upload(data, mask="none")


def reader(server, job, base):
    def get(route="", status=200, **query):
        answer = server.http.get(f"/jobs/{job['id']}/{base}{route}", params=query)
        assert answer.status_code == status, answer.text
        return answer

    return get


@pytest.fixture(scope="module")
def cells(server, dataset):
    return reader(server, server.run(dataset, "flux", "cells"), "cells")


@pytest.fixture(scope="module")
def forecast(server, dataset):
    return reader(server, server.run(dataset, "flux", "forecast", start=START), "forecast")


def opened(answer, folder):
    (folder / "answer.nc").write_bytes(answer.content)
    return xr.load_dataset(folder / "answer.nc", decode_timedelta=False)


def test_a_cells_job_gives_the_librarys_maps(cells, data, tmp_path):
    expected = driftmap.estimate_cells(data)
    summary = cells().json()
    assert [quantity["name"] for quantity in summary["quantities"]] == list(expected)
    assert (summary["cells"], summary["step"], summary["cycle"]) == (29, "1 day", 360)
    for name in expected:
        found = np.array(cells("/map", quantity=name).json()["values"], np.float32)
        np.testing.assert_allclose(found, expected[name], rtol=1e-5)
    assert cells("/point", lat=2.2, lon=3).json()["values"]["memory"] == pytest.approx(
        expected["memory"][2, 3].item()
    )
    np.testing.assert_allclose(opened(cells("/export.nc"), tmp_path)["noise"], expected["noise"], rtol=1e-5)
    assert len(pd.read_csv(io.StringIO(cells("/export.csv").text))) == 30


def test_cells_are_stippled(server, dataset, cells):
    assert cells("/significance", quantity="memory").json()["share"] > 0.8
    again = server.run(dataset, "flux", "cells", neighbours=False)
    assert cells("/significance", quantity="noise", minus=again["id"]).json()["share"] == 0


def test_a_series_is_a_cells_job(server, data, tmp_path):
    series = data.isel(lat=2, lon=2, drop=True)
    cell = reader(server, server.run(server.upload(series), "flux", "cells"), "cells")
    expected = driftmap.estimate_cells(series)["noise"].item()
    assert cell().json()["summary"]["Relaxation time"].endswith(" days")
    assert opened(cell("/export.nc"), tmp_path)["noise"].item() == pytest.approx(expected)
    assert pd.read_csv(io.StringIO(cell("/export.csv").text)).filter(
        regex="^noise( |$)"
    ).squeeze() == pytest.approx(expected)
    assert cell("/figures/decay").json()["data"][0]["y"][0] == pytest.approx(1)
    cell("/significance", 422)


def test_a_forecast_job_answers_any_lead_and_threshold(forecast, data, tmp_path):
    expected = driftmap.forecast(data, START)
    assert forecast().json()["time"][9:11] == ["2002-02-30", "2002-03-01"]
    for query, values in [
        ({}, expected.at(1).mean()),
        ({"lead": 14, "level": 0.99}, expected.at(14).quantile(0.99)),
        ({"lead": 5, "threshold": 120, "below": True}, expected.at(5).probability(120, below=True)),
        ({"lead": 2, "statistic": "anomaly"}, expected.at(2).anomaly()),
    ]:
        found = np.array(forecast("/map", **query).json()["values"], np.float32)
        np.testing.assert_allclose(found, values, rtol=1e-4, atol=1e-5)
    exported = opened(forecast("/export.nc", threshold=120), tmp_path)
    np.testing.assert_allclose(exported["probability"], expected.probability(120), atol=1e-5)
    assert exported["time"][0].dt.day == 21
    assert opened(forecast("/map", lead=3, format="nc"), tmp_path)["mean"].shape == SHAPE
    np.testing.assert_allclose(
        forecast("/verification").json()["crps"], expected.verification["crps"], rtol=1e-4
    )
    scores = pd.read_csv(io.StringIO(forecast("/verification", format="csv").text))
    assert len(scores["lead [steps of 1 day]"]) == 4 * 14


def test_the_fan_holds_the_past_the_forecast_and_what_happened(forecast, data):
    fan = forecast("/fan", lat=2, lon=3, threshold=120).json()
    assert fan["lead"] == list(range(-28, 15))
    assert fan["time"][28] == START
    np.testing.assert_allclose(
        fan["observed"], data.sel(time=slice(fan["time"][0], fan["time"][-1]))[:, 2, 3]
    )
    assert fan["q05"][28] is None
    assert fan["q05"][29] < fan["q50"][29] < fan["q95"][29]
    assert len(forecast("/fan", lat=2, lon=3, format="csv").text.splitlines()) == 44


def test_a_plain_series_has_a_fan_and_no_map(server):
    series = as_grid(relaxing(300, 3.0), np.delete(np.arange(301), 290) / 2)
    forecast = reader(server, server.run(server.upload(series), "flux", "forecast", steps=3), "forecast")
    fan = forecast("/fan").json()
    assert fan["time"][-4:] == [150, 150.5, 151, 151.5]
    assert fan["observed"][-3:] == [None] * 3
    assert "no map" in forecast("/map", 422).json()["detail"]


def test_bad_requests_say_why(server, dataset, cells, forecast):
    for answer, message in [
        (cells("/point", 422, lat=0, lon=0), "no fit"),
        (cells("/point", 422, lat=50, lon=0), "outside the grid"),
        (forecast("/fan", 422), "lat and lon"),
        (forecast("/fan", 422, lat=0, lon=0), "no forecast"),
        (forecast("/map", 422, lead=15), "from 1 to 14"),
        (forecast("/map", 422, statistic="probability"), "needs a threshold"),
        (forecast("/map", 422, threshold="nan"), "finite"),
    ]:
        assert message in answer.json()["detail"]
    early = server.http.post(
        "/jobs", json={"dataset": dataset["id"], "method": "forecast", "start": "2000-01-05"}
    )
    assert (early.status_code, early.json()["field"]) == (422, "start")
