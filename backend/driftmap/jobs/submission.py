"""From a request to a checked job that is ready to be queued."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import xarray as xr

from driftmap import __version__
from driftmap.axes.grid import is_grid
from driftmap.core import limits
from driftmap.core.analysis import Analysis
from driftmap.core.errors import InputError, listed
from driftmap.core.parameters import choose
from driftmap.registry import METHODS

DEFAULT_GRID_METHOD = "auto"
DEFAULT_SERIES_METHOD = "compare"
NAMED_VARIABLES = 3
HEADER_BYTES = 20_000  # of a stored NetCDF file


@dataclass(frozen=True)
class Submission:
    dataset_id: str
    flux: str
    analysis: Analysis
    cost: int = 0
    expected_size: int = 0
    varied: tuple[str, ...] = ()
    """What sets this job apart in its sweep."""
    variables: tuple[str, ...] = ()
    """The names of its inputs, where it has several."""

    @property
    def parameters(self) -> dict[str, Any]:
        return self.analysis.model_dump(mode="json")

    @property
    def fingerprint(self) -> str:
        identity = [self.dataset_id, self.flux, self.parameters, __version__]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()

    def name(self, given: str | None) -> str:
        name = given or f"{self.analysis.title} of {listed(self.variables or [self.flux], NAMED_VARIABLES)}"
        said = () if given else (self.analysis.name(), self.flux)
        labels = ", ".join(label for label in self.varied if label not in said)
        return f"{name} ({labels})" if labels else name


def prepare(
    dataset_id: str, data: xr.Dataset, request: Mapping[str, Any], varied: tuple[str, ...] = ()
) -> Submission:
    """Check ``flux``, ``method`` and the method's parameters against the data."""
    parameters = dict(request)
    named = parameters.pop("flux", None)
    method = _method(parameters.pop("method", None), data)
    if unknown := sorted(parameters.keys() - method.model_fields.keys()):
        known = ", ".join(name for name in method.model_fields if name != "method")
        raise InputError(f"{method.name()} has no parameter {unknown[0]!r}. It takes: {known}.", unknown[0])
    analysis = method.parse(**parameters)
    flux = named or analysis.default_variable(data)
    if method.needs_grid and not is_grid(data):
        raise InputError(
            f"{method.name()} needs a grid, and this is a series. Choose another method.", "method"
        )
    inputs = analysis.select(data, str(flux))
    analysis.admit(inputs)
    cost = sum(array.size for array in inputs)
    size = HEADER_BYTES + analysis.expected_size(inputs)
    names = tuple(str(array.name) for array in inputs) if len(inputs) > 1 else ()
    return Submission(dataset_id, flux, analysis, cost, size, varied, names)


def prepare_sweep(
    dataset_id: str, data: xr.Dataset, fixed: Mapping[str, Any], vary: Mapping[str, Sequence[Any]]
) -> list[Submission]:
    """One submission per combination. A parameter that only some of the methods have is left to those."""
    if (count := prod(map(len, vary.values()))) > limits.MAX_SWEEP_JOBS:
        raise InputError(
            f"A sweep holds at most {limits.MAX_SWEEP_JOBS} jobs, and this has {count}. Split it.", "vary"
        )
    requests = [dict(fixed) | dict(zip(vary, values, strict=True)) for values in product(*vary.values())]
    methods = [_method(request.get("method"), data) for request in requests]
    of_any = {name for method in methods for name in method.model_fields}
    submissions = []
    for request, method in zip(requests, methods, strict=True):
        own = {
            name: value
            for name, value in request.items()
            if name in method.model_fields or name not in of_any
        }
        shown = [name for name in vary if name in own and len(vary[name]) > 1]
        labels = [str(own[name]) if name in ("method", "flux") else f"{name} {own[name]}" for name in shown]
        try:
            submissions.append(prepare(dataset_id, data, own, tuple(labels)))
        except InputError as error:
            raise InputError(
                f"With {', '.join(labels)}: {error}" if labels else str(error), error.field
            ) from None
    return list({submission.fingerprint: submission for submission in submissions}.values())


def _method(name: Any, data: xr.Dataset) -> type[Analysis]:
    if name is None:
        name = DEFAULT_GRID_METHOD if is_grid(data) else DEFAULT_SERIES_METHOD
    return choose(METHODS, name, "method")
