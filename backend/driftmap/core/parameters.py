"""The base of every set of user options."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from driftmap.core.errors import InputError

Choice = TypeVar("Choice")
TypedDate = Annotated[str, Field(max_length=40), BeforeValidator(str)]
"""A date as ``axes.dates`` reads it. Python users may give a year or a date object."""
Seed = Annotated[
    int, Field(ge=0, lt=2**32, title="Seed", description="The same seed gives the same random draws.")
]


class Parameters(BaseModel):
    """Options whose titles and descriptions are shown to users in the schema, ``--help`` and forms."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, /, **values: Any) -> Self:
        """Validate keyword arguments, raising ``InputError`` where Pydantic would raise its own."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError.from_validation(error) from None


def choose(known: Mapping[Any, Choice], name: object, noun: str, field: str = "method") -> Choice:
    """The entry that a user named, or an error that lists the names there are."""
    if not isinstance(name, str) or name not in known:
        raise InputError(f"There is no {noun} {name!r}. Choose one of: {', '.join(known)}.", field)
    return known[name]
