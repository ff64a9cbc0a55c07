"""``driftmap simulate``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from driftmap.cli.files import check_output
from driftmap.cli.options import with_options
from driftmap.cli.series_files import ModelFile, ModelName
from driftmap.core.terminal import console
from driftmap.series import load
from driftmap.series.options import SimulateOptions
from driftmap.series.surrogates import as_columns, as_dataset
from driftmap.writers.tables import is_csv, write_table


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
    surrogates = as_dataset(paths)
    write_table(as_columns(surrogates) if is_csv(output) else surrogates, output, "Surrogate series")
    console.print(f"Wrote {output}.")
