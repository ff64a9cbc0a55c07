"""What datasets and jobs share: paging, searching, and answering the moment that the work ends."""

import json
from asyncio import sleep
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import itemgetter
from time import monotonic
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Query
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Row, Select, func, or_, select
from sqlalchemy.orm import Session, contains_eager

from driftmap.api.polling import poll_interval
from driftmap.api.schemas.common import JobOwner, Text
from driftmap.core import limits
from driftmap.store.accounts import User
from driftmap.store.models import ACTIVE, Computation, DatasetRow, JobRow
from driftmap.store.store import Store

Item = TypeVar("Item")
Table = type[DatasetRow | JobRow]
JobFacts = Row[str, str | None, str, int, int, str]


Wait = Annotated[
    float,
    Query(
        ge=0, le=limits.MAX_WAIT_SECONDS, description="Seconds to hold the answer back until the work ends."
    ),
]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int = Field(description="How many match, over all pages.")
    limit: int
    offset: int


class ListQuery(BaseModel):
    q: Text = Field("", max_length=200, description="Words that must all occur, in any letter case.")
    owner: Text | None = Field(None, description="The owner's id.")
    limit: int = Field(50, ge=1, le=limits.MAX_PAGE_ITEMS)
    offset: int = Field(0, ge=0, le=10**9)
    status: list[Any]

    def page(self, session: Session, table: Table, rows: Select[Any], *searched: Any) -> dict[str, Any]:
        """The fields of a ``Page`` of those ``rows`` that match, newest first, with rows for its items."""
        rows = rows.outerjoin(table.owner).options(contains_eager(table.owner))
        texts = [func.lower(column) for column in (table.id, table.name, table.note, User.name, *searched)]
        for word in self.q.lower().split():
            spellings = {word, json.dumps(word, ensure_ascii=False)[1:-1]}  # tags are stored as JSON
            found = (text.contains(spelling, autoescape=True) for text in texts for spelling in spellings)
            rows = rows.where(or_(*found))
        rows = rows.where(*equal_where_given((table.owner_id, self.owner)))
        if self.status:
            rows = rows.where(table.status.in_(self.status))
        total = session.scalar(select(func.count()).select_from(rows.subquery()))
        rows = rows.order_by(table.created_at.desc(), table.id).limit(self.limit).offset(self.offset)
        items = session.scalars(rows).all()
        return {"items": items, "total": total, "limit": self.limit, "offset": self.offset}


def equal_where_given(*pairs: tuple[Any, str | None]) -> list[ColumnElement[bool]]:
    return [column == value for column, value in pairs if value is not None]


def job_facts(session: Session, chosen: ColumnElement[bool]) -> Sequence[JobFacts]:
    """Whose these jobs are, and what they store."""
    columns = JobRow.id, JobRow.owner_id, JobRow.computation_id, JobRow.shared_with, Computation.size
    jobs = select(*columns, User.name.label("owner_name")).join(JobRow.computation).outerjoin(JobRow.owner)
    return session.execute(jobs.where(chosen)).all()


def job_owners(jobs: Iterable[JobFacts]) -> list[JobOwner]:
    counts = Counter((job.owner_name or "Driftmap", job.owner_id) for job in jobs)
    return [
        JobOwner(id=key, name=name, jobs=counts[name, key]) for name, key in sorted(counts, key=itemgetter(0))
    ]


async def until_ended(store: Store, table: Table, identifier: str, seconds: float) -> None:
    status = select(table.status).where(table.id == identifier)

    def is_active() -> bool:
        with store.engine.connect() as connection:
            return connection.scalar(status) in (*ACTIVE, "importing")

    began = monotonic()
    while (waited := monotonic() - began) < seconds and await run_in_threadpool(is_active):
        await sleep(min(poll_interval(waited), seconds - waited))
