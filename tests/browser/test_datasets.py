"""Importing data in the browser: upload, preview, questions, derived datasets and deletion."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from playwright.sync_api import expect

from tests.support.browser import Dashboard
from tests.support.lab import small_grid
from tests.support.server import running_server


@pytest.fixture
def flux_files(tmp_path):
    """Two files of 6-hourly ERA5-like fluxes over open sea: 100 W m-2 upward, on average."""
    times = pd.date_range("2020-01-01", periods=80, freq="6h")
    coords = {"valid_time": times, "latitude": [42.0, 41, 40], "longitude": [-40.0, -39, -38]}
    joules = -3600 * (100 + np.resize([-10, 10, 5, -5], (3, 3, 80)).T)
    record = xr.Dataset({"slhf": (list(coords), joules.astype("float32"), {"units": "J m**-2"})}, coords)
    paths = [tmp_path / "early.nc", tmp_path / "late.nc"]
    record.isel(valid_time=slice(40)).to_netcdf(paths[0])
    record.isel(valid_time=slice(40, None)).to_netcdf(paths[1])
    return paths


@pytest.fixture
def prices(tmp_path):
    days = pd.bdate_range("2020-01-06", periods=200, name="Date")
    close = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 200).cumsum())
    pd.DataFrame({"Open": close + 1, "Close": close}, days).to_csv(path := tmp_path / "prices.csv")
    return path


def shown_dataset(dashboard, server):
    """The dataset whose page is open, once its import has ended."""
    expect(dashboard.page.get_by_role("heading", name="Variables")).to_be_visible()
    dashboard.settle()
    return server.http.get("/datasets/" + dashboard.page.url.split("/")[-1].partition("?")[0]).json()


def submit(page, action):
    """Press a button that makes a dataset, and wait for that dataset's page."""
    before = page.url
    page.get_by_role("button", name=action).click()
    expect(page).not_to_have_url(before)


@pytest.mark.slow
def test_upload_makes_daily_means_and_an_assumption_can_be_changed(dashboard, server, flux_files):
    page = dashboard.open("#/datasets")
    page.locator("input[type=file]").set_input_files(flux_files)
    expect(page.get_by_label("Make daily means")).to_be_checked()
    dashboard.check_accessibility()
    submit(page, "Upload 2 files")
    first = shown_dataset(dashboard, server)
    assert (first["step"], first["sizes"]["time"]) == ("1 day", 20)
    expect(page.locator(".assumptions")).to_contain_text("3600")
    expect(page.get_by_role("link", name="Estimate drift")).to_have_attribute(
        "href", f"#/new?dataset={first['id']}&flux=latent"
    )
    dashboard.check_accessibility()

    page.locator(".assumptions li", has_text="3600").get_by_role("button").first.click()
    page.get_by_label("Accumulation period").fill("often")
    dashboard.expect_failure(422)
    page.get_by_role("button", name="Read the files again").click()
    expect(page.locator("dialog .error")).to_contain_text("such as 1h")
    page.get_by_label("Accumulation period").fill("2h")
    submit(page, "Read the files again")
    expect(page.get_by_role("heading", level=1)).to_contain_text("accumulation 2h")
    second = shown_dataset(dashboard, server)
    means = [
        server.http.get(f"/datasets/{one['id']}/preview").json()["variables"][0]["mean"]
        for one in (first, second)
    ]
    assert means == pytest.approx([100, 50])


def test_a_dropped_table_asks_its_question_and_takes_the_answer(dashboard, server):
    page = dashboard.open("#/datasets")
    page.evaluate(
        """() => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File(["date,<b>x\\n01/02/2024,1.5\\n01/03/2024,2.5\\n"], "<i>asks.csv"));
          document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }"""
    )
    submit(page, "Upload 1 file")
    expect(page.get_by_role("alert").first).to_contain_text("Line 2, column 'date': '01/02/2024'")
    dashboard.check_accessibility()
    page.get_by_label("Order in dates").select_option("day_first")
    submit(page, "Read the files again")
    dataset = shown_dataset(dashboard, server)
    assert dataset["start"].startswith("2024-02-01")
    assert server.http.get("/datasets", params={"q": "asks"}).json()["total"] == 1
    expect(page.locator("main b, main i")).to_have_count(0)


