"""From a job and a query to the part of its result that a route encodes. Slow views are kept."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import xarray as xr
from fastapi import Depends, Response
from fastapi.responses import StreamingResponse

from driftmap.api.dependencies import finished_job
from driftmap.api.encoders import Format, respond, stream
from driftmap.api.schemas.view_queries import MapQuery, Quantity, Subset, ViewQuery, When
from driftmap.axes.grid import require_grid
from driftmap.core.errors import InputError
from driftmap.core.memo import Memo
from driftmap.fields import FieldResult, views
from driftmap.fields.views.comparison import require_comparable
from driftmap.store.results import FinishedJob
from driftmap.store.store import Store
from driftmap.synthetic import true_coefficients

FieldJob = Annotated[FinishedJob, Depends(finished_job("field"))]
Kept = TypeVar("Kept")

KEPT_BYTES = 2**27
BYTES_PER_ENTRY = 2**14


_keep = Memo(KEPT_BYTES, lambda view: getattr(view, "nbytes", 0) + BYTES_PER_ENTRY)


def identity(job: FinishedJob | None) -> object:
    """What stands for a result in a key, without keeping it in memory."""
    return job and job.cached("identity", object)


def kept(job: FinishedJob, name: str, choices: dict[str, Any], make: Callable[[], Kept]) -> Kept:
    """What ``make`` gave last time for these choices. Requests that come while it runs wait for it."""
    return _keep((identity(job), name, *choices.items()), make)


def result_of(job: FinishedJob) -> FieldResult:
    return job.cached("field", lambda: FieldResult(job.result, job.inputs[0]))


def field_of(job: FinishedJob, query: ViewQuery) -> xr.DataArray:
    """The lazy field that a query's coefficient, period and box name."""
    quantity = query.part(Quantity)
    whole = job.cached(
        tuple(quantity.items()), lambda: views.field(result_of(job), **quantity, truth=true_coefficients)
    )
    return views.subset(whole, **query.part(Subset))


def other_job(store: Store, job: FinishedJob, identifier: str, query: ViewQuery) -> FinishedJob:
    """The job to subtract, once it is known to be comparable."""
    other = store.finished_job(identifier, "field")
    whole = query.model_copy(update=dict.fromkeys(Subset.model_fields))
    require_comparable(field_of(job, whole), field_of(other, whole))
    return other


def own_map(job: FinishedJob, query: MapQuery) -> xr.DataArray:
    """One job's map, with nothing subtracted."""
    if query.index is not None:  # it counts along the whole axis
        query = query.model_copy(update={"start": None, "end": None})
    field = field_of(job, query)
    if query.statistic == "trend":
        return kept(job, "map", query.part(Quantity, Subset, When), lambda: views.trend(field))
    if query.statistic or query.part_of_year:
        return kept(
            job, "map", query.part(Quantity, Subset, When), lambda: views.average(field, **query.part_of_year)
        )
    return views.frame(field, query.time, index=query.index)


def select_map(store: Store, job: FinishedJob, query: MapQuery) -> tuple[xr.DataArray, dict[str, Any]]:
    """The map that a query asks for, and what goes with it."""
    require_grid(result_of(job).data)
    other = other_job(store, job, query.minus, query) if query.minus else None
    first = own_map(job, query)
    single = "time" in first.coords
    index = int(result_of(job).time.values.searchsorted(first["time"].values)) if single else None
    about: dict[str, Any] = {"coefficient": query.coefficient, "index": index}
    if other is None:
        return first, about
    try:
        second = own_map(other, query.model_copy(update={"time": first.attrs["when"]} if single else {}))
    except InputError as error:
        raise InputError(f"In the job to subtract: {error}", error.field) from None
    about["comparison"] = views.compare(first, second)
    about["differing"] = differing(job, other)
    return views.difference(first, second, query.absolute), about


def differing(job: FinishedJob, other: FinishedJob) -> dict[str, tuple[Any, Any]]:
    datasets = (
        {"dataset": (job.dataset_name, other.dataset_name)} if job.dataset_id != other.dataset_id else {}
    )
    return views.differing(result_of(job), result_of(other)) | datasets


def provenance(job: FinishedJob) -> dict[str, Any]:
    """How the numbers were made, for a NetCDF file's attributes."""
    made = {name: job.result.attrs[name] for name in ("method", "parameters", "step", "driftmap_version")}
    return made | {
        "job": job.id,
        "dataset": job.dataset_name,
        "flux": job.flux,
        "input_checksum": job.input_checksum,
    }


def respond_with(
    job: FinishedJob, view: xr.Dataset | xr.DataArray, format: Format, *words: str, **extra: Any
) -> Response:
    """A view of a job. A download is named by ``words``, and a NetCDF file says how it was made."""
    return respond(view, format, title(job, *words), **extra, **provenance(job) if format == "nc" else {})


def stream_maps(job: FinishedJob, maps: xr.Dataset) -> StreamingResponse:
    return stream(maps.assign_attrs(provenance(job)), title(job), maps_name(job))


def maps_name(job: FinishedJob) -> str:
    return title(job, "synthetic maps" if job.synthetic else "maps")


def title(job: FinishedJob, *words: str) -> str:
    """A download's name."""
    return " ".join([job.dataset_name[:40], job.flux[:20], job.analysis.method, *words])
