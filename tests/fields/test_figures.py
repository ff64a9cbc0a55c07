"""The figures of gridded results: their values, their validity as Plotly, and their routes."""

import numpy as np
import orjson
import pytest
import xarray as xr

import driftmap
from driftmap import synthetic
from driftmap.api.encoders import json_response
from driftmap.core.errors import InputError
from driftmap.fields.cells.result import CellsResult

DEMO = {"years": 0.5, "lat_points": 21, "lon_points": 24}
SIZES = {"K": 6, "window": 9}
POINT = {"lat": 32, "lon": -43}
TIME = "2001-03-01"
OPTIONS = {
    "map": {"quantity": "diffusion", "season": "MAM"},
    "series": POINT,
    "hovmoller": {"along": "lon", "high": 9},
    "zonal": {"time": TIME},
    "domain": {"measure": "median"},
    "check": {"season": "DJF"},
    "curves": {"time": TIME, "quantity": "diffusion"},
    "intervals": {"time": TIME, "level": 0.8},
    "states": {},
    "transitions": {"time": TIME},
    "components": POINT,
    "existence": {"block": 50},
    "truth": POINT | {"in_steps": True},
}


@pytest.fixture(scope="module")
def data():
    return synthetic.GENERATORS["demo"](**DEMO).generate().load()


@pytest.fixture(scope="module")
def result(data):
    return driftmap.estimate(data["latent"], method="semiparametric", **SIZES)


@pytest.fixture(scope="module")
def jobs(server):
    dataset = server.generate("demo", **DEMO)
    return [server.run(dataset, "latent", "semiparametric", **SIZES | {"K": K}) for K in (6, 4, 3)]


def named(figure):
    return {trace.get("name"): trace for trace in figure["data"]}


def as_json(figure):
    return orjson.loads(json_response(figure).body)


def test_every_figure_is_covered_and_the_map_is_the_default(result):
    assert list(result.figures) == list(OPTIONS)
    assert result.plot().layout.title.text == "Drift a, 2001-01-01 (synthetic data)"


@pytest.mark.parametrize("name", OPTIONS)
def test_a_figure_is_valid_plotly_and_the_same_on_a_server(result, server, jobs, name):
    drawn = result.plot(name, **OPTIONS[name])
    assert drawn.data
    assert "var(--" not in drawn.to_json()
    query = {result.spelling.get(key, key): value for key, value in OPTIONS[name].items()}
    served = server.http.get(f"/jobs/{jobs[0]['id']}/figures/{name}", params=query).json()
    assert served == as_json(result.figure(name, **OPTIONS[name]))
    assert served["layout"]["meta"]["synthetic"] is True
    with driftmap.Client(server.url, server.token) as client:
        remote = client.plot(jobs[0], name, **OPTIONS[name])
    assert (remote.layout.title, len(remote.data)) == (drawn.layout.title, len(drawn.data))


def test_maps_and_sections_hold_the_means_of_the_maps(result):
    maps = result.maps().load()
    picture, coast = result.figure("map", quantity="diffusion", season="MAM")["data"]
    spring = maps["diffusion"].sel(time=slice("2001-03", "2001-05")).mean("time")
    np.testing.assert_allclose(picture["z"], spring, rtol=1e-5)
    assert np.nanmin(coast["x"]) < -80
    [section] = result.figure("hovmoller")["data"]
    np.testing.assert_allclose(section["z"], maps["drift"].mean("lon").T, atol=1e-4)
    assert (section["x"][0], section["zmin"]) == ("2001-01-01", -section["zmax"])
    assert section["colorbar"]["title"]["text"] == "W m⁻² day⁻¹"
    [zonal] = result.figure("zonal", time=TIME)["data"]
    np.testing.assert_allclose(zonal["x"], maps["drift"].sel(time=TIME).mean("lon"), atol=1e-4)


def test_typed_colour_limits_apply_unless_they_are_out_of_order(result):
    low, high = result.figure("hovmoller")["layout"]["meta"]["limits"]
    for asked, shown in (({"low": 0}, (0, high)), ({"low": high + 1}, (low, high))):
        figure = result.figure("hovmoller", **asked)
        assert (figure["data"][0]["zmin"], figure["data"][0]["zmax"]) == shown
        assert bool(figure["layout"]["meta"]["note"]) == (shown[0] == low)


def test_a_domain_chart_has_its_least_squares_line(result, data):
    lines = named(result.figure("domain", quantity="value", measure="maximum"))
    highest, steps = data["latent"].max(["lat", "lon"]).values, np.arange(data.sizes["time"])
    np.testing.assert_allclose(lines["Maximum"]["y"], highest)
    fitted = np.polyval(np.polyfit(steps, highest, 1), steps[[0, -1]])
    np.testing.assert_allclose(lines["Trend"]["y"], fitted, rtol=1e-4)


