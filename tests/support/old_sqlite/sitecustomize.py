"""Makes SQLite act as 3.26, which RHEL 8 has, in the tests and in every process that they start.

SQLAlchemy is told that version, and a statement that uses anything later fails as it would there.
"""

import re
import sqlite3
from functools import lru_cache, partial

VERSION = (3, 26, 0)
# What later releases added, from https://sqlite.org/changes.html.
LATER = {
    "3.27": r"VACUUM\b.*\bINTO",
    "3.30": r"NULLS (FIRST|LAST)|FILTER \(WHERE",
    "3.31": r"GENERATED ALWAYS",
    "3.32": r"iif\(",
    "3.33": r"UPDATE [^;]*\bSET\b[^;]*\bFROM|sqlite_schema",
    "3.35": r"RETURNING|DROP COLUMN|MATERIALIZED|(ceil(ing)?|floor|ln|log|exp|pow(er)?|sqrt|mod|sign)\(",
    "3.37": r"(?<=\)) ?STRICT",
    "3.38": r"(unixepoch|format)\(|->",
    "3.39": r"(RIGHT|FULL)( OUTER)? JOIN|IS (NOT )?DISTINCT FROM",
    "3.42": r"subsec",
    "3.43": r"(timediff|octet_length|concat|concat_ws|string_agg|jsonb\w*)\(",
}


@lru_cache(1000)
def checked(sql):
    for release, pattern in LATER.items():
        text = _without_brackets(sql) if release == "3.33" else sql  # a subquery may have its own FROM
        if found := re.search(rf"(?<![\w.])(?:{pattern})(?!(?<=\w)\w)", text, re.IGNORECASE | re.DOTALL):
            raise sqlite3.OperationalError(f"{found[0]!r} needs SQLite {release}: {sql}")
    return sql


def _without_brackets(sql):
    shorter = re.sub(r"\([^()]*\)", "", sql)
    return sql if shorter == sql else _without_brackets(shorter)


class Checking:
    def execute(self, sql, *parameters):
        return super().execute(checked(sql), *parameters)

    def executemany(self, sql, parameters):
        return super().executemany(checked(sql), parameters)


class Cursor(Checking, sqlite3.Cursor):
    pass


class Connection(Checking, sqlite3.Connection):
    def cursor(self):
        return super().cursor(Cursor)


sqlite3.connect = sqlite3.dbapi2.connect = partial(sqlite3.connect, factory=Connection)
sqlite3.sqlite_version_info = sqlite3.dbapi2.sqlite_version_info = VERSION
