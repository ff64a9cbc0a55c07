import httpx
import pytest

from driftmap.store.local_server import find_local_server
from tests.support.server import environment, eventually, launch, running_server, terminate


def test_the_printed_link_signs_a_browser_in(server):
    with httpx.Client(base_url=server.url, trust_env=False) as browser:
        assert browser.get("/?token=wrong").headers["location"].startswith("/#/sign-in")
        assert browser.get("/api/v1/me").status_code == 401
        answer = browser.get("/", params={"token": server.token})
        assert answer.headers["location"] == "/"
        assert "HttpOnly" in answer.headers["set-cookie"]
        assert browser.get("/api/v1/me").json()["role"] == "administrator"


def test_another_host_name_is_refused_with_the_cure(server):
    answer = server.http.get("/jobs", headers={"Host": "rebound.example"})
    assert answer.status_code == 400
    assert "DRIFTMAP_PUBLIC_URL" in answer.json()["detail"]


@pytest.mark.parametrize("origin", ["https://other.example", "http://127.0.0.1:1", "null"])
def test_another_origin_is_refused(server, origin):
    assert server.http.post("/me/tokens", json={"label": "x"}, headers={"Origin": origin}).status_code == 403
    assert server.http.get("/me", headers={"Origin": server.url}).status_code == 200


def test_pages_carry_a_content_security_policy(server):
    policy = httpx.get(server.url, trust_env=False).headers["content-security-policy"]
    assert "default-src 'self'" in policy
    assert "unsafe-eval" not in policy


def test_a_huge_json_body_is_refused(server):
    answer = server.client().post("/session", json={"name": "x" * 2**20, "password": "y"})
    assert (answer.status_code, answer.headers["content-type"]) == (413, "application/problem+json")


@pytest.mark.slow
def test_behind_a_tls_proxy_cookies_are_secure_and_links_public(tmp_path):
    with running_server(tmp_path, public_url="https://maps.example") as server:
        proxied = {"Host": "maps.example", "Origin": "https://maps.example"}
        signed_in = server.http.get(f"{server.url}/", params={"token": server.token}, headers=proxied)
        assert "Secure" in signed_in.headers["set-cookie"]
        invitation = server.http.post("/users", json={"name": "someone"}, headers=proxied).json()
        assert invitation["link"].startswith("https://maps.example/#/join?")


@pytest.mark.slow
def test_the_browser_is_started_with_a_link_that_works_once(tmp_path):
    opened = tmp_path / "opened"
    env = environment(tmp_path / "data") | {"BROWSER": f"sh -c 'echo \"$0\" > {opened}' %s"}
    process = launch(["serve", "--port", "0"], env, tmp_path / "log")
    try:
        link = eventually(lambda: opened.exists() and opened.read_text().strip())
        assert find_local_server(tmp_path / "data").token not in link
        assert ["set-cookie" in httpx.get(link, trust_env=False).headers for _ in range(2)] == [True, False]
    finally:
        terminate(process)
