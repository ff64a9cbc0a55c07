"""Processes with known coefficients, for trying the methods and for testing them."""

import json

import xarray as xr

from driftmap.core.errors import InputError
from driftmap.synthetic.demo import Demo
from driftmap.synthetic.generator import Generator
from driftmap.synthetic.processes import PROCESSES, Series
from driftmap.synthetic.seasonal import Seasonal
from driftmap.synthetic.trigonometric import Trigonometric

GENERATORS: dict[str, type[Generator]] = {
    generator.name(): generator for generator in (Demo, Trigonometric, Seasonal, Series)
}

__all__ = [
    "GENERATORS",
    "PROCESSES",
    "Demo",
    "Generator",
    "Seasonal",
    "Series",
    "Trigonometric",
    "generator_of",
    "true_coefficients",
]


def generator_of(data: xr.DataArray) -> Generator | None:
    """What made a variable, if its attributes name one of our generators."""
    try:
        parameters = json.loads(data.attrs["generator"])
        generator = GENERATORS[parameters["generator"]].parse(**parameters)
    except (KeyError, TypeError, json.JSONDecodeError, InputError):
        return None  # other programs use an attribute of this name too
    return generator if data.name in generator.variables else None


def true_coefficients(data: xr.DataArray) -> xr.Dataset | None:
    """The known ``drift`` and ``diffusion`` at any selection of a synthetic variable, or None."""
    generator = generator_of(data)
    if generator is None:
        return None
    drift, diffusion = (values.astype("float32") for values in generator.truth(data.compute()))
    variables = {"drift": (data.dims, drift), "diffusion": (data.dims, diffusion)}
    return xr.Dataset(variables, data.coords, {"synthetic": "true"})
