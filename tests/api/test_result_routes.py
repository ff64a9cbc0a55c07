"""Every gridded kind of result has the same maps, points, boxes, differences and exports."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import driftmap

BOX = {"south": 20, "north": 50, "west": -60, "east": -30}
IN_BOX = {"lat": slice(20, 50), "lon": slice(-60, -30)}
# For each kind: a quantity, the first job's parameters, and what differs in the second job's.
KINDS = {
    "field": ("diffusion", {"method": "nonparametric", "K": 4, "window": 9}, {"K": 6}),
    "joint": ("drift_x", {"method": "joint", "K": 3, "window": 15}, {"K": 4}),
    "cells": ("noise", {"method": "cells"}, {"season": "DJF"}),
    "forecast": ("std", {"method": "forecast", "start": "2002-06-25"}, {"harmonics": 1}),
}


class Jobs:
    def __init__(self, server, dataset, kind):
        self.kind, (self.quantity, parameters, self.changed) = kind, KINDS[kind]
        self.client = driftmap.Client(server.url, server.token, progress=False)
        self.first = server.run(dataset, "latent", **parameters)
        self.second = server.run(dataset, "latent", **parameters | self.changed)
        self.about = self.client.describe(self.first)
        self.word = self.about["spelling"].get("quantity", "quantity")
        self.http, self.base = server.http, f"/jobs/{self.first['id']}{self.about['path']}"
        self.whole = [self.client.maps(job)[self.quantity] for job in (self.first, self.second)]
        self.when = {"time": "2002-07-01"} if self.about["time"] else {}

    def get(self, route, status=200, **query):
        answer = self.http.get(f"{self.base}/{route}", params=query)
        assert answer.status_code == status, answer.text
        return answer


@pytest.fixture(scope="module")
def dataset(server):
    return server.generate("demo", years=2, lat_points=9, lon_points=10)


@pytest.fixture(scope="module")
def of_kind(server, dataset):
    made = {}
    return lambda kind: made.get(kind) or made.setdefault(kind, Jobs(server, dataset, kind))


@pytest.fixture(params=KINDS)
def jobs(request, of_kind):
    return of_kind(request.param)


def area_mean(maps):
    return maps.weighted(np.cos(np.deg2rad(maps["lat"]))).mean(("lat", "lon"))


def close(found, expected):
    np.testing.assert_allclose(np.array(found, float), expected, rtol=1e-4, atol=1e-4)


def test_a_map_takes_a_box_and_another_job(jobs):
    first, second = (maps.sel(jobs.when).sel(IN_BOX) for maps in jobs.whole)
    close(jobs.client.map(jobs.first, jobs.quantity, **jobs.when, **BOX), first)
    close(jobs.client.map(jobs.first, jobs.quantity, **jobs.when, **BOX, minus=jobs.second), first - second)
    answer = jobs.get("map", **{jobs.word: jobs.quantity}, **jobs.when, minus=jobs.second["id"]).json()
    assert answer[jobs.word] == jobs.quantity
    assert set(jobs.changed) <= set(answer["differing"])
    close(
        jobs.get("zonal", **{jobs.word: jobs.quantity}, **jobs.when, **BOX).json()["values"],
        first.mean("lon"),
    )


def test_a_period_is_averaged_or_else_refused(jobs):
    period = {"start": "2002-06-28", "end": "2002-07-05"}
    if not jobs.when:
        assert "whole period" in jobs.get("map", 422, **period).json()["detail"]
        return
    mean = {jobs.about["spelling"].get("statistic", "statistic"): "mean"}
    chosen = jobs.whole[0].sel(time=slice(*period.values()))
    close(jobs.client.map(jobs.first, jobs.quantity, **period, **mean), chosen.mean("time"))
    close(
        jobs.client.map(jobs.first, jobs.quantity, **period, month=7), chosen.sel(time="2002-07").mean("time")
    )
    close(jobs.client.series(jobs.first, 30, -40, **period)[jobs.quantity], chosen.sel(lat=30, lon=-40))
    close(jobs.client.series(jobs.first, **BOX, **period)[jobs.quantity], area_mean(chosen.sel(IN_BOX)))


def test_a_point_and_a_box_give_every_quantity(jobs):
    maps = jobs.whole[0].sel(jobs.when)
    close(
        jobs.get("point", lat=31, lon=319, **jobs.when).json()["values"][jobs.quantity],
        maps.sel(lat=30, lon=-40),
    )
    close(jobs.get("point", **BOX, **jobs.when).json()["values"][jobs.quantity], area_mean(maps.sel(IN_BOX)))
    assert "land" in jobs.get("point", 422, lat=20, lon=0, **jobs.when).json()["detail"]


def test_colour_limits_hold_the_maps(jobs):
    limits, maps = jobs.get("limits", **{jobs.word: jobs.quantity}).json(), jobs.whole[0]
    assert 0.95 < ((maps >= limits["low"]) & (maps <= limits["high"])).sum() / maps.count() < 1


def test_exports_take_a_box_and_say_where_they_come_from(jobs):
    period = dict.fromkeys(("start", "end"), jobs.when["time"]) if jobs.when else {}
    expected = jobs.whole[0].sel(jobs.when).sel(IN_BOX)
    table = pd.read_csv(io.StringIO(jobs.get("export.csv", **BOX, **period).text))
    close(table.filter(regex=rf"^{jobs.quantity} \[").squeeze(), expected.values.ravel())
    assert set(table["data"]) == {"synthetic"}
    saved = xr.load_dataset(
        jobs.get("export.nc", **BOX, **period).content, engine="netcdf4", decode_timedelta=False
    )
    close(saved[jobs.quantity].squeeze(), expected)
    assert saved.attrs["input_checksum"] == jobs.first["input_checksum"]


def test_unknown_words_are_refused_in_the_kinds_own_terms(jobs):
    problem = jobs.get("map", 422, sooth=20).json()
    assert (problem["field"], jobs.word in problem["detail"], "south" in problem["detail"]) == (
        "sooth",
        True,
        True,
    )
    problem = jobs.get("map", 422, **{jobs.word: "nothing"}).json()
    assert (problem["field"], jobs.quantity in problem["detail"]) == (jobs.word, True)


def test_every_route_refuses_an_unknown_parameter(server):
    for route in ("/jobs", "/datasets", "/me", "/health"):
        answer = server.http.get(route, params={"limt": 5})
        assert (answer.status_code, answer.json()["field"]) == (422, "limt")


def test_a_job_of_another_kind_cannot_be_subtracted(of_kind):
    assert (
        "cells result"
        in of_kind("joint").get("map", 422, minus=of_kind("cells").first["id"]).json()["detail"]
    )


def test_an_angle_is_averaged_as_a_direction(of_kind):
    joint = of_kind("joint")
    maps = joint.client.maps(joint.first, **BOX).sel(joint.when)
    means = area_mean(maps.assign(excess=maps["diffusion_x"] ** 2 - maps["diffusion_y"] ** 2))
    doubled = np.arctan2(2 * means["noise_covariance"], means["excess"])
    close(
        joint.get("point", **BOX, **joint.when).json()["values"]["noise_direction"], np.degrees(doubled) / 2
    )
    assert "angle" in joint.get("hovmoller", 422, quantity="noise_direction").json()["detail"]
    trends = joint.get("point", **BOX, statistic="trend").json()["values"]
    assert "noise_direction" not in trends
    assert "noise_covariance" in trends


def test_python_gives_what_the_route_does(of_kind):
    field = of_kind("field")
    flux = driftmap.synthetic.Demo(years=2, lat_points=9, lon_points=10).generate()["latent"]
    first, second = (driftmap.estimate(flux, "nonparametric", K=states, window=9) for states in (4, 6))
    expected = field.get("map", month=2, minus=field.second["id"], **BOX).json()["values"]
    close(expected, first.view("map", month=2, minus=second, **BOX))
    with pytest.raises(driftmap.InputError, match="result itself"):
        first.view("map", minus=field.second["id"])


@pytest.mark.parametrize("kind", ["field", "forecast"])
def test_a_typed_date_is_located(of_kind, kind):
    jobs = of_kind(kind)
    expected = {"index": jobs.about["time"].index("2002-07-01"), "time": "2002-07-01"}
    for typed in ("20020701", "2002/7/1", "2002-07", "2002-07-01T15:00"):
        assert jobs.get("locate", time=typed).json() == expected
    first = next(time for time in jobs.about["time"] if time.endswith("07-02"))
    assert jobs.get("locate", day_of_year="7/2").json()["time"] == first
    assert jobs.get("locate", 422, time="2002-06-31").json()["field"] == "time"
    assert jobs.get("locate", 422, time="2002-07-01", day_of_year="7/1").json()["field"] == "time"
