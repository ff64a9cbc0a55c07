"""Requests that wait for a worker's view. They hold no thread, and identical ones wait for one task."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, Literal

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from sqlalchemy import Row
from starlette.requests import ClientDisconnect

from driftmap.api.polling import poll_interval
from driftmap.jobs import views
from driftmap.jobs.broker import Broker
from driftmap.jobs.roster import why_unserved
from driftmap.jobs.supervisor import LONGEST_SILENCE_SECONDS
from driftmap.jobs.views import Asked, Outcome
from driftmap.store.store import Store


class ViewProgress(BaseModel):
    address: str = Field(description="The path and query that were asked for.")
    status: Literal["queued", "running"] = "queued"
    passes: int = Field(0, description="The passes over the data that it has begun.")
    progress: float = Field(0, description="Of the latest pass, from 0 to 1.")
    stalled: str | None = Field(None, description="Why no worker can take it, and the cure.")


@dataclass
class _Wait:
    asked: Asked
    ended: asyncio.Future[Outcome | Exception] = field(default_factory=asyncio.Future)
    addresses: list[str] = field(default_factory=list)
    """One for each request that waits."""
    state: dict[str, Any] = field(default_factory=dict)
    served_at: float = field(default_factory=monotonic)
    """When a worker was last known to take views."""


class WaitingRoom:
    """One task watches every view and alone changes their rows, so that asking and withdrawing never race."""

    def __init__(self, store: Store, broker: Broker) -> None:
        self.store, self.broker = store, broker
        # A server's own worker is sure to come back. A team's may not.
        self.patience = LONGEST_SILENCE_SECONDS if store.settings.embedded else store.settings.lease_seconds
        self._waits: dict[str, _Wait] = {}
        self._changed = asyncio.Event()
        self._watcher: asyncio.Task[None] | None = None

    async def answer(self, request: Request, asked: Asked) -> Response:
        wait = self._waits.setdefault(asked.key, _Wait(asked))
        address = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        wait.addresses.append(address)
        self._changed.set()
        if not self._watcher or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        gone: asyncio.Future[Any] = asyncio.create_task(_disconnection(request))
        try:
            await asyncio.wait([wait.ended, gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            gone.cancel()
            wait.addresses.remove(address)
        if not wait.ended.done():
            raise ClientDisconnect
        if isinstance(outcome := wait.ended.result(), Exception):
            raise outcome
        return self.respond(outcome)

    def respond(self, outcome: Outcome) -> Response:
        if "kind" in outcome:
            raise views.REFUSALS[outcome["kind"]](outcome["error"], outcome["field"])
        if "error" in outcome:
            raise HTTPException(500, outcome["error"])
        headers = outcome["headers"] | {"cache-control": "no-store"}  # or browsers would go by the file's age
        return FileResponse(self.store.folders.views() / outcome["file"], headers=headers)

    def progress(self, job_id: str) -> list[ViewProgress]:
        return [
            ViewProgress(address=address, **wait.state)
            for wait in self._waits.values()
            if wait.asked.job_id == job_id
            for address in dict.fromkeys(wait.addresses)
        ]

    async def _watch(self) -> None:
        changed_at = monotonic()
        while self._waits:
            self._changed.clear()
            left = [key for key, wait in self._waits.items() if not wait.addresses]
            self._waits = {key: wait for key, wait in self._waits.items() if wait.addresses}
            waits = list(self._waits.values())
            try:
                found, stalled = await run_in_threadpool(self._look, [wait.asked for wait in waits], left)
            except Exception as error:
                for wait in waits:
                    self._end(wait, error)
            else:
                for wait in waits:
                    self._update(wait, found.get(wait.asked.key), stalled)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), poll_interval(monotonic() - changed_at))
                changed_at = monotonic()

    def _look(self, wanted: list[Asked], left: Collection[str]) -> tuple[dict[str, Row[Any]], str | None]:
        """Bring the queue in line with what is wanted. Gives those views, and why none can run, if so."""
        found = views.look(self.store, [*left, *(asked.key for asked in wanted)])
        answered = {key for key, view in found.items() if views.is_whole(self.store, view)}
        failed = {key for key, view in found.items() if "error" in (view.outcome or {})}
        found = {key: view for key, view in found.items() if not view.outcome or key in answered | failed}
        withdrawn, missing = {*left, *failed} - answered, [each for each in wanted if each.key not in found]
        if withdrawn or missing:
            views.change(self.store, withdrawn, missing)
            self.broker.send_soon()
        is_moving = any(view.is_running or view.outcome for view in found.values())
        return found, None if is_moving else why_unserved(self.store, "views")

    def _update(self, wait: _Wait, view: Row[Any] | None, stalled: str | None) -> None:
        if view and view.outcome:
            return self._end(wait, view.outcome)
        wait.state = {"stalled": stalled}
        if view and view.is_running:
            wait.state = {"status": "running", "passes": view.passes, "progress": view.progress}
        if not stalled:
            wait.served_at = monotonic()
        elif monotonic() - wait.served_at > self.patience and not wait.ended.done():
            wait.ended.set_result(HTTPException(503, stalled))  # its requests leave, and so it is withdrawn
        return None

    def _end(self, wait: _Wait, outcome: Outcome | Exception) -> None:
        del self._waits[wait.asked.key]
        if not wait.ended.done():
            wait.ended.set_result(outcome)


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
