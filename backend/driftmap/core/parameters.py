"""The base of every set of user options."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from driftmap.core.errors import InputError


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
