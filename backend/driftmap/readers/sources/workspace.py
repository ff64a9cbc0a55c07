"""What one opened dataset holds on to: unpacked archives, open files and recently decoded blocks."""

import weakref
from contextlib import ExitStack
from pathlib import Path

from driftmap.core.files import scratch_folder
from driftmap.core.memo import Memo

CHUNK_CACHE_BYTES = 256 * 2**20
MOST_MESHES = 16
BYTES_PER_ENTRY = 2000  # its key and its array's header, which count where a block is one small GRIB message


class Workspace:
    """Every lazy reader holds a reference to this, so it is closed when the last of them is gone."""

    def __init__(self) -> None:
        self.chunks = Memo(CHUNK_CACHE_BYTES, lambda block: block.nbytes + BYTES_PER_ENTRY)
        self.variables_sharing_chunks = 2
        self.meshes = Memo(MOST_MESHES)  # so that a model's many files share one, and its search tree
        self.resources = ExitStack()
        self.resources.callback(self.chunks.clear)
        self.resources.callback(self.meshes.clear)
        weakref.finalize(self, self.resources.close)

    def new_folder(self) -> Path:
        return self.resources.enter_context(scratch_folder(prefix="driftmap-unpacked-"))

    def close(self) -> None:
        self.resources.close()
