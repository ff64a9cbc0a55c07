"""Every test of the server runs on SQLite held to 3.26. These show that the hold is real."""

import subprocess
import sys

import pytest
from sqlalchemy import create_engine
from sqlalchemy.exc import OperationalError

from tests.support.server import environment


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE t SET a = 1 RETURNING a",
        "ALTER TABLE t DROP COLUMN b",
        "UPDATE t SET a = u.a FROM (SELECT 1 AS a) AS u",
        "SELECT a FROM t ORDER BY a NULLS LAST",
        "SELECT count(*) FILTER (WHERE a) FROM t",
        "SELECT unixepoch('now')",
        "SELECT b ->> 'x' FROM t",
    ],
)
def test_later_sql_is_refused(sql):
    engine = create_engine("sqlite://")
    with engine.connect() as connection:
        connection.exec_driver_sql("CREATE TABLE t (a, b)")
        connection.exec_driver_sql("UPDATE t SET a = (SELECT max(b) FROM t)")
        with pytest.raises(OperationalError, match="needs SQLite"):
            connection.exec_driver_sql(sql)
    engine.dispose()


def test_servers_and_workers_are_held_to_it_too(tmp_path):
    code = "import sqlite3; sqlite3.connect(':memory:').execute('SELECT iif(1, 2, 3)')"
    ran = subprocess.run(
        [sys.executable, "-c", code], env=environment(tmp_path), capture_output=True, text=True
    )
    assert "needs SQLite 3.32" in ran.stderr
