"""The router factory: every table and figure that a kind of result lists becomes a route."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

import xarray as xr
from fastapi import APIRouter, Depends, Query, Response
from pydantic import ConfigDict, Field, create_model

from driftmap.api import encoders
from driftmap.api.dependencies import StoreDep, finished_job
from driftmap.api.description import describe_result
from driftmap.api.schemas.results import PlotlyFigure, ResultDescription
from driftmap.api.schemas.tables import ANSWERS
from driftmap.core import result as results
from driftmap.core.errors import DriftmapError
from driftmap.core.result import JobId, Result, ResultView
from driftmap.store.results import FinishedJob

Encode = Callable[[FinishedJob, ResultView, Any], Response]


def result_router(kind: type[Result]) -> APIRouter:
    router = APIRouter(prefix="/jobs/{job_id}", tags=[f"Results: {kind.kind()}"])

    def add(route: str, view: ResultView, query: type[results.Query], encode: Encode, **answer: Any) -> None:
        path = f"{kind.path()}/{route}"
        endpoint = _endpoint(kind, view, query, encode)
        name = f"get {kind.kind()} {route}"
        router.add_api_route(path, endpoint, name=name, summary=path, description=view.description, **answer)

    answer: dict[str, Any]
    for name, view in kind.tables.items():
        query = kind.query_of(view.query)
        if view.streamed:
            for format in view.formats:
                answer = {"response_class": Response, "responses": encoders.responses([format])}
                add(f"{name}.{format}", view, _spelled(kind, query, (format,)), _stream, **answer)
        else:
            answer = {"response_model": ANSWERS.get(name), "responses": encoders.responses(view.formats)}
            add(name, view, _spelled(kind, query, view.formats), _encoder(kind, name), **answer)
    for name, view in kind.figures.items():
        query = _spelled(kind, kind.query_of(view.query))
        add(f"figures/{name}", view, query, _draw, response_model=PlotlyFigure)
    if kind.description_route:

        @router.get(kind.description_route, name=f"describe {kind.kind()}", response_model=ResultDescription)
        def describe(job: Annotated[FinishedJob, Depends(finished_job(kind.kind()))]) -> Response:
            """What `/result` gives, for this kind of job."""
            return encoders.json_response(describe_result(job))

    return router


def _endpoint(kind: type[Result], view: ResultView, query: type[results.Query], encode: Encode) -> Any:
    def endpoint(
        job: Annotated[FinishedJob, Depends(finished_job(kind.kind()))],
        store: StoreDep,
        asked: Annotated[query, Query()],  # type: ignore[valid-type]
    ) -> Response:
        def opened(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(opened, value))
            return store.finished_job(value, kind.kind()).result if isinstance(value, JobId) else value

        with _in_own_words(kind):
            given: results.Query = asked
            given = given.model_copy(update={name: opened(value) for name, value in given})
            return encode(job, view, given)

    return endpoint


def _spelled(kind: type[Result], query: type[results.Query], formats: tuple[str, ...] = ()) -> Any:
    """A query with the kind's own names for its parameters, and a choice of formats."""
    fields: dict[str, Any] = {}
    if formats:
        described = (
            "binary: the JSON without `values`, then those as float32" if "binary" in formats else None
        )
        fields["format"] = (Literal[formats], Field(formats[0], description=described))
    config = ConfigDict(alias_generator=lambda name: kind.spelling.get(name, name))
    return create_model(query.__name__, __base__=query, __config__=config, **fields)


@contextmanager
def _in_own_words(kind: type[Result]) -> Iterator[None]:
    try:
        yield
    except DriftmapError as error:
        error.field = kind.spelling.get(str(error.field), error.field)
        raise


def _draw(job: FinishedJob, view: ResultView, query: Any) -> Response:
    return encoders.json_response(job.result.draw(view, query))


def _encoder(kind: type[Result], name: str) -> Encode:
    def encode(job: FinishedJob, view: ResultView, query: Any) -> Response:
        table = job.result.answer(view, query)
        if not view.formats:
            return encoders.json_response(table)
        download = view.download and view.download.format_map(table.attrs | {"job": job.name})
        table = (view.for_csv(table) if query.format == "csv" else table).copy(deep=False)
        if "quantity" in table.attrs:
            table.attrs[kind.spelling.get("quantity", "quantity")] = table.attrs.pop("quantity")
        words = [name, table.name if isinstance(table, xr.DataArray) else ""]
        words += [
            f"{axis} {float(table[axis]):g}"
            for axis in ("lat", "lon")
            if axis in table.coords and not table[axis].ndim
        ]
        title = download or _title(job, *words, table.attrs.get("when", ""))
        made = {name: value for name, value in job.provenance.items() if name not in table.attrs}
        return encoders.respond(table, query.format, title, **made if query.format == "nc" else {})

    return encode


def _stream(job: FinishedJob, view: ResultView, query: Any) -> Response:
    maps = job.result.answer(view, query)
    if query.format == "csv":
        return encoders.stream_csv(maps, _title(job, "maps"))
    return encoders.stream_nc(maps.assign_attrs(job.provenance), job.result.title, _title(job, "maps"))


def _title(job: FinishedJob, *words: Any) -> str:
    """A download's name."""
    return " ".join(
        str(word) for word in (job.dataset_name[:40], job.flux[:20], job.analysis.method, *words) if word
    )
