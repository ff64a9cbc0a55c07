"""A dataset that fits in memory, as a CSV or NetCDF file."""

from pathlib import Path

import xarray as xr

from driftmap.core.files import written_aside
from driftmap.writers.cf import netcdf_bytes
from driftmap.writers.spreadsheet import to_csv


def is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def write_table(table: xr.Dataset, path: Path, title: str) -> None:
    """CSV if the name ends in .csv, else NetCDF."""
    with written_aside(path) as temporary:
        temporary.write_bytes(to_csv(table).encode() if is_csv(path) else netcdf_bytes(table, title))
