import re
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.map_reading import assert_shows
from tests.fields.cells_and_forecasts.processes import as_grid, relaxing

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def atlantic(server):
    return server.generate("demo", name="Atlantic by cell", years=3, lat_points=21, lon_points=24)


@pytest.fixture(scope="module")
def forecast(server, atlantic):
    return server.run(atlantic, "latent", "forecast")


def click_sea(dashboard):
    surface = dashboard.page.locator(".map-surface")
    box = surface.bounding_box()
    surface.click(position={"x": 0.55 * box["width"], "y": 0.55 * box["height"]})
    dashboard.settle()


def test_a_cell_leads_to_its_series_models(dashboard, server, atlantic):
    job = server.run(atlantic, "latent", "cells")
    page = dashboard.open(f"#/job/{job['id']}")
    expect(page.get_by_role("figure", name="Relaxation time")).to_be_visible()
    expect(page.locator(".answer")).to_contain_text(re.compile(r"Relaxation time \(day\) is \d"))
    dashboard.unfold("About the fit")
    expect(page.get_by_role("region", name="Summary")).to_contain_text("Memory beyond chance")
    page.get_by_label("Show").select_option("memory")
    expect(page.get_by_role("figure", name="Memory of the residuals")).to_be_visible()
    click_sea(dashboard)
    expect(page.get_by_role("heading", name="Scores")).to_be_visible()
    page.go_back()
    lat, lon = re.search(r"lat=([^&]+)&lon=([^&]+)", page.url).groups()
    cell = server.http.get(f"/jobs/{job['id']}/cells/point", params={"lat": lat, "lon": lon}).json()
    row = page.get_by_role("row").filter(has_text=re.compile(r"^\s*Relaxation time"))
    assert float(row.get_by_role("cell").nth(1).inner_text()) == pytest.approx(
        cell["values"]["relaxation_time"], rel=0.01
    )
    (models,) = server.http.get("/jobs", params={"dataset": atlantic["id"], "kind": "series"}).json()["items"]
    assert (models["parameters"]["lat"], models["parameters"]["lon"]) == pytest.approx(
        (cell["lat"], cell["lon"]), abs=1e-3
    )


def test_memory_is_stippled_and_a_blank_map_opens(dashboard, server):
    values = relaxing(900, np.full((8, 8), 4.0), np.where(np.arange(8) < 4, 0.4, 0))
    job = server.run(server.upload(as_grid(values), mask="none"), "flux", "cells")
    page = dashboard.open(f"#/job/{job['id']}?quantity=memory")
    page.get_by_label("Stipple significant cells").check()
    expect(page.get_by_text(re.compile(r"Dots mark the 5\d% of cells that differ from zero"))).to_be_visible()
    page.get_by_label("Show").select_option("slow_share")
    expect(page.get_by_text("blank where one is enough")).to_be_visible()


def test_a_series_shows_its_fit_in_words_and_its_decay(dashboard, server):
    job = server.run(server.upload(as_grid(relaxing(2000, 4.0))), "flux", "cells")
    page = dashboard.open(f"#/job/{job['id']}")
    expect(page.get_by_role("region", name="Summary")).to_contain_text(re.compile(r"[34]\.\d+ ± 0\.\d+ days"))
    expect(page.get_by_role("figure", name="How anomalies decay")).to_be_visible()
    expect(page.locator("field-map")).to_have_count(0)


def test_a_forecast_takes_a_new_lead_and_threshold_without_a_new_job(dashboard, server, forecast):
    jobs = server.http.get("/jobs", params={"method": "forecast"}).json()["total"]
    page = dashboard.open(f"#/job/{forecast['id']}")
    scores = server.http.get(f"/jobs/{forecast['id']}/forecast/verification").json()
    gain = min(skill[0] for skill in scores["skill"][1:])
    expect(page.locator(".answer")).to_contain_text(f"lead 1 (steps of 1 day) scored {abs(gain):.1%}")
    expect(page.get_by_role("group", name="Verification by lead")).to_have_count(0)
    dashboard.unfold("Verification")
    expect(page.get_by_role("group", name="Verification by lead").get_by_role("row")).to_have_count(15)
    page.get_by_label("Steps ahead").select_option(index=6)
    page.get_by_label("Show").select_option("probability")
    page.get_by_label(re.compile("^Threshold")).fill("250")
    page.keyboard.press("Enter")
    expect(page.locator("field-map")).to_have_attribute("aria-label", re.compile("above 250 W m⁻²"))
    expect(page.get_by_role("figure", name="Where outcomes fell, lead 7")).to_be_visible()
    click_sea(dashboard)
    expect(page.get_by_role("figure", name=re.compile("^Forecast at .*N"))).to_be_visible()
    expect(page.get_by_role("link", name="Model this point")).to_be_visible()
    page.get_by_role("button", name="Export").click()
    assert (
        dashboard.download(page.get_by_role("region", name="Every step").get_by_text("NetCDF")).read_bytes()[
            1:4
        ]
        == b"HDF"
    )
    assert server.http.get("/jobs", params={"method": "forecast"}).json()["total"] == jobs


def test_a_series_shows_its_fan_and_what_happened(dashboard, server):
    job = server.run(server.upload(as_grid(relaxing(400, 4.0))), "flux", "forecast", start="2001-01-01")
    page = dashboard.open(f"#/job/{job['id']}")
    expect(page.get_by_text("What happened")).to_be_visible()
    expect(page.locator("field-map")).to_have_count(0)


def test_an_address_may_name_a_lead_and_a_side(dashboard, server, forecast):
    query = {"lead": 3, "statistic": "probability", "threshold": 120}
    page = dashboard.open(
        f"#/job/{forecast['id']}?{urlencode(query)}&side=below&open=verification&lat=30&lon=-45"
    )
    assert_shows(page.locator("field-map"), server, f"{forecast['id']}/forecast", **query, below=True)
    expect(page.get_by_role("figure", name="Probability below 120 W m⁻²")).to_be_visible()
    expect(page.get_by_role("figure", name="Where outcomes fell, lead 3")).to_be_visible()
    page.get_by_label("Show").select_option("quantile")
    dashboard.settle()
    assert_shows(page.locator("field-map"), server, f"{forecast['id']}/forecast", lead=3, level=0.9)
