"""The estimators of a field's drift and diffusion, one module each."""

import json

import xarray as xr

from driftmap.core.parameters import choose
from driftmap.fields.methods.base import FieldMethod
from driftmap.fields.methods.local import Local
from driftmap.fields.methods.nonparametric import Nonparametric
from driftmap.fields.methods.piecewise_linear import PiecewiseLinear
from driftmap.fields.methods.semiparametric import Semiparametric

FIELD_METHODS: tuple[type[FieldMethod], ...] = (Local, PiecewiseLinear, Nonparametric, Semiparametric)


def method_of(table: xr.Dataset) -> FieldMethod:
    """The method that made a table. Its parameters are not validated again, so that a stored one opens."""
    method = choose({each.name(): each for each in FIELD_METHODS}, table.attrs.get("method"), "field method")
    return method.model_construct(**json.loads(table.attrs["parameters"]))
