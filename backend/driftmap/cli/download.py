"""``driftmap download``."""

import shlex
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from driftmap.axes.region import Region
from driftmap.core.terminal import console
from driftmap.readers.producers.era5_download import HOURS, download, parse_years, request_area

app = typer.Typer(no_args_is_help=True)


@app.callback()
def sources() -> None:
    """Download data from its producer."""


@app.command()
def era5(
    years: Annotated[str, typer.Option(help="A year, a range, or several with commas.")] = "1979-2022",
    region: Annotated[
        str, typer.Option(help='"north-atlantic", or south, north, west and east such as "20,60,-80,-10".')
    ] = "north-atlantic",
    resolution: Annotated[float, typer.Option(min=0.25, max=10, help="The grid's spacing in degrees.")] = 0.5,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to fill.")] = Path("era5"),
) -> None:
    """Download ERA5 latent and sensible heat flux at 00, 06, 12 and 18 UTC, with the land mask.

    It needs your own Climate Data Store key, in ~/.cdsapirc. If it stops, run it again: it resumes.
    Months that came as preliminary data (ERA5T) are fetched again once they are final.
    """
    today = date.today()
    area, months = request_area(Region.parse(region), resolution), parse_years(years, today)
    cells = ((area.north - area.south) / resolution + 1) * (area.width / resolution + 1)
    gigabytes = cells * len(months) * 30.44 * len(HOURS) * 2 * 4 / 1e9
    console.print(f"{len(months)} months of ERA5 go to {output}: {gigabytes:.3g} GB before compression.")
    download(output, area, resolution, months, today, console.print)
    folder = shlex.quote(str(output))
    console.print(
        "All is there. Next, add it to the dashboard as daily means:\n"
        f"  driftmap import {folder}\n"
        "or estimate without a server:\n"
        f"  driftmap estimate {folder} --flux latent --output latent.nc",
        soft_wrap=True,
    )
