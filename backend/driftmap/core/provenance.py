"""The files that an array was read from, and what the reader assumed.

They are kept in its ``encoding``, which survives selection and loading, and is dropped by arithmetic.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import xarray as xr

KEY = "driftmap_source"


@dataclass(frozen=True, eq=False)
class Source:
    files: str
    assumptions: str
    """As JSON."""
    checksum: Callable[[], str | None]
    """It reads the files, so it waits until a result needs it. None if they have changed since."""

    def __deepcopy__(self, memo: object) -> "Source":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


def source_encoding(data: xr.DataArray) -> dict[str, Any]:
    """The encoding for a copy of ``data`` in another layout."""
    return {KEY: data.encoding[KEY]} if KEY in data.encoding else {}


@contextmanager
def recording(inputs: Sequence[xr.DataArray]) -> Iterator[dict[str, str]]:
    """Attributes that say what a result was made from. They are filled in by the end of the block."""
    record: dict[str, str] = {}
    sources = {data.encoding.get(KEY) for data in inputs}
    source: Source | None = sources.pop() if len(sources) == 1 else None
    if source is None:
        yield record
        return
    pool = ThreadPoolExecutor(1)
    hashing = pool.submit(source.checksum)
    pool.shutdown(wait=False)
    yield record
    found = {
        "input_files": source.files,
        "input_checksum": hashing.result(),
        "assumptions": source.assumptions,
    }
    record |= {name: text for name, text in found.items() if text}
