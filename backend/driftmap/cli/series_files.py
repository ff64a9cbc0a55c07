"""What the commands on series models share."""

from pathlib import Path
from typing import Annotated

import typer
import xarray as xr

from driftmap.core.files import written_aside
from driftmap.core.terminal import console
from driftmap.writers.cf import netcdf_bytes
from driftmap.writers.spreadsheet import to_csv

ModelFile = Annotated[Path, typer.Argument(help="A file from driftmap fit, or from model.save().")]
ModelName = Annotated[
    str | None, typer.Option("--model", help="Which of the file's models. Default: the recommended one.")
]


def is_csv(output: Path) -> bool:
    return output.suffix.lower() == ".csv"


def write(dataset: xr.Dataset, output: Path, title: str) -> None:
    """CSV if the name ends in .csv, else NetCDF."""
    with written_aside(output) as temporary:
        temporary.write_bytes(to_csv(dataset).encode() if is_csv(output) else netcdf_bytes(dataset, title))
    console.print(f"Wrote {output}.")
