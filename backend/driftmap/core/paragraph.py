"""A result's methods paragraph: its data, assumptions, method, parameters, version and references."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import xarray as xr

from driftmap.core.analysis import Analysis, Inputs
from driftmap.core.errors import InputError
from driftmap.core.labels import is_synthetic, short_times


def methods_paragraph(
    method: type[Analysis], attrs: Mapping[str, Any], inputs: Inputs, procedure: Iterable[str | None]
) -> str:
    """``attrs`` are a result's, with those that record its input. ``procedure`` is what was done."""
    if "parameters" not in attrs:
        raise InputError(
            "This result does not record how it was made. Make it again for a methods paragraph."
        )
    parameters = json.loads(attrs["parameters"])
    given = ", ".join(f"{name} = {value}" for name, value in parameters.items() if value is not None)
    # An assumption's later sentences say how to change it.
    assumed = [
        each["text"].partition(". ")[0].rstrip(".") for each in json.loads(attrs.get("assumptions", "[]"))
    ]
    sentences: list[Any] = [
        _data(attrs, inputs),
        assumed and f"In reading them: {'; '.join(assumed)}.",
        *procedure,
        f"The analysis used Driftmap {attrs['driftmap_version']}, with {given}.",
        method.references and f"References: {'; '.join(method.references)}.",
    ]
    return " ".join(filter(None, sentences))


def _data(attrs: Mapping[str, Any], inputs: Inputs) -> str:
    names = ", ".join(map(_variable, inputs)) or attrs.get("variable_long_name", "a series")
    synthetic = attrs.get("synthetic") == "true" or any(map(is_synthetic, inputs))
    source, checksum = attrs.get("dataset") or attrs.get("input_files"), attrs.get("input_checksum")
    period = [f"from {attrs['first_time']} to {attrs['last_time']}"] if "first_time" in attrs else []
    extent = _extent(inputs[0]) if inputs else period
    facts = [
        f"The {'synthetic ' if synthetic else ''}data were {names}",
        *(short_times(words, attrs.get("step")) for words in extent),
        attrs.get("step") and f"in steps of {attrs['step']}",
        source and f"read from {source}" + (f" ({checksum})" if checksum else ""),
    ]
    return ", ".join(filter(None, facts)) + "."


def _variable(data: xr.DataArray) -> str:
    name, units = data.attrs.get("long_name") or data.name or "a series", data.attrs.get("units")
    return f"{name} ({units})" if units else str(name)


def _extent(data: xr.DataArray) -> list[str]:
    times = f"at {data.sizes['time']:,} times"
    if "time" in data.indexes:
        first, last = (str(each).removesuffix(" 00:00:00") for each in data.indexes["time"][[0, -1]])
        times += f" from {first} to {last}"
    if "lat" not in data.coords or "lon" not in data.coords:
        return [times]
    if data["lat"].size == data["lon"].size == 1:
        return [f"at latitude {data['lat'].item():g} and longitude {data['lon'].item():g}", times]
    lat, lon = (f"{data[axis][0].item():g} to {data[axis][-1].item():g}" for axis in ("lat", "lon"))
    return [
        f"on {data.sizes['lat']} by {data.sizes['lon']} cells over latitudes {lat} and longitudes {lon}",
        times,
    ]
