"""The base of every set of user options."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from driftmap.core.errors import InputError
from driftmap.core.refusals import refusal

Choice = TypeVar("Choice")
TypedDate = Annotated[str, Field(max_length=40), BeforeValidator(str)]
"""A date as ``axes.dates`` reads it. Python users may give a year or a date object."""
Seed = Annotated[
    int, Field(ge=0, lt=2**32, title="Seed", description="The same seed gives the same random draws.")
]


class Parameters(BaseModel):
    """Options whose titles and descriptions are shown to users in the schema, ``--help`` and forms."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    if not TYPE_CHECKING:  # which knows each model's own keywords

        def __init__(self, /, **values: Any) -> None:
            try:
                super().__init__(**values)
            except ValidationError as error:
                raise refusal(error.errors(), self.model_json_schema()) from None

        # Pydantic then validates a nested model itself, so that a fault keeps its whole path.
        __init__.__pydantic_base_init__ = True

    @classmethod
    def parse(cls, /, **values: Any) -> Self:
        """The model of values whose names and types are a user's. What is wrong is an ``InputError``."""
        return cls(**values)


def choose(known: Mapping[Any, Choice], name: object, noun: str, field: str = "method") -> Choice:
    """The entry that a user named, or an error that lists the names there are."""
    if not isinstance(name, str) or name not in known:
        raise InputError(f"There is no {noun} {name!r}. Choose one of: {', '.join(known)}.", field)
    return known[name]
