"""``driftmap upload`` and ``driftmap import``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from driftmap.cli.options import DataDir, with_options
from driftmap.cli.remote import Url
from driftmap.client.client import Client
from driftmap.core.terminal import console, progress_bar
from driftmap.readers.options import OpenOptions
from driftmap.store.settings import load_settings

DatasetName = Annotated[str | None, typer.Option(help="The dataset's name. Default: the first file's.")]


@with_options(reading=OpenOptions)
def upload(
    files: Annotated[list[Path], typer.Argument(help="The files of one dataset.", show_default=False)],
    reading: dict[str, Any],
    name: DatasetName = None,
    url: Url = None,
    data_dir: DataDir = None,
) -> None:
    """Upload files to a server as one dataset.

    Sub-daily heat fluxes become daily means, unless you give --step native.
    """
    with Client(url, data_dir=data_dir) as client:
        dataset = client.upload(files, name, **{"step": "auto"} | reading)
        preview = client.request("GET", f"/datasets/{dataset['id']}/preview")
    _report(dataset["id"], dataset["name"], preview)


@with_options(reading=OpenOptions)
def import_files(
    paths: Annotated[
        list[Path], typer.Argument(help="Files or folders on this machine.", show_default=False)
    ],
    reading: dict[str, Any],
    name: DatasetName = None,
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
    _report(dataset.id, dataset.name, dataset.preview or {})


def _report(dataset_id: str, name: str, preview: dict[str, Any]) -> None:
    for assumption in preview["assumptions"]:
        console.print(f"- {assumption['text']}")
    console.print(f"{name} is ready as dataset {dataset_id}.", soft_wrap=True)
