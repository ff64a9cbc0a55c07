"""Every failure as an RFC 9457 problem, by one table."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, Field
from sqlalchemy.exc import DataError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from driftmap.core.errors import ConflictError, DriftmapError, InputError, LimitError, NotFoundError
from driftmap.core.refusals import refusal
from driftmap.jobs.failures import DATABASE_DOWN, NO_ROOM, explain, first_line
from driftmap.jobs.rebuilding import rebuild
from driftmap.store.damage import DamagedFileError

MEDIA_TYPE = "application/problem+json"

# Error -> status, and the words for one that has none of its own. The nearest base class counts.
STATUS: dict[type[Exception], tuple[int, str | None]] = {
    DriftmapError: (422, None),
    InputError: (422, None),
    LimitError: (413, None),
    NotFoundError: (404, None),
    ConflictError: (409, None),
    ClientDisconnect: (400, "The request broke off before its end. Send it again."),
    DataError: (422, "The request holds a character or number that cannot be stored. Remove it."),
    UnicodeEncodeError: (422, "The request holds text that is not valid Unicode. Correct it."),
    **dict.fromkeys(
        DATABASE_DOWN, (503, "The database is unreachable, or its disk is full. Try again in a moment.")
    ),
}

log = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and the cure.")
    field: str | None = Field(None, description="The option or parameter at fault, if one is.")


_DESCRIBED = {"content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request cannot be served as it is.", **_DESCRIBED},
}


def problem(
    status: int, detail: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    body = Problem.model_construct(title=HTTPStatus(status).phrase, status=status, detail=detail, field=field)
    return Response(json.dumps(dict(body)), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    for kind in STATUS:
        app.add_exception_handler(kind, _known)
    app.exception_handler(DamagedFileError)(_damaged)
    app.exception_handler(HTTPException)(_http)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(OSError)(_system)
    app.add_exception_handler(Exception, _unexpected)


async def _known(_: Request, error: Exception) -> Response:
    status, detail = next(STATUS[kind] for kind in type(error).__mro__ if kind in STATUS)
    if status >= 500:
        log.warning("The database cannot be reached: %s", first_line(error))
    return problem(status, detail or str(error), getattr(error, "field", None))


async def _damaged(request: Request, error: DamagedFileError) -> Response:
    """Whichever route meets a damaged file starts its rebuilding."""
    try:
        outcome = await run_in_threadpool(rebuild, request.app.state.store, error)
    except tuple(STATUS) as other:  # such as that the file went with its row
        return await _known(request, other)
    request.app.state.broker.send_soon()
    return problem(409, outcome)


async def _http(_: Request, error: HTTPException) -> Response:
    return problem(error.status_code, error.detail, headers=error.headers)


def _invalid(request: Request, error: RequestValidationError) -> Response:
    # A path starts with the part of the request. That of broken JSON goes on with a position, not a field.
    faults = [
        fault | {"loc": () if fault["type"] == "json_invalid" else fault["loc"][1:]}
        for fault in error.errors()
    ]
    refused = refusal(faults, _schema_of(request))
    return problem(422, str(refused), refused.field)


def _schema_of(request: Request) -> dict[str, Any]:
    """One schema for a route's parameters and its body."""
    described = get_openapi(title="Route", version="1", routes=[request.scope["route"]])
    operations = [each for path in described["paths"].values() for each in path.values()]
    parameters = {one["name"]: one["schema"] for each in operations for one in each.get("parameters", [])}
    bodies = [
        content["schema"]
        for each in operations
        for content in each.get("requestBody", {}).get("content", {}).values()
    ]
    return described | {"anyOf": [*bodies, {"type": "object", "properties": parameters}]}


async def _system(_: Request, error: OSError) -> Response:
    if error.errno not in NO_ROOM:
        raise error
    return problem(507, str(explain(error)))


async def _unexpected(_: Request, error: Exception) -> Response:
    return problem(
        500, "Driftmap met an unexpected error. Try again; if it returns, report it with the server's log."
    )
