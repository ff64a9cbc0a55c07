"""The estimators of a field's drift and diffusion, one module each."""

import json
from typing import Any

import xarray as xr

from driftmap.core.parameters import choose
from driftmap.fields.methods.base import FieldMethod
from driftmap.fields.methods.nonparametric import Nonparametric
from driftmap.fields.methods.piecewise_linear import PiecewiseLinear
from driftmap.fields.methods.semiparametric import Semiparametric

FIELD_METHODS: tuple[type[FieldMethod], ...] = (PiecewiseLinear, Nonparametric, Semiparametric)


def field_method(method: str = "piecewise_linear", **parameters: Any) -> FieldMethod:
    """A method by its name, with its parameters validated."""
    return _named(method).parse(**parameters)


def method_of(table: xr.Dataset) -> FieldMethod:
    """The method that made a table. Its parameters are not validated again, so that a stored one opens."""
    return _named(table.attrs.get("method")).model_construct(**json.loads(table.attrs["parameters"]))


def _named(name: object) -> type[FieldMethod]:
    return choose({method.name(): method for method in FIELD_METHODS}, name, "field method")
