"""What one opened dataset holds on to: unpacked archives, open files and recently decoded blocks."""

import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from numpy.typing import NDArray

CHUNK_CACHE_BYTES = 256 * 2**20


class BlockCache:
    """The arrays made last, up to a total size. Threads that want the same one make it once."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._entries: OrderedDict[Hashable, tuple[Future[NDArray[Any]], int]] = OrderedDict()
        self._held = 0
        self._lock = Lock()

    def get(self, key: Hashable, size: int, make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """The array for a key. It is shared, so the caller must not change it."""
        mine: Future[NDArray[Any]] = Future()
        with self._lock:
            future, _ = self._entries.setdefault(key, (mine, size))
            self._entries.move_to_end(key)
            self._held += size if future is mine else 0
            while self._held > self.capacity:
                self._held -= self._entries.popitem(last=False)[1][1]
        if future is mine:
            try:
                future.set_result(make())
            except BaseException as error:
                future.set_exception(error)
                self.clear()
        return future.result()

    def peek(self, key: Hashable) -> NDArray[Any] | None:
        entry = self._entries.get(key)
        return entry[0].result() if entry else None

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._held = 0


class Workspace:
    """Every function that reads lazily refers to this, so it is cleared when the last of them is gone."""

    def __init__(self) -> None:
        self.chunks = BlockCache(CHUNK_CACHE_BYTES)
        self.variables_sharing_chunks = 2
        self.resources = ExitStack()
        self.resources.callback(self.chunks.clear)
        weakref.finalize(self, self.resources.close)

    def new_folder(self) -> Path:
        return Path(self.resources.enter_context(TemporaryDirectory(prefix="driftmap-unpacked-")))

    def close(self) -> None:
        self.resources.close()
