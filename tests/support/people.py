"""Accounts on a live server."""

from dataclasses import dataclass
from urllib.parse import parse_qs

import httpx

from driftmap.store.base import new_id
from tests.support.server import accepted

PASSWORD = "a long enough password"


@dataclass
class Colleague:
    id: str
    name: str
    token: str
    token_id: str
    api: httpx.Client
    """Sends the token."""
    browser: httpx.Client
    """Sends the session's cookie."""


def invitation_secret(invitation):
    return parse_qs(invitation["link"].partition("?")[2])["invitation"][0]


def enrol(server, role):
    """Invite a person, join as them, and make them a token."""
    invitation = accepted(server.http.post("/users", json={"name": f"{role}-{new_id()}", "role": role}))
    browser = server.client()
    me = accepted(
        browser.post("/join", json={"invitation": invitation_secret(invitation), "password": PASSWORD})
    )
    token = accepted(browser.post("/me/tokens", json={"label": "tests"}))
    return Colleague(
        me["id"], me["name"], token["token"], token["id"], server.client(token["token"]), browser
    )
