"""What the commands that read files share."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
import xarray as xr

from driftmap import readers
from driftmap.core.errors import InputError
from driftmap.core.files import require_folder
from driftmap.core.provenance import recording
from driftmap.core.terminal import console
from driftmap.readers.assumptions import assumptions_of
from driftmap.readers.sources.files import list_files

Files = Annotated[list[Path], typer.Argument(help="NetCDF, GRIB or table files.", show_default=False)]
Flux = Annotated[
    str | None, typer.Option("--flux", "--variable", help="The variable. Default: latent, or the only one.")
]


def open_files(files: list[Path], output: Path | None, reading: dict[str, Any]) -> xr.Dataset:
    """Open the files, with daily means of sub-daily fluxes by default, and print what was assumed."""
    named = [Path(value) for value in reading.values() if isinstance(value, str) and os.path.isfile(value)]  # noqa: PTH113
    check_output([*files, *named], output)  # an option may name a file too
    dataset = readers.open(files, **{"step": "auto"} | reading)
    for assumption in assumptions_of(dataset):
        console.print(assumption.text, style="dim")
    return dataset


def check_output(files: list[Path], output: Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    if output is None:
        return
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file in it, such as {output / 'maps.nc'}.", "output")
    if output.exists() and not output.is_file():
        raise InputError(f"{output} is not a regular file. Choose another name for the output.", "output")
    if (
        output.exists()
        and files
        and any(file.exists() and output.samefile(file) for file in list_files(files))
    ):
        raise InputError(f"{output} is one of the inputs. Choose another name for the output.", "output")
    require_folder(output)
    if not os.access(output.parent, os.W_OK):
        raise InputError(f"The folder {output.parent} is read-only. Choose another for the output.", "output")


def input_record(dataset: xr.Dataset) -> dict[str, str]:
    """The attributes that say what a file was made from."""
    with recording(list(dataset.values())) as record:
        return record
