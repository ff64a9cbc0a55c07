"""Alembic's entry point, for ``store.schema.migrate`` and for the ``alembic`` command."""

from typing import Literal

from alembic import context
from sqlalchemy import Connection

from driftmap.store.base import UtcDateTime
from driftmap.store.database import connect
from driftmap.store.folders import Folders
from driftmap.store.models import DatasetRow
from driftmap.store.settings import Settings


def render_item(kind: str, item: object, _context: object) -> str | Literal[False]:
    """A migration must not import the models' types, which may change after it is written."""
    return "sa.DateTime()" if kind == "type" and isinstance(item, UtcDateTime) else False


def run(connection: Connection) -> None:
    context.configure(
        connection, target_metadata=DatasetRow.metadata, render_as_batch=True, render_item=render_item
    )
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    settings = Settings()
    Folders(settings.data_dir).create()
    with connect(settings).execution_options(writes=True).begin() as opened:
        run(opened)
