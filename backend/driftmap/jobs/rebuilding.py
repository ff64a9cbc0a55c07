"""Making a damaged file again: a dataset's from its originals, and a result by running it again.

While that work waits or runs, the row's ``error`` names the damage. The file stays until it is replaced.
"""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from driftmap.core.errors import ConflictError, DriftmapError, listed
from driftmap.jobs import leases, lifecycle
from driftmap.store.damage import DamagedFileError, fault_of
from driftmap.store.models import ACTIVE, Computation, DatasetRow
from driftmap.store.store import Store, find

log = logging.getLogger(__name__)

FIGURES = ("maximum", "minimum", "mean")


def rebuild(store: Store, error: DamagedFileError) -> str:
    """Queue the work that replaces a damaged file, if it can be replaced. Gives the words for the user."""
    log.warning("%s", error.damage)
    if error.path == store.folders.dataset(error.path.stem):
        return rebuild_dataset(store, error.path.stem, error.damage)
    try:
        store.open_dataset(store.get(Computation, error.path.stem).dataset_id)
    except DamagedFileError as of_dataset:
        return f"{error.damage} {rebuild(store, of_dataset)}"
    with store.write() as session:
        computation = find(session, Computation, error.path.stem, lock=True)
        if computation.status == "succeeded":
            lifecycle.compute_again(session, computation, error.damage)
        return computation.error or str(error)


def rebuild_dataset(store: Store, dataset_id: str, damage: str, retry: bool = False) -> str:
    """Import a dataset again, under its own id. After one failure this is done only if asked to ``retry``."""
    with store.write() as session:
        dataset = find(session, DatasetRow, dataset_id, lock=True)
        if dataset.status == "ready" and (retry or not dataset.error):
            if lost := lost_originals(store, dataset):
                return f"{damage} {_cannot_rebuild(dataset, lost)}"
            dataset.status, dataset.progress = "importing", 0
            dataset.error = f"{damage} {dataset.name} is being rebuilt. Try again when it is ready."
            leases.enqueue(session, dataset.id, "import", dataset.owner_id, cost=dataset.size)
            for computation in _unfinished(session, dataset):
                leases.withdraw(session, [computation.id])
                computation.status = "queued"
        return dataset.error or damage


def lost_originals(store: Store, dataset: DatasetRow) -> str:
    """In words, the originals that are gone and the uploaded ones that are not whole."""
    if dataset.upload_id:
        folder = store.folders.originals(dataset.upload_id)
        faults = {name: fault_of(folder / name, size) for name, size in dataset.originals.items()}
    else:
        faults = {name: "is missing" for name in dataset.originals if not Path(name).exists()}
    return listed((f"the original {Path(name).name} {fault}" for name, fault in faults.items() if fault), 3)


def require_same_data(dataset: DatasetRow, columns: dict[str, Any]) -> None:
    """A dataset never changes, so an import that rebuilds one must find what the first one found."""
    # A generator's checksum covers the release too.
    if dataset.source != "synthetic" and columns["checksum"] != dataset.checksum:
        raise ConflictError("its originals have changed since it was imported")
    shapes = [(each["sizes"], each["start"], each["end"]) for each in (columns["outline"], dataset.outline)]
    if shapes[0] != shapes[1]:
        raise ConflictError("this release of Driftmap reads other times or cells from its originals")
    now, then = (
        np.array([[each[key] for key in FIGURES] for each in preview["variables"]], np.float64)
        for preview in (columns["preview"], dataset.preview or {})
    )
    if now.shape != then.shape or not np.allclose(
        now, then, 1e-5, 1e-6 * np.nan_to_num(abs(then[:, :1])), equal_nan=True
    ):
        raise ConflictError("this release of Driftmap reads other values from its originals")


def end_import(session: Session, dataset: DatasetRow, columns: dict[str, Any]) -> None:
    """Record an import's outcome, then start or fail the jobs that waited for it, such as the demo's."""
    if dataset.checksum and columns["status"] == "failed":
        # It stays ready, so that a file which is copied back from a backup is used at once.
        damaged = f"The stored file datasets/{dataset.id}.nc is damaged."
        columns = {"status": "ready", "error": f"{damaged} {_cannot_rebuild(dataset, columns['error'])}"}
    for name, value in ({"error": None} | columns).items():
        setattr(dataset, name, value)
    for computation in _unfinished(session, dataset):
        if dataset.error:
            lifecycle.end(session, computation, "failed", DriftmapError(dataset.error))
        else:
            lifecycle.start(session, computation, cost=0)


def _unfinished(session: Session, dataset: DatasetRow) -> list[Computation]:
    unfinished = select(Computation).filter_by(dataset_id=dataset.id).where(Computation.status.in_(ACTIVE))
    return list(session.scalars(unfinished.with_for_update()))


def _cannot_rebuild(dataset: DatasetRow, reason: str) -> str:
    return (
        f"{dataset.name} cannot be rebuilt: {reason.removesuffix('.')}. "
        "Check DRIFTMAP_DATA_DIR, copy the file back from a backup, or import the data again."
    )
