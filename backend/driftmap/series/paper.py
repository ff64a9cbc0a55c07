"""The cases of the series paper, and its figures for them.

Hassanibesheli, Boers and Kurths, New J. Phys. 22, 073053 (2020), tables 1 and 2.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from driftmap import readers
from driftmap.core.errors import InputError
from driftmap.series.source import has_trend_or_cycle

Errors = tuple[float, float, float]


class Published(NamedTuple):
    """The mean squared errors of km, mz and emr."""

    pdf: Errors
    acf: Errors


PUBLISHED = {
    "ou": Published((0.00003, 0.00032, 0.00003), (0.00013, 0.00021, 0.00034)),
    "ou_symmetric": Published((0.0013, 0.0021, 0.004), (0.00038, 0.0003, 0.00027)),
    "ou_coloured": Published((0.002, 0.00001, 0.00001), (0.07, 0.00004, 0.00013)),
    "double_well": Published((0.0004, 0.00042, 0.0021), (0.00015, 0.00002, 0.00031)),
    "double_well_multiplicative": Published((0.0008, 0.0009, 0.001), (0.0009, 0.005, 0.001)),
    "sp500": Published((0.05, 0.03, 0.06), (0.002, 0.001, 0.0008)),
    "nino3": Published((0.01, 0.001, 0.001), (0.01, 0.003, 0.006)),
    "calcium": Published((0.004, 0.009, 0.009), (0.026, 0.004, 0.004)),
}


def read_nino(path: Path, region: int) -> xr.DataArray:
    """Monthly anomalies of 1891 to 2015. A file of plain temperatures loses its seasonal cycle."""
    series = _read(path, rf"nino.?{region}$", start="1891", end="2015")
    return readers.anomaly(series) if has_trend_or_cycle(series) else series


def read_sp500(path: Path) -> xr.DataArray:
    """Weekly log returns of 1950 to 1985, from closing prices."""
    return _read(path, "close$", start="1950", end="1985", step="1W", how="last", transform=["log_return"])


def read_calcium(path: Path) -> xr.DataArray:
    """The logarithm of NGRIP's calcium from 60,000 to 30,000 years ago, oldest first."""
    return _read(path, "ca.*ngrip|ca(lcium|2|$)", start="-60000", end="-30000", transform=["log"])


REAL_SERIES: dict[str, tuple[str, Callable[[Path], xr.DataArray]]] = {
    "sp500": ("S&P 500", read_sp500),
    "nino3": ("Nino-3", lambda path: read_nino(path, 3)),
    "nino4": ("Nino-4", lambda path: read_nino(path, 4)),
    "calcium": ("NGRIP calcium", read_calcium),
}


def _read(path: Path, pattern: str, **options: Any) -> xr.DataArray:
    """The file's only column, or the one whose name fits the first of the pattern's choices to match."""
    with readers.open(path) as whole:
        names = list(map(str, whole.data_vars))
    fitting = [
        name for choice in pattern.split("|", 1) for name in names if re.match(choice, name, re.IGNORECASE)
    ]
    if not fitting and len(names) > 1:
        raise InputError(
            f"{path.name} has the columns {', '.join(names)}, and none is named for this series. "
            "Save that column alone with its times, or use driftmap fit --variable."
        )
    name = (fitting or names)[0]
    with readers.open(path, variables=[name], **options) as dataset:
        return dataset[name].load()
