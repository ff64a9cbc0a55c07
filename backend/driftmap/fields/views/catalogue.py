"""The quantities that a field result can show, each as a lazy field."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.derived import Key, derive
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.core.quantity import Quantity, Scale
from driftmap.fields.fitted import FittedField
from driftmap.fields.views import mixtures

# Gives the true drift and diffusion at some synthetic data, as ``synthetic.true_coefficients`` does.
Truth = Callable[[xr.DataArray], xr.Dataset | None]

ESTIMATED = ("drift", "diffusion")
DEFAULT_TAIL = "Probability of an increment over 3 standard deviations from its mean"


def coefficients(result: FittedField, truth: Truth | None = None) -> dict[str, Quantity]:
    """Everything that ``field`` can give for this result, by name."""
    table, data = result.table, result.data
    units = {name: table.variables[name].attrs.get("units", "") for name in ESTIMATED}
    scales: dict[str, Scale] = {"drift": "diverging", "diffusion": "sequential"}
    found: dict[str, Quantity] = {}

    def add(name: str, label: str, units: str, scale: Scale, meaning: str) -> None:
        options = ("threshold",) if name == "tail_probability" else ()
        compute = partial(_lazy, result, truth, name, label, units)
        found[name] = Quantity(name, label, units, scale, meaning, compute, options)

    add("drift", "Drift a", units["drift"], "diverging", "The expected change of the value per unit of time.")
    add(
        "diffusion",
        "Diffusion b",
        units["diffusion"],
        "sequential",
        "The size of the random change, per square root of time.",
    )
    add(
        "value",
        table.attrs["variable_long_name"],
        table.attrs["variable_units"],
        "sequential",
        "The data that the coefficients were estimated from.",
    )
    for name in result.coefficients[len(ESTIMATED) :]:
        base, side = name.split("_")
        meaning = f"The {side} end of the confidence interval of the {base}."
        add(name, f"{base.title()}, {side} bound", units[base], scales[base], meaning)
    if mixtures.has_mixtures(result):
        meaning = "Above zero, large rises are more common than large falls."
        add("skewness", "Skewness of the increments", "1", "diverging", meaning)
        meaning = "Above zero, extreme changes are more common than in a normal distribution."
        add("kurtosis", "Excess kurtosis of the increments", "1", "diverging", meaning)
        add("tail_probability", DEFAULT_TAIL, "1", "sequential", "The chance of a large change in one step.")
    if truth and truth(data[(slice(1),) * data.ndim]) is not None:
        for name in ESTIMATED:
            meaning = f"The {name} that the synthetic data was generated with."
            add(f"true_{name}", f"True {name}", units[name], scales[name], meaning)
    return found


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
    return known[coefficient].compute(threshold=threshold)


def _lazy(
    result: FittedField,
    truth: Truth | None,
    coefficient: str,
    label: str,
    units: str,
    threshold: float | None = None,
) -> xr.DataArray:
    if threshold is not None and not threshold > 0:
        raise InputError("The threshold is the size of an increment. Give one above zero.", "threshold")
    data, table = result.data, result.table
    attrs = {"long_name": label, "units": units}
    if coefficient == "tail_probability" and threshold is not None:
        size = f"{threshold:g} {table.attrs['variable_units']}".strip()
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
