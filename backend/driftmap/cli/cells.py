"""``driftmap cells``"""

from typing import Any

import numpy as np

from driftmap.cli.field_files import Files, Flux, Output, input_record, open_files
from driftmap.cli.options import with_options
from driftmap.core.files import written_aside
from driftmap.core.flux import default_flux
from driftmap.core.terminal import console, print_table, progress_bar
from driftmap.fields.cells import Cells
from driftmap.fields.cells.spool import run_by_tiles
from driftmap.readers.options import OpenOptions
from driftmap.writers.cf import netcdf_bytes


@with_options(reading=OpenOptions, parameters=Cells)
def command(
    files: Files, output: Output, reading: dict[str, Any], parameters: dict[str, Any], flux: Flux = None
) -> None:
    """Fit every cell on its own, and write maps of relaxation time, noise and memory as CF NetCDF.

    Sub-daily heat fluxes become daily means, unless you give --step native.
    """
    analysis = Cells.parse(**parameters)
    with open_files(files, output, reading) as dataset:
        (data,) = analysis.select(dataset, flux or default_flux(dataset))
        with progress_bar("Fitting cells") as report:
            maps = run_by_tiles(analysis, data, report, output.parent)
        attrs, described = maps.attrs, maps.assign_attrs(input_record(dataset, files))
    with written_aside(output) as temporary:
        temporary.write_bytes(netcdf_bytes(described, f"Each cell of {attrs['variable_long_name']}"))
    print_table(
        ["Quantity", "Units", "5%", "Median", "95%"],
        [
            [name, values.attrs["units"], *np.nanquantile(values, [0.05, 0.5, 0.95]).tolist()]
            for name, values in maps.items()
        ],
    )
    console.print(
        f"Wrote {output}: {int(maps['count'].count()):,} cells of {attrs['variable_long_name']}"
        f"{' (synthetic)' if 'synthetic' in attrs else ''}, step {attrs['step']}, "
        f"{attrs['first_time']} to {attrs['last_time']}, season {attrs['season']}.\n"
        f"Seasonal harmonics removed: {attrs['harmonics']}. Neighbours: {attrs['neighbours']}.\n"
        f"{attrs['share_with_memory']:.0%} of the cells have memory, and "
        f"{attrs['share_better_locally']:.0%} are predicted better by their own fit than by the pooled one."
    )
