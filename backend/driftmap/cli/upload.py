"""``driftmap upload``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from driftmap.cli.data_dir import DataDir
from driftmap.cli.options import with_options
from driftmap.cli.remote import Url
from driftmap.client.client import Client
from driftmap.core.terminal import console
from driftmap.readers.options import OpenOptions


@with_options(reading=OpenOptions)
def command(
    files: Annotated[list[Path], typer.Argument(help="The files of one dataset.", show_default=False)],
    reading: dict[str, Any],
    name: Annotated[str | None, typer.Option(help="The dataset's name. Default: the first file's.")] = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Upload files to a server as one dataset.

    Sub-daily heat fluxes become daily means, unless you give --step native.
    """
    with Client(url, data_dir=data_dir) as client:
        dataset = client.upload(files, name, **{"step": "auto"} | reading)
        preview = client.request("GET", f"/datasets/{dataset['id']}/preview")
    for assumption in preview["assumptions"]:
        console.print(f"- {assumption['text']}")
    console.print(f"{dataset['name']} is ready as dataset {dataset['id']}.", soft_wrap=True)
