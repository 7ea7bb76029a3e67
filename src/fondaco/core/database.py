"""A SQL database with durable, serialised write transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import URL, Connection, DateTime, Dialect, TypeDecorator, create_engine, event
from sqlalchemy.exc import OperationalError

from fondaco.core.errors import StorageFailed

NAMING = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}
_SQLITE_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # On macOS a plain fsync leaves the data in the drive's cache.
    "secure_delete = ON",
    "foreign_keys = ON",
    "journal_size_limit = 16777216",
)


class Moment(TypeDecorator[datetime]):
    """A point in time. SQLite forgets the zone, so it is always stored as UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value and value.tzinfo is None else value


class Database:
    def __init__(self, url: URL) -> None:
        # Errors end up in logs, and parameters can be events.
        self.engine = create_engine(url, hide_parameters=True, pool_size=8, max_overflow=-1, pool_use_lifo=True)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        # SQLite makes a waiting writer sleep and poll; a lock hands over at once.
        self._writer = threading.Lock()
        if self._is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees the latest commit."""
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """All statements see the same commit."""
        with self.engine.connect() as connection:
            begin = "BEGIN" if self._is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            connection.connection.cursor().execute(begin)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk by the time the block has ended."""
        try:
            with self._writer, self.engine.begin() as connection:
                if self._is_sqlite:
                    connection.connection.cursor().execute("BEGIN IMMEDIATE")
                yield connection
        except (OperationalError, self.engine.dialect.loaded_dbapi.OperationalError) as error:
            cause = getattr(error, "orig", error)
            raise StorageFailed(f"The server could not write to its database: {cause}.") from error

    def empty_log(self) -> bool:
        """Rid SQLite's log of the pages that it keeps of deleted values. False if a reader is in the way."""
        if not self._is_sqlite:
            return True
        with self._writer, self.engine.connect() as connection:
            # Writers wait meanwhile.
            connection.exec_driver_sql("PRAGMA busy_timeout = 100")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
            finally:
                connection.exec_driver_sql("PRAGMA busy_timeout = 30000")

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA busy_timeout = 30000")
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
