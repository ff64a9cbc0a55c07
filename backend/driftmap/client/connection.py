"""Finding a server, and turning its answers into values or errors."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from driftmap.core.errors import ConflictError, DriftmapError, InputError, LimitError, NotFoundError
from driftmap.core.files import written_aside
from driftmap.store.local_server import find_local_server
from driftmap.store.settings import load_settings

ERRORS = {404: NotFoundError, 409: ConflictError, 413: LimitError, 422: InputError}


class ServerUnavailableError(DriftmapError):
    """The server cannot be reached, or cannot serve for the moment."""


def locate(url: str | None, token: str | None, data_dir: Path | None) -> tuple[str, str]:
    """The address and token: as given, else from the environment, else those of the local server."""
    settings = load_settings(data_dir)
    local = find_local_server(settings.data_dir)
    url = url or os.environ.get("DRIFTMAP_URL") or (local.url if local else None)
    if url is None:
        raise DriftmapError(
            f"No server has run on {settings.data_dir}. Start one with `driftmap serve`, "
            "or name one in DRIFTMAP_URL and your token in DRIFTMAP_TOKEN.",
            "url",
        )
    address, _, linked_token = url.partition("/?token=")
    address = address.rstrip("/")
    if not address.startswith(("http://", "https://")):
        raise InputError(f"The address {address!r} must start with http:// or https://.", "url")
    # The local server's token goes to that server alone.
    is_local = local and address.replace("//localhost:", "//127.0.0.1:") == local.url
    token = token or linked_token or settings.token or (local.token if local and is_local else None)
    if not token:
        raise DriftmapError(
            f"{address} needs a token. Make one on its Account page, and put it in DRIFTMAP_TOKEN.", "token"
        )
    return address, token


class Connection:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self._http = httpx.Client(
            base_url=f"{url}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(600, connect=10),
            verify=httpx.create_ssl_context(),  # by SSL_CERT_FILE, if a lab has its own authority
            # A lab's proxy cannot reach this machine's loopback, and must not see its token.
            trust_env=httpx.URL(url).host not in ("127.0.0.1", "localhost", "::1"),
        )

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **arguments: Any) -> Any:
        """The JSON answer of any route under ``/api/v1``. Takes the keyword arguments of httpx."""
        with self._answer(method, path, **arguments) as answer:
            return answer.json() if answer.read() else None

    def download(self, path: str, target: str | os.PathLike[str], /, **query: Any) -> None:
        """Stream the answer of a route into a file."""
        with (
            self._answer("GET", path, params=query) as answer,
            written_aside(target) as temporary,
            temporary.open("wb") as file,
        ):
            file.writelines(answer.iter_bytes())

    @contextmanager
    def _answer(
        self, method: str, path: str, params: dict[str, Any] | None = None, **arguments: Any
    ) -> Iterator[httpx.Response]:
        query = {name: value for name, value in (params or {}).items() if value is not None}
        try:
            with self._http.stream(method, path, params=query, **arguments) as answer:
                if not answer.is_success:
                    raise self._error(answer)
                yield answer
        except httpx.TransportError as error:
            raise ServerUnavailableError(
                f"{self.url} cannot be reached ({error}). Check the address, and that the server is running."
            ) from None

    def _error(self, answer: httpx.Response) -> DriftmapError:
        kind = ServerUnavailableError if answer.status_code in (502, 503, 504) else DriftmapError
        if answer.headers.get("content-type") != "application/problem+json":
            return kind(f"{self.url} answered {answer.status_code} {answer.reason_phrase}.")
        answer.read()
        problem = answer.json()
        return ERRORS.get(answer.status_code, kind)(problem["detail"], problem["field"])
