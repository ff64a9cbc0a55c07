"""Receiving a multipart upload straight into the data folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pathvalidate import sanitize_filename
from pydantic import ByteSize
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from driftmap.core import limits
from driftmap.core.errors import InputError, LimitError
from driftmap.store.folders import require_room, sync

BATCH_BYTES = 2**22
USAGE = "Send multipart/form-data with one part named files for each file."


@dataclass
class Upload:
    folder: Path
    files: dict[str, int] = field(default_factory=dict)
    """Each file's size, by its path within the folder."""
    fields: dict[str, str] = field(default_factory=dict)
    whole: bool = False

    def keep_field(self, part: Field) -> None:
        self.fields[_text(part.field_name)] = _text(part.value)

    def keep_file(self, part: File) -> None:
        count, cure = len(self.files) + 1, "Use `driftmap import`."
        limits.require_at_most(count, limits.MAX_UPLOADED_FILES, "Files in the upload", cure, "files")
        if part.in_memory:
            part.flush_to_disk()
        part.close()
        name = sanitize_filename(PureWindowsPath(_text(part.file_name)).name, "_", max_len=200).lstrip(".")
        # A folder each, because downloads often share a name and the readers take it as evidence.
        relative = Path(str(len(self.files)), name or "file")
        (self.folder / relative.parent).mkdir()
        kept = Path(os.fsdecode(part.actual_file_name or b"")).rename(self.folder / relative)
        kept.chmod(self.folder.stat().st_mode & 0o666)
        self.files[str(relative)] = part.size

    def end(self) -> None:
        self.whole = True

    def make_durable(self) -> None:
        for path in (*self.folder.rglob("*"), self.folder, self.folder.parent):
            sync(path)


async def receive(request: Request, folder: Path, limit: int) -> Upload:
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data":
        raise InputError(USAGE, "files")
    announced = int(request.headers.get("content-length", 0))
    _check_size(announced, limit)
    require_room(folder.parent, announced)
    folder.mkdir()
    upload, batch = Upload(folder), bytearray()
    config = {
        "UPLOAD_DIR": str(folder),
        "UPLOAD_DELETE_TMP": False,
        "MAX_FIELDS": 20,
        "MAX_FIELD_SIZE": 2**16,
    }
    try:
        parser = FormParser(
            kind.decode(),
            upload.keep_field,
            upload.keep_file,
            upload.end,
            parameters.get(b"boundary"),
            None,
            config,
        )
        async for chunk in request.stream():
            batch += chunk
            _check_size(parser.bytes_received + len(batch), limit)
            if len(batch) >= BATCH_BYTES or not chunk:
                await run_in_threadpool(parser.write, bytes(batch))
                batch.clear()
    except FormParserError as error:
        require_room(folder, 1)
        raise InputError(f"The upload cannot be read: {error} {USAGE}", "files") from None
    if not (upload.whole and upload.files):
        raise InputError(
            f"The upload {'holds no file' if upload.whole else 'is cut short'}. {USAGE}", "files"
        )
    await run_in_threadpool(upload.make_durable)
    return upload


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise LimitError(
            f"An upload may be at most {ByteSize(limit).human_readable(separator=' ')}. Put the files on the "
            "server's disk and use `driftmap import`, or raise DRIFTMAP_MAX_UPLOAD.",
            "files",
        )


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")
