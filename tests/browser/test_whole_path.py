"""Real ERA5 files through upload, queue, worker and store to a map and a point's series."""

import re

import numpy as np
import pytest
import xarray as xr
from playwright.sync_api import expect

from tests.browser.map_reading import assert_shows, enter, position, shown, traces

pytestmark = pytest.mark.slow


def test_london_from_upload_to_series(dashboard, server, real_data):
    files = sorted((real_data / "grids" / "london").glob("*.nc"))
    page = dashboard.open("#/datasets")
    page.locator("input[type=file]").set_input_files(files)
    page.get_by_role("button", name="Upload 2 files").click()
    expect(page.get_by_role("heading", name="Variables")).to_be_visible()

    page.get_by_role("navigation", name="Main").get_by_role("link", name="New job").click()
    expect(page.locator("main")).to_contain_text(re.compile(r"grid, [\d,]+ steps of 1 day, from \d{4}-"))
    page.get_by_role("radio", name="Nonparametric").check()
    page.get_by_label("States (K)").fill("10")
    page.get_by_label("Window").fill("7")
    page.get_by_role("button", name="Run").click()
    figure = page.locator("field-map")
    expect(figure).to_be_visible()
    job = page.url.split("/")[-1].partition("?")[0]

    enter(page.get_by_label("Time", exact=True), "2013-10-05")
    page.get_by_role("radio", name="Diffusion").check()
    dashboard.settle()
    assert shown(figure)["values"].shape == (7, 7)
    assert_shows(figure, server, job, coefficient="diffusion", time="2013-10-05")

    hourly = xr.concat([xr.load_dataset(file)["slhf"] for file in files], "time")
    cell = hourly.isel(latitude=1, longitude=5)
    page.mouse.click(*position(figure, float(cell.latitude), float(cell.longitude)))
    dashboard.settle()
    flux, drift, diffusion = traces(page.locator("plot-chart"))
    upward = (-cell / 3600).resample(time="1D", closed="right").mean()[1:]  # each stamp ends its hour
    np.testing.assert_allclose(np.array(flux["y"], float), upward, rtol=1e-4)
    assert np.isfinite(np.array([drift["y"], diffusion["y"]], float)[:, :-1]).mean() > 0.9
    expect(page.get_by_text("Synthetic data")).to_have_count(0)
