"""Rids a schema's files of deleted rows, as far as a running server allows."""

import time
from typing import Any

import psycopg
from psycopg import sql

from fondaco.core.settings import MB

# Nobody can use a table while it is written anew. In a larger one, deleted rows only become free space.
_REWRITE_BYTES = 64 * MB
_WAIT_SECONDS = 2
_TABLES = """
SELECT relname, pg_total_relation_size(oid) FROM pg_class
WHERE relnamespace = %s::regnamespace AND relkind = 'r' AND pg_relation_size(oid) > 0
"""
_IS_IN_THE_WAY = """
SELECT count(*) > 0 FROM pg_stat_activity
WHERE datname = current_database() AND usesysid IS NOT NULL
    AND greatest(age(backend_xmin), age(backend_xid)) > age(%s::xid)
"""


def clear_deleted(connection: psycopg.Connection[Any], schema: str) -> bool:
    """False if a transaction that can still see them, or that holds a table, is in the way."""
    if not _outwait_readers(connection):
        return False
    # Whoever comes later would queue behind a vacuum that waits for its table.
    connection.execute("SET lock_timeout = 200")
    try:
        for name, size in connection.execute(_TABLES, [schema]).fetchall():
            how = sql.SQL("FULL" if size <= _REWRITE_BYTES else "INDEX_CLEANUP ON")
            # The planner's statistics hold samples of values.
            connection.execute(sql.SQL("VACUUM ({}, ANALYZE) {}").format(how, sql.Identifier(schema, name)))
    except psycopg.errors.LockNotAvailable:
        return False
    finally:
        if not connection.closed:
            connection.execute("RESET lock_timeout")
    return True


def _outwait_readers(connection: psycopg.Connection[Any]) -> bool:
    ((horizon,),) = connection.execute("SELECT pg_snapshot_xmax(pg_current_snapshot())::xid::text").fetchall()
    deadline = time.monotonic() + _WAIT_SECONDS
    while connection.execute(_IS_IN_THE_WAY, [horizon]).fetchall()[0][0]:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
