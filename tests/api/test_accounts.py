from datetime import timedelta

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import update

from driftmap.core.errors import InputError
from driftmap.store import accounts
from driftmap.store.base import new_id, now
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
    accepted(server.http.post(f"/users/{guessed.id}/invitation"))
    assert sign_in(server, guessed.name).status_code == 401, "a reset clears the lockout"


def test_a_reset_ends_the_password_and_sessions_at_once_and_tokens_if_asked(any_server):
    person = enrol(any_server, "member")
    reset = accepted(any_server.http.post(f"/users/{person.id}/invitation"))
    assert (reset["account"]["status"], reset["account"]["role"]) == ("reset", "member")
    assert [client.get("/me").status_code for client in (person.browser, person.api)] == [401, 200]
    for password in (PASSWORD, "no account has this hash"):
        assert sign_in(any_server, person.name, password).status_code == 401

    def check():
        return any_server.client().post("/join/check", json={"invitation": invitation_secret(reset)})

    assert accepted(check()) == accepted(check()) == {"name": person.name, "status": "reset"}
    accepted(any_server.http.post(f"/users/{person.id}/invitation", json={"revoke_tokens": True}))
    assert person.api.get("/me").status_code == check().status_code == 401


def test_a_page_cannot_act_as_another_account_than_it_shows(server):
    shown = {"Driftmap-Account": "someone else"}
    answer = server.http.post("/me/tokens", json={"label": "mistaken"}, headers=shown)
    assert answer.status_code == 409
    assert "mistaken" not in server.http.get("/me/tokens").text


def test_a_name_is_found_however_it_is_typed(any_server):
    mark = new_id()
    invited = accepted(any_server.http.post("/users", json={"name": f" Seán  O\u2019Brien {mark} Jr."}))
    assert invited["account"]["name"] == f"Seán O\u2019Brien {mark} Jr."
    typed = f"sea\u0301n o'brien {mark} jr."
    assert accepted(any_server.http.get("/users", params={"name": typed})) == [invited["account"]]
    assert any_server.http.post("/users", json={"name": typed}).status_code == 409


@pytest.mark.parametrize(
    "name", ["Smith, J. (AWI)", "'t Hooft", "李", "Nguyễn Thị", "अनुष्का", "علی\u200cنژد", "a.b+c@example.org"]
)
def test_ordinary_names_are_taken_as_they_are(name):
    assert accounts.checked_name(name) == name


@pytest.mark.parametrize("name", ["", " ", "...", "a\0", "a\u202eb", "a\u200bb", "<b>"])
def test_other_names_are_refused_in_words(name):
    with pytest.raises(InputError, match=r"^A name"):
        accounts.checked_name(name)


@given(st.text(st.characters(categories=["L", "M", "N", "P", "Zs"]), max_size=20))
def test_a_name_signs_in_as_it_was_typed_and_as_it_is_shown(typed):
    assert accounts.login_of(accounts.checked_name(f"a{typed}")) == accounts.login_of(f"a{typed}")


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
