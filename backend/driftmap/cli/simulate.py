"""``driftmap simulate``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from driftmap.cli.files import check_output
from driftmap.cli.options import with_options
from driftmap.cli.series_files import ModelFile, ModelName, is_csv, write
from driftmap.core.terminal import console
from driftmap.series import load
from driftmap.series.options import SimulateOptions
from driftmap.series.surrogates import as_columns, as_dataset


@with_options(ensemble=SimulateOptions)
def command(
    file: ModelFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV or NetCDF file to write.")],
    ensemble: dict[str, Any],
    model: ModelName = None,
) -> None:
    """Draw surrogate series from a saved model."""
    check_output([file], output)
    fitted = load(file, model)
    paths = fitted.simulate(**ensemble)
    (members, steps), diverged = paths.shape, paths.attrs["diverged"]
    console.print(f"{members:,} synthetic runs of {steps:,} steps from {fitted.method}; {diverged} diverged.")
    write(as_columns(paths) if is_csv(output) else as_dataset(paths), output, "Surrogate series")
