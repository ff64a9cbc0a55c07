"""What the attributes of a NetCDF file or Zarr store show of who made it."""

import re
from collections.abc import Mapping
from typing import Any

from driftmap.readers.assembling.field import Origin
from driftmap.readers.formats.stored import StoredArray

# Where CF, CDO, NCL, NCAR's archive and THREDDS name the producer.
_PRODUCER_KEYS = {"institution", "center", "centre", "data_source", "originating_or_generating_center"}
_CENTRES = {
    "ecmf": r"ecmwf|european cent(re|er)|era5|mars\.internal",
    "kwbc": r"\bncep\b|\bnmc\b|national centers for environmental prediction",
    "edzw": r"\bdwd\b|deutscher wetterdienst|offenbach",
    "rjtd": r"\bjma\b|japan\w* meteorological",
}
# Of ECMWF's downloads. The old ones were packed, and the new ones have expver.
_TIME_UNITS, _OLD_TIME_UNITS = "seconds since 1970-01-01", "hours since 1900-01-01"


def origin_of(variables: Mapping[str, StoredArray], attrs: Mapping[str, Any], source: str) -> Origin:
    """A named producer counts before one that a title or the history only mentions."""
    texts = {key.lower(): str(value) for key, value in attrs.items()}
    history = texts.get("history", "")
    producers = [text for key, text in texts.items() if key in _PRODUCER_KEYS]
    producers += [str(variable.attrs.get("center", "")) for variable in variables.values()]
    about = f"{texts.get('source', '')} {texts.get('title', '')}"
    is_ecmwf = "expver" in variables or re.search(_CENTRES["ecmf"], history, re.IGNORECASE)
    centre = _centre(" ".join(producers)) or _centre(about) or ("ecmf" if is_ecmwf else None)
    stream = re.search(r'"stream": \[?"(\w+)"', history) or re.search(r"stream-([a-z]{4})", source)
    # Resampling in xarray keeps the attributes, but not the versions along time, the packing or these units.
    units = [str(variable.attrs.get("units")) for variable in variables.values()]
    has_old_times = any(each.startswith(_OLD_TIME_UNITS) for each in units)
    has_own_times = has_old_times or any(each.startswith(_TIME_UNITS) for each in units)
    is_processed = re.search(r"\b(cdo|ncra|nces|ncap2)\b", history)
    is_download = has_own_times and any(
        variable.dims and (name == "expver" or (has_old_times and "scale_factor" in variable.attrs))
        for name, variable in variables.items()
    )
    return Origin(
        attrs.get("GRIB_centre", centre),
        stream[1] if stream else None,
        history=history,
        is_download=is_download and not is_processed,
        is_retimed=not (has_own_times or is_processed),
    )


def _centre(text: str) -> str | None:
    return next((code for code, names in _CENTRES.items() if re.search(names, text, re.IGNORECASE)), None)
