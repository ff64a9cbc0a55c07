"""The attributes by which results name their quantities, their units and their origin."""

import re
from collections.abc import Mapping
from typing import Any

import xarray as xr

LOGARITHM = re.compile(r"(Logarithm|Log return) of ")


def label(long_name: str, units: str) -> dict[str, str]:
    """A variable's attributes."""
    return {"long_name": long_name} | ({"units": units} if units else {})


def short_name(name: object, long_name: str | None) -> str:
    """A variable's name for an axis or a column. A logarithm keeps the name, so it is marked here."""
    taken = LOGARITHM.match(long_name or "")
    return f"{name} ({taken[1].lower()})" if taken else str(name)


def on_the_scale_of(long_name: str, words: str) -> str:
    """The long name of some of a variable's values, such as its peaks, marked if they are logarithms."""
    taken = LOGARITHM.match(long_name)
    return taken[0] + words if taken else words


def short_times(text: str, step: str | None) -> str:
    """A text with its dates cut to the data's step: months for monthly data."""
    unit = re.search("month|year", step or "")
    kept = r"\1\2" if unit and unit[0] == "month" else r"\1"
    return re.sub(r"\b(\d{4})(-\d\d)-\d\d(?:[T ]\d\d:[\d:.]*\d)?", kept, text) if unit else text


def compound_units(units: str, power: int, time_unit: str, time_power: float) -> str:
    """The data's units to one power, times the unit of time to another."""
    own = "" if units in ("", "1") or not power else units if power == 1 else f"({units}){power}"
    time = "" if not time_power else time_unit if time_power == 1 else f"{time_unit}{time_power:g}"
    return f"{own} {time}".strip() or "1"


def time_method(attrs: Mapping[Any, Any]) -> str | None:
    """The last of the CF ``cell_methods`` along time, such as mean, sum or point."""
    text = re.sub(r"\(.*?\)", "", str(attrs.get("cell_methods", "")))
    methods = re.findall(r"\b(?:valid_time|time|t):\s*(?:\w+:\s*)*(\w+)", text)
    return methods[-1] if methods else None


def is_synthetic(data: xr.Dataset | xr.DataArray) -> bool:
    """Whether the data, or any variable in it, is marked as synthetic."""
    holders: list[Any] = [data, *data.variables.values()] if isinstance(data, xr.Dataset) else [data]
    return any(holder.attrs.get("synthetic") == "true" for holder in holders)


def synthetic_mark(source: xr.Dataset | xr.DataArray) -> dict[str, str]:
    """The attribute that whatever is made from ``source`` carries, if that is synthetic."""
    return {"synthetic": "true"} if is_synthetic(source) else {}


def describe_variable(data: xr.DataArray, unnamed: str) -> dict[str, str]:
    """The attributes that say which variable a result was made from."""
    name = str(data.name or unnamed)
    return {
        "variable": name,
        "variable_units": data.attrs.get("units", ""),
        "variable_long_name": data.attrs.get("long_name") or name,
    } | synthetic_mark(data)
