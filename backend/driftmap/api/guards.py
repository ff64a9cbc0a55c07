"""What every request passes first: Host and Origin checks, a body limit, and the browser's policies."""

import secrets
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from driftmap.api.access import identify, set_cookie
from driftmap.api.errors import problem
from driftmap.core import limits
from driftmap.store.settings import Settings

LOOPBACK_HOSTS = {"localhost", "127.0.0.1", "::1"}
UPLOAD_ROUTE = ("POST", "/api/v1/datasets")  # streams to disk under its own limit

POLICIES = {
    # Plotly styles its charts inline, and exports them through data and blob URLs.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guards:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app = app
        self.limited_app = RequestBodyLimitMiddleware(app, limits.MAX_JSON_BYTES)
        self.hosts = LOOPBACK_HOSTS | set(settings.allowed_hosts.lower().replace(",", " ").split())
        self.public_authority = None
        if settings.public_url:
            public = urlsplit(str(settings.public_url))
            self.hosts.add(public.hostname or "")
            self.public_authority = public.netloc

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_policies(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(POLICIES)
            await send(message)

        request = Request(scope)
        answer = self._refusal(request) or await _sign_in_by_link(request)
        is_upload = (request.method, scope["path"]) == UPLOAD_ROUTE
        if not is_upload and int(request.headers.get("content-length", 0)) > limits.MAX_JSON_BYTES:
            answer = answer or problem(413, "The body is over 1 MiB. Send data as files to POST /datasets.")
        app = self.app if is_upload else self.limited_app
        return await (answer or app)(scope, receive, send_with_policies)

    def _refusal(self, request: Request) -> Response | None:
        # A page on another site can reach a loopback server under that site's own name (DNS rebinding).
        authority = request.headers.get("host", "").lower()
        if request.url.hostname not in self.hosts:
            return problem(
                400,
                f"This server does not answer to the name {authority!r}. "
                "Set DRIFTMAP_PUBLIC_URL to the address that people use, or add to DRIFTMAP_ALLOWED_HOSTS.",
            )
        origin = request.headers.get("origin")
        if origin and origin.lower().partition("://")[2] not in (authority, self.public_authority):
            return problem(
                403, f"Pages at {origin} may not use this server. Use its own dashboard or a client."
            )
        return None


async def _sign_in_by_link(request: Request) -> Response | None:
    """``/?token=`` moves the token into a cookie, and out of the address bar and the history."""
    secret = request.query_params.get("token") if request.scope["path"] == "/" else None
    if secret is None:
        return None
    secret = request.app.state.single_use_tokens.pop(secret, secret)
    if not await identify(request.app, secret):
        return RedirectResponse("/#/sign-in?link=invalid", 303)
    response = RedirectResponse("/", 303, headers={"Cache-Control": "no-store"})
    set_cookie(request, response, secret)
    return response


def single_use_token(app: FastAPI, token: str) -> str:
    """For the link that starts a browser, because other users of the machine can read a command line."""
    single_use = secrets.token_urlsafe(32)
    app.state.single_use_tokens[single_use] = token
    return single_use


def install(app: FastAPI, settings: Settings) -> None:
    app.state.single_use_tokens = {}
    app.add_middleware(Guards, settings=settings)
