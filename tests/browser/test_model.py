import numpy as np
import pandas as pd
import pytest
import xarray as xr
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("method", ["piecewise_linear", "nonparametric"])
def test_curves_and_transitions_follow_the_time(dashboard, demo_jobs, method):
    page = dashboard.open(f"#/job/{demo_jobs[method]}/model?time=2001-03-01")
    expect(page.get_by_role("figure", name="Drift a(x), 2001-03-01")).to_contain_text("Count")
    page.get_by_role("button", name="Step forward").click()
    expect(page.get_by_role("figure", name="Diffusion b(x), 2001-03-02")).to_be_visible()
    expect(page.get_by_role("figure", name="Transition matrix, 2001-03-02")).to_be_visible()
    expect(page.get_by_role("link", name="Run it on this variable")).to_be_visible()

    page.get_by_role("group", name="Picture of").get_by_text("Diffusion").click()
    picture = page.get_by_role("figure", name="Diffusion b by time and state")
    expect(picture).to_be_visible()
    dashboard.settle()
    area = picture.locator(".nsewdrag")
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.mouse.click(box["x"] + 0.75 * box["width"], box["y"] + 0.7 * box["height"], delay=50)
    expect(page.get_by_role("figure", name="Drift a(x), 2002-")).to_be_visible()


def test_a_clicked_cell_shows_its_mixture(dashboard, demo_jobs):
    page = dashboard.open(f"#/job/{demo_jobs['semiparametric']}/model")
    expect(page.get_by_text("No cell is chosen")).to_be_visible()
    page.locator(".map-surface").click()
    expect(page.get_by_role("figure", name="Mixture at 40°N")).to_be_visible()
    expect(page.get_by_role("group", name="Components").locator("tbody tr")).to_have_count(3)
    expect(page.get_by_text("iteration")).to_be_visible()
    page.get_by_label("Map of").select_option("kurtosis")
    expect(page.get_by_role("figure", name="Excess kurtosis of the increments")).to_be_visible()

    page.get_by_role("button", name="Export").click()
    button = page.get_by_role("region", name="The cell's mixture").get_by_role("button", name="NetCDF")
    saved = xr.load_dataset(dashboard.download(button), engine="netcdf4")
    assert float(saved.weight.sum()) == pytest.approx(1, abs=1e-5)

    dashboard.expect_failure(422)
    dashboard.open(f"#/job/{demo_jobs['semiparametric']}/model?lat=20&lon=-5")
    expect(page.get_by_text("is on land")).to_be_visible()


def test_a_variables_name_stays_text_in_a_chart_and_its_downloads(server, dashboard):
    name = "<b>T</b> &amp; %{x}"
    values = np.random.default_rng(0).normal(size=400)
    data = xr.Dataset({"x": ("time", values, {"long_name": name})}, {"time": np.arange(400.0)})
    page = dashboard.open(f"#/job/{server.run(server.upload(data), 'x', 'piecewise_linear')['id']}/model")
    curves = page.get_by_role("figure", name="Drift a(x)")
    expect(curves.locator(".xtitle")).to_have_text(name)
    assert pd.read_csv(dashboard.download(curves.get_by_label("Download CSV"))).columns[1] == name
