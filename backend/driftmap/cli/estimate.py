"""``driftmap estimate``"""

from typing import Any

from driftmap.cli.field_files import Files, Flux, Output, open_files, save_maps, working_copy
from driftmap.cli.options import with_options
from driftmap.core.analysis import run
from driftmap.core.flux import default_flux
from driftmap.core.terminal import progress_bar
from driftmap.fields.methods import FIELD_METHODS, field_method
from driftmap.fields.result import FieldResult
from driftmap.readers.options import OpenOptions


@with_options(reading=OpenOptions, parameters=FIELD_METHODS)
def command(
    files: Files,
    output: Output,
    reading: dict[str, Any],
    parameters: dict[str, Any],
    flux: Flux = None,
) -> None:
    """Estimate drift and diffusion, and write their maps as CF NetCDF.

    Sub-daily heat fluxes become daily means, unless you give --step native.
    """
    analysis = field_method(**parameters)
    with open_files(files, output, reading) as dataset:
        inputs = analysis.select(dataset, flux or default_flux(dataset))
        analysis.check(inputs)
        with working_copy(inputs, output.parent) as copies:
            with progress_bar("Estimating") as report:
                table = run(analysis, copies, report)
            save_maps(FieldResult(table, copies[0]).maps(), dataset, files, output)
