"""Administering people."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from driftmap.api.access import Administrator
from driftmap.api.attempts import clear_lockout
from driftmap.api.dependencies import StoreDep
from driftmap.api.schemas.common import Answer, Body, Change, Text
from driftmap.core.errors import ConflictError
from driftmap.store import accounts
from driftmap.store.accounts import AccountStatus, Credential, Role, User

router = APIRouter(prefix="/users", tags=["Administration"])


class NewAccount(Body):
    name: str = Field(max_length=64, description="What the person signs in with.")
    role: Role = "member"


class Reset(Body):
    revoke_tokens: bool = Field(False, description="End the account's API tokens too.")


class AccountChange(Change):
    role: Role | None = None
    disabled: bool | None = None


class Account(Answer):
    id: str
    name: str
    role: Role
    status: AccountStatus
    created_at: datetime


class Invitation(Answer):
    account: Account
    link: str = Field(description="Shown once. Whoever opens it chooses the account's password.")
    expires_at: datetime | None


def _invitation(session: Session, user: User, request: Request, revoke_tokens: bool = False) -> Invitation:
    credential, secret = accounts.invite(session, user, revoke_tokens)
    clear_lockout(user.name)
    base_url = request.app.state.store.settings.public_url or request.base_url
    link = accounts.invitation_link(str(base_url), secret)
    return Invitation(account=Account.model_validate(user), link=link, expires_at=credential.expires_at)


@router.get("")
def list_users(
    _: Administrator, store: StoreDep, name: Annotated[Text | None, Query()] = None
) -> list[Account]:
    """Every account, or the one that signs in with `name`."""
    with store.read() as session:
        everyone = select(User).order_by(User.login)
        users = session.scalars(everyone) if name is None else [accounts.find_user(session, name)]
        return [Account.model_validate(user) for user in users if user]


@router.post("", status_code=201)
def invite_user(body: NewAccount, _: Administrator, store: StoreDep, request: Request) -> Invitation:
    """Make an account, and the link with which its person sets a password."""
    with store.write() as session:
        return _invitation(
            session, accounts.add_user(session, accounts.checked_name(body.name), body.role), request
        )


@router.post("/{user_id}/invitation", status_code=201)
def reset_password(
    user_id: str, _: Administrator, store: StoreDep, request: Request, body: Reset | None = None
) -> Invitation:
    """End an account's password, sessions and lockout, and give the link that sets a new password.

    For someone who has not joined yet, this replaces the invitation.
    """
    with store.write() as session:
        user = accounts.get_user(session, user_id, lock=True)
        return _invitation(session, user, request, bool(body and body.revoke_tokens))


@router.patch("/{user_id}")
def change_user(user_id: str, body: AccountChange, person: Administrator, store: StoreDep) -> Account:
    """Change a role, or disable an account. Disabling revokes its sessions, tokens and invitation."""
    with store.write() as session:
        user = accounts.get_user(session, user_id, lock=True)
        accounts.refuse_built_in(user)
        if user.id == person.id:
            raise ConflictError("You cannot demote or disable yourself. Ask another administrator.")
        body.apply_to(user)
        if user.disabled:
            accounts.revoke(session, Credential.user_id == user.id)
        return Account.model_validate(user)