def test_several_jobs_in_a_series_are_named_by_what_differs(result, data, server, jobs):
    other = driftmap.estimate(data["latent"], method="nonparametric", K=4, window=9)
    figure = result.figure("series", others=[other], **POINT)
    drifts = {trace["name"]: trace["y"] for trace in figure["data"] if trace["yaxis"] == "y2"}
    assert list(drifts) == ["Truth", "Semiparametric, K 6", "Nonparametric, K 4"]
    expected = other.maps()["drift"].sel(POINT, method="nearest")
    np.testing.assert_allclose(drifts["Nonparametric, K 4"], expected)
    error = np.sqrt(np.nanmean((expected - drifts["Truth"]) ** 2))
    assert figure["layout"]["meta"]["errors"][1]["drift"] == pytest.approx(error, rel=1e-5)

    with driftmap.Client(server.url, server.token) as client:
        remote = client.plot(jobs[0], "series", others=jobs[1:], quantity="diffusion", **POINT)
    assert [trace.name for trace in remote.data] == ["Truth", *(f"Semiparametric, K {K}" for K in (6, 4, 3))]
    answer = server.http.get(f"/jobs/{jobs[0]['id']}/figures/series", params=POINT | {"others": "gone"})
    assert answer.status_code == 404


def test_a_box_is_named_in_the_caption(result, data):
    caption = result.figure("series", south=20, north=30, west=-50, east=-40)["layout"]["title"]["text"]
    cells = int(data["latent"][0].sel(lat=slice(20, 30), lon=slice(-50, -40)).count())
    assert caption.replace("\N{EN DASH}", " to ") == f"Mean of {cells} cells, 20°N to 30°N, 50°W to 40°W"
    assert result.figure("series", north=10)["layout"]["title"]["text"].endswith("edge\N{EN DASH}10°N")


def test_the_models_charts_hold_its_tables(result):
    curve = named(result.figure("curves", time=TIME))["Drift a(x)"]
    np.testing.assert_array_equal(curve["y"], result.table["drift"].sel(time=TIME))
    assert curve["line"]["shape"] == "hvh"
    found = result.intervals(TIME, 0.8)
    outline = named(result.figure("intervals", time=TIME, level=0.8))["80% interval"]["y"]
    np.testing.assert_array_equal(outline[:-1], [*found["drift_lower"], *found["drift_upper"][::-1]])
    np.testing.assert_allclose(result.figure("transitions")["data"][0]["z"].sum(axis=1), 1, rtol=1e-5)
    mixture = named(result.figure("components", **POINT))["Mixture"]
    assert np.trapezoid(mixture["y"], mixture["x"]) == pytest.approx(1, abs=0.02)


def test_a_margin_is_half_the_interval_at_the_cells_value(result, data):
    found, value = result.intervals(TIME), data["latent"].sel(time=TIME)
    half = (found["diffusion_upper"] - found["diffusion_lower"]) / 2
    margins = result.view("margins", quantity="diffusion", time=TIME)
    expected = half.interp(x=value.clip(found["x"].min(), found["x"].max()))
    np.testing.assert_allclose(margins, expected, rtol=1e-5)


def test_other_kinds_of_result_have_the_shared_figures(data):
    cells = CellsResult(driftmap.estimate_cells(data["latent"]))
    assert cells.plot().data[0].z.shape == (21, 24)
    assert len(cells.plot("zonal").data[0].x) == 21
    with pytest.raises(InputError, match="no table 'series'"):
        cells.plot("series", **POINT)
    for result in (
        driftmap.estimate_joint(data["latent"], data["sensible"]),
        driftmap.forecast(data["latent"]),
    ):
        for name in ("map", "hovmoller", "zonal", "domain"):
            assert result.plot(name).data
        rows = [trace.y for trace in result.plot("series", **POINT).data]
        np.testing.assert_array_equal(rows, result.view("series", **POINT).to_array())


def test_one_series_opens_on_its_series_and_has_no_truth():
    values = np.random.default_rng(0).normal(size=400)
    result = driftmap.estimate(xr.DataArray(values, {"time": np.arange(400) / 10}, name="<b>x</b>"))
    drawn = result.plot()
    assert (drawn.layout.title.text, drawn.layout.yaxis3.title.text) == (
        "Through time",
        "&lt;b&gt;x&lt;/b&gt;",
    )
    np.testing.assert_allclose([drawn.data[0].x, drawn.data[0].y], [np.arange(400) / 10, values], rtol=1e-6)
    with pytest.raises(InputError, match="true_drift"):
        result.plot("truth")
