"""Writing a file so that it is either whole or absent, and leaving nothing else behind."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from driftmap.core.errors import InputError

PARTIAL_SUFFIX = ".partial"

_unfinished: set[Path] = set()


def require_folder(file: Path) -> None:
    if not file.parent.is_dir():
        raise InputError(f"The folder {file.parent} does not exist. Create it, or choose another.", "output")


@contextmanager
def written_aside(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path beside ``path`` to write. On success it is synced and renamed, on failure removed."""
    final = Path(path)
    require_folder(final)
    temporary = final.with_name(f".{final.name}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}")
    with _removed_after(temporary):
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(final)


@contextmanager
def scratch_folder(parent: Path | None = None, prefix: str = ".driftmap-") -> Iterator[Path]:
    """A private folder in ``parent``, or else in the system's temporary folder, for as long as this lasts."""
    folder = Path(parent or tempfile.gettempdir(), prefix + secrets.token_hex(8))
    with _removed_after(folder):
        folder.mkdir(0o700)
        yield folder


def remove_unfinished() -> None:
    """Remove all that ``written_aside`` and ``scratch_folder`` hold, for a process that must end at once."""
    for path in list(_unfinished):
        _remove(path)


@contextmanager
def _removed_after(path: Path) -> Iterator[None]:
    _unfinished.add(path)  # before it exists, so that no moment is left uncovered
    try:
        yield
    finally:
        _remove(path)
        _unfinished.remove(path)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
