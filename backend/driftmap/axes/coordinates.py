"""Which axis a coordinate is, by its units, its standard name or its own name."""

import re
from collections.abc import Mapping
from typing import Any

DIMENSIONS = ("time", "lat", "lon")  # of analysis-ready data, in order
COORDINATE_ATTRS = {
    "lat": {"units": "degrees_north", "standard_name": "latitude"},
    "lon": {"units": "degrees_east", "standard_name": "longitude"},
}

_NAMES = {
    "lat": {"lat", "lats", "latitude", "latitudes", "nav_lat", "xlat", "clat", "latcell"},
    "lon": {"lon", "lons", "long", "longitude", "longitudes", "nav_lon", "xlong", "clon", "loncell"},
    "time": {"time", "times", "t", "valid_time", "date", "time_counter"},
    "member": {"number", "member", "member_id", "realization", "ensemble", "ens", "ensemble_member"},
    "step": {"step", "forecast_period", "leadtime", "lead_time", "forecast_hour"},
    "expver": {"expver"},
}


def axis_of(name: str, attrs: Mapping[str, Any]) -> str | None:
    """One of lat, lon, time, member, step and expver, or None."""
    units, standard = str(attrs.get("units", "")).strip().lower(), str(attrs.get("standard_name", ""))
    is_rotated = name in ("rlat", "rlon") or re.search("in rotated|^rotated l", str(attrs.get("long_name")))
    if is_rotated or standard.startswith(("grid_l", "projection_")):
        return None
    if match := re.fullmatch(r"deg(?:rees?)?[ _]?(n|north|e|east)", units):
        return "lat" if match[1][0] == "n" else "lon"
    if " since " in units or " as %" in units:
        return "time"
    if re.fullmatch(r"forecast_time\d+", name):  # NCL numbers its dimensions
        return "step"
    for axis, names in _NAMES.items():
        if name.lower() in names or standard in names:
            return axis
    return "time" if attrs.get("axis") == "T" else None
