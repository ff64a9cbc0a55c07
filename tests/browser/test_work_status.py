"""Pages and the client tell the truth about work, when workers and the server come and go."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import driftmap
from driftmap.cli.main import main
from driftmap.store.base import new_id
from tests.support.browser import Dashboard
from tests.support.lab import HOOKS, held_job, small_grid
from tests.support.server import accepted, eventually, terminate
from tests.support.team import running_team

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installation(tmp_path_factory, postgres):
    with running_team(
        tmp_path_factory.mktemp("status"), postgres, python_path=HOOKS, lease_seconds=6
    ) as team:
        team.dataset = team.upload(small_grid())["id"]
        yield team


@pytest.fixture
def team(installation):
    """With one worker."""
    if not installation.workers:
        installation.add_workers()
    return installation


@pytest.fixture
def window(browser, team):
    dashboard = Dashboard(browser, team.url, team.token)
    yield dashboard
    dashboard.finish()


def test_a_jobs_page_outlasts_failed_polls(team, window):
    job, gate, _ = held_job(team, team.dataset)
    page = window.page
    page.goto(f"{team.url}/#/job/{job['id']}")
    expect(page.locator(".state")).to_contain_text("left")
    window.expect_failure(502)
    page.route(f"**/jobs/{job['id']}?*", lambda route: route.fulfill(status=502, body="Bad gateway"))
    expect(page.locator("#toasts")).to_contain_text("may be out of date")
    page.unroute(f"**/jobs/{job['id']}?*")
    accepted(team.http.post(f"/jobs/{job['id']}/cancel"))
    gate.open()
    expect(page.locator("main")).to_contain_text("This job was cancelled")
    expect(page.locator("#toasts")).not_to_contain_text("out of date")


def test_a_heavy_view_shows_its_progress_and_stops_when_its_page_is_left(team, window):
    job = team.run(team.dataset, method="probe", label=new_id())
    page = window.open("#/jobs")
    page.evaluate(
        """async (url) => {
          const { send } = await import("/js/lib/api.js");
          window.leaving = new AbortController();
          send(url, { signal: leaving.signal }).catch(() => {});
        }""",
        f"/api/v1/jobs/{job['id']}/probe/pass?shards=3000&seconds=0.05&label=a,b:c+d",
    )
    expect(page.locator("#toasts")).to_contain_text("Computing this view: 1")
    page.evaluate("leaving.abort()")
    expect(page.locator("#toasts p")).to_have_count(0)
    eventually(lambda: not team.query("SELECT id FROM shards"), 30)


def test_pages_say_when_the_worker_has_died(team, window):
    done = team.run(team.dataset, method="nonparametric", K=3)
    job, gate, _ = held_job(team, team.dataset)
    page = window.open("#/admin")
    workers = page.get_by_role("group", name="Workers")
    expect(workers).to_contain_text("Jobs: 1 of")
    workers.get_by_role("cell").first.click()
    team.workers.pop().kill()
    expect(page.locator(".overview")).not_to_contain_text("Jobs: 1 of")
    expect(page.locator(".overview")).to_contain_text("No worker is running")

    files = {"files": ("a.nc", bytes(small_grid().to_netcdf(engine="scipy")))}
    upload = accepted(team.http.post("/datasets", files=files))
    for route, words in ((f"datasets/{upload['id']}", "Not started"), (f"job/{job['id']}", "Paused at")):
        state = window.open(f"#/{route}").locator(".state")
        expect(state).to_contain_text(words)
        expect(state).to_contain_text("No worker is running")
    assert accepted(team.http.get(f"/jobs/{job['id']}"))["seconds_left"] is None
    expect(window.open("#/jobs").locator("tbody")).to_contain_text("No worker")
    page.goto(f"{team.url}/#/job/{done['id']}/domain")
    expect(page.locator("#toasts")).to_contain_text("No worker is running, so views wait")

    window.expect_failure(503)
    window.open(f"#/job/{job['id']}")
    team.add_workers()
    expect(page.locator(".state")).to_contain_text("left")
    accepted(team.http.post(f"/jobs/{job['id']}/cancel"))
    gate.open()


def test_regridding_says_that_no_worker_runs_and_goes_on_when_one_does(team, window):
    coarse = team.upload(small_grid().isel(lat=slice(None, None, 2)))
    a, b = (team.run(dataset, method="nonparametric", K=3)["id"] for dataset in (team.dataset, coarse))
    window.expect_failure(422)
    page = window.open(f"#/job/{a}/compare?other={b}")
    while team.workers:
        terminate(team.workers.pop())
    page.get_by_role("button", name="Put B on").click()
    maps = page.get_by_role("region", name="Maps")
    expect(maps).to_contain_text("Not started")
    expect(maps).to_contain_text("No worker is running")
    team.add_workers()
    expect(page.get_by_role("heading", name="Agreement")).to_be_visible()


def test_the_client_and_its_command_say_that_no_worker_runs(team, caplog, capsys, monkeypatch):
    while team.workers:
        terminate(team.workers.pop())
    client = driftmap.Client(team.url, team.token, progress=False)
    job = client.submit(team.dataset, method="probe", label=new_id())
    eventually(lambda: client.job(job)["stalled"])
    monkeypatch.setenv("DRIFTMAP_TOKEN", team.token)
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["submit", team.dataset, "--method", "nonparametric", "--no-wait", "--url", team.url])
    assert "No worker is running" in capsys.readouterr().out
    with client, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(client.wait, job)
        try:
            eventually(lambda: caplog.text, 30)
        finally:
            team.add_workers()
        assert waiting.result()["status"] == "succeeded"
    assert caplog.text.count("No worker is running") == 1
