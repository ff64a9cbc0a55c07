"""Every route in the schema, as each kind of caller. A new route is covered without being listed."""

import re

import pytest

from tests.support.people import enrol
from tests.support.server import accepted

OPEN_TO_ALL = {
    ("get", "/health"),
    ("get", "/ready"),
    ("post", "/session"),
    ("post", "/join"),
    ("post", "/join/check"),
}
OWN_ACCOUNT = ("/me", "/session")
ADMINISTRATION = ("/users", "/status", "/datasets/from-server")
# These make something new of the caller's own from another person's dataset.
OPEN_TO_MEMBERS = {("post", "/datasets/{dataset_id}/derive")}


@pytest.fixture
def walk(any_server):
    """Call the routes that ``wanted`` picks, on another member's things, and give their statuses."""
    owner = enrol(any_server, "member")
    recipe = {"generator": "demo", "years": 0.2, "lat_points": 12, "lon_points": 14}
    dataset = any_server.wait_dataset(accepted(owner.api.post("/datasets/synthetic", json=recipe))["id"])
    job = any_server.wait_job(accepted(owner.api.post("/jobs", json={"dataset": dataset["id"]}))["id"])
    ids = {"dataset_id": dataset["id"], "job_id": job["id"], "user_id": owner.id, "token_id": owner.token_id}
    paths = accepted(any_server.http.get(f"{any_server.url}/openapi.json"))["paths"]
    routes = [(verb, path.removeprefix("/api/v1")) for path, verbs in paths.items() for verb in verbs]

    def statuses(client, wanted):
        found = {}
        for verb, path in routes:
            if (verb, path) not in OPEN_TO_ALL and wanted(verb, path):
                address = re.sub(r"\{(\w+)\}", lambda name: ids.get(name[1], "x"), path)
                found[verb, path] = client.request(
                    verb, address, json=None if verb == "get" else {}
                ).status_code
        assert found
        return found

    yield statuses
    assert accepted(owner.api.get(f"/jobs/{job['id']}")) == job


def all_but(statuses, *expected):
    return {route: status for route, status in statuses.items() if status not in expected}


def test_nobody_and_a_revoked_token_get_401_everywhere(any_server, walk):
    former = enrol(any_server, "administrator")
    assert former.api.delete(f"/me/tokens/{former.token_id}").status_code == 204
    for client in (any_server.client(), former.api, any_server.client("made-up")):
        assert all_but(walk(client, lambda verb, path: True), 401) == {}


@pytest.mark.slow
def test_a_viewer_reads_everything_and_changes_nothing(any_server, walk):
    def reads(verb, path):
        return verb == "get" and not path.startswith(ADMINISTRATION)

    viewer = enrol(any_server, "viewer").api
    # 422: the route needs a query, or a job of another kind.
    assert all_but(walk(viewer, reads), 200, 422) == {}
    others = walk(viewer, lambda verb, path: not reads(verb, path) and not path.startswith(OWN_ACCOUNT))
    assert all_but(others, 403) == {}


def test_a_member_changes_nothing_of_another_and_does_not_administer(any_server, walk):
    def forbidden(verb, path):
        changes_a_thing = verb != "get" and "{" in path and not path.startswith(OWN_ACCOUNT)
        return path.startswith(ADMINISTRATION) or (changes_a_thing and (verb, path) not in OPEN_TO_MEMBERS)

    member = enrol(any_server, "member").api
    assert all_but(walk(member, forbidden), 403) == {}
    creating = walk(member, lambda verb, path: verb == "post" and not forbidden(verb, path))
    assert not {401, 403} & set(creating.values())
