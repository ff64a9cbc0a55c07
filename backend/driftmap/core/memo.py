"""The one cache: least recently used, and safe under threads."""

from collections.abc import Callable, Hashable
from threading import Condition
from typing import Any

from cachetools import LRUCache, cached

Memo = Callable[[Hashable, Callable[[], Any]], Any]


def memo(size: int, size_of: Callable[[Any], int] | None = None) -> Memo:
    """A cache, called with a key and a maker. Threads that want the same key share one making.

    ``size`` counts entries, unless ``size_of`` weighs them.
    """
    remember = cached(LRUCache(size, size_of), key=lambda key, make: key, condition=Condition())
    return remember(lambda key, make: make())
