"""What route handlers ask for."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request

from driftmap.api.waiting import WaitingRoom
from driftmap.jobs.broker import Broker
from driftmap.store.results import FinishedJob
from driftmap.store.store import Store


async def _store(request: Request) -> Store:
    return request.app.state.store


async def _broker(request: Request) -> Broker:
    return request.app.state.broker


async def _waiting_room(request: Request) -> WaitingRoom:
    return request.app.state.waiting_room


StoreDep = Annotated[Store, Depends(_store)]
BrokerDep = Annotated[Broker, Depends(_broker)]
WaitingRoomDep = Annotated[WaitingRoom, Depends(_waiting_room)]


def finished_job(*kinds: str) -> Callable[[str, Store], FinishedJob]:
    """A dependency that opens the succeeded job in the path, if its result is of one of these kinds."""

    def dependency(job_id: str, store: StoreDep) -> FinishedJob:
        return store.finished_job(job_id, *kinds)

    return dependency
