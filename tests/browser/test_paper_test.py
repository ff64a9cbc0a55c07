import pandas as pd
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_ones_own_parameters_give_the_papers_figures_and_tables(server, dashboard):
    dashboard.expect_failure(422)
    page = dashboard.open("#/paper-test")
    for label, value in {"Latitudes": "20", "Longitudes": "30", "Steps": "12", "Weights": "0.5, 0.5"}.items():
        page.get_by_label(label).fill(value)
    run = page.get_by_role("button", name="Generate and run")
    run.click()
    expect(page.get_by_role("alert").filter(has_text="weight")).to_be_visible()
    page.get_by_label("Frequencies").fill("0.5, 0.25")
    run.click()

    expect(page.get_by_role("heading", name="Figure 4. Cell (0, 27)")).to_be_visible()
    expect(page.locator("field-map")).to_have_count(9)
    card = page.locator("section", has=page.get_by_role("heading", name="Table 1. RMSE of a"))
    errors = pd.read_csv(dashboard.download(card.get_by_label("Download CSV")), index_col=0)
    assert errors.shape == (3, 3)
    job = server.http.get(f"/jobs/{page.url.split('/')[-2]}").json()
    assert server.http.get(f"/datasets/{job['dataset']}").json()["options"]["frequencies"] == [0.5, 0.25]
    axes = server.http.get(f"/jobs/{job['id']}/axes").json()
    series = server.http.get(
        f"/jobs/{job['id']}/series", params={"lat": axes["lat"][0], "lon": axes["lon"][4]}
    )
    assert errors.iloc[0]["(0, 4)"] == pytest.approx(series.json()["rmse"]["drift"])

    page.get_by_label("Cells, as (row, column)").fill("(99, 0)")
    page.keyboard.press("Enter")
    expect(page.get_by_text("from (0, 0) to (19, 29)")).to_be_visible()


def test_the_demo_is_scored_at_cells_in_the_sea(dashboard, demo_jobs):
    page = dashboard.open(f"#/job/{demo_jobs['piecewise_linear']}/paper-test")
    expect(page.get_by_role("group", name="Table 2. RMSE of b")).to_contain_text("Semiparametric")
    expect(page.get_by_text("Closest to the truth")).to_be_visible()
