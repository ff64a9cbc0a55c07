"""Stored files that are missing, cut short or unreadable."""

from pathlib import Path

from driftmap.core.errors import ConflictError


class DamagedFileError(ConflictError):
    """A dataset's working copy or a result is not as it was written."""

    def __init__(self, path: Path, fault: str) -> None:
        self.path, self.damage = path, describe(path, fault)
        super().__init__(f"{self.damage} Re-run the job, which rebuilds the file where it can.")


def describe(path: Path, fault: str) -> str:
    return f"The stored file {path.parent.name}/{path.name} is damaged: it {fault}."


def fault_of(path: Path, size: int) -> str | None:
    """What is wrong with a file that was written with this many bytes, such as "is missing"."""
    try:
        found = path.stat().st_size
    except FileNotFoundError:
        return "is missing"
    if found < size:
        return f"is cut short, to {found:,} of its {size:,} bytes"
    return f"has {found:,} bytes where {size:,} were written" if found > size else None


def damage_of(path: Path, size: int) -> str | None:
    fault = fault_of(path, size)
    return fault and describe(path, fault)


def require_whole(path: Path, size: int) -> Path:
    if fault := fault_of(path, size):
        raise DamagedFileError(path, fault)
    return path


def identity(path: Path) -> tuple[object, ...]:
    """Changes when a file is cut, written to or replaced, so that no cache outlives it."""
    try:
        status = path.stat()
    except FileNotFoundError:
        raise DamagedFileError(path, "is missing") from None
    return path, status.st_ino, status.st_size, status.st_mtime_ns
