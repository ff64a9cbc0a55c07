"""Shapes that datasets and jobs share."""

from collections.abc import Iterable
from datetime import datetime
from functools import reduce
from operator import or_
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, create_model

from driftmap.core import limits
from driftmap.core.refusals import NO_CONTROLS, NO_NUL

Text = Annotated[str, StringConstraints(pattern=NO_NUL)]
_Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=NO_CONTROLS)]
Name = Annotated[_Line, Field(max_length=limits.MAX_NAME_LENGTH)]
Note = Annotated[Text, Field(max_length=10_000)]
Tags = Annotated[list[Annotated[_Line, Field(max_length=50)]], Field(max_length=20)]


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Change(Body):
    def apply_to(self, row: object) -> None:
        for name, value in self.model_dump(exclude_none=True).items():
            setattr(row, name, value)


class Owner(Answer):
    id: str
    name: str


class JobOwner(Answer):
    id: str | None = Field(description="Null for the demo's job.")
    name: str
    jobs: int


class Owned(Answer):
    """What a dataset and a job both have."""

    id: str
    name: str
    note: str
    owner: Owner | None
    created_at: datetime
    progress: float = Field(description="From 0 to 1.")
    error: str | None
    error_field: str | None = Field(description="The option that would settle the error.")
    size: int = Field(description="Bytes in the stored file.")
    damage: str | None = Field(description="What is wrong, if that file is missing or of another size.")
    stalled: str | None = Field(
        description="If it is unfinished and no worker can take it: why, and the cure."
    )


class RegistryEntry(BaseModel):
    """An entry of a registry, with what a form needs."""

    name: str
    title: str
    description: str
    schema_: dict[str, Any] = Field(alias="schema", description="The JSON Schema of its parameters.")

    @staticmethod
    def fields_of(name: str, model: Any) -> dict[str, Any]:
        schema = model.model_json_schema()
        description = " ".join(schema.get("description", "").split())
        return {"name": name, "title": model.title, "description": description, "schema": schema}


def documented_as(shape: Any) -> BeforeValidator:
    """Show this shape in the schema, for a value that is checked later, with a better message."""
    return BeforeValidator(lambda value: value, json_schema_input_type=shape)


def with_each(shared: type[BaseModel], models: Iterable[type[BaseModel]], suffix: str) -> Any:
    """The union of the models, each with the shared fields added."""

    def joined(model: type[BaseModel]) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (field.annotation, field)
            for name, field in (shared.model_fields | model.model_fields).items()
        }
        return create_model(f"{model.__name__}{suffix}", __base__=Body, __doc__=model.__doc__, **fields)

    return reduce(or_, map(joined, models))
