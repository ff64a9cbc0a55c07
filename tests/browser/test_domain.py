import pandas as pd
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_domain_statistics_follow_the_period_and_download(dashboard, demo_jobs):
    page = dashboard.open(f"#/job/{demo_jobs['piecewise_linear']}/domain?coefficient=value")
    expect(page.get_by_role("figure")).to_have_count(4)
    expect(page.get_by_role("group", name="Trends")).to_contain_text("Trend (W m⁻² decade⁻¹)")
    page.get_by_label("Until").fill("2001-01")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Trends over 31 steps")).to_be_visible()
    saved = pd.read_csv(dashboard.download(page.get_by_label("Download CSV").first))
    assert len(saved) == 31
    assert (saved["maximum [W m-2]"] > saved["median [W m-2]"]).all()


def test_the_existence_check_shows_the_servers_constants(server, dashboard, demo_jobs):
    job = demo_jobs["nonparametric"]
    page = dashboard.open(f"#/job/{job}/existence")
    page.get_by_label("Least separation of states").fill("0.01")
    page.keyboard.press("Enter")
    check = server.http.get(f"/jobs/{job}/existence", params={"separation": 0.01}).json()
    constants = page.get_by_role("group", name="Constants")
    expect(constants).to_contain_text(f"{check['K1']:,.0f}")
    expect(constants).to_contain_text(f"{check['K2']:,.0f}")