@pytest.mark.slow
def test_select_resample_and_transform(dashboard, server, prices):
    page = dashboard.open(f"#/datasets/{server.upload([prices])['id']}")
    expect(page.get_by_text("39 gaps in time")).to_be_visible()
    page.get_by_role("button", name="Select, resample").click()
    page.get_by_role("checkbox", name="Open").uncheck()
    page.get_by_label("Time step").fill("1W")
    page.get_by_label("Resample by").select_option("last")
    page.get_by_label("Log return").check()
    dashboard.check_accessibility()
    submit(page, "Make the dataset")
    expect(page.get_by_role("heading", level=1)).to_contain_text("step 1W")
    weekly = shown_dataset(dashboard, server)
    assert weekly["options"] == {
        "variables": ["Close"],
        "step": "1W",
        "how": "last",
        "transform": ["log_return"],
    }
    assert weekly["step"] == "7 days"
    expect(page.get_by_role("link", name="Model this series")).to_be_visible()


@pytest.mark.slow
def test_the_page_follows_a_new_name_and_another_variable(dashboard, server, prices):
    page = dashboard.open(f"#/datasets/{server.upload([prices])['id']}")
    page.get_by_label("Variable", exact=True).select_option("Close")
    expect(page.locator("plot-chart")).to_contain_text("Close")
    page.get_by_role("button", name="Edit").click()
    page.get_by_role("dialog").get_by_label("Name").fill("<b>Renamed")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Renamed")
    expect(page).to_have_title("<b>Renamed · Driftmap")
    page.go_back()
    expect(page.get_by_label("Variable", exact=True)).to_have_value("Open")
    expect(page.locator("plot-chart")).to_contain_text("Open")


@pytest.mark.slow
def test_a_refused_option_is_unfolded_and_the_files_stay_chosen(dashboard, prices):
    dashboard.expect_failure(422)
    page = dashboard.open("#/datasets")
    page.locator("input[type=file]").set_input_files([prices])
    more = page.get_by_text("Select and prepare")
    more.click()
    page.get_by_text("Heat fluxes and grids").click()
    page.get_by_label("Accumulation period").fill("often")
    page.get_by_text("Heat fluxes and grids").click()
    more.click()
    page.get_by_role("button", name="Upload 1 file").click()
    expect(page.get_by_role("alert")).to_contain_text("such as 1h")
    expect(page.get_by_label("Accumulation period")).to_be_focused()
    expect(page.get_by_role("button", name="Upload 1 file")).to_be_enabled()


@pytest.mark.slow
def test_generate_then_delete_with_its_results(dashboard, server):
    page = dashboard.open("#/datasets")
    page.get_by_role("button", name="Generate synthetic data").click()
    page.get_by_label("Generator").select_option("demo")
    for name, value in {"years": "1", "lat_points": "17", "lon_points": "19"}.items():
        page.locator(f"dialog [name={name}]").fill(value)
    page.locator("dialog").get_by_label("Name").fill("To be deleted")
    page.locator("dialog").get_by_role("button", name="Generate").click()
    dataset = shown_dataset(dashboard, server)
    expect(page.locator(".dataset-head")).to_contain_text("Synthetic data")

    server.submit(dataset["id"], "latent", "nonparametric")
    for answer, status in (("Cancel", 200), ("Delete all", 404)):
        page.get_by_role("button", name="Delete To be deleted").click()
        expect(page.locator("dialog")).to_contain_text("the results of 1 job of yours")
        page.locator("dialog").get_by_role("button", name=answer).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(
            "Datasets" if status == 404 else "To be deleted"
        )
        assert server.http.get(f"/datasets/{dataset['id']}").status_code == status


@pytest.mark.slow
def test_search_and_paging(dashboard, server):
    for number in range(21):
        server.http.post(
            "/datasets", files={"files": ("x.csv", "1.5\n0.5\n")}, data={"name": f"paged {number}"}
        )
    page = dashboard.open("#/datasets")
    page.get_by_label("Search").fill("paged")
    expect(page.get_by_text("1 to 20 of 21")).to_be_visible()
    page.get_by_role("button", name="Older").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody")).to_contain_text("paged 0")
    expect(page.locator("tbody")).to_contain_text("Series, 2 steps")
    page.get_by_label("Search").fill("nothing like it")
    expect(page.get_by_text("No dataset matches")).to_be_visible()


