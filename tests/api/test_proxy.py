"""The manual's nginx example, as it is printed, with TLS, in front of a team's server on loopback."""

import json
import socket
import ssl
import subprocess
from contextlib import suppress

import httpx
import numpy as np
import pytest

import driftmap
from tests.support import manual
from tests.support.lab import HOOKS, held_job, refusal, small_grid
from tests.support.people import PASSWORD, enrol, invitation_secret
from tests.support.server import accepted, eventually, terminate
from tests.support.team import free_port, program, running_team

pytestmark = pytest.mark.slow
LIMITS = {"max_upload": "8MB", "max_storage": "10MB"}

# What a distribution's nginx.conf puts around a site, with every file kept in the test's folder.
AROUND = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    {site}
}}
"""


def manuals_site(**own):
    """The example, with only its ports, name and certificate changed."""
    [site] = manual.blocks(manual.text_of("team.md"), "nginx")
    printed = {
        "listen 443": "listen 127.0.0.1:{port}",
        "driftmap.example.org": "localhost",
        "/etc/ssl/": "{folder}/",
        "127.0.0.1:8000": "127.0.0.1:{upstream}",
    }
    for text, replacement in printed.items():
        assert text in site
        site = site.replace(text, replacement.format(**own))
    return site


def listens(port):
    with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture(scope="module")
def team(tmp_path_factory, postgres):
    folder, port = tmp_path_factory.mktemp("proxy"), free_port()
    nginx, public_url = program("nginx"), f"https://localhost:{port}"
    certificate = "req -x509 -newkey rsa:2048 -nodes -days 1 -keyout driftmap.key -out driftmap.pem"
    subject = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run([program("openssl"), *certificate.split(), *subject.split()], cwd=folder, check=True)
    with running_team(folder, postgres, python_path=HOOKS, public_url=public_url, **LIMITS) as team:
        site = manuals_site(port=port, folder=folder, upstream=team.port)
        (folder / "nginx.conf").write_text(AROUND.format(site=site))
        proxy = subprocess.Popen([nginx, "-p", folder, "-c", folder / "nginx.conf"])
        try:
            eventually(lambda: proxy.poll() is not None or listens(port), 30)
            assert proxy.poll() is None
            team.public_url, team.certificate = public_url, folder / "driftmap.pem"
            yield team
        finally:
            terminate(proxy)


def through_proxy(team, token=None):
    """A client that checks the certificate, and names its page's origin as a browser does."""
    return httpx.Client(
        base_url=f"{team.public_url}/api/v1",
        headers={"Origin": team.public_url} | ({"Authorization": f"Bearer {token}"} if token else {}),
        verify=ssl.create_default_context(cafile=team.certificate),
        trust_env=False,
        timeout=60,
    )


def test_a_person_joins_by_the_public_link_and_gets_a_secure_cookie(team):
    invitation = accepted(through_proxy(team, team.token).post("/users", json={"name": "Test member"}))
    assert invitation["link"].startswith(f"{team.public_url}/#/join?")
    browser = through_proxy(team)
    joined = browser.post("/join", json={"invitation": invitation_secret(invitation), "password": PASSWORD})
    assert {"secure", "httponly"} <= set(joined.headers["set-cookie"].lower().split("; "))
    assert accepted(browser.post("/me/tokens", json={"label": "laptop"}))["label"] == "laptop"
    refusal(browser.get("/me", headers={"Origin": "https://elsewhere.example.org"}), 403)


def test_a_sign_in_link_opens_the_dashboard_and_its_token_reaches_no_log(team):
    browser = through_proxy(team)
    page = browser.get(f"{team.public_url}/", params={"token": team.token}, follow_redirects=True)
    assert (str(page.url), page.status_code) == (f"{team.public_url}/", 200)
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert accepted(browser.get("/me"))["role"] == "administrator"
    assert browser.get("/jobs/").headers["location"] == f"{team.public_url}/api/v1/jobs"
    for log in team.folder.glob("*.log"):
        assert team.token not in log.read_text()


def test_the_client_uploads_runs_and_downloads_past_nginx_s_usual_megabyte(team, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(team.certificate))
    grid = small_grid(steps=200, shape=(50, 50))
    with driftmap.Client(team.public_url, team.token, progress=False) as client:
        dataset = client.upload(grid)
        np.testing.assert_array_equal(client.data(dataset)["x"], grid["x"])
        assert client.result(client.run(dataset, method="probe")).sizes["time"] == 200


def test_progress_arrives_while_the_job_is_still_running(team):
    job, gate, _ = held_job(team, team.upload(small_grid())["id"])
    with through_proxy(team, team.token).stream("GET", f"/jobs/{job['id']}/events") as stream:
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        assert next(events)["status"] == "running"
        gate.open()
        assert list(events)[-1]["status"] == "succeeded"


def test_a_refused_upload_is_answered_in_driftmap_s_words(team):
    def upload(megabytes, token):
        return through_proxy(team, token).post(
            "/datasets", files={"files": ("a.nc", bytes(megabytes * 10**6))}
        )

    token = enrol(team, "member").token
    refusal(upload(9, "made-up"), 401)
    assert "DRIFTMAP_MAX_UPLOAD" in refusal(upload(9, token), 413)
    accepted(upload(6, token))
    assert "DRIFTMAP_MAX_STORAGE" in refusal(upload(6, token), 413)
