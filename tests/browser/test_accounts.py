import re
import time

import pytest
from playwright.sync_api import expect

from driftmap.store.base import new_id
from tests.support.browser import Dashboard
from tests.support.people import PASSWORD, enrol


@pytest.fixture
def stranger(browser, server):
    window = Dashboard(browser, server.url)
    window.expect_failure(401)
    yield window
    window.finish()


def sign_in_as(window, person):
    cookies = person.browser.cookies.items()
    window.context.add_cookies([{"name": name, "value": value, "url": window.url} for name, value in cookies])


@pytest.mark.slow
def test_from_an_invitation_to_a_revoked_token(dashboard, stranger, server):
    name, admin = f"invited {new_id()}", dashboard.open("#/admin")
    expect(admin.get_by_role("group", name="Workers").locator("tbody tr")).to_have_count(1)
    admin.get_by_label("Name", exact=True).fill(name)
    admin.get_by_role("button", name="Invite").click()
    link = admin.get_by_role("textbox", name="Invitation link").input_value()

    page = stranger.open(link.removeprefix(f"{server.url}/"))
    stranger.check_accessibility()
    page.get_by_label("Choose a password").fill(PASSWORD)
    page.get_by_role("button", name="Join").click()
    page.get_by_role("link", name=name).click()
    page.get_by_label("What is it for?").fill("<img src=x onerror=alert(1)>")
    page.get_by_role("button", name="Make a token").click()
    script = server.client(page.get_by_role("textbox", name="Your new token").input_value())
    assert script.get("/me").json()["name"] == name
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_role("cell", name="<img src=x onerror=alert(1)>")).to_be_visible()
    page.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("No tokens yet")).to_be_visible()
    assert script.get("/me").status_code == 401


@pytest.mark.slow
def test_a_shared_link_survives_signing_in(stranger, server):
    person, page = enrol(server, "viewer"), stranger.open("#/account")
    page.get_by_label("Name").fill(person.name)
    page.get_by_label("Password", exact=True).fill("not the password")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("The name or the password is wrong")
    stranger.check_accessibility()
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=person.name)).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


@pytest.mark.slow
def test_an_administrator_changes_a_role_and_disables(dashboard, server):
    person, page = enrol(server, "viewer"), dashboard.open("#/admin")
    role = page.get_by_label(f"Role of {person.name}")
    role.press("ArrowDown")
    expect(page.get_by_role("dialog")).to_contain_text("from viewer to member")
    page.keyboard.press("Escape")
    expect(role).to_have_value("viewer")
    assert person.api.get("/me").json()["role"] == "viewer"
    role.select_option("member")
    with page.expect_response("**/api/v1/users"):
        page.get_by_role("button", name="Change role").click()
    assert person.api.get("/me").json()["role"] == "member"
    row = page.get_by_role("row", name=person.name)
    row.get_by_role("button", name="Disable").click()
    page.get_by_role("dialog").get_by_role("button", name="Disable").click()
    expect(row.get_by_role("button", name="Enable")).to_be_visible()
    assert person.api.get("/me").status_code == 401


@pytest.mark.slow
def test_a_reset_ends_tokens_if_asked_and_its_link_works_once(dashboard, stranger, server):
    person, admin = enrol(server, "member"), dashboard.open("#/admin")
    admin.get_by_role("row", name=person.name).get_by_role("button", name="Reset password").click()
    admin.get_by_label("End their API tokens too").check()
    dashboard.check_accessibility()
    admin.get_by_role("dialog").get_by_role("button", name="Reset").click()
    link = admin.get_by_role("textbox", name="Reset link").input_value().removeprefix(f"{server.url}/")
    assert person.api.get("/me").status_code == person.browser.get("/me").status_code == 401

    page = stranger.open(link)
    expect(page.get_by_label("You sign in as")).to_have_value(person.name)
    page.get_by_label("Choose a password").fill(PASSWORD)
    page.get_by_role("button", name="Set the password").click()
    expect(page.get_by_role("link", name=person.name)).to_be_visible()
    stranger.settle()  # the front page is still choosing where to go
    expect(stranger.open(link).get_by_role("alert")).to_contain_text("was used")
    expect(page.get_by_label("Choose a password")).to_have_count(0)


@pytest.mark.slow
def test_a_page_follows_its_account_and_role_and_never_acts_as_another(stranger, server):
    first, second = enrol(server, "member"), enrol(server, "member")
    stranger.expect_failure(409)
    stranger.page.clock.install()
    stranger.page.clock.pause_at(time.time() + 1)  # so that only the refusal can tell the page
    sign_in_as(stranger, first)
    page = stranger.page
    page.goto(f"{server.url}/#/account")
    page.get_by_label("What is it for?").fill("mistaken")
    sign_in_as(stranger, second)
    page.get_by_role("button", name="Make a token").click()
    expect(page.get_by_role("heading", name=second.name)).to_be_visible()
    assert "mistaken" not in first.api.get("/me/tokens").text + second.api.get("/me/tokens").text

    server.http.patch(f"/users/{second.id}", json={"role": "viewer"}).raise_for_status()
    page.clock.run_for(10_000)
    expect(page.get_by_role("link", name="New job")).to_have_count(0)
    server.http.post(f"/users/{second.id}/invitation").raise_for_status()
    page.clock.run_for(10_000)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    expect(page.get_by_role("link", name=second.name)).to_have_count(0)
    page.clock.resume()


@pytest.mark.slow
def test_a_delete_question_says_whose_results_go_and_is_not_put_to_a_member(dashboard, stranger, server):
    owner, other = enrol(server, "member"), enrol(server, "member")
    recipe = {"generator": "demo", "years": 0.2, "lat_points": 9, "lon_points": 10, "name": new_id()}
    dataset = server.wait_dataset(owner.api.post("/datasets/synthetic", json=recipe).json()["id"])
    for person in (owner, other):
        server.wait_job(person.api.post("/jobs", json={"dataset": dataset["id"]}).json()["id"])

    sign_in_as(stranger, owner)
    page = stranger.open(f"#/datasets/{dataset['id']}")
    expect(page.get_by_role("button", name="Edit")).to_be_visible()
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    stranger.open(f"#/jobs?dataset={dataset['id']}")
    expect(page.locator("tbody").get_by_role("checkbox")).to_have_count(1)
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("Its result stays")

    admin = dashboard.open(f"#/datasets?q={dataset['name']}")
    admin.get_by_role("button", name="Delete").click()
    for person in (owner, other):
        expect(admin.get_by_role("dialog")).to_contain_text(f"1 job of {person.name}")


@pytest.mark.slow
def test_a_viewer_is_offered_nothing_that_would_be_refused(browser, server, demo_jobs):
    window = Dashboard(browser, server.url)
    sign_in_as(window, enrol(server, "viewer"))
    writes = re.compile(
        r"^(New job|Edit|Delete|Re-run|Change|Estimate|Generate|Compare (the|meth)|Model this)"
    )
    for route in ("#/jobs", "#/datasets", "#/series", f"#/job/{demo_jobs['piecewise_linear']}"):
        page = window.open(route)
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        expect(
            page.get_by_role("button", name=writes).or_(page.get_by_role("link", name=writes))
        ).to_have_count(0)
    window.finish()
