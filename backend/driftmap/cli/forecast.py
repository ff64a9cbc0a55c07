"""``driftmap forecast``"""

from pathlib import Path
from typing import Annotated, Any

import typer
import xarray as xr

from driftmap.axes import dates
from driftmap.axes.grid import is_grid, nearest_cell
from driftmap.cli.field_files import Files, Flux, input_record, open_files
from driftmap.cli.options import with_options
from driftmap.core.errors import InputError
from driftmap.core.flux import default_flux
from driftmap.core.terminal import console, print_table, progress_bar
from driftmap.fields.cells.spool import run_by_tiles
from driftmap.fields.forecast import Forecast, Forecasting
from driftmap.readers.options import OpenOptions
from driftmap.writers.maps import write_maps

Output = Annotated[Path | None, typer.Option("--output", "-o", help="A NetCDF file of maps to write.")]
Threshold = Annotated[float | None, typer.Option(help="Also give the probability of passing this value.")]
Below = Annotated[bool, typer.Option("--below", help="The probability of staying under the threshold.")]
Degrees = Annotated[float | None, typer.Option(help="Print the forecast at this point of a grid.")]


@with_options(parameters=Forecasting, reading=OpenOptions)
def command(
    files: Files,
    parameters: dict[str, Any],
    reading: dict[str, Any],
    output: Output = None,
    flux: Flux = None,
    threshold: Threshold = None,
    below: Below = False,
    lat: Degrees = None,
    lon: Degrees = None,
) -> None:
    """Forecast the distribution some steps past a date, and print how the method verifies.

    Sub-daily heat fluxes become daily means, unless you give --step native.
    """
    analysis = Forecasting.parse(**parameters)
    if (lat is None) != (lon is None):
        raise InputError("A point needs both --lat and --lon.", "lat")
    with open_files(files, output, reading) as dataset:
        (data,) = analysis.select(dataset, flux or default_flux(dataset))
        if lat is not None and lon is not None and is_grid(data):
            nearest_cell(data, lat, lon)  # refuse a point outside the grid before the work
        with progress_bar("Forecasting") as report:
            forecast = Forecast(run_by_tiles(analysis, data, report, output and output.parent))
        if output:
            write_maps(forecast.maps(threshold, below), output, input_record(dataset, files))
    attrs = forecast.dataset.attrs
    units = f", in {attrs['variable_units']}" if attrs["variable_units"] else ""
    console.print(
        f"Forecast of {attrs['variable_long_name']}{' (synthetic)' if 'synthetic' in attrs else ''} "
        f"from {attrs['start']}, step {attrs['step']}{units}."
    )
    point = forecast.at(lat=lat, lon=lon).maps(threshold, below)
    if point["mean"].size == analysis.steps:
        _print_point(point)
    elif not output:
        console.print("Give --output to write the maps, or --lat and --lon to print one cell.")
    _print_verification(forecast.verification)
    if output:
        console.print(f"Wrote {output}: {', '.join(map(str, point.data_vars))}.")


def _print_point(point: xr.Dataset) -> None:
    names = [name for name in ("mean", "q05", "q50", "q95", "probability") if name in point]
    columns = [point[name].values.ravel().tolist() for name in names]
    rows = zip(point["lead"].values.tolist(), dates.labels(point["time"]), *columns, strict=True)
    print_table(["lead", "time", *names], rows)


def _print_verification(scores: xr.Dataset) -> None:
    console.print(
        f"CRPS on held-out time, {scores.attrs['verified_from']} to {scores.attrs['verified_to']}. "
        "Less is better, and the 90% interval should cover 90%."
    )
    covered = [f"{share:.0%}" for share in scores["coverage"].sel(model="driftmap").values]
    columns = [scores["lead"].values.tolist(), *scores["crps"].values.tolist(), covered]
    rows = zip(*columns, scores["cases"].values.tolist(), strict=True)
    print_table(["lead", *scores["model"].values, "covered", "cases"], (row for row in rows if row[-1]))
