"""The ways to make a dataset: upload, the server's disk, other options, a generator."""

import os
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, Json, ValidationError

from driftmap import readers, synthetic
from driftmap.api import uploads
from driftmap.api.access import Administrator, Member
from driftmap.api.dependencies import BrokerDep, StoreDep
from driftmap.api.routes.datasets import Dataset, describe
from driftmap.api.schemas.common import Body, Name, RegistryEntry, Text, documented_as, with_each
from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.core.parameters import choose
from driftmap.core.refusals import refusal
from driftmap.jobs import datasets
from driftmap.jobs.broker import Broker
from driftmap.store.base import new_id
from driftmap.store.cleanup import cleared_afterwards
from driftmap.store.models import DatasetRow
from driftmap.store.store import Store

router = APIRouter(tags=["Datasets"])

UPLOAD_FORM = {
    "type": "object",
    "required": ["files"],
    "properties": {
        "files": {"type": "array", "items": {"type": "string", "format": "binary"}, "minItems": 1},
        "name": {"type": "string", "maxLength": limits.MAX_NAME_LENGTH},
        "options": {"type": "string", "description": "A JSON object, as for driftmap.open.", "default": "{}"},
    },
}


Options = Annotated[dict[str, Any], documented_as(readers.OpenOptions)]


class Derivation(Body):
    name: Name | None = None
    options: Options = Field({}, description="All the options, not only those that change.")


class ServerImport(Derivation):
    paths: list[Annotated[Text, Field(min_length=1, max_length=4096)]] = Field(min_length=1)


class _Named(BaseModel):
    name: Name | None = None


class _Generation(_Named):
    model_config = ConfigDict(extra="allow")

    generator: str


Generation = Annotated[
    _Generation, documented_as(with_each(_Named, synthetic.GENERATORS.values(), "Dataset"))
]


class UploadFields(Body):
    name: Name | None = None
    options: Json[dict[str, Any]] = {}  # noqa: RUF012


class BuiltInProcess(BaseModel):
    name: str
    title: str
    description: str


def _import(store: Store, broker: Broker, options: dict[str, Any], **columns: Any) -> Dataset:
    return _enqueue(store, broker, options=datasets.checked_options(store, options), **columns)


def _enqueue(store: Store, broker: Broker, **columns: Any) -> Dataset:
    dataset_id = datasets.add(store, DatasetRow(**columns))
    broker.send_soon()
    return describe(store, dataset_id)


@router.post(
    "/datasets",
    status_code=202,
    openapi_extra={
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": UPLOAD_FORM}}}
    },
)
async def upload_dataset(request: Request, person: Member, store: StoreDep, broker: BrokerDep) -> Dataset:
    """Upload files and queue their import as one dataset."""
    # Declared as parameters, the files would be spooled to a temporary folder before the token is checked.
    upload_id, announced = new_id(), int(request.headers.get("content-length", 0))
    await run_in_threadpool(
        datasets.require_quota, store, person.id, min(announced, store.settings.max_upload)
    )
    async with contextmanager_in_threadpool(cleared_afterwards(store, [upload_id])):
        upload = await uploads.receive(request, store.folders.originals(upload_id), store.settings.max_upload)
        try:
            fields = UploadFields.model_validate({name: text for name, text in upload.fields.items() if text})
        except ValidationError as error:
            raise refusal(error.errors(), UploadFields.model_json_schema()) from None
        return await run_in_threadpool(
            _import,
            store,
            broker,
            name=fields.name or datasets.default_name(list(upload.files)),
            owner_id=person.id,
            source="upload",
            upload_id=upload_id,
            originals=upload.files,
            options=fields.options,
        )


@router.post("/datasets/from-server", status_code=202)
def import_from_server(
    body: ServerImport, person: Administrator, store: StoreDep, broker: BrokerDep
) -> Dataset:
    """Import files or folders under `DRIFTMAP_IMPORT_ROOTS`. They are only read, and stay where they are."""
    roots = [root.expanduser().resolve() for root in store.settings.import_roots]
    try:
        originals = datasets.sizes_on_server([_within(roots, path) for path in body.paths])
    except OSError as error:
        raise InputError(f"The server cannot read {error.filename}: {error.strerror}.", "paths") from None
    return _import(
        store,
        broker,
        name=body.name or datasets.default_name(list(originals)),
        owner_id=person.id,
        source="server",
        originals=originals,
        options=body.options,
    )


def _within(roots: list[Path], given: str) -> Path:
    """The real path, if it and every link inside it lead to somewhere under the roots."""
    real = Path(os.path.realpath(given))
    pending, seen = [real], set()
    while pending:
        path = Path(os.path.realpath(pending.pop()))
        if not any(path.is_relative_to(root) for root in roots):
            allowed = ", ".join(map(str, roots)) or "none"
            raise HTTPException(
                403,
                f"{given} leads outside the folders that may be imported from ({allowed}). "
                "Add its folder to DRIFTMAP_IMPORT_ROOTS, or run `driftmap import` on the server.",
            )
        if os.path.isdir(path) and path not in seen:  # noqa: PTH112
            seen.add(path)
            pending += path.iterdir()
    return real


@router.post("/datasets/synthetic", status_code=202)
def generate_dataset(body: Generation, person: Member, store: StoreDep, broker: BrokerDep) -> Dataset:
    """Generate a synthetic dataset, whose coefficients are known."""
    kind = choose(synthetic.GENERATORS, body.generator, "generator", "generator")
    generator = kind.parse(**body.model_extra or {})
    return _enqueue(
        store,
        broker,
        name=body.name or generator.title,
        owner_id=person.id,
        source="synthetic",
        synthetic=True,
        originals={},
        options=generator.model_dump(mode="json"),
    )


@router.post("/datasets/{dataset_id}/derive", status_code=202)
def derive_dataset(
    dataset_id: str, body: Derivation, person: Member, store: StoreDep, broker: BrokerDep
) -> Dataset:
    """Import the same originals with other options, as a new dataset. This also answers a failed import."""
    derived = datasets.derive(store, dataset_id, body.options, body.name, person.id)
    broker.send_soon()
    return describe(store, derived)


@router.get("/import-options")
def get_import_options() -> dict[str, Any]:
    """The JSON Schema of the options that say how files are read."""
    return readers.OpenOptions.model_json_schema()


@router.get("/generators")
def list_generators() -> list[RegistryEntry]:
    """The synthetic processes that a dataset can be generated from."""
    return [
        RegistryEntry(**RegistryEntry.fields_of(name, model)) for name, model in synthetic.GENERATORS.items()
    ]


@router.get("/processes")
def list_processes() -> list[BuiltInProcess]:
    """The synthetic series that the generator "series" makes."""
    return [BuiltInProcess(name=name, **vars(process)) for name, process in synthetic.PROCESSES.items()]
