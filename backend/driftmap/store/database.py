"""Connections to SQLite or PostgreSQL."""

import json
from collections.abc import Iterable
from functools import partial
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url

from driftmap.store.settings import Settings

SQLITE_FILE = "driftmap.sqlite"
BUSY_SECONDS = 30
IDS_AT_A_TIME = 200  # an old SQLite takes 999 values in a statement, and a long write would hold up others


def batches(ids: Iterable[str]) -> list[list[str]]:
    """Each id once, in lists that are short enough for one statement or transaction."""
    unique = list(dict.fromkeys(ids))
    return [unique[start : start + IDS_AT_A_TIME] for start in range(0, len(unique), IDS_AT_A_TIME)]


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir / SQLITE_FILE))
    url = make_url(settings.database_url)
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url


def connect(settings: Settings) -> Engine:
    url = database_url(settings)
    # Tags are searched as the text of their JSON, so it must keep their letters.
    shared: dict[str, Any] = {
        "hide_parameters": True,
        "json_serializer": partial(json.dumps, ensure_ascii=False),
    }
    if url.get_backend_name() == "sqlite":
        engine = create_engine(
            url, pool_size=16, max_overflow=-1, connect_args={"timeout": BUSY_SECONDS}, **shared
        )
        event.listen(engine, "connect", _configure_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
        return engine
    engine = create_engine(
        url, pool_pre_ping=True, pool_size=8, max_overflow=12, connect_args={"connect_timeout": 5}, **shared
    )
    event.listen(engine, "begin", partial(_begin_postgresql, int(settings.lease_seconds * 1000)))
    return engine


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None
    # SQLite's own knows only ASCII.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")


def _begin_sqlite(connection: Connection) -> None:
    options = connection.get_execution_options()
    if not options.get("writes"):
        connection.exec_driver_sql("BEGIN")
        return
    connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if options.get('synced', True) else 'NORMAL'}")
    # A transaction that reads and then writes fails at once if another wrote in between; one that takes
    # the write lock first waits its turn.
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def _begin_postgresql(lease_milliseconds: int, connection: Connection) -> None:
    options = connection.get_execution_options()
    if options.get("writes"):
        # A process that is paused inside a transaction must not keep its row locks.
        settings = f"SET LOCAL idle_in_transaction_session_timeout = {lease_milliseconds}"
        if not options.get("synced", True):
            settings += "; SET LOCAL synchronous_commit = off"
        connection.exec_driver_sql(settings)
