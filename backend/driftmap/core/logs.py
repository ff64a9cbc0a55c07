"""Logging for servers and workers, as text or one JSON object a line, with no secret in it."""

import logging
import re
from pathlib import Path
from typing import Literal

from pythonjsonlogger.json import JsonFormatter

HIDDEN = "[hidden]"
SECRETS = re.compile(
    r"""(?P<before>token=|bearer[ ]|://[^:/@\s]*:(?=[^@\s*]+@)) [^\s"'&@\\]+ | \bdm_[\w-]{20,}""",
    re.VERBOSE | re.IGNORECASE,
)
CHATTY = ("alembic", "celery", "kombu", "numba", "python_multipart", "h5py", "uvicorn.error")


class _Handler(logging.StreamHandler):  # type: ignore[type-arg]
    def __init__(self, token: str | None) -> None:
        super().__init__()
        self.token = token

    def format(self, record: logging.LogRecord) -> str:
        line = SECRETS.sub(lambda match: (match["before"] or "") + HIDDEN, super().format(record))
        return line.replace(self.token, HIDDEN) if self.token else line


def _describe_request(record: logging.LogRecord) -> bool:
    """Give uvicorn's line fields of its own, and drop its query, where a token can be spelt many ways."""
    if isinstance(record.args, tuple):
        client, method, target, version, status = record.args
        path = str(target).partition("?")[0]
        record.args = (client, method, path, version, status)
        record.__dict__.update(client=client, method=method, path=path, status=status)
    return True


def configure_logs(
    form: Literal["text", "json"], level: str, token: str | None = None, file: str | None = None
) -> None:
    handler = _Handler(token)
    if file:
        handler.setStream(Path(file).open("a"))  # noqa: SIM115
    if form == "json":
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(
            JsonFormatter(["levelname", "name", "message"], rename_fields=names, timestamp=True)
        )
    else:
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("uvicorn.access").addFilter(_describe_request)
    for name in CHATTY:
        logging.getLogger(name).setLevel(logging.WARNING)
