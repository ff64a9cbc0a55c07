"""Answering the moment that an import or a job ends."""

from asyncio import sleep
from time import monotonic
from typing import Annotated

from fastapi import Query
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from driftmap.core import limits
from driftmap.store.models import ACTIVE, Dataset, Job
from driftmap.store.store import Store

Wait = Annotated[
    float,
    Query(
        ge=0, le=limits.MAX_WAIT_SECONDS, description="Seconds to hold the answer back until the work ends."
    ),
]

SHORTEST_PAUSE = 0.015
LONGEST_PAUSE = 0.2


async def until_ended(store: Store, table: type[Dataset | Job], identifier: str, seconds: float) -> None:
    status = select(table.status).where(table.id == identifier)

    def is_active() -> bool:
        with store.engine.connect() as connection:
            return connection.scalar(status) in (*ACTIVE, "importing")

    began = monotonic()
    while (waited := monotonic() - began) < seconds and await run_in_threadpool(is_active):
        await sleep(min(max(SHORTEST_PAUSE, waited / 20), LONGEST_PAUSE, seconds - waited))
