"""A figure says what it is, and the address holds the whole view."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from driftmap.synthetic import Demo
from tests.fields.cells_and_forecasts.processes import as_grid, relaxing
from tests.support.lab import small_grid

pytestmark = pytest.mark.slow


def ranges(chart):
    return chart.evaluate("({plot}) => [plot._fullLayout.xaxis.range, plot._fullLayout.yaxis.range]")


def test_a_charts_zoom_is_in_the_address_and_back_undoes_it(dashboard, demo_jobs):
    page = dashboard.open(f"#/job/{demo_jobs['piecewise_linear']}/sections?box=20,50,-70,-30")
    hovmoller = page.locator("plot-chart").first
    whole, area = ranges(hovmoller), hovmoller.locator(".nsewdrag").bounding_box()
    page.mouse.move(area["x"] + 50, area["y"] + 50)
    page.mouse.down()
    page.mouse.move(area["x"] + 200, area["y"] + 200, steps=3)
    page.mouse.up()
    expect(page).to_have_url(re.compile("x:=2001"))
    dashboard.settle()
    zoomed = ranges(hovmoller)
    page.reload()
    dashboard.settle()
    assert ranges(hovmoller) == zoomed != whole
    page.go_back()
    dashboard.settle()
    assert ranges(hovmoller) == whole
    for chart in page.locator("plot-chart").all():
        assert "20°N\N{EN DASH}50°N" in dashboard.download(chart.get_by_label("Download SVG")).read_text(
            "utf-8"
        )


def test_a_hidden_line_stays_hidden_in_the_address_and_the_picture(dashboard, demo_jobs):
    page = dashboard.open(f"#/job/{demo_jobs['piecewise_linear']}?lat=40&lon=-43")
    chart = page.locator("plot-chart")

    def lines_saved():
        return (
            dashboard.download(chart.get_by_label("Download SVG"))
            .read_text("utf-8")
            .count('class="trace scatter')
        )

    assert lines_saved() == 5
    chart.locator(".legendtoggle").first.click()
    expect(page).to_have_url(re.compile("hide=Truth"))
    page.reload()
    dashboard.settle()
    assert lines_saved() == 3


def test_the_period_and_the_style_follow_to_the_next_tab(dashboard, demo_jobs):
    page = dashboard.open(f"#/job/{demo_jobs['nonparametric']}?period=season&season=JJA&projection=lambert")
    page.get_by_role("link", name="Compare", exact=True).click()
    expect(page.locator("field-map").first).to_contain_text("JJA")
    assert "projection=lambert" in page.url


def test_two_periods_each_name_their_own_and_a_deleted_job_is_not_replaced(dashboard, server):
    dashboard.expect_failure(404)
    data = server.generate("demo", years=3, lat_points=9, lon_points=10)
    first, last = (server.run(data, "latent", start=year, end=year)["id"] for year in ("2001", "2003"))
    address = f"#/job/{first}/compare?other={last}&period=season&coefficient=diffusion"
    page = dashboard.open(f"{address}&difference=ratio")
    expect(page.locator("field-map .figure-title")).to_have_text(
        [re.compile(words, re.S) for words in ("DJF, 2001", "DJF, 2003", "A ÷ B.*DJF, 2001 over DJF, 2003")]
    )
    server.run(data, "sensible")
    server.http.delete(f"/jobs/{last}")
    page.reload()
    expect(page.get_by_text("Job B is gone")).to_be_visible()
    expect(page.locator("field-map")).to_have_count(0)


def test_added_jobs_are_told_apart_and_other_units_are_not_drawn(dashboard, server, demo_jobs, tmp_path):
    job, grid = demo_jobs["nonparametric"], {"lat_points": 21, "lon_points": 24}
    twin = server.generate("demo", name="Small Atlantic", years=2, seed=5, **grid)
    alike = server.run(twin, "latent", "nonparametric", K=8, window=5)["id"]
    wind = Demo(years=1, **grid).generate()["latent"].assign_attrs(units="m s-1", long_name="Wind")
    wind.rename("wind").to_netcdf(tmp_path / "wind.nc")
    unlike = server.run(server.upload(tmp_path / "wind.nc"), "wind")["id"]
    page = dashboard.open(f"#/job/{job}?lat=40&lon=-43&with={alike},{unlike}")
    expect(page.locator("plot-chart")).to_contain_text("has other units, and is not drawn")
    table = pd.read_csv(dashboard.download(page.locator("plot-chart").get_by_label("Download CSV")))
    assert table["job"].nunique() == 2


def test_a_sweep_does_not_push_the_closest_job_out_of_the_test_against_the_truth(dashboard, server):
    data = server.generate("demo", years=2, lat_points=9, lon_points=10, seed=3)
    server.run(data, "latent", "local")
    sweep = [server.submit(data, "latent", "nonparametric", K=count) for count in range(3, 10)]
    page = dashboard.open(f"#/job/{server.wait_job(sweep[-1]['id'])['id']}/paper-test")
    expect(page.get_by_text("Closest to the truth")).to_contain_text("Local fit")
    expect(page.get_by_role("group", name="Over every cell and step").locator("tbody tr")).to_have_count(8)
    expect(page.locator("plot-chart").first).to_contain_text("Local fit")


def test_a_saved_series_says_that_it_is_a_logarithm(dashboard, server):
    data = server.upload(np.exp(small_grid()), transform=["log"])
    page = dashboard.open(f"#/job/{server.run(data, method='nonparametric', K=3)['id']}")
    table = pd.read_csv(dashboard.download(page.locator("plot-chart").get_by_label("Download CSV")))
    assert "value (logarithm) [1]" in table


def test_an_averaged_picture_is_exported_as_drawn_and_says_so(dashboard, demo_jobs):
    page = dashboard.open(f"#/job/{demo_jobs['nonparametric']}/model")
    drawn = page.get_by_role("figure", name="means of 2 steps").evaluate("({plot}) => plot.data[0].x")
    page.get_by_role("button", name="Export").click()
    table = pd.read_csv(
        dashboard.download(page.get_by_role("region", name="Time by state").get_by_text("CSV"))
    )
    assert table["time"].unique().tolist() == drawn
    assert set(table["note"]) == {"mean of up to 2 steps from this time"}


def test_monthly_data_shows_months_on_every_kind_of_page(dashboard, server):
    times = pd.date_range("1991", periods=120, freq="MS") + pd.Timedelta("15.5D")
    data = server.upload(as_grid(relaxing(120, np.full((3, 3), 2.0))).assign_coords(time=times), mask="none")
    for method in ("cells", "forecast", "system"):
        page = dashboard.open(f"#/job/{server.run(data, 'flux', method)['id']}?open=fit,verification")
        expect(page.get_by_role("region", name="Summary")).to_contain_text("1991-01")
        assert "T12:00" not in page.locator("main").inner_text()


def test_no_picture_can_be_saved_while_an_error_shows(dashboard, demo_jobs):
    dashboard.expect_failure(422)
    job, other = demo_jobs["nonparametric"], demo_jobs["piecewise_linear"]
    for view in ("sheet", f"compare?other={other}&period=mean"):
        page = dashboard.open(f"#/job/{job}/{view}")
        saving = page.get_by_role("region", name=re.compile("Sheet|Maps")).get_by_label("Download PNG")
        expect(saving.first).to_be_visible()
        page.get_by_label("From", exact=True).fill("1850")
        page.get_by_label("Until").fill("1851")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("holds no data")
        expect(saving).to_have_count(0)
