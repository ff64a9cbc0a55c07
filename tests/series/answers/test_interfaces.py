"""The commands, the routes and the figures give the library's answers."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import driftmap
from driftmap.cli.main import main
from driftmap.series.result import SeriesResult
from tests.support.answers import documented


@pytest.fixture(scope="module")
def values(autoregression):
    return xr.DataArray(autoregression([0.8], 600), {"time": pd.date_range("2000", periods=600)}, name="sst")


@pytest.fixture(scope="module")
def result(values):
    return SeriesResult(driftmap.series.compare(values, "km", members=2, bootstrap=0))


@pytest.fixture
def command(result, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    result.model().save("model.nc")

    def run(line):
        with pytest.raises(SystemExit) as stopped:
            main(line.split())
        printed = capsys.readouterr()
        assert stopped.value.code == 0, printed.err
        return printed.out

    return run


@pytest.mark.slow
def test_the_commands(command, result):
    model = result.model()
    assert command("equation model.nc --latex").strip() == model.equation().latex
    assert command("equation model.nc --degree 1").strip() == model.equation(degree=1).text
    events = model.events(2, shortest=2, members=19)
    assert "Events above 2" in command(
        "events model.nc --threshold 2 --shortest 2 --members 19 -o events.csv"
    )
    assert_allclose(pd.read_csv("events.csv").filter(like="peak").squeeze(), events["peak"])
    assert "extrapolated" in command("events model.nc --threshold 99 --periods 1,5 --members 19 -o events.nc")
    assert_array_equal(
        xr.load_dataset("events.nc")["level"], model.return_levels([1, 5], members=19)["level"]
    )
    warning = model.early_warning(members=19)
    assert warning.attrs["verdict"] in " ".join(
        command("warning model.nc --members 19 -o warning.nc").split()
    )
    assert_array_equal(xr.load_dataset("warning.nc")["p_value"], warning["p_value"])
    printed = " ".join(command("passage model.nc --start 0 --target 9").split())
    assert f"from 9 to 0: {model.passage_time(9, 0).mean:.4g}" in printed
    assert printed.count("The record holds no such passage. This is an extrapolation.") == 2


@pytest.mark.slow
def test_the_commands_say_that_a_model_is_of_anomalies(command, values):
    found = driftmap.series.compare(values + 20, "km", anomaly=True, members=2, bootstrap=0)
    driftmap.series.load(found).save("anomaly.nc")
    for line in ("events {} --threshold 22 --members 19", "simulate {} --steps 5 -o runs.csv"):
        assert "All values are anomalies" in command(line.format("anomaly.nc"))
        assert "anomalies" not in command(line.format("model.nc"))
    assert "x is sst, as an anomaly." in command("equation anomaly.nc")


def test_the_figures_draw_the_tables(result):
    def drawn(name):
        return {trace["name"]: trace["y"] for trace in result.figure(name, members=19)["data"]}

    assert_array_equal(
        drawn("events")["peak, at the event's start"], result.view("threshold-events", members=19)["peak"]
    )
    assert_array_equal(
        drawn("return-levels")["observed"], result.view("return-levels", members=19)["level"][0]
    )
    assert_array_equal(drawn("warning-noise")["Noise"], result.view("early-warning", members=19)["noise"])


@pytest.mark.slow
def test_the_routes(server, values, result):
    dataset = server.upload(values.to_dataset())
    job = f"/jobs/{server.run(dataset, 'sst', 'km', members=2, bootstrap=0)['id']}"
    assert (
        documented("equation", server.http.get(f"{job}/equation").json()).text
        == result.model().equation().text
    )
    for name, query, variable in (
        ("threshold-events", {"threshold": -1, "below": True}, "mean_duration"),
        ("threshold-events", {"threshold": 99}, "count"),
        ("return-levels", {"periods": [0.5, 1]}, "level"),
        ("early-warning", {"window": 0.5}, "rate"),
    ):
        json, csv, netcdf = (
            server.http.get(f"{job}/{name}", params=query | {"format": each})
            for each in ("json", "csv", "nc")
        )
        expected = result.view(name, **query)[variable]
        assert_allclose(
            np.array(getattr(documented(name, json.json()), variable), float), expected, rtol=1e-4
        )
        assert_allclose(xr.load_dataset(netcdf.content, engine="netcdf4")[variable], expected, rtol=1e-4)
        assert pd.read_csv(io.StringIO(csv.text)).columns.size > 2
    passages = documented("passage", server.http.get(f"{job}/passage?start=0&target=2").json())
    assert passages.back[0].record.passages == result.model().passage_time(2, 0).record.passages > 0
    for refused in (
        "threshold-events?shortest=0",
        "early-warning?window=2",
        "equation?degree=99",
        "return-levels?periods=0",
    ):
        assert server.http.get(f"{job}/{refused}").status_code == 422
