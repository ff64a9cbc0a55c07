import csv
import re

import pytest
from playwright.sync_api import expect

from tests.browser.map_reading import shown
from tests.support.browser import Dashboard
from tests.support.server import running_server

MARKUP = "<img src=x onerror=alert(1)><a href='//example.org'>b</a>"


@pytest.fixture
def dataset(server, request):
    # The seed keeps each test's jobs apart from identical ones of another test.
    seed = sum(request.node.name.encode())
    return server.generate("demo", years=1, lat_points=9, lon_points=10, seed=seed)


def jobs_of(server, dataset):
    return server.http.get("/jobs", params={"dataset": dataset["id"]}).json()["items"]


@pytest.mark.slow
def test_a_first_visit_lands_on_the_demo(browser, tmp_path):
    with running_server(tmp_path, demo="small") as server:
        window = Dashboard(browser, server.url, server.token)
        page = window.open()
        expect(page.get_by_text("Synthetic data")).to_be_visible()
        assert (shown(page.locator("field-map"))["values"] > 0).any()
        expect(page.locator("plot-chart")).to_be_visible()
        page.get_by_role("button", name="Dark theme").click()
        window.settle()
        window.finish()


@pytest.mark.slow
def test_the_form_explains_its_fields_and_shows_an_error_beside_its_own(dashboard, server, dataset):
    dashboard.expect_failure(422)
    page = dashboard.open(f"#/new?dataset={dataset['id']}")
    for method in server.http.get("/methods").json():
        page.get_by_role("radio", name=method["title"], exact=True).check()
        for name, field in method["schema"]["properties"].items():
            if name != "method":
                expect(page.locator(f"[name={name}]")).to_have_accessible_description(field["description"])
    page.get_by_role("radio", name="Semiparametric").check()
    page.locator("[name=start]").fill("1850-01-01")
    page.locator("[name=end]").fill("1850-02-01")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("[aria-invalid=true] ~ .error")).to_contain_text("The data runs from 2001-01-01")
    assert jobs_of(server, dataset) == []


@pytest.mark.slow
def test_the_form_follows_the_address_and_keeps_what_was_typed(dashboard, dataset):
    page = dashboard.open(f"#/new?dataset={dataset['id']}&method=nonparametric")
    page.locator("[name=window]").fill("7")
    dashboard.open(f"#/new?dataset={dataset['id']}&method=semiparametric&flux=sensible")
    expect(page.get_by_role("radio", name="Semiparametric")).to_be_checked()
    expect(page.get_by_label("Variable")).to_have_value("sensible")
    page.go_back()
    expect(page.get_by_role("radio", name="Nonparametric")).to_be_checked()
    expect(page.get_by_label("Variable")).to_have_value("latent")
    expect(page.locator("[name=window]")).to_have_value("7")


@pytest.mark.slow
def test_typed_dates_reach_the_server_as_they_are(dashboard, server, dataset):
    page = dashboard.open(f"#/new?dataset={dataset['id']}")
    typed = {"start": "2001-2-3 06:00", "end": "2001"}
    for name, text in typed.items():
        page.locator(f"[name={name}]").fill(text)
    with page.expect_response("**/api/v1/jobs") as submitted:
        page.get_by_role("button", name="Run").click()
    assert submitted.value.ok
    assert submitted.value.request.post_data_json.items() >= typed.items()
    expect(page.locator("field-map")).to_be_visible()


@pytest.mark.slow
def test_the_list_follows_the_server_and_the_focus_stays_with_its_job(dashboard, server, dataset):
    first = server.run(dataset, name="First")
    page = dashboard.open(f"#/jobs?dataset={dataset['id']}")
    page.get_by_role("button", name="Delete First").focus()
    server.run(dataset, "sensible", name="Second")
    server.http.patch(f"/jobs/{first['id']}", json={"name": "Renamed"}).raise_for_status()
    expect(page.locator(".job-name")).to_have_text(["Second", "Renamed"])
    expect(page.get_by_role("button", name="Delete Renamed")).to_be_focused()


