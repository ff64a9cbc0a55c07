"""Removing files that no row needs.

Whatever makes or deletes files for an id first makes its work folder, and only those ids are ever
examined. So a server that is pointed at the wrong database deletes no finished dataset or result.
"""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import time

from sqlalchemy import select

from driftmap.store.models import ACTIVE, Computation, DatasetRow
from driftmap.store.store import Store

# Uploads, and imports from the command line, have no row until they are whole.
ABANDONED_SECONDS = 3600


def clear(store: Store, identifier: str) -> None:
    """Remove the files of this id that are of no further use."""
    with store.read() as session:
        dataset = session.scalar(select(DatasetRow.status).where(DatasetRow.id == identifier))
        computation = session.scalar(select(Computation.status).where(Computation.id == identifier))
        uploaded = session.scalar(select(DatasetRow.id).where(DatasetRow.upload_id == identifier).limit(1))
    if dataset == "importing" or computation in ACTIVE:
        return
    if dataset != "ready":
        store.folders.dataset(identifier).unlink(missing_ok=True)
    if computation != "succeeded":
        store.folders.result(identifier).unlink(missing_ok=True)
        shutil.rmtree(store.folders.views(identifier), ignore_errors=True)
    if not uploaded:
        shutil.rmtree(store.folders.originals(identifier), ignore_errors=True)
    shutil.rmtree(store.folders.work(identifier), ignore_errors=True)


@contextmanager
def cleared_afterwards(
    store: Store, identifiers: Iterable[str] = ()
) -> Iterator[Callable[[Iterable[str]], None]]:
    """Clear these ids when the block ends. After a crash inside it, ``sweep`` does so.

    Yields a function that adds more ids.
    """
    watched = []

    def watch(more: Iterable[str]) -> None:
        for identifier in more:
            watched.append(identifier)
            with suppress(OSError):  # deleting must work on a full disk
                store.folders.work(identifier).mkdir(exist_ok=True)

    watch(identifiers)
    try:
        yield watch
    finally:
        for identifier in watched:
            clear(store, identifier)


def sweep(store: Store) -> None:
    """Clear what crashes have left."""
    for folder in list(store.folders.work().iterdir()):
        with store.read() as session:
            record = session.get(Computation, folder.name) or session.get(DatasetRow, folder.name)
        if record or _idle_seconds(folder, store.folders.originals(folder.name)) > ABANDONED_SECONDS:
            clear(store, folder.name)


def _idle_seconds(*folders: Path) -> float:
    try:
        paths = [path for folder in folders if folder.exists() for path in (folder, *folder.rglob("*"))]
        return time() - max((path.stat().st_mtime for path in paths), default=time())
    except FileNotFoundError:
        return 0
