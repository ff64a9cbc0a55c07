"""What the commands that turn files into maps share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
import xarray as xr

from driftmap import readers
from driftmap.core.analysis import Inputs
from driftmap.core.disk_copy import copy_by_frames, scratch_folder
from driftmap.core.errors import InputError
from driftmap.core.files import require_folder
from driftmap.core.terminal import console, progress_bar
from driftmap.fields.estimation import HELD_VALUES
from driftmap.readers.assumptions import assumptions_of
from driftmap.writers.maps import write_maps

Files = Annotated[list[Path], typer.Argument(help="NetCDF, GRIB or table files.", show_default=False)]
Output = Annotated[Path, typer.Option("--output", "-o", help="The NetCDF file of maps to write.")]
Flux = Annotated[
    str | None, typer.Option("--flux", "--variable", help="The variable. Default: latent, or the only one.")
]


def open_files(files: list[Path], output: Path | None, reading: dict[str, Any]) -> xr.Dataset:
    """Open the files, with daily means of sub-daily fluxes by default, and print what was assumed."""
    check_output(files, output)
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
    if output.exists() and any(file.exists() and output.samefile(file) for file in files):
        raise InputError(f"{output} is one of the inputs. Choose another name for the output.", "output")
    require_folder(output)


@contextmanager
def working_copy(inputs: Inputs, folder: Path) -> Iterator[Inputs]:
    """The inputs decoded once, because estimating and mapping read them several times.

    Large ones go to a scratch folder inside ``folder``, since the system's own may be held in memory.
    """
    if sum(data.size for data in inputs) <= HELD_VALUES:
        yield tuple(data.compute() for data in inputs)
        return
    with scratch_folder(folder) as scratch:
        with progress_bar("Reading") as report:
            copies = copy_by_frames(inputs, Path(scratch), report)
        yield copies


def input_record(dataset: xr.Dataset, files: list[Path]) -> dict[str, Any]:
    """The attributes that say what a file was made from."""
    return {
        "input_files": ", ".join(file.name for file in files),
        "input_checksum": readers.checksum(files),
        "assumptions": dataset.attrs.get("assumptions"),
    }


def save_maps(maps: xr.Dataset, dataset: xr.Dataset, files: list[Path], output: Path) -> None:
    """Write the maps with a record of their input, and say how they were made."""
    with progress_bar("Writing") as report:
        write_maps(maps, output, input_record(dataset, files), report)
    attrs = maps.attrs
    console.print(
        f"Wrote {output}: {', '.join(map(str, maps.data_vars))} of {attrs['variable']}"
        f"{' (x) and ' + attrs['partner'] + ' (y)' if 'partner' in attrs else ''}"
        f"{' (synthetic)' if 'synthetic' in attrs else ''}, {maps.sizes['time']} times.\n"
        f"Method {attrs['method']}, step {attrs['step']}, K {attrs['K']}, window {attrs['window']}. "
        f"A window holds {attrs['increments_per_window']:,} increments, "
        f"worth about {attrs['effective_sample_size']:,} independent ones."
    )
