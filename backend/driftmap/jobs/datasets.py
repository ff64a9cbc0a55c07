"""Adding and deleting datasets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import delete as delete_rows
from sqlalchemy import select
from sqlalchemy.orm import Session

from driftmap import readers
from driftmap.core import limits
from driftmap.core.analysis import Progress
from driftmap.core.errors import ConflictError, InputError, NotFoundError
from driftmap.jobs import leases, quotas
from driftmap.jobs.conversion import convert
from driftmap.jobs.rebuilding import lost_originals
from driftmap.readers.options import names_a_dataset
from driftmap.store.base import new_id
from driftmap.store.cleanup import cleared_afterwards
from driftmap.store.database import batches
from driftmap.store.folders import publish
from driftmap.store.models import Computation, DatasetRow, JobRow
from driftmap.store.store import Store, find


def checked_options(store: Store, options: dict[str, Any]) -> dict[str, Any]:
    """The reading options as JSON. A dataset's id in ``regrid`` becomes its grid, which so outlives it."""
    if names_a_dataset(other_id := options.get("regrid")):
        try:
            other = store.get(DatasetRow, str(other_id))
        except NotFoundError as error:
            raise InputError(f"regrid takes degrees, or a dataset's id. {error}", "regrid") from None
        if other.status != "ready":
            raise InputError(f"{other.name} is not ready, so it has no grid to take yet.", "regrid")
        options = options | {"regrid": readers.as_regrid(store.dataset_file(other.id)) | {"name": other.name}}
    return readers.OpenOptions.parse(**options).model_dump(mode="json", exclude_unset=True)


def default_name(paths: Sequence[str]) -> str:
    first = min(Path(path).name for path in paths)[: limits.MAX_NAME_LENGTH - 20]
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1} more"


def sizes_on_server(paths: Sequence[Path]) -> dict[str, int]:
    """The size of each file or folder, by its absolute path."""
    for path in paths:
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"There is no file or folder {path} on the server. Check the path.", "paths")
    return {
        str(path.absolute()): sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
        for path in paths
    }


def enqueue(session: Session, dataset: DatasetRow) -> str:
    """Record a dataset and queue its import."""
    session.add(dataset)
    session.flush()
    leases.enqueue(session, dataset.id, "import", dataset.owner_id, cost=sum(dataset.originals.values()))
    return dataset.id


def require_quota(store: Store, owner_id: str, size: int) -> None:
    """Refuse an upload that is past its owner's limits before it is sent."""
    with store.write() as session:
        quotas.require(session, store.settings, owner_id, imports=1, size=size)


def add(store: Store, dataset: DatasetRow) -> str:
    """Queue a new dataset, if its owner's limits allow."""
    uploaded = sum(dataset.originals.values()) if dataset.upload_id else 0
    with store.write() as session:
        quotas.require(session, store.settings, dataset.owner_id, imports=1, size=uploaded)
        return enqueue(session, dataset)


def derive(store: Store, dataset_id: str, options: dict[str, Any], name: str | None, owner_id: str) -> str:
    """Queue a new dataset from the same originals."""
    options = checked_options(store, options)
    with store.write() as session:
        parent = find(session, DatasetRow, dataset_id, lock=True)
        if parent.source == "synthetic":
            raise ConflictError(
                "A generated dataset has no original files. Generate one with other parameters."
            )
        if lost := lost_originals(store, parent):
            raise ConflictError(f"{parent.name} cannot be read again: {lost}. Import the data anew.")
        quotas.require(session, store.settings, owner_id, imports=1)
        shared = {column: getattr(parent, column) for column in ("source", "upload_id", "originals")}
        return enqueue(
            session, DatasetRow(name=name or parent.name, owner_id=owner_id, options=options, **shared)
        )


def import_now(
    store: Store,
    paths: Sequence[Path],
    options: dict[str, Any],
    name: str | None,
    owner_id: str,
    progress: Progress,
) -> DatasetRow:
    """Import files on this machine in this process. They stay where they are. A failure leaves nothing."""
    if names_a_dataset(other := options.get("regrid")) and Path(str(other)).exists():
        options = options | {"regrid": readers.as_regrid(other)}
    originals, options, dataset_id = sizes_on_server(paths), checked_options(store, options), new_id()
    with cleared_afterwards(store, [dataset_id]):
        target = store.folders.work(dataset_id) / "dataset.nc"
        columns = convert(paths, options, target, progress)
        dataset = DatasetRow(
            id=dataset_id,
            name=name or default_name(list(originals)),
            owner_id=owner_id,
            source="server",
            originals=originals,
            options=options,
            status="ready",
            progress=1,
            size=publish(target, store.folders.dataset(dataset_id)),
            **columns,
        )
        with store.write() as session:
            session.add(dataset)
    return dataset


def delete(store: Store, dataset_id: str, confirmed_jobs: Sequence[str]) -> None:
    """Delete a dataset with the jobs that the user was told of. Files on the server's disk are left alone."""
    with cleared_afterwards(store) as watch, store.write() as session:
        dataset = find(session, DatasetRow, dataset_id, lock=True)
        computations = select(Computation.id).filter_by(dataset_id=dataset_id)
        subjects = [dataset.id, *session.scalars(computations.with_for_update())]
        on_dataset = JobRow.computation_id.in_(computations)
        job_ids = session.scalars(select(JobRow.id).where(on_dataset)).all()
        if not set(job_ids) <= set(confirmed_jobs):
            raise ConflictError(f"{dataset.name} has just gained a job. Look at its jobs, and try again.")
        watch([*subjects, *filter(None, [dataset.upload_id])])
        for batch in batches(subjects):
            leases.withdraw(session, batch)
        session.execute(delete_rows(JobRow).where(on_dataset))
        session.execute(delete_rows(Computation).filter_by(dataset_id=dataset_id))
        session.delete(dataset)
