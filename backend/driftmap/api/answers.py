"""From a request for a result's table or figure to its response, in the API or in a worker."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import xarray as xr
from pydantic import ConfigDict, Field, create_model
from starlette.responses import Response

from driftmap.api import encoders
from driftmap.core import result as results
from driftmap.core.errors import DriftmapError
from driftmap.core.result import JobId, Result, ResultView
from driftmap.jobs.views import Asked
from driftmap.registry import RESULTS
from driftmap.store.results import FinishedJob
from driftmap.store.store import Store

Encode = Callable[[FinishedJob, ResultView, Any], Response]


@dataclass(frozen=True)
class Route:
    """One address of a table or a figure."""

    kind: type[Result]
    name: str
    view: ResultView
    formats: tuple[str, ...]
    encode: Encode

    @cached_property
    def query(self) -> Any:
        return _spelled(self.kind, self.kind.query_of(self.view.query), self.formats)

    def answer(self, store: Store, job: FinishedJob, asked: results.Query) -> Response:
        with _in_own_words(self.kind):
            given = asked.model_copy(update=self._peers(store, asked, lambda peer: peer.result))
            return self.encode(job, self.view, given)

    def for_worker(self, store: Store, job: FinishedJob, asked: results.Query, person_id: str) -> Asked:
        query = asked.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        identity = [_identity(job), self.name, query, self._peers(store, asked, _identity)]
        key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
        return Asked(key, job.id, person_id, {"route": self.name, "query": query})

    def _peers(
        self, store: Store, asked: results.Query, take: Callable[[FinishedJob], Any]
    ) -> dict[str, Any]:
        """The query's values that name other jobs, with what ``take`` gives in the place of each id."""

        def opened(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(opened, value))
            return take(store.finished_job(value, self.kind.kind())) if isinstance(value, JobId) else value

        return {name: found for name, value in asked if (found := opened(value)) != value}


def routes_of(kind: type[Result]) -> dict[str, Route]:
    routes = []
    for name, view in kind.tables.items():
        if view.streamed:
            routes += [Route(kind, f"{name}.{format}", view, (format,), _stream) for format in view.formats]
        else:
            routes.append(Route(kind, name, view, view.formats, _encoder(kind, name)))
    routes += [Route(kind, f"figures/{name}", view, (), _draw) for name, view in kind.figures.items()]
    return {route.name: route for route in routes}


def compute(
    store: Store, job: FinishedJob, request: dict[str, Any]
) -> tuple[Mapping[str, str], bytes | memoryview]:
    """In a worker, the answer to what ``Route.for_worker`` asked."""
    route = _route(job.kind, request["route"])
    response = route.answer(store, job, route.query.model_validate(request["query"]))
    return response.headers, response.body


@cache
def _route(kind: str, name: str) -> Route:
    return routes_of(RESULTS[kind])[name]


def _identity(job: FinishedJob) -> list[str]:
    """All of a job that an answer depends on. Its names are in titles and legends."""
    return [job.id, job.computation_id, job.input_checksum, job.name, job.dataset_name]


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
        table = (job.result.for_csv(view, table) if query.format == "csv" else table).copy(deep=False)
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
