"""Datasets in requests and answers."""

from datetime import datetime
from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field

from driftmap import readers, synthetic
from driftmap.api.listing import ListQuery
from driftmap.api.schemas.common import Answer, Body, Name, Note, Owner, Text, documented_as, with_each
from driftmap.store import models
from driftmap.store.models import DatasetStatus, Source

Options = Annotated[dict[str, Any], documented_as(readers.OpenOptions)]


class OriginalFile(BaseModel):
    name: str
    size: int


class DatasetVariable(BaseModel):
    name: str
    long_name: str | None
    units: str | None


class Dataset(Answer):
    id: str
    name: str
    note: str
    owner: Owner | None
    created_at: datetime
    status: DatasetStatus
    progress: float
    error: str | None
    error_field: str | None = Field(description="The option that would settle the error.")
    source: Source
    synthetic: bool
    files: list[OriginalFile]
    options: dict[str, Any] = Field(description="How the files were read, or the generator's parameters.")
    checksum: str | None
    size: int = Field(description="Bytes in the working copy.")
    job_count: int
    is_grid: bool | None
    variables: list[DatasetVariable]
    sizes: dict[str, int]
    step: str | None
    start: str | None
    end: str | None

    @classmethod
    def of(cls, row: models.Dataset) -> Self:
        files = [{"name": PurePath(path).name, "size": size} for path, size in row.originals.items()]
        known = {"files": files, "variables": [], "sizes": {}} | row.outline
        return cls(**{name: known.get(name, getattr(row, name, None)) for name in cls.model_fields})


class DatasetQuery(ListQuery):
    status: list[DatasetStatus] = Field([])


class DatasetChange(Body):
    name: Name | None = None
    note: Note | None = None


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
