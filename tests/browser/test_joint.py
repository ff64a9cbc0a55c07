import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_maps_and_phase_plane_follow_the_controls(server, dashboard):
    dataset = server.generate("demo", years=1, lat_points=41, lon_points=46)
    address = f"#/job/{server.run(dataset, 'sensible', 'joint')['id']}"
    page = dashboard.open(address)
    expect(page.get_by_label("Noise correlation, 2001-01-01")).to_be_visible()
    expect(page.locator(".job-facts")).to_contain_text("latent: Latent heat flux")
    page.get_by_role("button", name="Step forward").click()
    plane = page.get_by_role("figure", name=re.compile("Phase plane at .*, 2001-01-02"))
    expect(plane).to_contain_text("Latent heat flux")
    page.get_by_label("Show").select_option("drift_y")
    page.get_by_label("Period").select_option("mean")
    expect(page.get_by_label("Drift of Latent heat flux, mean")).to_be_visible()
    page = dashboard.open(f"{address}?lat=40&lon=-60&quantity=coupling_y")
    expect(page.get_by_role("figure", name="Phase plane at 40°N 60°W, 2001-01-01")).to_be_visible()
    expect(
        page.get_by_label("Coupling of Latent heat flux to Sensible heat flux, 2001-01-01")
    ).to_be_visible()
