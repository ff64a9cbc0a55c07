"""A result's methods paragraph: its data, assumptions, method, parameters, version and references."""

import json
from collections.abc import Mapping
from typing import Any

import xarray as xr

from driftmap.core.analysis import Analysis, Inputs
from driftmap.core.labels import is_synthetic


def methods_paragraph(method: type[Analysis], attrs: Mapping[str, Any], inputs: Inputs) -> str:
    """``attrs`` are a result's, with those that record its input."""
    parameters = json.loads(attrs["parameters"])
    given = ", ".join(f"{name} = {value}" for name, value in parameters.items() if value is not None)
    # An assumption's later sentences say how to change it.
    assumed = [
        each["text"].partition(". ")[0].rstrip(".") for each in json.loads(attrs.get("assumptions", "[]"))
    ]
    sentences: list[Any] = [
        _data(attrs, inputs),
        assumed and f"In reading them: {'; '.join(assumed)}.",
        method.procedure,
        attrs.get("check"),
        f"The analysis used Driftmap {attrs['driftmap_version']}, with {given}.",
        method.references and f"References: {'; '.join(method.references)}.",
    ]
    return " ".join(filter(None, sentences))


def _data(attrs: Mapping[str, Any], inputs: Inputs) -> str:
    names = ", ".join(map(_variable, inputs)) or attrs.get("variable_long_name", "a series")
    synthetic = attrs.get("synthetic") == "true" or any(map(is_synthetic, inputs))
    source, checksum = attrs.get("dataset") or attrs.get("input_files"), attrs.get("input_checksum")
    facts = [
        f"The {'synthetic ' if synthetic else ''}data were {names}",
        *(_extent(inputs[0]) if inputs else ()),
        attrs.get("step") and f"in steps of {attrs['step']}",
        source and f"read from {source}" + (f" ({checksum})" if checksum else ""),
    ]
    return ", ".join(filter(None, facts)) + "."


def _variable(data: xr.DataArray) -> str:
    name, units = data.attrs.get("long_name") or data.name or "a series", data.attrs.get("units")
    return f"{name} ({units})" if units else str(name)


def _extent(data: xr.DataArray) -> list[str]:
    first, last = (str(each).removesuffix(" 00:00:00") for each in data.indexes["time"][[0, -1]])
    times = f"at {data.sizes['time']:,} times from {first} to {last}"
    if data.ndim == 1:
        return [times]
    lat, lon = (f"{data[axis][0].item():g} to {data[axis][-1].item():g}" for axis in ("lat", "lon"))
    return [
        f"on {data.sizes['lat']} by {data.sizes['lon']} cells over latitudes {lat} and longitudes {lon}",
        times,
    ]
