import re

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
    with page.expect_response("**/api/v1/users"):
        page.get_by_label(f"Role of {person.name}").select_option("member")
    assert person.api.get("/me").json()["role"] == "member"
    row = page.get_by_role("row", name=person.name)
    row.get_by_role("button", name="Disable").click()
    page.get_by_role("dialog").get_by_role("button", name="Disable").click()
    expect(row.get_by_role("button", name="Enable")).to_be_visible()
    assert person.api.get("/me").status_code == 401


@pytest.mark.slow
def test_a_viewer_is_offered_nothing_that_would_be_refused(browser, server, demo_jobs):
    window = Dashboard(browser, server.url)
    window.context.add_cookies(
        [
            {"name": name, "value": value, "url": server.url}
            for name, value in enrol(server, "viewer").browser.cookies.items()
        ]
    )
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
