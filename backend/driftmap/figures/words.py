"""Units and places in a figure, spelled as the dashboard spells them."""

import re
from collections.abc import Sequence

import xarray as xr

from driftmap.axes.step import has_dates

_POWER = re.compile(
    r"(?:(?<=[a-z)])|(?<=\b[A-Z]))(?:\*\*|\^)?(?:\((-?\d[\d./]*)\)|(-?\d(?:[./]\d)?))(?=[\s)]|$)", re.ASCII
)
_SUPERSCRIPTS = str.maketrans("0123456789-/.", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᐟ·")


def units(text: str | None) -> str:
    """ "W m-2 day-0.5" as "W m⁻² day⁻¹ᐟ²". A pure number has no unit."""
    if not text or text == "1":
        return ""
    return _POWER.sub(
        lambda power: (power[1] or power[2]).replace("0.5", "1/2").translate(_SUPERSCRIPTS), text
    )


def with_units(label: str, unit: str | None) -> str:
    return f"{label} ({units(unit)})" if units(unit) else label


def axis_title(array: xr.DataArray, label: str | None = None) -> str:
    """An array's ``long_name``, or ``label``, with its units."""
    return with_units(label or array.attrs.get("long_name") or str(array.name), array.attrs.get("units"))


def time_title(time: xr.DataArray) -> str:
    """Dates speak for themselves."""
    return "" if has_dates(time) else axis_title(time, "Time")


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def and_joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def mid_sentence(label: str) -> str:
    """A label without its first capital, unless it starts with a symbol or an acronym."""
    return label[0].lower() + label[1:] if label[1:2].islower() else label


def latitude(degrees: float) -> str:
    return _bearing(degrees, "NS")


def longitude(degrees: float) -> str:
    return _bearing((degrees + 180) % 360 - 180, "EW")


def place(view: xr.Dataset | xr.DataArray) -> str:
    """Where a view of one cell is, as in "40°N 60°W". Empty if it has no place."""
    if "lat" not in view.coords or "lon" not in view.coords:
        return ""
    return f"{latitude(float(view['lat']))} {longitude(float(view['lon']))}"


def box(south: float | None, north: float | None, west: float | None, east: float | None) -> str:
    """A box's sides. One that is None is the grid's own."""
    spans = ((latitude, (south, north)), (longitude, (west, east)))
    return ", ".join(
        "\N{EN DASH}".join("edge" if side is None else spell(round(side, 2)) for side in sides)
        for spell, sides in spans
        if sides != (None, None)
    )


def _bearing(degrees: float, letters: str) -> str:
    size = round(abs(degrees), 3)
    return f"{size:g}°{'' if size in (0, 180) else letters[int(degrees < 0)]}"
