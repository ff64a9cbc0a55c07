import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.map_reading import traces

pytestmark = pytest.mark.slow


def test_bands_follow_the_level_and_lead_to_stippling(server, dashboard):
    dataset = server.generate("demo", years=4, lat_points=21, lon_points=24)
    job = server.run(dataset, "latent", "piecewise_linear")["id"]
    page = dashboard.open(f"#/job/{job}/uncertainty")
    curves = page.get_by_role("figure", name="Drift a(x), 2001-01-01")
    expect(curves).to_contain_text("90% interval")
    expect(page.get_by_label("Margin of the diffusion")).to_be_visible()
    page.get_by_label("Level").select_option("0.5")
    expect(curves).to_contain_text("50% interval")
    saved = pd.read_csv(dashboard.download(curves.get_by_label("Download CSV")), index_col=0).iloc[:, 1]
    served = server.http.get(f"/jobs/{job}/intervals", params={"level": 0.5}).json()
    for end in ("lower", "upper"):
        np.testing.assert_allclose(saved[f"50% interval, {end} end"], served[f"drift_{end}"], rtol=1e-6)
    page.get_by_role("link", name="Stipple averages and trends").click()
    expect(page.get_by_text("false discovery rate of 10%")).to_be_visible()

    def dots():
        dashboard.settle()
        return [(one["y"], one["x"]) for one in traces(page.locator("field-map")) if one["name"] == "stipple"]

    assert dots() == [([], [])]  # a record that goes nowhere has no mean drift
    page.get_by_label("Period", exact=True).select_option("season")
    page.get_by_role("radio", name="Diffusion").check()
    expect(page.get_by_text("differs from the annual mean")).to_be_visible()
    winter = {"coefficient": "diffusion", "season": "DJF"}
    significant = server.http.get(f"/jobs/{job}/significance", params=winter).json()
    assert significant["lat"]
    assert dots() == [(significant["lat"], significant["lon"])]
    switch = page.get_by_label("Stipple significant cells")
    expect(switch).to_be_checked()
    switch.uncheck()
    expect(page.get_by_text("false discovery rate")).to_have_count(0)
    assert dots() == []