@pytest.mark.slow
def test_a_sweep_then_search_edit_and_delete(dashboard, server, dataset):
    page = dashboard.open(f"#/new?dataset={dataset['id']}")
    page.locator("[name=K]").fill("3, 4")
    page.locator("[name=window]").fill("5,9")
    expect(page.get_by_text("These 4 jobs will store about")).to_be_visible()
    page.get_by_role("button", name="Run").click()
    expect(page.locator("tbody").get_by_text("Succeeded")).to_have_count(4)
    made = {(job["resolved"]["K"], job["resolved"]["window"]) for job in jobs_of(server, dataset)}
    assert made == {(3, 5), (3, 9), (4, 5), (4, 9)}

    page.get_by_role("button", name="Edit").first.click()
    for label, text in {"Name": "The keeper", "Tags": "winter, draft", "Note": "For figure 3"}.items():
        page.get_by_role("dialog").get_by_label(label).fill(text)
    dashboard.check_accessibility()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_label("Search").fill("keeper")
    expect(page.locator("tbody tr")).to_have_text([re.compile(r"keeper\s+winter\s+draft\s+For figure 3")])

    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    assert len(jobs_of(server, dataset)) == 4
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No job matches")).to_be_visible()
    assert len(jobs_of(server, dataset)) == 3


@pytest.mark.slow
def test_progress_cancel_and_rerun(dashboard, server, dataset):
    job = server.run(dataset)
    # A real job this small ends before it can be watched, so the list is told that it still runs.
    running = job | {"status": "running", "progress": 0.42, "seconds_left": 12}
    answer = {"items": [running], "total": 1, "limit": 25, "offset": 0}
    page = dashboard.page
    page.route("**/api/v1/jobs?*", lambda route: route.fulfill(json=answer))

    def cancel(route):
        running["status"] = "cancelled"
        route.fulfill(json=running)

    page.route(f"**/jobs/{job['id']}/cancel", cancel)
    dashboard.open(f"#/jobs?dataset={dataset['id']}")
    expect(page.locator("tbody")).to_contain_text("42%, 12 s left")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("tbody")).to_contain_text("Cancelled")
    with page.expect_response(f"**/jobs/{job['id']}/rerun") as rerun:
        page.get_by_role("button", name="Re-run").click()
    page.unroute("**/api/v1/jobs?*")
    expect(page.locator("tbody")).to_contain_text("Succeeded")
    assert rerun.value.json()["id"] == job["id"]
    expect(page.get_by_role("button", name="Re-run")).to_have_count(0)


@pytest.mark.slow
def test_every_job_that_matches_is_cancelled_and_deleted_at_once(dashboard, server, dataset):
    for number in range(27):
        server.submit(dataset, name=f"Copy {number}")
    page = dashboard.open(f"#/jobs?dataset={dataset['id']}")
    page.get_by_label("Select Copy 26").check()
    page.get_by_role("button", name="Cancel selected").click()
    with page.expect_response("**/jobs/cancel") as cancelled:
        page.get_by_role("button", name="Stop them").click()
    assert len(cancelled.value.request.post_data_json["ids"]) == 1
    expect(page.get_by_role("group", name="Selected jobs")).to_have_count(0)

    page.get_by_label("Select this page").check()
    page.get_by_role("button", name="Select all 27").click()
    expect(page.get_by_text("27 jobs selected")).to_be_visible()
    dashboard.check_accessibility()
    page.get_by_role("button", name="Delete selected").click()
    expect(page.get_by_role("dialog")).to_contain_text("This deletes 27 jobs of yours")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No job matches")).to_be_visible()
    assert jobs_of(server, dataset) == []


