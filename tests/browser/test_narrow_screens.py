"""On a phone, no page scrolls sideways. A wide table scrolls inside its own frame."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

WIDTH = 390
LONG = "ERA5_surface_latent_and_sensible_heat_flux_North_Atlantic_1979_2022_daily_means"
# What sticks out of the page, or out of the open dialog.
OVERFLOW = """() => {
  const frame = document.querySelector("dialog[open]") ?? document.documentElement;
  if (frame.scrollWidth <= frame.clientWidth) return [];
  const edge = frame.getBoundingClientRect().left + frame.clientWidth;
  const out = [...frame.querySelectorAll(":not(svg *, .table-scroll *)")].filter(
    (each) => each.getBoundingClientRect().left + Math.max(each.scrollWidth, each.offsetWidth) > edge + 1,
  );
  return [`${frame.scrollWidth} px`, ...out.slice(-3).map((each) => each.outerHTML.slice(0, 120))];
}"""
UNFOLD = "() => document.querySelectorAll('details').forEach((each) => (each.open = true))"


@pytest.fixture(scope="module")
def dataset(server):
    return server.generate("demo", name=LONG, years=2, lat_points=9, lon_points=10)["id"]


@pytest.fixture
def check(dashboard):
    """Call it on each page. It gives all so far that were too wide."""
    page, too_wide = dashboard.page, {}
    page.set_viewport_size({"width": WIDTH, "height": 844})

    def check_page():
        dashboard.settle()
        page.evaluate(UNFOLD)
        dashboard.settle()
        if found := page.evaluate(OVERFLOW):
            too_wide[page.url, len(too_wide)] = found
        return too_wide

    return check_page


def test_the_pages_around_the_results(dashboard, server, dataset, check, tmp_path):
    server.submit(dataset, "latent", "nonparametric", name=LONG, tags=[LONG[:50]], note=LONG)
    (path := tmp_path / f"{LONG}.csv").write_text(f"{LONG},b\n" + "1.5,2\n0.5,3\n" * 30)
    table = server.upload([path])["id"]
    routes = ["jobs", "series", "paper-test", "admin", "account", f"datasets/{dataset}"]
    routes += [f"new?dataset={dataset}", f"new?dataset={table}&method=system", f"datasets/{table}"]
    for route in routes:
        page = dashboard.open(f"#/{route}")
        check()
    page.get_by_role("button", name="Select, resample").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    check()
    page.keyboard.press("Escape")
    dashboard.open("#/datasets")
    page.locator("input[type=file]").set_input_files([path])
    assert not check()


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        ("semiparametric", {"K": 4, "window": 15}),
        ("joint", {"K": 3, "window": 15}),
        ("cells", {}),
        ("forecast", {}),
        ("system", {"modes": 2}),
        ("compare", {"lat": 30, "lon": -45, "members": 4, "bootstrap": 0}),
        ("moving_mixture", {"lat": 30, "lon": -45}),
    ],
)
def test_every_tab_of_a_result(dashboard, server, dataset, check, method, parameters):
    job = server.run(dataset, "latent", method, name=LONG, tags=[LONG[:50]], note=LONG, **parameters)
    page = dashboard.open(f"#/job/{job['id']}?lat=30&lon=-45")
    check()
    for tab in page.locator("nav.tabs a").all()[1:]:
        tab.click()
        expect(tab).to_have_attribute("aria-current", "page")
        check()
    assert not check()
