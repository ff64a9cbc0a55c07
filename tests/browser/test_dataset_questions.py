"""A dataset's page offers the questions that its data can answer, and each leads to its answer."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from playwright.sync_api import expect

from driftmap.core.limits import MIN_SERIES_INCREMENTS
from tests.browser.map_reading import assert_shows, position
from tests.support.lab import small_grid

pytestmark = pytest.mark.slow

MAPS, PLACE = "What moves it, and where?", "What happens at one place?"
SERIES, CHANGE = "What process made it?", "Has it changed?"
SYSTEM, FORECAST = "What drives what?", "What comes next?"
ENOUGH = MIN_SERIES_INCREMENTS + 1


def columns(times, names="x"):
    rng = np.random.default_rng(times)
    days = pd.date_range("2001-01-01", periods=times)
    return xr.Dataset({name: ("time", rng.normal(size=times)) for name in names}, {"time": days})


def uneven(data):
    hours = np.random.default_rng(0).uniform(5, 50, data.sizes["time"]).cumsum()
    return data.assign_coords(time=pd.Timestamp("2001") + pd.to_timedelta(hours, "h").round("min"))


def test_only_what_the_data_can_answer_is_offered(dashboard, server):
    for data, expected in [
        (small_grid(ENOUGH), [MAPS, CHANGE, PLACE, SYSTEM, FORECAST]),
        (small_grid(ENOUGH - 1), [MAPS]),
        (small_grid(ENOUGH, shape=(1, 1)), [SERIES, CHANGE, FORECAST]),
        (uneven(small_grid(ENOUGH)), []),
        (columns(ENOUGH), [SERIES, CHANGE, FORECAST]),
        (columns(ENOUGH, "xy"), [SERIES, CHANGE, SYSTEM, FORECAST]),
        (uneven(columns(2 * ENOUGH, "xy")), [SERIES, CHANGE]),
        (columns(ENOUGH - 1), []),
    ]:
        dataset = server.upload(data)["id"]
        page = dashboard.open(f"#/datasets/{dataset}")
        expect(page.get_by_role("heading", name="Variables")).to_be_visible()
        expect(page.get_by_role("region", name="Questions").get_by_role("heading")).to_have_text(expected)
        expect(page.locator(".note.warn")).to_have_count(int(not expected))
        for question, method in {MAPS: "auto", SYSTEM: "system", FORECAST: "forecast", CHANGE: None}.items():
            if question in expected:
                answer = server.http.post(
                    "/jobs/estimate", json={"dataset": dataset, "flux": "x", "method": method}
                )
                assert answer.is_success, answer.text


def test_a_grids_questions_lead_to_their_answers(dashboard, server):
    data = small_grid(1461, shape=(6, 7))
    data["rising"] = data["x"] * np.linspace(1, 3, 1461)[:, None, None]
    dataset = server.upload(data)["id"]
    address = f"#/datasets/{dataset}?flux=rising"
    page = dashboard.open(address)
    page.mouse.click(*position(page.locator("field-map"), 32, -45))
    expect(page.get_by_role("link", name="Model this point")).to_have_attribute(
        "href", f"#/series?dataset={dataset}&flux=rising&lat=32&lon=-45"
    )
    page.get_by_role("link", name="Forecast").click()
    expect(page.get_by_role("radio", name="Forecast")).to_be_checked()
    expect(page.get_by_label("Variable", exact=True)).to_have_value("rising")

    page.go_back()
    page.get_by_role("button", name="Map the trend").click()
    expect(page.get_by_label("Stipple significant cells")).to_be_checked(timeout=240_000)
    dashboard.settle()
    figure, job_id = page.locator("field-map"), page.url.split("/")[-1].partition("?")[0]
    assert_shows(figure, server, job_id, coefficient="diffusion", statistic="trend")
    assert figure.evaluate("({frame}) => frame.stipple.lat.length") > 0


def test_a_series_is_tested_for_trends(dashboard, server):
    page = dashboard.open(f"#/datasets/{server.upload(columns(300))['id']}")
    page.get_by_role("button", name="Test for trends").click()
    heading = page.get_by_role("heading", name="Early warning")
    expect(heading).to_be_focused(timeout=240_000)
    dashboard.settle()
    expect(heading).to_be_in_viewport()
