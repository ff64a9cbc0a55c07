"""The database and the data folder, as one object that the API and the workers share."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

import xarray as xr
from sqlalchemy import Connection, Row, bindparam, select
from sqlalchemy.orm import Session, sessionmaker
from sqlalchemy.orm.interfaces import ORMOption

from driftmap.core.errors import ConflictError, InputError, NotFoundError
from driftmap.core.memo import Memo
from driftmap.registry import METHODS
from driftmap.store.damage import identity, require_whole
from driftmap.store.database import connect
from driftmap.store.folders import Folders
from driftmap.store.models import ACTIVE, Computation, DatasetRow, JobRow
from driftmap.store.netcdf import open_stored
from driftmap.store.results import FinishedJob
from driftmap.store.settings import Settings

TableRow = TypeVar("TableRow", DatasetRow, JobRow, Computation)

OPEN_DATASETS = 16
OPEN_JOBS = 12

_JOB_TO_OPEN = (
    select(JobRow.id, JobRow.name, JobRow.computation_id)
    .add_columns(Computation.status, Computation.kind, Computation.flux, Computation.method)
    .add_columns(Computation.resolved, Computation.input_checksum, Computation.dataset_id)
    .add_columns(Computation.size, Computation.error)
    .add_columns(DatasetRow.name.label("dataset_name"), DatasetRow.synthetic)
    .join(JobRow.computation)
    .join(Computation.dataset)
    .where(JobRow.id == bindparam("id"))
)


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folders = Folders(settings.data_dir)
        self.folders.create()
        self.engine = connect(settings)
        self._reader = sessionmaker(self.engine)
        self._writer = sessionmaker(self.engine.execution_options(writes=True), expire_on_commit=False)
        self._unsynced = self.engine.execution_options(writes=True, synced=False)
        # SQLite makes a second writer sleep and try again; a lock hands over at once.
        is_sqlite = self.engine.dialect.name == "sqlite"
        self._write_lock: AbstractContextManager[Any] = RLock() if is_sqlite else nullcontext()
        self._datasets = Memo(OPEN_DATASETS)
        self._jobs = Memo(OPEN_JOBS)

    def read(self) -> Session:
        """A session for queries, to use in a ``with`` block."""
        return self._reader()

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction, committed when its ``with`` block ends. On SQLite, one runs at a time."""
        with self._write_lock, self._writer.begin() as session:
            yield session

    @contextmanager
    def write_unsynced(self) -> Iterator[Connection]:
        """A transaction that a power cut may undo, for work that would simply be done again."""
        with self._write_lock, self._unsynced.begin() as connection:
            yield connection

    def get(self, table: type[TableRow], identifier: str) -> TableRow:
        """A row's own columns, as they are now."""
        with self.read() as session:
            return find(session, table, identifier)

    def open_dataset(self, dataset_id: str) -> xr.Dataset:
        require_ready(self.get(DatasetRow, dataset_id))
        return self.dataset_file(dataset_id)

    def dataset_file(self, dataset_id: str) -> xr.Dataset:
        """The working copy of a dataset that is known to be ready."""
        path = self.folders.dataset(dataset_id)
        return self._datasets(
            identity(path), lambda: open_stored(require_whole(path, self.get(DatasetRow, dataset_id).size))
        )

    def result_file(self, job_id: str) -> Path:
        """A succeeded job's file, which opens. It does not need the dataset's."""
        job = self._succeeded_job(job_id)
        path = require_whole(self.folders.result(job.computation_id), job.size)
        open_stored(path)
        return path

    def finished_job(self, job_id: str, *kinds: str) -> FinishedJob:
        """A succeeded job of one of these kinds, or of any if none is given."""
        job = self._succeeded_job(job_id, *kinds)
        files = map(identity, (self.folders.dataset(job.dataset_id), self.folders.result(job.computation_id)))
        return self._jobs((job.id, job.name, job.dataset_name, *files), lambda: self._open_job(job))

    def _succeeded_job(self, job_id: str, *kinds: str) -> Row[Any]:
        with self.engine.connect() as connection:
            job = connection.execute(_JOB_TO_OPEN, {"id": job_id}).first()
        if job is None:
            raise _unknown(JobRow, job_id)
        if kinds and job.kind not in kinds:
            raise InputError(
                f"Job {job_id} ran {job.method}, which gives a {job.kind} result. "
                f"This needs a job with a {' or '.join(kinds)} result."
            )
        if job.status != "succeeded":
            cure = (job.error or "Wait until it has succeeded.") if job.status in ACTIVE else "Run it again."
            raise ConflictError(f"Job {job_id} has no result: its status is {job.status}. {cure}")
        return job

    def _open_job(self, job: Row[Any]) -> FinishedJob:
        analysis = METHODS[job.resolved["method"]].parse(**job.resolved)
        dataset = self.dataset_file(job.dataset_id)
        return FinishedJob(
            id=job.id,
            name=job.name,
            computation_id=job.computation_id,
            flux=job.flux,
            kind=job.kind,
            dataset_id=job.dataset_id,
            dataset_name=job.dataset_name,
            input_checksum=job.input_checksum,
            assumptions=dataset.attrs.get("assumptions", "[]"),
            synthetic=job.synthetic,
            analysis=analysis,
            inputs=analysis.select(dataset, job.flux),
            table=open_stored(require_whole(self.folders.result(job.computation_id), job.size)),
        )


def find(
    session: Session, table: type[TableRow], identifier: str, *loads: ORMOption, lock: bool = False
) -> TableRow:
    """A row by its id. ``lock`` keeps others from changing it until the transaction ends."""
    record = session.get(
        table,
        identifier,
        options=loads,
        with_for_update={"key_share": True} if lock else None,
        populate_existing=lock,
    )
    if record is None:
        raise _unknown(table, identifier)
    return record


def require_ready(dataset: DatasetRow) -> DatasetRow:
    if dataset.status == "importing":
        raise ConflictError(
            dataset.error or f"{dataset.name} is still importing. Wait until it is ready.", "dataset"
        )
    if dataset.status == "failed":
        raise ConflictError(f"{dataset.name} could not be imported. {dataset.error}", "dataset")
    return dataset


def _unknown(table: type[TableRow], identifier: str) -> NotFoundError:
    noun = table.__tablename__.removesuffix("s")
    return NotFoundError(f"There is no {noun} {identifier!r}. Check the id; it may have been deleted.", noun)
