import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.map_reading import shown

pytestmark = pytest.mark.slow


def test_the_header_has_the_sentence_and_the_tab_the_scores_and_maps(server, dashboard, demo_jobs):
    job = demo_jobs["piecewise_linear"]
    page = dashboard.open(f"#/job/{job}/check")
    sentence = server.http.get(f"/jobs/{job}/result").json()["summary"]["Check"]
    expect(page.locator(".job-head")).to_contain_text(sentence)
    served = server.http.get(f"/jobs/{job}/check").json()
    baseline = page.get_by_role("row", name="Seasonal AR(1)").get_by_role("cell").nth(1)
    assert float(baseline.inner_text()) == pytest.approx(100 * served["explained"][1], abs=0.06)
    page.get_by_label("Season", exact=True).select_option("JJA")
    expect(page.locator("field-map").first).to_contain_text("JJA")
    dashboard.settle()
    drawn = shown(page.locator("field-map").first)["values"]
    np.testing.assert_allclose(drawn, np.array(served["spread_by_season"][2], float), 1e-5)
