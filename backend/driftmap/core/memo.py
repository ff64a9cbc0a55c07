"""The one cache: least recently used, and safe under threads."""

from collections.abc import Callable, Hashable
from threading import Condition
from typing import Any, TypeVar

from cachetools import LRUCache, cached

Value = TypeVar("Value")


class Memo:
    """Called with a key and a maker. Threads that want the same key share one making, and its value.

    ``capacity`` counts entries, unless ``size_of`` weighs them. ``release`` gets each value that is dropped.
    """

    def __init__(
        self,
        capacity: int,
        size_of: Callable[[Any], int] | None = None,
        release: Callable[[Any], object] = lambda value: None,
    ) -> None:
        self.capacity, self._entries, self._lock = capacity, _Entries(capacity, size_of), Condition()
        self._entries.release = release
        remember = cached(self._entries, key=lambda key, make: key, condition=self._lock)
        self._get = remember(lambda key, make: make())

    def __call__(self, key: Hashable, make: Callable[[], Value], size: int = 0) -> Value:
        """``size``, where it is known, is freed before making, so that memory stays within the capacity."""

        def make_with_room() -> Value:
            self._shrink(self.capacity - size)
            return make()

        return self._get(key, make_with_room)

    def peek(self, key: Hashable) -> Any:
        """The value if it is held, else None."""
        with self._lock:
            return self._entries.get(key)

    def clear(self) -> None:
        self._shrink(-1)

    def _shrink(self, size: int) -> None:
        with self._lock:
            while self._entries and self._entries.currsize > size:
                self._entries.popitem()


class _Entries(LRUCache[Hashable, Any]):
    release: Callable[[Any], object]

    def popitem(self) -> tuple[Hashable, Any]:
        key, value = super().popitem()
        self.release(value)
        return key, value
