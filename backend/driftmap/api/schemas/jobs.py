"""Jobs in requests and answers."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, ConfigDict, Field

from driftmap.api.listing import ListQuery
from driftmap.api.schemas.common import (
    Answer,
    Body,
    Choice,
    Name,
    Note,
    Owner,
    Tags,
    Text,
    documented_as,
    with_each,
)
from driftmap.registry import METHODS
from driftmap.store.models import JobStatus


class Job(Answer):
    id: str
    name: str
    tags: list[str]
    note: str
    owner: Owner | None
    dataset: str = Field(validation_alias="dataset_id")
    dataset_name: str = Field(validation_alias=AliasPath("dataset", "name"))
    synthetic: bool = Field(validation_alias=AliasPath("dataset", "synthetic"))
    flux: str
    method: str
    kind: str
    parameters: dict[str, Any] = Field(description="As asked for, with defaults.")
    resolved: dict[str, Any] | None = Field(description="The same, with omitted ones chosen from the data.")
    status: JobStatus
    progress: float = Field(description="From 0 to 1.")
    stage: str | None
    seconds_left: float | None
    error: str | None
    error_field: str | None
    input_checksum: str | None
    version: str = Field(description="Of Driftmap.")
    size: int = Field(description="Bytes in the stored result.")
    summary: dict[str, int | float | str] = Field(description="Facts about the result, such as its step.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Method(Choice):
    kind: str
    needs_grid: bool


class JobQuery(ListQuery):
    status: list[JobStatus] = Field([])
    dataset: Text | None = None
    method: Text | None = None
    kind: Text | None = None
    flux: Text | None = None
    tag: Text | None = None


class JobChange(Body):
    name: Name | None = None
    tags: Tags | None = None
    note: Note | None = None


class _Shared(BaseModel):
    dataset: Text = Field(description="The dataset's id.")
    flux: Text | None = Field(
        None, description="Any variable of the dataset. By default latent, or its only one."
    )
    name: Name | None = None
    tags: Tags = []
    note: Note = ""


class _JobRequest(_Shared):
    model_config = ConfigDict(extra="allow")

    @property
    def asked(self) -> dict[str, Any]:
        return {"flux": self.flux, **(self.model_extra or {})}


JobRequest = Annotated[_JobRequest, documented_as(with_each(_Shared, METHODS.values(), "Job"))]


class SweepRequest(_JobRequest):
    """A job's fields, which hold for every job, and the values to try for some."""

    vary: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        max_length=20, examples=[{"method": ["nonparametric", "semiparametric"], "K": [50, 100]}]
    )
