"""Signing in and out of a browser, and accepting an invitation."""

from fastapi import APIRouter, HTTPException, Request, Response

from driftmap.api.access import Person, Viewer, cookie_name, set_cookie
from driftmap.api.attempts import password_attempt
from driftmap.api.dependencies import StoreDep
from driftmap.api.schemas.accounts import Join, PasswordChange, SignIn
from driftmap.core.errors import InputError
from driftmap.store import accounts
from driftmap.store.accounts import Credential
from driftmap.store.passwords import hash_password, password_matches
from driftmap.store.store import Store

PUBLIC = True
router = APIRouter(tags=["Accounts"])

SPENT_INVITATION = "This invitation was used, replaced or has expired. Ask an administrator for a new link."


def _start_session(store: Store, user_id: str, request: Request, response: Response) -> Person:
    with store.write() as session:
        credential, secret = accounts.issue(session, user_id, "session")
        set_cookie(request, response, secret)
        return Person.model_validate(credential.user)


@router.post("/session")
def sign_in(body: SignIn, store: StoreDep, request: Request, response: Response) -> Person:
    """Start a browser session. Programs use an API token instead."""
    with store.read() as session:
        user = accounts.find_user(session, body.name)
    with password_attempt(request, body.name):
        matches = password_matches(user.password_hash if user else None, body.password.get_secret_value())
        if not (user and matches) or user.disabled:
            raise HTTPException(
                401, "The name or the password is wrong. An administrator can send a link for a new password."
            )
    return _start_session(store, user.id, request, response)


@router.delete("/session", status_code=204)
def sign_out(_: Viewer, store: StoreDep, request: Request, response: Response) -> None:
    """End this browser's session."""
    with store.write() as session:
        if found := accounts.find_credential(
            session, request.cookies.get(cookie_name(request), ""), "session"
        ):
            session.delete(found)
    response.delete_cookie(cookie_name(request))


@router.post("/join")
def join(body: Join, store: StoreDep, request: Request, response: Response) -> Person:
    """Set a password with an invitation, and sign in. The account's other sessions end."""
    with store.read() as session:
        invitation = accounts.find_credential(session, body.invitation.get_secret_value(), "invitation")
    if invitation is None:
        raise HTTPException(401, SPENT_INVITATION)
    password_hash = hash_password(body.password.get_secret_value())
    with store.write() as session:
        if not accounts.revoke(session, Credential.id == invitation.id):
            raise HTTPException(401, SPENT_INVITATION)
        accounts.set_password(session, invitation.user_id, password_hash)
    return _start_session(store, invitation.user_id, request, response)


@router.post("/me/password")
def change_password(
    body: PasswordChange, person: Viewer, store: StoreDep, request: Request, response: Response
) -> Person:
    """Change your password. Your other sessions end; your API tokens stay."""
    with store.read() as session:
        user = accounts.get_user(session, person.id)
    accounts.refuse_built_in(user)
    with password_attempt(request, person.name):
        if not password_matches(user.password_hash, body.current_password.get_secret_value()):
            raise InputError("The current password is wrong. Type it again.", "current_password")
    password_hash = hash_password(body.password.get_secret_value())
    with store.write() as session:
        accounts.set_password(session, person.id, password_hash)
    return _start_session(store, person.id, request, response)
