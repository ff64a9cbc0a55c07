"""Your own account and its API tokens."""

from fastapi import APIRouter
from sqlalchemy import ColumnElement, select

from driftmap.api.access import Person, Viewer
from driftmap.api.dependencies import StoreDep
from driftmap.api.schemas.accounts import NewToken, Token, TokenRequest
from driftmap.core.errors import NotFoundError
from driftmap.store import accounts
from driftmap.store.accounts import Credential

router = APIRouter(prefix="/me", tags=["Accounts"])


def _tokens_of(person: Person) -> ColumnElement[bool]:
    return (Credential.user_id == person.id) & (Credential.kind == "token")


@router.get("")
async def get_me(person: Viewer) -> Person:
    """Who the request's token or session stands for."""
    return person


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
