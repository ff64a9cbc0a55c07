"""The router factory: every table and figure that a kind of result lists becomes a route.

A route starts its view in this process. If the view declares itself heavy, a worker computes it instead.
"""

from collections import defaultdict
from collections.abc import AsyncIterator
from typing import Annotated, Any

from anyio import CapacityLimiter, Semaphore, to_thread
from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.requests import ClientDisconnect

from driftmap.api import encoders
from driftmap.api.access import Viewer
from driftmap.api.answers import Route, routes_of
from driftmap.api.dependencies import StoreDep, WaitingRoomDep, finished_job
from driftmap.api.description import describe_result
from driftmap.api.schemas.results import PlotlyFigure, ResultDescription
from driftmap.api.schemas.tables import ANSWERS
from driftmap.core import effort
from driftmap.core.result import Result
from driftmap.jobs import views
from driftmap.store.results import FinishedJob

# These bound the memory that this process gives to views. Further requests wait their turn.
LIGHT_VIEWS_AT_ONCE = 8
LIGHT_VIEWS_EACH_AT_ONCE = 6
EXPORTS_EACH_AT_ONCE = 4

_light_threads = CapacityLimiter(LIGHT_VIEWS_AT_ONCE)
_light_views_of: dict[str, Semaphore] = defaultdict(lambda: Semaphore(LIGHT_VIEWS_EACH_AT_ONCE))
_exports_of: dict[str, Semaphore] = defaultdict(lambda: Semaphore(EXPORTS_EACH_AT_ONCE))


def result_router(kind: type[Result]) -> APIRouter:
    router = APIRouter(prefix="/jobs/{job_id}", tags=[f"Results: {kind.kind()}"])
    for name, route in routes_of(kind).items():
        path = f"{kind.path()}/{name}"
        router.add_api_route(
            path,
            _export(route) if route.view.streamed else _endpoint(route),
            name=f"get {kind.kind()} {name}",
            summary=path,
            description=route.view.description,
            **_documented(route),
        )
    if kind.description_route:

        @router.get(kind.description_route, name=f"describe {kind.kind()}", response_model=ResultDescription)
        def describe(job: Annotated[FinishedJob, Depends(finished_job(kind.kind()))]) -> Response:
            """What `/result` gives, for this kind of job."""
            return encoders.json_response(describe_result(job))

    return router


def _documented(route: Route) -> dict[str, Any]:
    if route.name.startswith("figures/"):
        return {"response_model": PlotlyFigure}
    model = (
        {"response_class": Response} if route.view.streamed else {"response_model": ANSWERS.get(route.name)}
    )
    return model | {"responses": encoders.responses(route.formats)}


def _endpoint(route: Route) -> Any:
    async def endpoint(
        job: Annotated[FinishedJob, Depends(finished_job(route.kind.kind()))],
        store: StoreDep,
        room: WaitingRoomDep,
        person: Viewer,
        request: Request,
        query: Annotated[route.query, Query()],  # type: ignore[name-defined]
    ) -> Response:
        def at_once() -> Response | views.Asked:
            try:
                with effort.only_light():
                    return route.answer(store, job, query)
            except effort.HeavyWork:
                asked = route.for_worker(store, job, query, person.id)
            outcome = views.cached(store, asked.key)
            return room.respond(outcome) if outcome else asked

        async with _light_views_of[person.id]:
            if await request.is_disconnected():
                raise ClientDisconnect
            answer = await to_thread.run_sync(at_once, limiter=_light_threads)
        return answer if isinstance(answer, Response) else await room.answer(request, answer)

    return endpoint


def _export(route: Route) -> Any:
    """An export may be larger than any cache, so it is computed here, block by block as it is taken."""

    def endpoint(
        job: Annotated[FinishedJob, Depends(finished_job(route.kind.kind()))],
        store: StoreDep,
        query: Annotated[route.query, Query()],  # type: ignore[name-defined]
        _: Annotated[None, Depends(_turn_to_export)],
    ) -> Response:
        return route.answer(store, job, query)

    return endpoint


async def _turn_to_export(person: Viewer) -> AsyncIterator[None]:
    async with _exports_of[person.id]:
        yield
