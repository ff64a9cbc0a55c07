"""A consistent copy of the database and the files, whichever database holds them.

A backup is laid out as an embedded installation's data folder, with SQLite for the rows. So the migrations
bring an old backup up to date, and restoring one is also the way from SQLite to PostgreSQL.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from driftmap.core.analysis import Progress
from driftmap.core.errors import ConflictError, InputError
from driftmap.core.files import PARTIAL_SUFFIX, written_aside
from driftmap.store.accounts import BUILT_IN_ADMINISTRATOR, User
from driftmap.store.base import Base
from driftmap.store.database import SQLITE_FILE
from driftmap.store.folders import require_room, sync
from driftmap.store.models import Computation, DatasetRow, JobRow, Shard, ViewRow, Worker
from driftmap.store.schema import open_store
from driftmap.store.settings import Settings
from driftmap.store.store import Store

ROWS_AT_A_TIME = 500
# The queue belongs to running processes. Unfinished work is queued afresh after a restore.
PASSING = (Shard.__table__, ViewRow.__table__, Worker.__table__)
TABLES = [table for table in Base.metadata.sorted_tables if table not in PASSING]


@dataclass(frozen=True)
class Contents:
    datasets: int
    jobs: int
    missing: list[Path]
    """Files that a row names and that were not there to copy."""


def back_up(store: Store, target: Path, progress: Progress) -> Contents:
    """Copy a store, which may be in use, to a new folder."""
    if target.exists():
        raise ConflictError(f"{target} already exists. Name a new folder for each backup.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(PARTIAL_SUFFIX, f".{target.name}.", target.parent) as aside:
        with _embedded_store(Path(aside)) as copy:
            missing: list[Path] = []
            while True:
                with copy.write() as session:
                    _copy_rows(store, session)
                # Stored files never change, but one may have been deleted since the snapshot: take another.
                missing_before = missing
                missing = _copy_files(_files_of(copy), store.folders.root, copy.folders.root, progress)
                if set(missing) <= set(missing_before):
                    break
            contents = _contents(copy, missing)
        Path(aside).rename(target)
    sync(target.parent)
    return contents


@contextmanager
def restoring(source: Path, store: Store, progress: Progress) -> Iterator[tuple[Session, Contents]]:
    """Fill an empty store from a backup. Yields the transaction that adds the rows, before it commits."""
    if not (source / SQLITE_FILE).is_file():
        raise InputError(f"{source} holds no {SQLITE_FILE}. Name a folder that `driftmap backup` made.")
    if (source / f"{SQLITE_FILE}-wal").exists():
        raise InputError(f"{source} is a data folder in use. Restore what `driftmap backup` makes from it.")
    _require_empty(store)
    with TemporaryDirectory() as scratch:
        # Migrations must not touch the backup.
        shutil.copyfile(source / SQLITE_FILE, Path(scratch) / SQLITE_FILE)
        with _embedded_store(Path(scratch)) as saved:
            missing = _copy_files(_files_of(saved), source, store.folders.root, progress)
            with store.write() as session:
                _require_empty(store)
                _copy_rows(saved, session)
                yield session, _contents(saved, missing)


@contextmanager
def _embedded_store(folder: Path) -> Iterator[Store]:
    store = open_store(Settings(data_dir=folder, database_url=None))
    try:
        yield store
    finally:
        store.engine.dispose()


def _require_empty(store: Store) -> None:
    with store.read() as session:
        people = session.scalar(select(func.count()).where(User.id != BUILT_IN_ADMINISTRATOR))
    if people or _contents(store, []).datasets:
        raise ConflictError(
            "This installation already has datasets or accounts, which a restore would lose. "
            "Restore into a new database and data folder, before the server's first start."
        )


def _contents(store: Store, missing: list[Path]) -> Contents:
    with store.read() as session:
        datasets, jobs = (
            session.scalars(select(func.count(table.id))).one() for table in (DatasetRow, JobRow)
        )
    return Contents(datasets, jobs, missing)


def _copy_rows(source: Store, target: Session) -> None:
    """Replace the target's rows by one snapshot of the source's."""
    for table in reversed(TABLES):
        target.execute(delete(table))
    with source.engine.connect() as snapshot:
        if snapshot.dialect.name == "postgresql":  # a SQLite transaction is a snapshot already
            snapshot.execution_options(isolation_level="REPEATABLE READ")
        for table in TABLES:
            rows = snapshot.execute(select(table).execution_options(yield_per=ROWS_AT_A_TIME)).mappings()
            for batch in rows.partitions():
                target.execute(insert(table), [dict(row) for row in batch])


def _files_of(store: Store) -> list[Path]:
    """The files that the rows name, relative to the data folder."""
    folders = store.folders
    with store.read() as session:
        succeeded = session.scalars(select(Computation.id).filter_by(status="succeeded"))
        paths = set(map(folders.result, succeeded))
        for dataset in session.scalars(select(DatasetRow)):
            if dataset.status == "ready":
                paths.add(folders.dataset(dataset.id))
            if dataset.upload_id:
                paths.update(folders.originals(dataset.upload_id) / name for name in dataset.originals)
    return sorted(path.relative_to(folders.root) for path in paths)


def _copy_files(files: list[Path], source: Path, target: Path, progress: Progress) -> list[Path]:
    """Copy those that the target lacks, and give the ones that the source lacks too."""
    missing = []
    for number, file in enumerate(files):
        progress(number / len(files))
        if (target / file).exists():
            continue
        try:
            require_room(target, (source / file).stat().st_size)
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            with written_aside(target / file) as temporary:
                shutil.copyfile(source / file, temporary)
        except FileNotFoundError:
            missing.append(file)
    return missing
