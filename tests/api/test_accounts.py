from datetime import timedelta

import httpx
import pytest
from sqlalchemy import update

from driftmap.store import accounts
from driftmap.store.base import now
from driftmap.store.schema import open_store
from driftmap.store.settings import Settings
from tests.support.people import PASSWORD, enrol, invitation_secret
from tests.support.server import accepted


def sign_in(server, name, password=PASSWORD):
    return server.client().post("/session", json={"name": name, "password": password})


def test_an_invited_person_signs_in_and_out(any_server):
    person = enrol(any_server, "member")
    browser = any_server.client()
    answer = browser.post("/session", json={"name": f" {person.name.upper()} ", "password": PASSWORD})
    assert {"httponly", "samesite=lax"} <= set(answer.headers["set-cookie"].lower().split("; "))
    assert accepted(browser.get("/me")) == {"id": person.id, "name": person.name, "role": "member"}
    [secret] = browser.cookies.values()
    assert browser.delete("/session").status_code == 204
    assert any_server.client(secret).get("/me").status_code == 401


def test_a_wrong_password_and_an_unknown_name_get_one_answer(any_server):
    wrong = sign_in(any_server, enrol(any_server, "viewer").name, "not the password")
    assert wrong.status_code == 401
    assert sign_in(any_server, "nobody").json() == wrong.json()
    assert sign_in(any_server, "admin", "no account has this hash").json() == wrong.json()


def test_attempts_are_limited_for_that_name_only(server):
    guessed, other = enrol(server, "viewer"), enrol(server, "viewer")
    assert {sign_in(server, guessed.name, f"guess {n}").status_code for n in range(10)} == {401}
    refused = sign_in(server, guessed.name)
    assert refused.status_code == 429
    assert int(refused.headers["retry-after"]) > 0
    assert sign_in(server, other.name).status_code == 200


def test_an_invitation_works_once_and_only_for_joining(any_server):
    person = enrol(any_server, "member")
    replaced, secret = (
        invitation_secret(accepted(any_server.http.post(f"/users/{person.id}/invitation"))) for _ in range(2)
    )

    def join(invitation, password="another long password"):
        return any_server.client().post("/join", json={"invitation": invitation, "password": password})

    assert any_server.client(secret).get("/me").status_code == 401
    assert join(person.token).status_code == join(replaced).status_code == 401
    assert join(secret, "short").json()["field"] == "password"
    assert [join(secret).status_code, join(secret).status_code] == [200, 401]
    assert person.browser.get("/me").status_code == 401
    assert sign_in(any_server, person.name, "another long password").status_code == 200


def test_changing_a_password_ends_other_sessions_and_keeps_tokens(any_server):
    person, other_browser = enrol(any_server, "viewer"), any_server.client()
    accepted(other_browser.post("/session", json={"name": person.name, "password": PASSWORD}))
    change = {"current_password": "wrong", "password": "a different password"}
    assert person.browser.post("/me/password", json=change).json()["field"] == "current_password"
    accepted(person.browser.post("/me/password", json=change | {"current_password": PASSWORD}))
    assert [c.get("/me").status_code for c in (person.browser, person.api, other_browser)] == [200, 200, 401]


def test_roles_change_and_disabling_takes_effect_at_once(any_server):
    person = enrol(any_server, "viewer")
    accepted(any_server.http.patch(f"/users/{person.id}", json={"role": "administrator"}))
    assert person.api.get("/users").status_code == 200
    assert person.api.patch(f"/users/{person.id}", json={"role": "viewer"}).status_code == 409
    assert person.api.patch("/users/admin", json={"disabled": True}).status_code == 409
    accepted(any_server.http.patch(f"/users/{person.id}", json={"disabled": True}))
    assert {person.api.get("/me").status_code, sign_in(any_server, person.name).status_code} == {401}
    accepted(any_server.http.patch(f"/users/{person.id}", json={"disabled": False}))
    assert [person.api.get("/me").status_code, sign_in(any_server, person.name).status_code] == [401, 200]


def test_names_are_unique_whatever_their_case(any_server):
    taken = any_server.http.post("/users", json={"name": enrol(any_server, "viewer").name.upper()})
    assert (taken.status_code, taken.json()["field"]) == (409, "name")


def test_tokens_are_listed_and_revoked_by_their_owner_alone(any_server):
    owner, other = enrol(any_server, "member"), enrol(any_server, "member")
    listed = owner.api.get("/me/tokens")
    assert [token["id"] for token in listed.json()] == [owner.token_id]
    assert owner.token not in listed.text
    assert other.api.delete(f"/me/tokens/{owner.token_id}").status_code == 404
    assert owner.api.get("/me").status_code == 200


@pytest.mark.slow
def test_secrets_reach_neither_the_log_nor_the_database(team_server):
    person = enrol(team_server, "member")
    for token in (person.token, team_server.token):
        assert httpx.get(f"{team_server.url}/", params={"token": token}, trust_env=False).status_code == 303
    rows = str(team_server.query("SELECT * FROM users") + team_server.query("SELECT * FROM credentials"))
    log = team_server.log.read_text()
    assert "$argon2id$" in rows
    assert "/api/v1/join" in log
    for secret in (person.token, team_server.token, PASSWORD, *person.browser.cookies.values()):
        assert secret not in rows + log


@pytest.mark.parametrize("kind", ["session", "invitation"])
def test_credentials_expire(tmp_path, kind):
    with open_store(Settings(data_dir=tmp_path, database_url=None)).write() as session:
        _, secret = accounts.issue(session, accounts.add_user(session, "someone", "member").id, kind)
        assert accounts.find_credential(session, secret, kind)
        session.execute(update(accounts.Credential).values(expires_at=now() - timedelta(seconds=1)))
        assert accounts.find_credential(session, secret, kind) is None
