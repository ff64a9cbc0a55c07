"""``driftmap migrate``, ``backup`` and ``restore``."""

from pathlib import Path
from typing import Annotated

import typer

from driftmap.cli.options import DataDir
from driftmap.core.errors import DriftmapError, InputError
from driftmap.core.terminal import console, progress_bar
from driftmap.jobs import restore as restoration
from driftmap.store.backup import Contents, back_up
from driftmap.store.database import SQLITE_FILE
from driftmap.store.schema import open_store
from driftmap.store.settings import load_settings


def migrate(data_dir: DataDir = None) -> None:
    """Create the database's tables, or bring them up to date after an upgrade."""
    store = open_store(load_settings(data_dir))
    print(f"The database {store.engine.url} is up to date.")


def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")], data_dir: DataDir = None) -> None:
    """Copy the accounts, datasets, originals and results as they stand at one moment. The server may run."""
    settings = load_settings(data_dir)
    if settings.database_url is None and not (settings.data_dir / SQLITE_FILE).exists():
        raise InputError(f"{settings.data_dir} holds no installation. Name the right one with --data-dir.")
    with progress_bar("Copying") as report:
        contents = back_up(open_store(settings), folder, report)
    _report(contents, folder)


def restore(
    folder: Annotated[Path, typer.Argument(help="What `driftmap backup` made.")], data_dir: DataDir = None
) -> None:
    """Fill a new installation from a backup. With DRIFTMAP_DATABASE_URL set, the rows go to PostgreSQL."""
    settings = load_settings(data_dir)
    with progress_bar("Copying") as report:
        contents = restoration.restore(folder, open_store(settings), report)
    _report(contents, settings.data_dir)


def _report(contents: Contents, target: Path) -> None:
    console.print(
        f"Copied to {target}. Datasets: {contents.datasets}. Jobs: {contents.jobs}.", soft_wrap=True
    )
    if contents.missing:
        names = ", ".join(map(str, contents.missing))
        raise DriftmapError(
            f"These files were missing, and are not in the copy: {names}. Import or run them again."
        )
