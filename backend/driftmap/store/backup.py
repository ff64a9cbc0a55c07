"""A consistent copy of the database and the files, whichever database holds them.

A backup is laid out as an embedded installation's data folder, with SQLite for the rows. So the migrations
bring an old backup up to date, and restoring one is also the way from SQLite to PostgreSQL.
"""

import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from driftmap.core.analysis import Progress
from driftmap.core.errors import ConflictError, InputError, listed
from driftmap.core.files import PARTIAL_SUFFIX, written_aside
from driftmap.store.accounts import BUILT_IN_ADMINISTRATOR, User
from driftmap.store.base import Base
from driftmap.store.damage import fault_of
from driftmap.store.database import SQLITE_FILE
from driftmap.store.folders import require_room, sync
from driftmap.store.models import Computation, DatasetRow, JobRow, Shard, ViewRow, Worker
from driftmap.store.schema import open_store
from driftmap.store.settings import Settings
from driftmap.store.store import Store

ROWS_AT_A_TIME = 500
INCOMPLETE_NOTE = "INCOMPLETE.txt"
REBUILDING = "Open those datasets and jobs, which rebuilds what can be, and delete the others"
# The queue belongs to running processes. Unfinished work is queued afresh after a restore.
QUEUE_TABLES = (Shard.__table__, ViewRow.__table__, Worker.__table__)
TABLES = [table for table in Base.metadata.sorted_tables if table not in QUEUE_TABLES]


@dataclass(frozen=True)
class Contents:
    datasets: int
    jobs: int
    damaged: dict[Path, str]
    """What is wrong with each file that was left out."""


def back_up(store: Store, target: Path, progress: Progress, skip_damaged: bool = False) -> Contents:
    """Copy a store, which may be in use, to a new folder. A failure leaves nothing."""
    if target.exists():
        raise ConflictError(f"{target} already exists. Name a new folder for each backup.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(PARTIAL_SUFFIX, f".{target.name}.", target.parent) as aside:
        with _embedded_store(Path(aside)) as copy:
            damaged: dict[Path, str] = {}
            while True:
                with copy.write() as session:
                    _copy_rows(store, session)
                # A file may have been deleted or rebuilt since the snapshot, so one fault asks for another.
                files, damaged_before = _files_of(copy), damaged
                if skip_damaged or not (damaged := _faults(files, store.folders.root, copy.folders.root)):
                    damaged = _copy_files(files, store.folders.root, copy.folders.root, progress)
                if damaged.keys() <= damaged_before.keys():
                    break
            if damaged and not skip_damaged:
                raise _refusal("No backup was made", damaged, store.folders.root, REBUILDING)
            contents = _contents(copy, damaged)
        if damaged:
            lines = [
                "This backup lacks these files.",
                *(f"{file} {fault}" for file, fault in damaged.items()),
            ]
            (Path(aside) / INCOMPLETE_NOTE).write_text("\n".join(lines) + "\n", encoding="utf-8")
        for path in (*Path(aside).rglob("*"), Path(aside)):
            sync(path)
        Path(aside).rename(target)
    sync(target.parent)
    return contents


@contextmanager
def restoring(
    source: Path, store: Store, progress: Progress, skip_damaged: bool = False
) -> Iterator[tuple[Session, Contents]]:
    """Fill an empty store from a backup. Yields the transaction that adds the rows, before it commits.

    A failure leaves the store empty, so that the next restore can use it.
    """
    if not (source / SQLITE_FILE).is_file():
        raise InputError(f"{source} holds no {SQLITE_FILE}. Name a folder that `driftmap backup` made.")
    if (source / f"{SQLITE_FILE}-wal").exists():
        raise InputError(f"{source} is a data folder in use. Restore what `driftmap backup` makes from it.")
    _require_empty(store)
    root = store.folders.root
    with TemporaryDirectory() as scratch:
        # Migrations must not touch the backup.
        _require_sound(shutil.copyfile(source / SQLITE_FILE, Path(scratch) / SQLITE_FILE), source)
        with _embedded_store(Path(scratch)) as saved, _removed_on_failure(root, files := _files_of(saved)):
            if skip_damaged or not (damaged := _faults(files, source, root)):
                damaged = _copy_files(files, source, root, progress)
            if damaged and not skip_damaged:
                raise _refusal("Nothing was restored", damaged, source, "Use another backup")
            with store.write() as session:
                _require_empty(store)
                _copy_rows(saved, session)
                yield session, _contents(saved, damaged)


def _refusal(outcome: str, damaged: dict[Path, str], folder: Path, cure: str) -> ConflictError:
    faults = listed(f"{file} {fault}" for file, fault in damaged.items())
    return ConflictError(
        f"{outcome}, because files in {folder} are damaged: {faults}. "
        f"{cure}, or give --skip-damaged to go on without them."
    )


def _require_sound(database: Path, source: Path) -> None:
    try:
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("SELECT version_num FROM alembic_version")
            [fault] = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        fault = str(error)
    if fault != "ok":
        raise ConflictError(
            f"Nothing was restored, because {source / SQLITE_FILE} is damaged ({fault}). Use another backup."
        )


@contextmanager
def _removed_on_failure(root: Path, files: Iterable[Path]) -> Iterator[None]:
    """Unless the block ends well, remove those of these files and their folders that it made."""
    new = {root / path for file in files for path in (file, *file.parents) if not (root / path).exists()}
    try:
        yield
    except BaseException:
        for path in sorted(new, reverse=True):
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
        raise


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
    if people or _contents(store, {}).datasets:
        raise ConflictError(
            "This installation already has datasets or accounts, which a restore would lose. "
            "Restore into a new database and data folder, before the server's first start."
        )


def _contents(store: Store, damaged: dict[Path, str]) -> Contents:
    with store.read() as session:
        datasets, jobs = (
            session.scalars(select(func.count(table.id))).one() for table in (DatasetRow, JobRow)
        )
    return Contents(datasets, jobs, damaged)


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


def _files_of(store: Store) -> dict[Path, int]:
    """The size of each file that the rows name, by its path within the data folder."""
    folders = store.folders
    with store.read() as session:
        results = session.execute(select(Computation.id, Computation.size).filter_by(status="succeeded"))
        sizes = {folders.result(identifier): size for identifier, size in results}
        for dataset in session.scalars(select(DatasetRow)):
            if dataset.status == "ready":
                sizes[folders.dataset(dataset.id)] = dataset.size
            if dataset.upload_id:
                folder = folders.originals(dataset.upload_id)
                sizes |= {folder / name: size for name, size in dataset.originals.items()}
    return {path.relative_to(folders.root): sizes[path] for path in sorted(sizes)}


def _faults(files: dict[Path, int], source: Path, target: Path) -> dict[Path, str]:
    """What is wrong at the source with the files that the target does not have whole."""
    lacking = {file: size for file, size in files.items() if fault_of(target / file, size)}
    return {file: fault for file, size in lacking.items() if (fault := fault_of(source / file, size))}


def _copy_files(files: dict[Path, int], source: Path, target: Path, progress: Progress) -> dict[Path, str]:
    """Copy the whole files that the target lacks, and give the faults of the others."""
    damaged = {}
    for number, (file, size) in enumerate(files.items()):
        progress(number / len(files))
        if fault_of(target / file, size) and not fault_of(source / file, size):
            require_room(target, size)
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError), written_aside(target / file) as temporary:
                shutil.copyfile(source / file, temporary)
        if fault := fault_of(target / file, size):
            damaged[file] = fault_of(source / file, size) or fault
    return damaged
