"""How much one person may queue and store.

A computation that several jobs share counts for the owner of the oldest, so joining it costs nothing.
"""

from pydantic import BaseModel, Field
from rich.filesize import decimal
from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from driftmap.core import limits
from driftmap.core.errors import LimitError
from driftmap.store.accounts import User
from driftmap.store.models import ACTIVE, Computation, DatasetRow, JobRow
from driftmap.store.settings import Settings


class Usage(BaseModel):
    jobs: int = Field(description="Queued or running.")
    max_jobs: int
    imports: int = Field(description="Datasets still importing.")
    max_imports: int
    storage: int = Field(description="Bytes of uploads, datasets and results, and of results to come.")
    max_storage: int

    def refusal(self, jobs: int = 0, imports: int = 0, size: int = 0) -> str | None:
        """Why this much more cannot be added, if it cannot."""
        if jobs and self.jobs + jobs > self.max_jobs:
            return (
                f"You have {self.jobs:,} jobs queued or running, this adds {jobs:,}, and one person may have "
                f"{self.max_jobs:,}. Wait for some or cancel them, or have DRIFTMAP_MAX_JOBS raised."
            )
        if imports and self.imports + imports > self.max_imports:
            return f"You have {self.imports} datasets importing, which is one person's limit. Wait for some."
        if (jobs or imports) and self.storage + size > self.max_storage:
            added = f", this adds about {decimal(size)}" if size else ""
            return (
                f"Your datasets and results take {decimal(self.storage)}{added}, and one person may store "
                f"{decimal(self.max_storage)}. Delete some, or have DRIFTMAP_MAX_STORAGE raised."
            )
        return None


def usage(session: Session, settings: Settings, owner_id: str) -> Usage:
    of_computation = select(JobRow.owner_id).filter_by(computation_id=Computation.id).correlate(Computation)
    first_owner = of_computation.order_by(JobRow.created_at, JobRow.id).limit(1).scalar_subquery()
    is_active = Computation.status.in_(ACTIVE)
    jobs, results = session.execute(
        select(
            func.count(case((is_active, 1))),
            func.sum(case((is_active, Computation.expected_size), else_=Computation.size)),
        ).where(
            Computation.id.in_(select(JobRow.computation_id).filter_by(owner_id=owner_id)),
            first_owner == owner_id,
        )
    ).one()
    columns = DatasetRow.status, DatasetRow.size, DatasetRow.upload_id, DatasetRow.originals
    datasets = session.execute(select(*columns).filter_by(owner_id=owner_id)).all()
    uploads = {each.upload_id: sum(each.originals.values()) for each in datasets if each.upload_id}
    return Usage(
        jobs=jobs,
        max_jobs=settings.max_jobs,
        imports=sum(each.status == "importing" for each in datasets),
        max_imports=limits.MAX_IMPORTS_PER_PERSON,
        storage=int(results or 0) + sum(each.size for each in datasets) + sum(uploads.values()),
        max_storage=settings.max_storage,
    )


def require(session: Session, settings: Settings, owner_id: str | None, **added: int) -> None:
    """Refuse what would take a person past a limit. Their other requests wait until the transaction ends."""
    if owner_id is None or not any(added.values()):
        return
    session.get(User, owner_id, with_for_update={"key_share": True})
    if refusal := usage(session, settings, owner_id).refusal(**added):
        raise LimitError(refusal)
