"""People, and the secrets that stand for them: sessions, API tokens and invitations."""

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Literal
from urllib.parse import urlencode

from sqlalchemy import ColumnElement, ForeignKey, String, delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from driftmap.core.errors import ConflictError, NotFoundError
from driftmap.store.base import Base, new_id, now

Role = Literal["viewer", "member", "administrator"]
AccountStatus = Literal["built-in", "invited", "active", "disabled"]
CredentialKind = Literal["session", "token", "invitation"]

# The account that the server's own token (DRIFTMAP_TOKEN) acts as. It has no password.
BUILT_IN_ADMINISTRATOR = "admin"
NAME_PATTERN = r"^\w([\w.@+' -]*\w)?$"
LIFETIMES = {"session": timedelta(days=30), "invitation": timedelta(days=7)}


class User(Base):
    """A person. Accounts are disabled, never deleted, so their work keeps its owner."""

    __tablename__ = "users"

    id: Mapped[str] = mapped_column(String(32), primary_key=True, default=new_id)
    name: Mapped[str]
    login: Mapped[str] = mapped_column(unique=True)  # the name, case-folded
    role: Mapped[Role] = mapped_column(String(16))
    password_hash: Mapped[str | None]
    disabled: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def status(self) -> AccountStatus:
        if self.id == BUILT_IN_ADMINISTRATOR:
            return "built-in"
        return "disabled" if self.disabled else "active" if self.password_hash else "invited"


class Credential(Base):
    """A secret's digest. The secret itself is shown once and never stored."""

    __tablename__ = "credentials"

    id: Mapped[str] = mapped_column(String(32), primary_key=True, default=new_id)
    digest: Mapped[str] = mapped_column(String(64), unique=True)
    kind: Mapped[CredentialKind] = mapped_column(String(16))
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"), index=True)
    label: Mapped[str] = mapped_column(default="")
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None]

    user: Mapped[User] = relationship(lazy="joined")


def _digest(secret: str) -> str:
    # A fast hash is enough: secrets are 256 random bits, unlike passwords.
    return hashlib.sha256(secret.encode()).hexdigest()


def find_user(session: Session, name: str) -> User | None:
    return session.scalar(select(User).where(User.login == name.strip().casefold()))


def get_user(session: Session, user_id: str) -> User:
    if user := session.get(User, user_id):
        return user
    raise NotFoundError(f"No account has the id {user_id!r}. GET /api/v1/users lists them.")


def add_user(session: Session, name: str, role: Role, user_id: str | None = None) -> User:
    user = User(id=user_id or new_id(), name=name, login=name.casefold(), role=role)
    session.add(user)
    try:
        session.flush()
    except IntegrityError:
        raise ConflictError(f"An account is already named {name!r}. Choose another name.", "name") from None
    return user


def ensure_built_in_administrator(session: Session) -> None:
    if session.get(User, BUILT_IN_ADMINISTRATOR) is None:
        add_user(session, BUILT_IN_ADMINISTRATOR, "administrator", BUILT_IN_ADMINISTRATOR)


def issue(session: Session, user_id: str, kind: CredentialKind, label: str = "") -> tuple[Credential, str]:
    """A new credential and its secret."""
    revoke(session, Credential.expires_at < now())
    secret = f"dm_{secrets.token_urlsafe(32)}"
    expires_at = now() + LIFETIMES[kind] if kind in LIFETIMES else None
    credential = Credential(
        digest=_digest(secret), kind=kind, user_id=user_id, label=label, expires_at=expires_at
    )
    session.add(credential)
    session.flush()
    return credential, secret


def invite(session: Session, user: User) -> tuple[Credential, str]:
    """A single-use secret with which a person sets their password. It replaces any earlier one."""
    refuse_built_in(user)
    if user.disabled:
        raise ConflictError(f"The account of {user.name} is disabled. Enable it first.")
    revoke(session, Credential.user_id == user.id, Credential.kind == "invitation")
    return issue(session, user.id, "invitation")


def set_password(session: Session, user_id: str, password_hash: str) -> None:
    get_user(session, user_id).password_hash = password_hash
    revoke(session, Credential.user_id == user_id, Credential.kind != "token")


def invitation_link(base_url: str, name: str, secret: str) -> str:
    # In the fragment, which browsers never send, so the secret reaches no proxy's log.
    return f"{base_url.rstrip('/')}/#/join?{urlencode({'name': name, 'invitation': secret})}"


def refuse_built_in(user: User) -> None:
    if user.id == BUILT_IN_ADMINISTRATOR:
        raise ConflictError(
            f"The {user.name!r} account stands for the server's own token and cannot be changed. "
            "Invite a personal account, or change DRIFTMAP_TOKEN."
        )


def find_credential(session: Session, secret: str, *kinds: CredentialKind) -> Credential | None:
    """The credential for a secret, unless it has expired or its account is disabled."""
    found = session.scalar(select(Credential).where(Credential.digest == _digest(secret)))
    if found is None or found.kind not in kinds or found.user.disabled:
        return None
    return None if found.expires_at and found.expires_at < now() else found


def revoke(session: Session, *conditions: ColumnElement[bool]) -> int:
    """Delete the matching credentials, and count them."""
    return session.connection().execute(delete(Credential).where(*conditions)).rowcount