@pytest.mark.slow
def test_damaged_files_are_marked_and_made_again_from_the_lists(dashboard, server, dataset):
    job = server.run(dataset)
    for folder, identifier in (("datasets", dataset["id"]), ("results", job["computation"])):
        (server.data_dir / folder / f"{identifier}.nc").write_bytes(b"")
    page = dashboard.open(f"#/datasets?q={dataset['id']}")
    expect(page.locator("tbody")).to_contain_text("Damaged")
    with page.expect_response("**/rebuild"):
        page.get_by_role("button", name="Rebuild").click()
    server.wait_dataset(dataset["id"])  # an import starts a process, which is slow on a busy machine
    expect(page.get_by_role("link", name="Estimate")).to_be_visible()
    dashboard.open(f"#/jobs?dataset={dataset['id']}")
    expect(page.locator("tbody")).to_contain_text("is cut short")
    page.get_by_role("button", name="Re-run").click()
    expect(page.locator("tbody")).to_contain_text("Succeeded")


@pytest.mark.slow
def test_a_failed_job_says_why_and_reruns_from_the_list(dashboard, server, dataset):
    # Without the results' folder, only the worker meets a fault.
    results = server.data_dir / "results"
    away = results.rename(results.with_suffix(".away"))
    try:
        job = server.wait_job(server.submit(dataset)["id"])
    finally:
        away.rename(results)

    expect(dashboard.open(f"#/job/{job['id']}").get_by_role("alert")).to_contain_text("No such file")
    page = dashboard.open(f"#/jobs?dataset={dataset['id']}")
    expect(page.locator("tbody")).to_contain_text("No such file")
    page.get_by_role("button", name="Re-run").click()
    expect(page.locator("tbody tr")).to_have_text([re.compile("Succeeded")])
    page.get_by_role("link", name=job["name"]).click()
    expect(page.locator("field-map")).to_be_visible()


@pytest.mark.slow
def test_compare_methods_is_one_click(dashboard, server, dataset):
    page = dashboard.open(f"#/job/{server.run(dataset, 'latent')['id']}/compare")
    page.get_by_role("button", name="Compare methods").click()
    expect(page.get_by_role("group", name="Errors against the truth").locator("tbody tr")).to_have_count(4)
    expect(page.locator("field-map").nth(2)).to_contain_text("B")
    names = {job["name"] for job in jobs_of(server, dataset)}
    assert names == {
        f"{method} of latent"
        for method in ("Automatic fit", "Piecewise linear", "Nonparametric", "Semiparametric")
    }


def test_names_stay_text(dashboard, server):
    datasets = [
        server.generate("demo", name=name, years=1, lat_points=8, lon_points=9, seed=seed)
        for seed, name in enumerate([MARKUP, "=1+1"])
    ]
    first, second = (
        server.run(one, name=one["name"], tags=["<b>x</b>"], note=MARKUP)["id"] for one in datasets
    )
    for route in ("#/jobs", f"#/new?dataset={datasets[0]['id']}", f"#/job/{first}/compare?other={second}"):
        page = dashboard.open(route)
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("main").locator("img, b, a[*|href*='example.org']")).to_have_count(0)
    expect(page.locator(".legend")).to_contain_text(MARKUP)
    for figure in (page.locator("plot-chart"), page.locator("field-map").nth(1)):
        with dashboard.download(figure.get_by_label("Download CSV")).open(encoding="utf-8-sig") as saved:
            assert not [cell for row in csv.reader(saved) for cell in row if cell.startswith("=")]


@pytest.mark.slow
def test_wrong_addresses_say_what_to_do(dashboard):
    dashboard.expect_failure(404)
    expect(dashboard.open("#/nowhere").get_by_role("alert")).to_contain_text("no such page")
    expect(dashboard.open("#/job/gone").get_by_role("alert")).to_contain_text("gone")


@pytest.mark.slow
def test_compare_methods_keeps_a_typed_number_of_components(dashboard, server, dataset):
    page = dashboard.open(f"#/new?dataset={dataset['id']}&method=semiparametric")
    page.locator("[name=components]").fill("2")
    page.get_by_role("button", name="Compare methods").click()
    expect(page).to_have_url(re.compile("/compare"))
    (mixtures,) = (job for job in jobs_of(server, dataset) if job["method"] == "semiparametric")
    assert mixtures["parameters"]["components"] == 2
