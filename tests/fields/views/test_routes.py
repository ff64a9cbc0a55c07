import csv
import io
import json

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from driftmap.api.routes.datasets import Geography
from driftmap.api.schemas.results import ResultDescription
from tests.fields.views.samples import LON, assert_close, make_field, weights
from tests.support.answers import documented
from tests.support.conventions import assert_follows_cf

NAME = '=1+1 <img onerror="x">\\ é/..'
DAY = "2012-02-29"
POINT = {"lat": -20, "lon": 240}
ROUTES = {
    "map": {"time": DAY},
    "zonal": {"season": "DJF", "coefficient": "diffusion"},
    "series": POINT,
    "hovmoller": {"along": "lon"},
    "domain": {},
    "existence": {"block": 300},
    "curves": {"time": DAY},
    "increments": {},
    "states": {},
    "transitions": {},
    "components": POINT,
}


def run_both(server, data, name=None):
    dataset = server.upload(data, name=name)
    return [
        server.run(dataset, "t", method, K=4, window=3)["id"]
        for method in ("semiparametric", "nonparametric")
    ]


@pytest.fixture(scope="module")
def jobs(server):
    return run_both(server, make_field(), NAME)


@pytest.fixture(scope="module")
def get(server, jobs):
    def get(route, job=jobs[0], status=200, **query):
        answer = server.http.get(f"/jobs/{job}/{route}", params=query)
        assert answer.status_code == status, answer.text
        return answer

    return get


def opened(answer):
    return xr.load_dataset(answer.content, engine="netcdf4")


def assert_cf(content, folder):
    (path := folder / "view.nc").write_bytes(content)
    assert_follows_cf(path)


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_average_year_and_difference_equal_xarrays_on_the_export(server, get, jobs, calendar):
    one, other = jobs if calendar == "standard" else run_both(server, make_field(calendar=calendar))
    first, second = opened(get("export.nc", one)), opened(get("export.nc", other))
    days = first.time.dt.strftime("%m-%d")
    for coefficient in ("drift", "diffusion"):
        for day in ["02-15", "02-29", "03-01", "12-30"] + ["02-30"] * (calendar == "360_day"):
            a, b = (export[coefficient][days == day].mean("time") for export in (first, second))
            query = {"coefficient": coefficient, "day_of_year": day}
            assert_close(get("map", one, **query).json()["values"], a)
            assert_close(get("map", one, **query, minus=other).json()["values"], a - b)
            assert_close(get("map", one, **query, minus=other, absolute=True).json()["values"], abs(a - b))
    found = get("map", one, time=DAY, minus=other).json()
    expected = (first - second).drift.sel(time=DAY).squeeze()
    assert_close(found["values"], expected)
    assert found["comparison"]["bias"] == pytest.approx(
        expected.weighted(weights(first)).mean().item(), rel=1e-4
    )
    assert found["differing"] == {"method": ["semiparametric", "nonparametric"], "components": [3, None]}


def test_the_export_records_its_origin_and_passes_the_cf_checker(server, get, jobs, tmp_path):
    answer = get("export.nc", start="2012-02", end="2012-02", south=-30, west=230)
    export, job = opened(answer), server.http.get(f"/jobs/{jobs[0]}").json()
    assert dict(export.drift.sizes) == {"time": 29, "lat": 6, "lon": 8}
    assert (export.input_checksum, json.loads(export.parameters)["K"]) == (job["input_checksum"], 4)
    assert int(answer.headers["content-length"]) == len(answer.content)
    assert_cf(answer.content, tmp_path)


@pytest.mark.parametrize("route", ROUTES)
def test_each_view_fits_its_schema_and_downloads(get, route, tmp_path):
    query = ROUTES[route]
    document = get(route, **query).json()
    model = type(documented(route, document))
    assert set(document) <= set(model.model_fields) | {"time"}
    assert_cf(get(route, **query, format="nc").content, tmp_path)
    answer = get(route, **query, format="csv")
    header, *rows = csv.reader(io.StringIO(answer.text))
    assert {len(row) for row in rows} == {len(header)}
    assert any("[K" in heading for heading in header)
    assert not set(answer.headers["content-disposition"].split('"')[1]) & set('=<>/\\" ')


def test_the_check_is_served_whole_as_scores_alone_and_by_map(get, tmp_path):
    whole, scores = get("check").json(), get("check", maps=False).json()
    assert set(whole) <= set(type(documented("check", whole)).model_fields)
    assert (scores["explained"], "spread_by_cell" in scores) == (whole["explained"], False)
    assert (
        documented("check-map", get("check-map", season="JJA").json()).values == whole["spread_by_season"][2]
    )
    assert_close(opened(get("check", format="nc"))["explained"], whole["explained"])
    assert_cf(get("check-map", format="nc").content, tmp_path)
    header, *rows = csv.reader(io.StringIO(get("check", format="csv").text))
    assert (header[:2], [row[0] for row in rows]) == (["model", "explained [1]"], whole["model"])


def test_the_binary_form_is_the_json(get):
    document, content = get("map", index=5).json(), get("map", index=5, format="binary").content
    length = int.from_bytes(content[:4], "little")
    head = json.loads(content[4 : 4 + length])
    values = np.frombuffer(content, "<f4", offset=4 + length).reshape(head.pop("shape"))
    np.testing.assert_array_equal(values, np.array(document.pop("values"), np.float32))
    assert (head, length % 4) == (document, 0)
    assert (document["when"], document["index"]) == ("2011-06-06", 5)


