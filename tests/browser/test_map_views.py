import re

import numpy as np
import pytest
import xarray as xr
from playwright.sync_api import expect

from tests.browser.map_reading import assert_shows, drag, enter, served, shown, traces

pytestmark = pytest.mark.slow


def noise(times, lat, lon):
    values = np.random.default_rng(0).normal(size=(len(times), len(lat), len(lon)))
    return xr.Dataset(
        {"x": (("time", "lat", "lon"), values, {"units": "K"})}, {"time": times, "lat": lat, "lon": lon}
    )


def test_two_jobs_share_zoom_time_and_colours(dashboard, server, demo_jobs):
    first, second = demo_jobs["piecewise_linear"], demo_jobs["nonparametric"]
    page = dashboard.open(f"#/job/{first}/compare?other={second}")
    a, b, difference = (page.locator("field-map").nth(index) for index in range(3))
    page.get_by_label("Time slider").fill("33")
    drag(page, b, (50, -70), (20, -30))
    dashboard.settle()
    assert_shows(a, server, first, index=33)
    assert_shows(b, server, second, index=33)
    gap = served(server, first, index=33) - served(server, second, index=33)
    np.testing.assert_allclose(shown(difference)["values"], gap, atol=1e-4)
    assert shown(a)["limits"] == shown(b)["limits"]
    assert shown(a)["view"]["north"] == shown(difference)["view"]["north"] == pytest.approx(50, abs=1)

    scores = server.http.get(f"/jobs/{first}/map", params={"index": 33, "minus": second}).json()["comparison"]
    assert float(page.locator(".scores dd").first.inner_text().split()[0]) == pytest.approx(
        scores["rmse"], rel=1e-2
    )
    expect(
        page.get_by_role("group", name="Parameters that differ").locator("tbody td:first-child")
    ).to_have_text(["Method"])
    page.get_by_role("radio", name="Absolute").check()
    dashboard.settle()
    np.testing.assert_allclose(shown(difference)["values"], np.abs(gap), atol=1e-4)


def test_jobs_on_different_grids_are_refused(dashboard, server, demo_jobs):
    dashboard.expect_failure(422)
    other = server.run(server.generate("demo", years=2, lat_points=9, lon_points=10), "latent")
    page = dashboard.open(f"#/job/{demo_jobs['nonparametric']}/compare?other={other['id']}")
    expect(page.get_by_role("region", name="Maps").get_by_role("alert")).to_contain_text("grid")
    expect(page.locator("field-map").first).to_be_hidden()


def test_the_six_panel_sheet(dashboard, server, demo_jobs):
    job = demo_jobs["nonparametric"]
    page = dashboard.open(f"#/job/{job}/sheet")
    maps = page.locator("field-map")
    expect(maps).to_have_count(6)
    for index, month in enumerate(range(2, 13, 2)):
        assert_shows(maps.nth(index), server, job, day_of_year=f"{month:02}-15")
        assert shown(maps.nth(index))["limits"] == shown(maps.first)["limits"]
    drawing = dashboard.download(page.get_by_label("Download SVG")).read_text(encoding="utf-8")
    assert drawing.count("<image") == 6
    assert "(f) 15 December" in drawing
    page.get_by_role("radio", name="Seasons").check()
    expect(maps).to_have_count(4)
    assert_shows(maps.first, server, job, season="DJF")


def test_sections(dashboard, server, demo_jobs):
    job = demo_jobs["piecewise_linear"]
    page = dashboard.open(f"#/job/{job}/sections?coefficient=diffusion&period=mean&along=lon")
    hovmoller, zonal = (page.locator("plot-chart").nth(index) for index in range(2))
    query = {"coefficient": "diffusion"}
    expected = server.http.get(f"/jobs/{job}/hovmoller", params=query | {"along": "lon"}).json()
    drawn = hovmoller.evaluate("({plot}) => plot.data[0].z.map((row) => [...row])")
    np.testing.assert_allclose(np.array(drawn, float).T, np.array(expected["values"], float), rtol=1e-6)
    assert (
        traces(zonal)[0]["x"]
        == server.http.get(f"/jobs/{job}/zonal", params=query | {"statistic": "mean"}).json()["values"]
    )
    enter(page.get_by_label("Colour to"), "99")
    dashboard.settle()
    assert hovmoller.evaluate("({plot}) => plot.data[0].zmax") == 99


def test_one_cell_on_a_360_day_calendar(dashboard, server):
    times = xr.date_range("2001-01-01", periods=720, calendar="360_day", use_cftime=True)
    job = server.run(server.upload(noise(times, [57.75], [12.0])))["id"]
    page = dashboard.open(f"#/job/{job}")
    enter(page.get_by_label("Time", exact=True), "2001-02-30")
    dashboard.settle()
    assert_shows(page.locator("field-map"), server, job, index=59)
    plotted = page.locator("plot-chart").evaluate("({plot}) => plot.calcdata[0].map(({x}) => x)")
    assert len(plotted) == 720
    assert np.all(np.diff(plotted) > 0)
    area, cursor = (page.locator(part).first.bounding_box() for part in (".nsewdrag", ".chart-cursor"))
    share = (plotted[59] - plotted[0]) / (plotted[-1] - plotted[0])
    assert cursor["x"] == pytest.approx(area["x"] + share * area["width"], abs=1)
    page.get_by_label("Period", exact=True).select_option(label="Average year")
    expect(page.get_by_label("Day of the year slider")).to_have_attribute("max", "359")
    for tab in ("Sheet", "Sections"):
        page.get_by_role("link", name=tab).click()
        dashboard.settle()
        expect(page.get_by_role("alert")).to_have_count(0)


def test_land_and_missing_cells_look_different(dashboard, server, demo_jobs):
    job = demo_jobs["piecewise_linear"]
    last = server.http.get(f"/jobs/{job}/axes").json()["time"][-1]
    figure = dashboard.open(f"#/job/{job}?time={last}").locator("field-map")
    colours_around = """(map, [lat, lon]) => {
      const [canvas, {south, north, west, east}] = [map.querySelector("canvas"), map.view];
      const x = canvas.width * (lon - west) / (east - west);
      const y = canvas.height * (north - lat) / (north - south);
      const { data } = canvas.getContext("2d").getImageData(x - 3, y - 3, 7, 7);
      return new Set(new Uint32Array(data.buffer)).size;
    }"""
    sahara, ocean = [20, -4], [32, -43]
    assert (figure.evaluate(colours_around, sahara), figure.evaluate(colours_around, ocean)) == (1, 2)


def test_a_field_method_on_one_series_with_a_numeric_axis(dashboard, server):
    values = np.random.default_rng(1).normal(size=500)
    dataset = server.upload(xr.Dataset({"x": ("time", values)}, {"time": np.arange(500) / 10}))
    page = dashboard.open(f"#/job/{server.run(dataset, 'x', 'piecewise_linear')['id']}")
    drawn = traces(page.locator("plot-chart"))[0]
    np.testing.assert_allclose([drawn["x"], drawn["y"]], [np.arange(500) / 10, values], rtol=1e-6)
    expect(page.get_by_role("link", name=re.compile("Sheet|Sections"))).to_have_count(0)
    page.get_by_role("button", name="Export…").click()
    record = page.get_by_role("region", name="Every step")
    record.get_by_label("Until").fill("9.95")
    saved = xr.load_dataset(dashboard.download(record.get_by_text("NetCDF")), engine="netcdf4")
    assert saved["drift"].shape == (100,)
