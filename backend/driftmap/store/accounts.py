"""People, and the secrets that stand for them: sessions, API tokens and invitations."""

import hashlib
import secrets
import unicodedata
from datetime import datetime, timedelta
from typing import Literal
from urllib.parse import urlencode

from sqlalchemy import ColumnElement, ForeignKey, String, delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from driftmap.core.errors import ConflictError, InputError, NotFoundError
from driftmap.store.base import Base, new_id, now

Role = Literal["viewer", "member", "administrator"]
AccountStatus = Literal["built-in", "invited", "reset", "active", "disabled"]
CredentialKind = Literal["session", "token", "invitation"]

# The account that the server's own token (DRIFTMAP_TOKEN) acts as. It has no password.
BUILT_IN_ADMINISTRATOR = "admin"
RESET = ""  # in place of a password's hash, from a reset until the person chooses another
JOINERS = "\u200c\u200d"  # part of the spelling in Persian and in Indic scripts
# Keyboards and phones differ in which of these they type.
PLAIN_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc", "'") | dict.fromkeys("\u2010\u2013", "-") | dict.fromkeys(JOINERS, "")
)
LIFETIMES = {"session": timedelta(days=30), "invitation": timedelta(days=7)}


class User(Base):
    """A person. Accounts are disabled, never deleted, so their work keeps its owner."""

    __tablename__ = "users"

    id: Mapped[str] = mapped_column(String(32), primary_key=True, default=new_id)
    name: Mapped[str]
    login: Mapped[str] = mapped_column(unique=True)  # see login_of
    role: Mapped[Role] = mapped_column(String(16))
    password_hash: Mapped[str | None]
    disabled: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def status(self) -> AccountStatus:
        if self.id == BUILT_IN_ADMINISTRATOR:
            return "built-in"
        if self.disabled:
            return "disabled"
        return (
            "invited" if self.password_hash is None else "reset" if self.password_hash == RESET else "active"
        )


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


def login_of(name: str) -> str:
    """What is the same for all the ways to type a name: letter case, spacing, accents' codes, apostrophes."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().translate(PLAIN_PUNCTUATION).split())


def checked_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    for character in name:
        if unicodedata.category(character)[0] not in "LMNP" and character not in f" +{JOINERS}":
            raise InputError(
                f"A name holds letters, digits, spaces and punctuation. Leave out {character!r}.", "name"
            )
    if not any(map(str.isalnum, name)):
        raise InputError("A name needs at least one letter or digit.", "name")
    return name


def find_user(session: Session, name: str) -> User | None:
    # The logins that release 0.1.0 stored are only case-folded.
    users = (select(User).filter_by(login=login) for login in (name.strip().casefold(), login_of(name)))
    return next(filter(None, map(session.scalar, users)), None)


def get_user(session: Session, user_id: str, lock: bool = False) -> User:
    if user := session.get(User, user_id, with_for_update={"key_share": True} if lock else None):
        return user
    raise NotFoundError(f"No account has the id {user_id!r}. GET /api/v1/users lists them.")


def add_user(session: Session, name: str, role: Role, user_id: str | None = None) -> User:
    user = User(id=user_id or new_id(), name=name, login=login_of(name), role=role)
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


def invite(session: Session, user: User, revoke_tokens: bool = False) -> tuple[Credential, str]:
    """A single-use secret with which a person sets their password. It replaces any earlier one.

    For someone who has joined this is a reset: their password and sessions end at once.
    """
    refuse_built_in(user)
    if user.disabled:
        raise ConflictError(f"The account of {user.name} is disabled. Enable it first.")
    if user.password_hash:
        user.password_hash = RESET
    ended = ("invitation", "session", "token") if revoke_tokens else ("invitation", "session")
    revoke(session, Credential.user_id == user.id, Credential.kind.in_(ended))
    return issue(session, user.id, "invitation")


def set_password(session: Session, user_id: str, password_hash: str) -> None:
    get_user(session, user_id).password_hash = password_hash
    revoke(session, Credential.user_id == user_id, Credential.kind != "token")


def invitation_link(base_url: str, secret: str) -> str:
    # In the fragment, which browsers never send, so the secret reaches no proxy's log.
    return f"{base_url.rstrip('/')}/#/join?{urlencode({'invitation': secret})}"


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
