"""Unpacking, within limits and within one folder. Only plain files are written, never links."""

import bz2
import gzip
import lzma
import shutil
import tarfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO

from driftmap.core import limits
from driftmap.core.errors import InputError, LimitError

_STREAMS = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
ARCHIVES = {"zip", "tar", *_STREAMS}


class Unpacker:
    """Counts what it writes, so archives within archives share the limits of the outermost."""

    def __init__(self) -> None:
        self.members = self.written = self.packed = 0

    def unpack(self, archive: Path, kind: str, name: str, folder: Path, outermost: bool) -> None:
        self.packed += archive.stat().st_size if outermost else 0
        if kind == "zip":
            with zipfile.ZipFile(archive) as zipped:
                entries = [entry for entry in zipped.infolist() if not entry.is_dir()]
                self._allow(name, folder, len(entries), sum(entry.file_size for entry in entries))
                for entry in entries:
                    with zipped.open(entry) as source:
                        self._write(source, name, folder, entry.filename)
        elif kind == "tar":
            with tarfile.open(archive, "r:") as tar:
                for member in tar:
                    self._allow(name, folder, 1, member.size)
                    if member.isfile() and (content := tar.extractfile(member)):
                        self._write(content, name, folder, member.name)
                    elif not member.isdir():
                        raise InputError(f"{name} holds a link, {member.name}. Pack the file itself.")
        else:
            with _STREAMS[kind](archive, "rb") as stream:  # type: ignore[operator]
                self._write(stream, name, folder, archive.stem.lstrip(".") or "data")

    def _allow(self, name: str, folder: Path, members: int, size: int) -> None:
        cure = "Unpack it yourself, and open the files that you need."
        self.members += members
        limits.require_at_most(self.members, limits.MAX_FILES, f"Files in {name}", cure)
        in_proportion = max(limits.ALWAYS_UNPACKED_BYTES, limits.MAX_EXPANSION * self.packed)
        most = min(limits.MAX_UNPACKED_BYTES, in_proportion)
        limits.require_at_most(self.written + size, most, f"Bytes that {name} unpacks to", cure)
        if size > shutil.disk_usage(folder).free:
            raise LimitError(
                f"The temporary folder has no room to unpack {name}. Set TMPDIR to a larger one."
            )

    def _write(self, source: IO[bytes], name: str, folder: Path, member: str) -> None:
        inside = PurePosixPath(member.replace("\\", "/"))
        target = folder.joinpath(*inside.parts)
        if ".." in inside.parts or inside.is_absolute() or not target.is_relative_to(folder):
            raise InputError(
                f"{name} holds {member!r}, a path outside the archive. Pack it with plain names."
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():
            raise InputError(f"{name} holds two files named {member!r}. Rename one of them.")
        with target.open("xb") as output:
            while block := source.read(2**22):
                self._allow(name, folder, 0, len(block))
                self.written += output.write(block)
