"""``driftmap joint``"""

from typing import Any

from driftmap.cli.field_files import Files, Flux, Output, open_files, save_maps, working_copy
from driftmap.cli.options import with_options
from driftmap.core.analysis import run
from driftmap.core.flux import default_flux
from driftmap.core.terminal import progress_bar
from driftmap.fields.joint import Joint, JointResult
from driftmap.readers.options import OpenOptions


@with_options(reading=OpenOptions, parameters=Joint)
def command(
    files: Files, output: Output, reading: dict[str, Any], parameters: dict[str, Any], flux: Flux = None
) -> None:
    """Estimate two variables' drift and noise together, and write their maps as CF NetCDF.

    In the file x is --flux and y is --partner. Sub-daily heat fluxes become daily means, unless you give
    --step native.
    """
    analysis = Joint.parse(**parameters)
    with open_files(files, output, reading) as dataset:
        only_pair = len(dataset.data_vars) == 2
        first = flux or (str(next(iter(dataset.data_vars))) if only_pair else default_flux(dataset))
        inputs = analysis.select(dataset, first)
        analysis.check(inputs)
        with working_copy(inputs, output.parent) as copies:
            with progress_bar("Estimating") as report:
                table = run(analysis, copies, report)
            save_maps(JointResult(table, *copies).maps(), dataset, files, output)
