import numpy as np
import pytest
import xarray as xr

import driftmap

DEMO = {"years": 5, "lat_points": 21, "lon_points": 24}


@pytest.fixture(scope="module")
def dataset(server):
    return server.generate("demo", **DEMO)


@pytest.fixture(scope="module")
def demo():
    return driftmap.synthetic.Demo(**DEMO).generate()


@pytest.fixture(scope="module")
def job(server, dataset):
    return server.run(dataset, "latent", "piecewise_linear")["id"]


@pytest.fixture(scope="module")
def joint(server, dataset):
    return server.run(dataset, "sensible", "joint")["id"]


def get(server, path, status=200, **query):
    answer = server.http.get(f"/jobs/{path}", params=query)
    assert answer.status_code == status, answer.text
    return answer.json()


def test_intervals_equal_the_librarys(server, job, demo):
    found = get(server, f"{job}/intervals", time="2002-02-01", level=0.8)
    expected = driftmap.estimate(demo["latent"], "piecewise_linear").intervals("2002-02-01", 0.8)
    np.testing.assert_allclose(np.array(found["drift_upper"], float), expected["drift_upper"], rtol=1e-4)
    assert found["synthetic"]
    assert get(server, f"{job}/intervals", time="2005-12-31")["x"] == []


def test_a_job_can_store_intervals(server, dataset):
    job = server.run(dataset, "latent", "semiparametric", confidence=0.9, end="2001-02")["id"]
    answer = server.http.get(f"/jobs/{job}/export.nc")
    maps = xr.load_dataset(answer.content, engine="netcdf4")
    assert (maps["drift_lower"] < maps["drift_upper"]).sum() == maps["drift_lower"].count() > 0


def test_stippling(server, job):
    winter = get(server, f"{job}/significance", coefficient="diffusion", season="DJF")
    assert winter["share"] > 0.5
    assert len(winter["lat"]) == len(winter["lon"]) > 100
    assert "annual mean" in winter["note"]
    assert get(server, f"{job}/significance", statistic="trend")["share"] < 0.02
    assert "each cell's own increments" in winter["note"]
    assert (
        "by definition"
        in get(server, f"{job}/significance", coefficient="diffusion", statistic="mean")["note"]
    )
    assert "from zero" in get(server, f"{job}/significance", coefficient="value", statistic="mean")["note"]
    same = get(server, f"{job}/significance", statistic="mean", minus=job)
    assert (same["lat"], "same data" in same["note"]) == ([], True)
    assert "at least 3" in get(server, f"{job}/significance", day_of_year="02-15", end="2002")["note"]
    assert "One time" in get(server, f"{job}/significance", 422, time="2002-02-01")["detail"]


def test_joint_views_equal_the_librarys(server, joint, demo):
    result = driftmap.estimate_joint(demo["sensible"], demo["latent"])
    axes = get(server, f"{joint}/joint")
    assert (axes["x"], axes["y"]) == ("sensible", "latent")
    for quantity in axes["quantities"]:
        found = get(server, f"{joint}/joint/map", quantity=quantity["name"], time="2002-02-01")
        expected = result.quantities[quantity["name"]].compute().sel(time="2002-02-01")
        np.testing.assert_allclose(np.array(found["values"], float), expected, rtol=1e-4, atol=1e-4)
    plane = get(server, f"{joint}/joint/phase-plane", time="2002-02-01")
    np.testing.assert_allclose(plane["drift_y"], result.phase_plane("2002-02-01")["drift_y"], atol=1e-3)
    mean = get(server, f"{joint}/joint/map", quantity="noise_direction", season="JJA")
    assert 45 < np.nanmean(np.array(mean["values"], float)) < 90
    assert 0.4 < get(server, f"{joint}/joint/limits")["low"] < 0.7


def test_joint_export(server, joint):
    answer = server.http.get(f"/jobs/{joint}/joint/export.nc", params={"end": "2001-01", "south": 40})
    maps = xr.load_dataset(answer.content, engine="netcdf4")
    assert maps["noise_correlation"].shape == (31, 11, 24)
    assert maps.attrs["input_checksum"]


def test_joint_refusals(server, dataset, job):
    for partner in ("latent", "wind"):
        body = {"dataset": dataset["id"], "flux": "latent", "method": "joint", "partner": partner}
        assert server.http.post("/jobs", json=body).json()["field"] == "partner"
    get(server, f"{job}/joint", 422)