def test_csv_export_holds_every_cell(get):
    export = opened(get("export.nc"))
    header, *rows = csv.reader(io.StringIO(get("export.csv").text))
    assert header[:5] == ["time", "lat [degrees_north]", "lon [degrees_east]", "value [K]", "drift [K day-1]"]
    assert_close([row[4] or "nan" for row in rows], export.drift.values.ravel())


def test_other_periods_compare_by_their_averages(server, get, jobs):
    dataset = server.http.get(f"/jobs/{jobs[0]}").json()["dataset"]
    later = server.run(dataset, "t", "semiparametric", K=4, window=3, start="2013-01-01")["id"]
    found = get("map", month=2, minus=later).json()
    assert found["when"] == "February, 2012-2013 minus February, 2013"
    assert list(found["differing"]) == ["period"]
    assert get("map", time="2013-03-01", minus=later).json()["comparison"]["rmse"] == 0
    assert "In the job to subtract" in get("map", status=422, time=DAY, minus=later).json()["detail"]
    assert get("hovmoller", minus=later).json()["time"][0] == "2013-01-01"
    assert get("limits", minus=later).json()["scale"] == "diverging"


def test_another_grid_is_refused(server, get):
    other = server.run(server.upload(make_field(periods=9, lon=LON + 1)), "t", K=2)["id"]
    for route in ("map", "limits", "hovmoller"):
        problem = get(route, status=422, minus=other).json()
        assert ("different grids" in problem["detail"], problem["field"]) == (True, "minus")


@pytest.mark.parametrize("kind", ["frame", "day_of_year", "month", "season", "mean", "trend"])
def test_limits(get, jobs, kind):
    drift = get("limits", kind=kind).json()
    assert (drift["scale"], drift["low"]) == ("diverging", -drift["high"])
    size = get("limits", kind=kind, coefficient="diffusion", minus=jobs[1], absolute=True).json()
    assert (size["scale"], size["low"], size["high"] > 0) == ("sequential", 0, True)


def test_geography_tells_land_from_missing(server):
    coast = make_field(periods=4, lat=np.arange(30.0, 45), lon=np.arange(-20.0, 0))
    dataset = server.upload(coast)
    found = Geography.model_validate(server.http.get(f"/datasets/{dataset['id']}/geography").json())
    assert (found.land[10][16], found.land[0][0]) == (1, 0)  # Madrid; an empty cell in the open sea
    assert None in found.coast.lon


def test_a_plain_series_has_axes_a_series_and_an_export(server, get):
    series = make_field(periods=300)[:, 4, 4].drop_vars(["lat", "lon"]).assign_coords(time=np.arange(300) / 2)
    job = server.run(
        server.upload(series.to_dataset().rename(t="x"), mask="none"), "x", "nonparametric", K=3, window=51
    )["id"]
    assert ResultDescription.model_validate(get("axes", job).json()).calendar is None
    assert_close(get("series", job).json()["drift"], opened(get("export.nc", job)).drift)
    assert "no grid" in get("map", job, 422).json()["detail"]


numbers = st.sampled_from([0, 1, 2, -20, -120, 20, 90, 360, -1, 0.5, 1e-40, 1e29, 10**9, "nan"])
times = st.sampled_from([DAY, "2012", "2013-08-08", "0000-01-01", "99999", "-0001", "2012-13", "x", "\0"])
VALUES = {
    **dict.fromkeys(["time", "start", "end"], times),
    "coefficient": st.sampled_from(["value", "tail_probability", "kurtosis", "true_drift", "x"]),
    "day_of_year": st.sampled_from(["02-29", "02-31", "0-0", ""]),
    "absolute": st.booleans(),
}


@pytest.fixture(scope="module")
def parameters(server):
    paths = server.http.get(f"{server.url}/openapi.json").json()["paths"]
    routes = [*ROUTES, "limits", "accuracy", "export.nc"]
    return {route: paths[f"/api/v1/jobs/{{job_id}}/{route}"]["get"]["parameters"] for route in routes}


@pytest.mark.slow
@settings(max_examples=200)
@given(st.data())
def test_no_query_is_a_server_error(server, jobs, parameters, data):
    route = data.draw(st.sampled_from(list(parameters)))
    known = {item["name"]: item["schema"] for item in parameters[route] if item["in"] == "query"}
    query = {}
    for name in data.draw(st.lists(st.sampled_from(list(known)), max_size=3)):
        choices = jobs if name == "minus" else known[name].get("anyOf", [known[name]])[0].get("enum")
        query[name] = data.draw(st.sampled_from(choices) if choices else VALUES.get(name, numbers))
    answer = server.http.get(f"/jobs/{jobs[0]}/{route}", params=query)
    assert answer.status_code in (200, 422), server.log.read_text()[-3000:]


@pytest.mark.parametrize("route", ["map", "zonal"])
def test_a_difference_downloads_with_its_scores(get, jobs, route):
    query = {"time": DAY, "minus": jobs[1]}
    saved = opened(get(route, **query, format="nc"))
    assert json.loads(saved.attrs["comparison"]) == get(route, **query).json()["comparison"]


def test_an_index_counts_along_the_whole_axis_whatever_the_period(get):
    assert get("map", index=5, start="2011-06-03").json() == get("map", index=5).json()