@pytest.mark.slow
def test_an_administrator_imports_from_the_configured_folders(browser, tmp_path, prices):
    with running_server(tmp_path / "server", import_roots=str(prices)) as server:
        dashboard = Dashboard(browser, server.url, server.token)
        dashboard.expect_failure(403)
        page = dashboard.open("#/datasets")
        page.get_by_role("button", name="Import from the server").click()
        page.get_by_label("Files or folders").fill(str(tmp_path / "elsewhere.csv"))
        page.get_by_role("button", name="Import", exact=True).click()
        expect(page.locator("dialog")).to_contain_text("leads outside the folders")
        page.get_by_label("Files or folders").fill(str(prices))
        page.get_by_role("button", name="Import", exact=True).click()
        assert shown_dataset(dashboard, server)["source"] == "server"
        dashboard.finish()


@pytest.mark.slow
def test_a_model_is_set_beside_data_on_another_grid(dashboard, server):
    fine = small_grid()
    model = server.upload(fine.isel(lat=slice(None, None, 2), lon=slice(None, None, 3)), "model")
    observed = server.upload(fine, "reanalysis")
    a, b = (server.run(dataset, method="nonparametric", K=3)["id"] for dataset in (observed, model))
    dashboard.expect_failure(422)
    page = dashboard.open(f"#/job/{a}/compare?other={b}")
    page.get_by_role("button", name="Put B on").click()
    expect(page.get_by_role("heading", name="Agreement")).to_be_visible()
    again = server.http.get("/jobs/" + page.url.partition("other=")[2].partition("&")[0]).json()
    assert (again["dataset_name"], again["parameters"]["K"]) == ("model on the grid of reanalysis", 3)

    page = dashboard.open(f"#/datasets/{again['dataset']}")
    page.get_by_role("button", name="Select, resample").click()
    expect(page.get_by_label("Regrid")).to_have_value("Grid of reanalysis")
    page.get_by_label("Regrid").fill("Grid of model (6 \u00d7 5)")
    submit(page, "Make the dataset")
    assert shown_dataset(dashboard, server)["sizes"] == model["sizes"]


@pytest.mark.slow
def test_cancel_forgets_the_name_and_options(dashboard, server, prices):
    page = dashboard.open("#/datasets")
    page.locator("input[type=file]").set_input_files([prices])
    page.get_by_label("Name", exact=True).fill("Abandoned")
    page.get_by_label("Make daily means").uncheck()
    page.get_by_text("Select and prepare").click()
    page.get_by_label("Time step").fill("1W")
    page.get_by_label("Log return").check()
    page.get_by_role("button", name="Cancel").click()
    page.locator("input[type=file]").set_input_files([prices])
    submit(page, "Upload 1 file")
    dataset = shown_dataset(dashboard, server)
    assert (dataset["name"], dataset["options"]) == ("prices.csv", {"step": "auto"})


@pytest.mark.slow
def test_a_name_follows_the_options_that_it_quotes(dashboard, server, prices):
    page = dashboard.open(f"#/datasets/{server.upload([prices], 'London (daily)')['id']}")
    page.get_by_role("button", name="Select, resample").click()
    page.locator("[name=start]").fill("2050")
    page.get_by_label("Time step").fill("1W")
    submit(page, "Make the dataset")
    expect(page.get_by_role("heading", name="The import needs an answer")).to_be_visible()
    page.locator("[name=start]").fill("2020-02")
    submit(page, "Read the files again")
    assert shown_dataset(dashboard, server)["name"] == "London (daily) (start 2020-02; step 1W)"
    page.get_by_role("button", name="Select, resample").click()
    page.get_by_label("Time step").fill("2W")
    submit(page, "Make the dataset")
    assert shown_dataset(dashboard, server)["name"] == "London (daily) (start 2020-02; step 2W)"


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "transform"), [("detrend", {"transform": ["detrend"]}), ("", {})])
def test_answering_a_failed_transform_keeps_the_other_options(dashboard, server, prices, answer, transform):
    kept = {"variables": ["Close"], "start": "2020-02", "step": "1W"}
    failed = server.try_upload([prices], transform=["anomaly"], **kept)
    assert failed["error_field"] == "transform"
    page = dashboard.open(f"#/datasets/{failed['id']}")
    page.locator("[name=transform]").fill(answer)
    submit(page, "Read the files again")
    assert shown_dataset(dashboard, server)["options"] == kept | transform
