"""Jobs, and the requests that make and change them."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field

from driftmap.api.schemas.common import (
    Body,
    Change,
    JobOwner,
    Name,
    Note,
    Owned,
    RegistryEntry,
    Tags,
    Text,
    documented_as,
    with_each,
)
from driftmap.core import limits
from driftmap.jobs.quotas import Usage
from driftmap.registry import METHODS
from driftmap.store.damage import damage_of
from driftmap.store.folders import Folders
from driftmap.store.models import ACTIVE, Computation, JobRow, JobStatus


class Job(Owned):
    tags: list[str]
    dataset: str
    dataset_name: str
    synthetic: bool
    flux: str
    method: str
    kind: str
    parameters: dict[str, Any] = Field(description="As asked for, with defaults.")
    resolved: dict[str, Any] | None = Field(description="The same, with omitted ones chosen from the data.")
    status: JobStatus
    stage: str | None
    seconds_left: float | None
    input_checksum: str | None
    version: str = Field(description="Of Driftmap.")
    summary: dict[str, int | float | str] = Field(description="Facts about the result, such as its step.")
    started_at: datetime | None
    finished_at: datetime | None
    expected_size: int = Field(description="About how many bytes its result will take.")
    computation: str = Field(description="The id of the work and the result, which identical jobs share.")
    shared_with: int = Field(description="How many other jobs share them.")

    @classmethod
    def of(cls, row: JobRow, folders: Folders, stalled: str | None) -> Self:
        shared, dataset = row.computation, row.computation.dataset
        fields = {name: getattr(shared, name) for name in cls.model_fields if hasattr(Computation, name)}
        for name in ("id", "name", "tags", "note", "owner", "created_at", "shared_with"):
            fields[name] = getattr(row, name)
        source = {"dataset": dataset.id, "dataset_name": dataset.name, "synthetic": dataset.synthetic}
        damage = damage_of(folders.result(shared.id), shared.size) if shared.status == "succeeded" else None
        if stalled := stalled if shared.status in ACTIVE else None:
            fields["seconds_left"] = None
        return cls(**fields | source, computation=shared.id, damage=damage, stalled=stalled)


class MethodEntry(RegistryEntry):
    kind: str
    needs_grid: bool


class JobChange(Change):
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


Varied = Annotated[
    dict[str, Annotated[list[Any], Field(min_length=1)]],
    Field(max_length=20, examples=[{"method": ["nonparametric", "semiparametric"], "K": [50, 100]}]),
]


class SweepRequest(_JobRequest):
    """A job's fields, which hold for every job, and the values to try for some."""

    vary: Varied


class EstimateRequest(_JobRequest):
    """A job or a sweep."""

    vary: Varied = {}


class Estimate(BaseModel):
    jobs: int
    new: int = Field(description="How many must be computed. The others share a result, and store nothing.")
    size: int = Field(description="About how many bytes they will store.")
    usage: Usage = Field(description="Yours, before them.")
    refusal: str | None = Field(description="Why your limits would not let them in, if so.")


class JobIds(Body):
    ids: list[Text] = Field(max_length=limits.MAX_JOBS_AT_ONCE)


class Cancellation(BaseModel):
    ids: list[str] = Field(description="The jobs that were queued or running.")


class Deletion(BaseModel):
    ids: list[str] = Field(description="The jobs that existed.")
    owners: list[JobOwner]
    freed: int = Field(description="Bytes in the results that go.")
    shared: int = Field(description="Jobs whose result stays, because another job shares it.")
