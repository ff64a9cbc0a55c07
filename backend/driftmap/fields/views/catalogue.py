"""The quantities that a field result can show, each as a lazy field."""

from collections.abc import Callable
from functools import partial
from typing import Any

import xarray as xr
from numpy.typing import NDArray

from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.core.lazy import Key, derive
from driftmap.core.quantity import Quantity
from driftmap.fields import methods
from driftmap.fields.fitted import FittedField
from driftmap.fields.lineage import with_lineage
from driftmap.fields.methods.base import ESTIMATED, POWERS, Description, units_of

# Gives the true drift and diffusion at some synthetic data, as ``synthetic.true_coefficients`` does.
Truth = Callable[[xr.DataArray], xr.Dataset | None]

DESCRIPTIONS = {
    "drift": Description(
        "Drift a", "diverging", "The value's expected change per unit of time.", POWERS["drift"]
    ),
    "diffusion": Description(
        "Diffusion b",
        "sequential",
        "The size of the random change, per square root of time.",
        POWERS["diffusion"],
    ),
}


def coefficients(result: FittedField, truth: Truth | None = None) -> dict[str, Quantity]:
    """Everything that ``field`` can give for this result, by name."""
    table, data = result.table, result.data
    found: dict[str, Quantity] = {}

    def add(
        name: str, about: Description, read: Callable[..., NDArray[Any]], units: str | None = None
    ) -> None:
        units = units_of(table.attrs, about.powers) if units is None else units

        def compute(**options: Any) -> xr.DataArray:
            long_name = about.label_for(table, **options) if about.label_for else None
            attrs = {"long_name": long_name or about.label, "units": units} | synthetic_mark(table)
            array = derive(data, partial(read, **options), name, attrs, result.working_values)
            is_fitted = name in result.coefficients or name in result.method.quantities
            return with_lineage(array, data, raw=result.method.raw) if is_fitted else array

        found[name] = Quantity(name, about.label, units, about.scale, about.meaning, compute, about.options)

    def true(name: str, key: Key) -> NDArray[Any]:
        return truth(data[key])[name].values  # type: ignore[index,misc]

    for name in ESTIMATED:
        add(name, DESCRIPTIONS[name], partial(result.evaluate_on_data, name))
    value = Description(table.attrs["variable_long_name"], "sequential", "The data that was analysed.")
    add("value", value, lambda key: data.variable[key].values, table.attrs["variable_units"])
    for bound in result.coefficients[len(ESTIMATED) :]:
        name, side = bound.split("_")
        meaning = f"The {side} end of the confidence interval of the {name}."
        about = DESCRIPTIONS[name]._replace(label=f"{name.title()}, {side} bound", meaning=meaning)
        add(bound, about, partial(result.evaluate_on_data, bound))
    for name, about in result.method.quantities.items():
        add(name, about, partial(result.evaluate_on_data, name))
    if truth and truth(data[(slice(1),) * data.ndim]) is not None:
        for name in ESTIMATED:
            meaning = f"The {name} that the synthetic data was generated with."
            about = DESCRIPTIONS[name]._replace(label=f"True {name}", meaning=meaning)
            add(f"true_{name}", about, partial(true, name))
    return found


def field(
    result: FittedField,
    coefficient: str = "drift",
    *,
    threshold: float | None = None,
    truth: Truth | None = None,
) -> xr.DataArray:
    """A coefficient on the data's own dimensions. It is lazy: only what a view asks for is computed.

    Args:
        result: What ``estimate`` gave.
        coefficient: "drift", "diffusion", "value", or another name from ``coefficients``.
        threshold: For "tail_probability", the size of increment to pass, in the data's units.
        truth: ``synthetic.true_coefficients``, for "true_drift" and "true_diffusion".
    """
    known = coefficients(result, truth if coefficient.startswith("true_") else None)
    if coefficient not in known:
        others = [other.name() for other in methods.FIELD_METHODS if coefficient in other.quantities]
        needs = f" Only the {' or '.join(others)} method gives it." if others else ""
        names = ", ".join(coefficients(result, truth))
        raise InputError(f"This result has no {coefficient!r}.{needs} Choose one of: {names}.", "coefficient")
    quantity = known[coefficient]
    return quantity.compute(threshold=threshold) if "threshold" in quantity.options else quantity.compute()


def attrs_of(quantity: Quantity) -> dict[str, str]:
    return {"long_name": quantity.label, "units": quantity.units}
