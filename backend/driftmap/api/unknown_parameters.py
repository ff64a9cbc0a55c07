"""A query parameter that a route does not take is refused, since ignoring it would give a wrong answer."""

from collections.abc import Iterator
from inspect import isclass
from typing import Any

from fastapi import Request
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel

from driftmap.core.errors import InputError


async def refuse_unknown_parameters(request: Request) -> None:
    if not request.query_params:
        return
    known = list(dict.fromkeys(_names(request.scope["route"].dependant)))
    for name in (name for name in request.query_params if name not in known):
        takes = f"It takes: {', '.join(known)}." if known else "It takes none."
        raise InputError(f"This route has no parameter {name[:64]!r}. {takes}", name[:64])


def _names(dependant: Dependant) -> Iterator[str]:
    for parameter in dependant.query_params:
        model: Any = parameter.field_info.annotation
        if isclass(model) and issubclass(model, BaseModel):
            yield from (field.alias or name for name, field in model.model_fields.items())
        else:
            yield parameter.alias
    for dependency in dependant.dependencies:
        yield from _names(dependency)
