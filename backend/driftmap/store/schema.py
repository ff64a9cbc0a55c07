"""Bringing a database up to date."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.exc import ArgumentError, DatabaseError

from driftmap.core.errors import ConflictError, DriftmapError
from driftmap.store.accounts import ensure_built_in_administrator
from driftmap.store.database import database_url
from driftmap.store.settings import Settings
from driftmap.store.store import Store

MIGRATION_LOCK = 0xD21F7


def open_store(settings: Settings) -> Store:
    """A store whose database is up to date."""
    try:
        store = Store(settings)
        migrate(store.engine)
        with store.write() as session:
            _lock_for_migration(session.connection())
            ensure_built_in_administrator(session)
    except (ArgumentError, ImportError) as error:
        raise DriftmapError(
            "DRIFTMAP_DATABASE_URL must look like postgresql://user:password@host/name."
        ) from error
    except DatabaseError as error:
        cause = str(error.orig).partition("\n")[0]
        cure = (
            "Check that it is running, and that DRIFTMAP_DATABASE_URL names it."
            if settings.database_url
            else "If the file is damaged, restore a backup into a new data folder."
        )
        raise DriftmapError(
            f"The database {database_url(settings)} cannot be opened: {cause}. {cure}"
        ) from error
    return store


def _lock_for_migration(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))


def migrate(engine: Engine) -> None:
    """Apply the migrations that the database lacks. Processes that start together take turns."""
    config = Config()
    config.set_main_option("script_location", "driftmap.store:migrations")
    with engine.execution_options(writes=True).begin() as connection:
        _lock_for_migration(connection)
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise ConflictError(
                f"The database was made by another release of Driftmap ({error}). Upgrade Driftmap."
            ) from error
