"""``driftmap fit``"""

from pathlib import Path
from typing import Annotated, Any

import typer
import xarray as xr

from driftmap.cli.files import Files, Flux, input_record, open_files
from driftmap.cli.options import with_options
from driftmap.cli.series_files import is_csv, write
from driftmap.core.analysis import run
from driftmap.core.flux import default_flux
from driftmap.core.parameters import choose
from driftmap.core.terminal import console, print_table, progress_bar
from driftmap.readers.options import OpenOptions
from driftmap.series import METHODS
from driftmap.series.report import score_table

Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        help="A NetCDF file for the models and all their curves, or a CSV file for the scores.",
    ),
]


@with_options(reading=OpenOptions, parameters=METHODS)
def command(
    files: Files,
    reading: dict[str, Any],
    parameters: dict[str, Any],
    flux: Flux = None,
    output: Output = None,
) -> None:
    """Fit the four series models, score them on a held-out half, and recommend one.

    --method fits just one, or moving_mixture. On a grid, --lat and --lon choose the point.
    """
    known = {method.name(): method for method in METHODS}
    analysis = choose(known, parameters.get("method", "compare"), "series method").parse(**parameters)
    with open_files(files, output, reading) as dataset, progress_bar("Fitting") as report:
        (series,) = analysis.select(dataset, flux or default_flux(dataset))
        result = run(analysis, (series.compute(),), report)
    attrs = result.attrs
    marks = [mark for mark in ("anomaly", "synthetic") if attrs.get(mark) == "true"]
    console.print(
        ", ".join([attrs["variable"], *marks, f"{attrs['increments']:,} increments of {attrs['step']}."])
    )
    (_show_models if analysis.kind == "series" else _show_mixture)(result)
    if output:
        result.attrs |= input_record(dataset, files)
        write(
            score_table(result) if is_csv(output) and analysis.kind == "series" else result,
            output,
            analysis.title,
        )


def _show_models(result: xr.Dataset) -> None:
    rows = []
    for method in result["model"].values:
        own = result.sel(model=method)
        console.print(f"  {method}: {own['description'].item()}")
        errors = (*own["pdf_error"].values, *own["acf_error"].values)
        rows.append([method, *(f"{error:.1e}" if error == error else None for error in errors)])
    headings = ["Model", "PDF in sample", "PDF held out", "ACF in sample", "ACF held out"]
    print_table(headings, rows, f"\nMean squared errors of {result.attrs['members']} members")
    for note in result.attrs["notes"].splitlines():
        console.print(note, style="yellow")
    if "recommendation" in result.attrs:
        console.print(result.attrs["recommendation"], style="bold")


def _show_mixture(result: xr.Dataset) -> None:
    rows = [
        [name, *result[name].quantile([0.05, 0.5, 0.95]).values.tolist(), result[name].attrs["units"]]
        for name in ("drift", "diffusion")
    ]
    title = f"{int(result['drift'].count()):,} windows of {result.attrs['window']} increments"
    print_table(["Over time", "5%", "Median", "95%", "Units"], rows, title)
