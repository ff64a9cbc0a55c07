"""``driftmap import``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from driftmap.cli.data_dir import DataDir
from driftmap.cli.options import with_options
from driftmap.core.terminal import console, progress_bar
from driftmap.readers.options import OpenOptions
from driftmap.store.settings import load_settings


@with_options(reading=OpenOptions)
def command(
    paths: Annotated[
        list[Path], typer.Argument(help="Files or folders on this machine.", show_default=False)
    ],
    reading: dict[str, Any],
    name: Annotated[str | None, typer.Option(help="The dataset's name. Default: the first file's.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Make a dataset from files on the server's own disk. They are only read, and stay where they are.

    Sub-daily heat fluxes become daily means, unless you give --step native. No server needs to be running.
    """
    from driftmap.jobs.datasets import import_now
    from driftmap.store.accounts import BUILT_IN_ADMINISTRATOR
    from driftmap.store.schema import open_store

    store = open_store(load_settings(data_dir))
    with progress_bar("Importing") as report:
        dataset = import_now(store, paths, {"step": "auto"} | reading, name, BUILT_IN_ADMINISTRATOR, report)
    for assumption in (dataset.preview or {})["assumptions"]:
        console.print(f"- {assumption['text']}")
    console.print(f"{dataset.name} is ready as dataset {dataset.id}.", soft_wrap=True)
