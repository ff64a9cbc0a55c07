"""The token and address that a server leaves in its data folder, readable by its user alone."""

import json
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path

from driftmap.core.files import written_aside


@dataclass(frozen=True)
class LocalServer:
    url: str
    token: str

    @property
    def link(self) -> str:
        return f"{self.url}/?token={self.token}"


def find_local_server(data_dir: Path) -> LocalServer | None:
    """The server that last started on this data folder. It may have stopped since."""
    try:
        return LocalServer(**json.loads((data_dir / "server.json").read_text()))
    except (FileNotFoundError, PermissionError):
        return None


def announce(data_dir: Path, server: LocalServer) -> None:
    text = json.dumps(asdict(server))
    if find_local_server(data_dir) != server:  # a server must be able to start again on a full disk
        _write_secret(data_dir / "server.json", text)


def kept_token(data_dir: Path) -> str:
    """The same at every start, so that bookmarks keep working. Deleting its file makes a new one."""
    path = data_dir / "token"
    if not path.exists():
        _write_secret(path, secrets.token_urlsafe(32))
    return path.read_text().strip()


def _write_secret(path: Path, text: str) -> None:
    with written_aside(path) as temporary:
        temporary.touch(mode=0o600)
        temporary.write_text(text)
