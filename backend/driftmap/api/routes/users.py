"""Administering people."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import Field, StringConstraints
from sqlalchemy import select
from sqlalchemy.orm import Session

from driftmap.api.access import Administrator
from driftmap.api.dependencies import StoreDep
from driftmap.api.schemas.common import Answer, Body, Change
from driftmap.core.errors import ConflictError
from driftmap.store import accounts
from driftmap.store.accounts import NAME_PATTERN, AccountStatus, Credential, Role, User

router = APIRouter(prefix="/users", tags=["Administration"])


class NewAccount(Body):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=64, pattern=NAME_PATTERN)] = (
        Field(description="What the person signs in with: letters, digits, spaces and . @ + ' -")
    )
    role: Role = "member"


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


def _invitation(session: Session, user: User, request: Request) -> Invitation:
    credential, secret = accounts.invite(session, user)
    base_url = request.app.state.store.settings.public_url or request.base_url
    link = accounts.invitation_link(str(base_url), user.name, secret)
    return Invitation(account=Account.model_validate(user), link=link, expires_at=credential.expires_at)


@router.get("")
def list_users(_: Administrator, store: StoreDep) -> list[Account]:
    """Every account."""
    with store.read() as session:
        return [Account.model_validate(user) for user in session.scalars(select(User).order_by(User.login))]


@router.post("", status_code=201)
def invite_user(body: NewAccount, _: Administrator, store: StoreDep, request: Request) -> Invitation:
    """Make an account, and the link with which its person sets a password."""
    with store.write() as session:
        return _invitation(session, accounts.add_user(session, body.name, body.role), request)


@router.post("/{user_id}/invitation", status_code=201)
def renew_invitation(user_id: str, _: Administrator, store: StoreDep, request: Request) -> Invitation:
    """A new link, for a lost invitation or a forgotten password."""
    with store.write() as session:
        return _invitation(session, accounts.get_user(session, user_id), request)


@router.patch("/{user_id}")
def change_user(user_id: str, body: AccountChange, person: Administrator, store: StoreDep) -> Account:
    """Change a role, or disable an account. Disabling revokes its sessions, tokens and invitation."""
    with store.write() as session:
        user = accounts.get_user(session, user_id)
        accounts.refuse_built_in(user)
        if user.id == person.id:
            raise ConflictError("You cannot demote or disable yourself. Ask another administrator.")
        body.apply_to(user)
        if user.disabled:
            accounts.revoke(session, Credential.user_id == user.id)
        return Account.model_validate(user)
