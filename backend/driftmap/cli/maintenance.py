"""``driftmap migrate``, ``backup`` and ``restore``."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from sqlalchemy.exc import DatabaseError

from driftmap.cli.options import DataDir
from driftmap.core.analysis import Progress
from driftmap.core.errors import DriftmapError, InputError, listed
from driftmap.core.terminal import console, progress_bar
from driftmap.jobs import restore as restoration
from driftmap.jobs.failures import first_line
from driftmap.store.backup import Contents, back_up
from driftmap.store.database import SQLITE_FILE
from driftmap.store.schema import open_store
from driftmap.store.settings import load_settings

SkipDamaged = Annotated[
    bool, typer.Option("--skip-damaged", help="Go on without files that are missing or cut short.")
]


def migrate(data_dir: DataDir = None) -> None:
    """Create the database's tables, or bring them up to date after an upgrade."""
    store = open_store(load_settings(data_dir))
    print(f"The database {store.engine.url} is up to date.")


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder.")],
    skip_damaged: SkipDamaged = False,
    data_dir: DataDir = None,
) -> None:
    """Copy the accounts, datasets, originals and results as they stand at one moment. The server may run."""
    settings = load_settings(data_dir)
    if settings.database_url is None and not (settings.data_dir / SQLITE_FILE).exists():
        raise InputError(f"{settings.data_dir} holds no installation. Name the right one with --data-dir.")
    with _copying("No backup was made") as report:
        contents = back_up(open_store(settings), folder, report, skip_damaged)
    _report(contents, folder)


def restore(
    folder: Annotated[Path, typer.Argument(help="What `driftmap backup` made.")],
    skip_damaged: SkipDamaged = False,
    data_dir: DataDir = None,
) -> None:
    """Fill a new installation from a backup. With DRIFTMAP_DATABASE_URL set, the rows go to PostgreSQL."""
    settings = load_settings(data_dir)
    with _copying("Nothing was restored") as report:
        contents = restoration.restore(folder, open_store(settings), report, skip_damaged)
    _report(contents, settings.data_dir)


@contextmanager
def _copying(on_failure: str) -> Iterator[Progress]:
    try:
        with progress_bar("Copying") as report:
            yield report
    except (OSError, DatabaseError) as error:
        raise DriftmapError(f"{on_failure}: {first_line(error)}") from None


def _report(contents: Contents, target: Path) -> None:
    done = f"The copy in {target} is INCOMPLETE." if contents.damaged else f"Copied to {target}."
    console.print(f"{done} Datasets: {contents.datasets}. Jobs: {contents.jobs}.", soft_wrap=True)
    if contents.damaged:
        console.print(
            f"It lacks {listed(contents.damaged)}. A server rebuilds what it can, when that is next opened.",
            soft_wrap=True,
        )
