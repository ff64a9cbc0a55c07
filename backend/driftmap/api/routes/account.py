"""Your own account: signing in and out, accepting an invitation, your password and API tokens."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import Field, SecretStr
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from driftmap.api.access import Person, Viewer, cookie_name, set_cookie
from driftmap.api.attempts import clear_lockout, password_attempt
from driftmap.api.dependencies import StoreDep
from driftmap.api.schemas.common import Answer, Body, Name
from driftmap.core import limits
from driftmap.core.errors import InputError, NotFoundError
from driftmap.jobs import quotas
from driftmap.store import accounts
from driftmap.store.accounts import Credential, User
from driftmap.store.passwords import hash_password, password_matches
from driftmap.store.store import Store

public = APIRouter(tags=["Accounts"])
router = APIRouter(prefix="/me", tags=["Accounts"])
SPENT_INVITATION = "This link was used or replaced, or has expired. Ask an administrator for a new one."
WRONG_PASSWORD = "The name or the password is wrong. An administrator can reset your password."

Password = Annotated[SecretStr, Field(max_length=1000)]
NewPassword = Annotated[Password, Field(min_length=limits.MIN_PASSWORD_LENGTH)]


class SignIn(Body):
    name: Name
    password: Password


class Link(Body):
    invitation: Password = Field(description="The secret in the link of an invitation or a reset.")


class Join(Link):
    password: NewPassword


class Invited(Answer):
    name: str
    status: accounts.AccountStatus


class PasswordChange(Body):
    current_password: Password
    password: NewPassword


class TokenRequest(Body):
    label: Name = Field(description="What the token is for, such as a machine's name.")


class Token(Answer):
    id: str
    label: str
    created_at: datetime


class NewToken(Token):
    token: str = Field(description="Shown once. Send it as `Authorization: Bearer TOKEN`.")


def _start_session(session: Session, user_id: str, request: Request, response: Response) -> Person:
    credential, secret = accounts.issue(session, user_id, "session")
    set_cookie(request, response, secret)
    return Person.model_validate(credential.user)


def _require_same_password(session: Session, checked: User) -> None:
    """Checking a password takes a while, and a reset in that time must not be undone."""
    if accounts.get_user(session, checked.id, lock=True).password_hash != checked.password_hash:
        raise HTTPException(401, WRONG_PASSWORD)


def _invitation(store: Store, link: Link) -> Credential:
    with store.read() as session:
        if found := accounts.find_credential(session, link.invitation.get_secret_value(), "invitation"):
            return found
    raise HTTPException(401, SPENT_INVITATION)


@public.post("/session")
def sign_in(body: SignIn, store: StoreDep, request: Request, response: Response) -> Person:
    """Start a browser session. Programs use an API token instead."""
    with store.read() as session:
        user = accounts.find_user(session, body.name)
    with password_attempt(request, body.name):
        matches = password_matches(user.password_hash if user else None, body.password.get_secret_value())
        if not (user and matches) or user.disabled:
            raise HTTPException(401, WRONG_PASSWORD)
    with store.write() as session:
        _require_same_password(session, user)
        return _start_session(session, user.id, request, response)


@public.delete("/session", status_code=204)
def sign_out(_: Viewer, store: StoreDep, request: Request, response: Response) -> None:
    """End this browser's session."""
    with store.write() as session:
        if found := accounts.find_credential(
            session, request.cookies.get(cookie_name(request), ""), "session"
        ):
            session.delete(found)
    response.delete_cookie(cookie_name(request))


@public.post("/join/check")
def check_invitation(body: Link, store: StoreDep) -> Invited:
    """Whose link this is, if it still works. It is not used up."""
    return Invited.model_validate(_invitation(store, body).user)


@public.post("/join")
def join(body: Join, store: StoreDep, request: Request, response: Response) -> Person:
    """Set a password with an invitation, and sign in. The account's other sessions end."""
    invitation = _invitation(store, body)
    password_hash = hash_password(body.password.get_secret_value())
    with store.write() as session:
        accounts.get_user(session, invitation.user_id, lock=True)
        if not accounts.revoke(session, Credential.id == invitation.id):
            raise HTTPException(401, SPENT_INVITATION)
        accounts.set_password(session, invitation.user_id, password_hash)
        clear_lockout(invitation.user.name)
        return _start_session(session, invitation.user_id, request, response)


@public.post("/me/password")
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
        _require_same_password(session, user)
        accounts.set_password(session, person.id, password_hash)
        return _start_session(session, person.id, request, response)


def _tokens_of(person: Person) -> ColumnElement[bool]:
    return (Credential.user_id == person.id) & (Credential.kind == "token")


@router.get("")
async def get_me(person: Viewer) -> Person:
    """Who the request's token or session stands for."""
    return person


@router.get("/usage")
def get_usage(person: Viewer, store: StoreDep) -> quotas.Usage:
    """What you have queued and stored, beside one person's limits."""
    with store.read() as session:
        return quotas.usage(session, store.settings, person.id)


@router.get("/tokens")
def list_tokens(person: Viewer, store: StoreDep) -> list[Token]:
    """Your API tokens, without their secrets."""
    with store.read() as session:
        found = session.scalars(select(Credential).where(_tokens_of(person)).order_by(Credential.created_at))
        return [Token.model_validate(credential) for credential in found]


@router.post("/tokens", status_code=201)
def create_token(body: TokenRequest, person: Viewer, store: StoreDep) -> NewToken:
    """Make a token that acts with your role until you revoke it."""
    with store.write() as session:
        credential, secret = accounts.issue(session, person.id, "token", body.label)
    return NewToken(**Token.model_validate(credential).model_dump(), token=secret)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(token_id: str, person: Viewer, store: StoreDep) -> None:
    """Revoke one of your tokens, at once."""
    with store.write() as session:
        if not accounts.revoke(session, _tokens_of(person), Credential.id == token_id):
            raise NotFoundError("You have no token with that id. GET /api/v1/me/tokens lists yours.")
