"""What a result can show, each as a lazy field."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.derived import Key, derive
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.fields.fitted import FittedField
from driftmap.fields.views import mixtures

Scale = Literal["diverging", "sequential"]
# Gives the true drift and diffusion at some synthetic data, as ``synthetic.true_coefficients`` does.
Truth = Callable[[xr.DataArray], xr.Dataset | None]

ESTIMATED = ("drift", "diffusion")
DEFAULT_TAIL = "Probability of an increment over 3 standard deviations from its mean"


@dataclass(frozen=True)
class Coefficient:
    name: str
    label: str
    units: str
    scale: Scale


def coefficients(result: FittedField, truth: Truth | None = None) -> dict[str, Coefficient]:
    """Everything that ``field`` can give for this result, by name."""
    table = result.table
    units = {name: table.variables[name].attrs.get("units", "") for name in ESTIMATED}
    scales: dict[str, Scale] = {"drift": "diverging", "diffusion": "sequential"}
    found = [
        Coefficient("drift", "Drift a", units["drift"], "diverging"),
        Coefficient("diffusion", "Diffusion b", units["diffusion"], "sequential"),
        Coefficient("value", table.attrs["variable_long_name"], table.attrs["variable_units"], "sequential"),
    ]
    for name in result.coefficients[len(ESTIMATED) :]:
        base, side = name.split("_")
        found.append(Coefficient(name, f"{base.title()}, {side} bound", units[base], scales[base]))
    if mixtures.has_mixtures(result):
        found += [
            Coefficient("skewness", "Skewness of the increments", "1", "diverging"),
            Coefficient("kurtosis", "Excess kurtosis of the increments", "1", "diverging"),
            Coefficient("tail_probability", DEFAULT_TAIL, "1", "sequential"),
        ]
    if truth and truth(result.data[(slice(1),) * result.data.ndim]) is not None:
        found += [
            Coefficient(f"true_{name}", f"True {name}", units[name], scales[name]) for name in ESTIMATED
        ]
    return {coefficient.name: coefficient for coefficient in found}


def field(
    result: FittedField,
    coefficient: str = "drift",
    *,
    threshold: float | None = None,
    truth: Truth | None = None,
) -> xr.DataArray:
    """A coefficient on the data's own dimensions. It is lazy: only what a view asks for is computed.

    ``threshold`` makes ``tail_probability`` that of an increment larger in size than it, in the data's units.
    """
    known = coefficients(result, truth if coefficient.startswith("true_") else None)
    if coefficient not in known:
        needs = " Only the semiparametric method gives it." if coefficient in mixtures.SHAPES else ""
        names = ", ".join(coefficients(result, truth))
        raise InputError(f"This result has no {coefficient!r}.{needs} Choose one of: {names}.", "coefficient")
    if threshold is not None and not threshold > 0:
        raise InputError("The threshold is the size of an increment. Give one above zero.", "threshold")
    data, table = result.data, result.table
    attrs = {"long_name": known[coefficient].label, "units": known[coefficient].units}
    if coefficient == "tail_probability" and threshold is not None:
        size = f"{threshold:g} {known['value'].units}".strip()
        attrs["long_name"] = f"Probability of an increment larger in size than {size}"
    attrs |= synthetic_mark(table)

    def compute(key: Key) -> NDArray[Any]:
        rows = key[0]
        if truth and coefficient.startswith("true_"):
            return np.asarray(truth(data[key])[coefficient.removeprefix("true_")])  # type: ignore[index]
        values = data.variable[key].values
        if coefficient in mixtures.SHAPES:
            return result.apply_table(
                mixtures.shape_table(result, coefficient, rows, threshold), rows, values
            )
        return values if coefficient == "value" else result.apply(coefficient, rows, values)

    return derive(
        data, compute, coefficient, attrs, table.sizes["state"] * 4 * table.sizes.get("component", 1)
    )
