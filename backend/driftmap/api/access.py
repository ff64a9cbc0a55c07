"""Who is asking, and what their role allows."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Annotated, get_args

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, ConfigDict

from driftmap.store import accounts
from driftmap.store.accounts import BUILT_IN_ADMINISTRATOR, Role
from driftmap.store.store import Store

ACCOUNT_HEADER = "Driftmap-Account"
ROLES: tuple[Role, ...] = get_args(Role)


class Person(BaseModel):
    model_config = ConfigDict(from_attributes=True, frozen=True)

    id: str
    name: str
    role: Role


SERVER_TOKEN_HOLDER = Person(id=BUILT_IN_ADMINISTRATOR, name=BUILT_IN_ADMINISTRATOR, role="administrator")

_bearer = HTTPBearer(auto_error=False, description="An API token, or the server's own token.")


def cookie_name(request: Request) -> str:
    # Browsers share cookies between the ports of a host, so two servers on one machine need two names.
    return f"driftmap_{request.url.port or 'session'}"


def set_cookie(request: Request, response: Response, secret: str) -> None:
    public_url = request.app.state.store.settings.public_url
    proxied_tls = public_url and public_url.scheme == "https" and public_url.host == request.url.hostname
    response.set_cookie(
        cookie_name(request),
        secret,
        max_age=int(accounts.LIFETIMES["session"].total_seconds()),
        httponly=True,
        samesite="lax",
        secure=bool(proxied_tls) or request.url.scheme == "https",
    )


def _look_up(store: Store, secret: str) -> Person | None:
    with store.read() as session:
        credential = accounts.find_credential(session, secret, "session", "token")
        return Person.model_validate(credential.user) if credential else None


async def identify(app: FastAPI, secret: str | None) -> Person | None:
    """The person whom a session's or a token's secret stands for."""
    if not secret:
        return None
    store: Store = app.state.store
    if store.settings.token and secrets.compare_digest(secret.encode(), store.settings.token.encode()):
        return SERVER_TOKEN_HOLDER
    return await run_in_threadpool(_look_up, store, secret)


async def viewer(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Person:
    """Anyone who is signed in."""
    secret = bearer.credentials if bearer else request.cookies.get(cookie_name(request))
    if person := await identify(request.app, secret):
        # A browser's tabs share one cookie, so a page says whom it shows, and never acts as someone else.
        if request.headers.get(ACCOUNT_HEADER, person.id) != person.id:
            raise HTTPException(409, f"This browser is now signed in as {person.name}, so nothing was done.")
        return person
    raise HTTPException(
        401,
        "No valid token was given. Sign in, open the link that `driftmap serve` printed, "
        "or send the header `Authorization: Bearer TOKEN`.",
        headers={"WWW-Authenticate": "Bearer"},
    )


Viewer = Annotated[Person, Depends(viewer)]


def _at_least(role: Role) -> Callable[[Person], Awaitable[Person]]:
    async def check(person: Viewer) -> Person:
        if ROLES.index(person.role) < ROLES.index(role):
            raise HTTPException(
                403, f"This needs the {role} role, and yours is {person.role}. Ask an administrator."
            )
        return person

    return check


Member = Annotated[Person, Depends(_at_least("member"))]
Administrator = Annotated[Person, Depends(_at_least("administrator"))]


def require_owner(person: Person, owner_id: str | None, what: str = "this") -> None:
    if person.role != "administrator" and person.id != owner_id:
        raise HTTPException(403, f"Only the owner or an administrator can change {what}. Ask one of them.")
