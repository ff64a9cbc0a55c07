"""Where things are in the data folder."""

import errno
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

PERMANENT = ("originals", "datasets", "results")
# Left free, so that the database can still record that the disk is full.
RESERVED_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Folders:
    root: Path

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in (*PERMANENT, "work"):
            (self.root / name).mkdir(exist_ok=True)

    def originals(self, upload_id: str) -> Path:
        return self.root / "originals" / upload_id

    def dataset(self, dataset_id: str) -> Path:
        return self.root / "datasets" / f"{dataset_id}.nc"

    def result(self, computation_id: str) -> Path:
        return self.root / "results" / f"{computation_id}.nc"

    def views(self, computation_id: str = "") -> Path:
        """Cached answers, which can all be computed again."""
        return self.root / "views" / computation_id

    def broker(self) -> Path:
        return self.root / "broker"

    def work(self, identifier: str = "") -> Path:
        """An upload's, import's or computation's working files. While it exists, ``cleanup`` watches it."""
        return self.root / "work" / identifier


def require_room(folder: Path, needed: int) -> None:
    free = max(0, shutil.disk_usage(folder).free - RESERVED_BYTES)
    if free < needed:
        raise OSError(errno.ENOSPC, f"{needed / 1e6:,.1f} MB are needed and {free / 1e6:,.1f} MB are free")


def sync(path: Path) -> None:
    """Make a file's content, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(written: Path, final: Path) -> int:
    """Move a synced file from a work folder to its place, and give its size."""
    size = written.stat().st_size
    written.replace(final)
    sync(final.parent)
    return size
