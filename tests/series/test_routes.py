import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from driftmap import series
from driftmap.series.result import SeriesResult
from driftmap.synthetic import Series
from tests.support.answers import documented

PROCESS = {"process": "double_well_coloured", "steps": 60_000, "seed": 3}


@pytest.fixture(scope="module")
def dataset(server):
    return server.generate("series", **PROCESS)


@pytest.fixture(scope="module")
def job(server, dataset):
    return f"/jobs/{server.run(dataset, 'x', 'compare', members=16)['id']}"


@pytest.fixture(scope="module")
def local():
    return series.compare(Series(**PROCESS).generate()["x"], members=16)


def test_a_job_gives_the_librarys_numbers(server, job, local):
    answer = documented("comparison", server.http.get(f"{job}/comparison").json())
    assert (answer.recommended, answer.recommendation) == ("hybrid", local.attrs["recommendation"])
    assert answer.synthetic
    np.testing.assert_allclose(answer.acf_error, local["acf_error"], rtol=1e-9)
    np.testing.assert_allclose(answer.true_drift, np.array(answer.x) - np.array(answer.x) ** 3, atol=1e-5)
    assert documented("scores", server.http.get(f"{job}/scores").json()).pdf_error == answer.pdf_error


def test_surrogates_and_the_model_download(server, job, local, tmp_path):
    query = {"model": "emr", "members": 3, "steps": 40, "seed": 1}
    expected = series.load(local, "emr").simulate(40, 3, seed=1)
    json, csv, netcdf = (
        server.http.get(f"{job}/surrogates", params=query | {"format": f}) for f in ("json", "csv", "nc")
    )
    (tmp_path / "runs.nc").write_bytes(netcdf.content)
    (tmp_path / "model.nc").write_bytes(server.http.get(f"{job}/model.nc?model=emr").content)
    for found in (
        documented("surrogates", json.json()).surrogate,
        pd.read_csv(io.StringIO(csv.text)).filter(like="member_").T,
        xr.load_dataset(tmp_path / "runs.nc")["surrogate"],
        series.load(tmp_path / "model.nc").simulate(40, 3, seed=1),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-9)
    assert "synthetic" in csv.headers["content-disposition"]


def test_passage_times_default_to_the_stable_states(server, job):
    answer = documented("passage", server.http.get(f"{job}/passage?members=50").json())
    assert (answer.start, answer.target) == pytest.approx((-1, 1), abs=0.25)
    assert [(time.model, time.by) for time in answer.times][:3] == [
        ("km", "fokker-planck"),
        ("km", "simulation"),
        ("mz", "simulation"),
    ]
    assert all(time.mean > 0 for time in answer.times)


@pytest.mark.parametrize(
    ("route", "status"),
    [
        ("surrogates?members=5000&steps=5000", 413),
        ("surrogates?model=ar", 422),
        ("passage?target=1e9", 422),
        ("passage?start=nan", 422),
        ("passage?member=3", 422),
        ("moving-mixture", 422),
    ],
)
def test_bad_requests_are_refused(server, job, route, status):
    assert server.http.get(f"{job}/{route}").status_code == status


def test_downloads_name_the_model(server, job, tmp_path):
    name = server.http.get(job).json()["name"].split()[0]
    for route, ending in (("model.nc?", "mz_model.nc"), ("surrogates?format=nc&", "mz_surrogates.nc")):
        answer = server.http.get(f"{job}/{route}model=mz")
        assert name in answer.headers["content-disposition"]
        assert answer.headers["content-disposition"].endswith(ending)
        (tmp_path / ending).write_bytes(answer.content)
        attrs = xr.load_dataset(tmp_path / ending).attrs
        assert (attrs["method"], f"/jobs/{attrs['job']}") == ("mz", job)


def test_python_has_the_same_tables_with_no_server(server, job, local):
    result = SeriesResult(local)
    served = server.http.get(f"{job}/passage?members=20&model=mz&start=0").json()
    assert result.view("passage", members=20, model="mz", start=0) == served
    assert served["start"] == 0
    assert result.summary() == server.http.get(f"{job}/result").json()["summary"]
    assert result.summary()["Recommendation"] == local.attrs["recommendation"]


def test_a_point_of_a_grid(server):
    grid = server.generate("demo", years=2, lat_points=9, lon_points=10)
    refused = server.http.post("/jobs", json={"dataset": grid["id"], "method": "km"})
    assert (refused.status_code, refused.json()["field"]) == (422, "lat")
    job = server.run(grid, "latent", "hybrid", lat=40, lon=-50, members=4)
    answer = documented("comparison", server.http.get(f"/jobs/{job['id']}/comparison").json())
    assert (answer.lat, answer.lon, answer.anomaly, answer.units["drift"]) == (40, -50, "true", "W m-2 day-1")


def test_the_moving_mixture(server, dataset):
    job = server.run(dataset, "x", "moving_mixture", window=400)
    answer = documented(
        "moving-mixture", server.http.get(f"/jobs/{job['id']}/moving-mixture?max_points=100").json()
    )
    assert len(answer.time) == 100
    np.testing.assert_allclose(np.sum(answer.weight, axis=1), 1, rtol=1e-5)
