"""The metadata that makes a result a NetCDF file under the CF conventions."""

import re
from typing import Any

import numpy as np
import xarray as xr

from driftmap import __version__
from driftmap.axes import dates
from driftmap.axes.coordinates import COORDINATE_ATTRS
from driftmap.axes.step import has_dates
from driftmap.core.labels import is_synthetic, synthetic_mark
from driftmap.core.netcdf import NETCDF_LOCK

AXES = {
    "lat": COORDINATE_ATTRS["lat"] | {"long_name": "latitude", "axis": "Y"},
    "lon": COORDINATE_ATTRS["lon"] | {"long_name": "longitude", "axis": "X"},
}
# What ECMWF writes for units that UDUNITS knows by other names.
UNIT_SPELLINGS = {"m of water equivalent": "m", "(0 - 1)": "1", "~": "1"}
# UDUNITS has neither square roots nor steps. It would read day-1/2 as half of day-1.
_BEYOND_UDUNITS = re.compile(
    r"(?:time )?\S+?\^?\(?-?(?:\d/2|\d\.5)\)?(?!\S)|\b(?:steps?|time unit)(?:-?\d)?(?!\S)"
)


def as_cf(dataset: xr.Dataset, title: str = "Driftmap result") -> xr.Dataset:
    """A shallow copy with the attributes and encodings that CF asks for. Lazy variables stay lazy."""
    dataset = dataset.drop_encoding()
    for name, variable in dataset.variables.items():
        variable.attrs = {"long_name": str(name).replace("_", " ")} | _plain(variable.attrs)
        if name in dataset.coords:
            variable.encoding["_FillValue"] = None
        if name in AXES:
            variable.attrs = dict(AXES[str(name)])
        elif variable.dtype.kind in "MO" and name == "time" and has_dates(dataset["time"]):
            _describe_dates(variable, dataset["time"])
        elif "units" in variable.attrs:
            variable.attrs |= _udunits(variable.attrs["units"], variable.attrs["long_name"])
    own = {
        "Conventions": "CF-1.11",
        "title": f"{title} (synthetic data)" if is_synthetic(dataset) else title,
        "source": f"Driftmap {__version__}",
        "history": f"Written by Driftmap {__version__}",
    }
    dataset.attrs = _plain(dataset.attrs) | own | synthetic_mark(dataset)
    return dataset


def netcdf_bytes(dataset: xr.Dataset, title: str = "Driftmap result") -> bytes:
    """A dataset that fits in memory as a CF NetCDF-4 file."""
    dataset = dataset.transpose(..., "time", *AXES, missing_dims="ignore")
    if "time" in dataset.variables and not has_dates(dataset["time"]):
        dataset = dataset.rename(time="t")  # CF checkers take the name "time" to mean dates
    described = as_cf(dataset, title).load()
    with NETCDF_LOCK:
        return bytes(described.to_netcdf(engine="netcdf4"))


def _plain(attrs: dict[Any, Any]) -> dict[Any, Any]:
    """Attributes as NetCDF can hold them."""
    return {
        name: str(value).lower() if isinstance(value, bool | np.bool_) else value
        for name, value in attrs.items()
        if value is not None and not (isinstance(value, str) and not value)
    }


def _describe_dates(variable: xr.Variable, time: xr.DataArray) -> None:
    calendar = dates.calendar(time)
    variable.attrs = {"standard_name": "time", "long_name": "time", "axis": "T"}
    if calendar in ("standard", "proleptic_gregorian", "julian"):
        variable.attrs["units_metadata"] = "leap_seconds: none"
    unit = "seconds" if any("T" in label for label in dates.labels(time)) else "days"
    variable.encoding |= {"units": f"{unit} since 1970-01-01", "calendar": calendar, "dtype": "float64"}


def _udunits(units: str, long_name: str) -> dict[str, str]:
    """Where UDUNITS cannot write the units, it gets the part that it can, and the name says the rest."""
    known = units
    for spelling, name in UNIT_SPELLINGS.items():
        known = known.replace(spelling, name)
    readable = " ".join(_BEYOND_UDUNITS.sub("", known).split()) or "1"
    if readable == known:
        return {"units": known}
    return {"units": readable, "long_name": f"{long_name}, in {units}", "full_units": units}
