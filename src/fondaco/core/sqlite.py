"""A database in one file, for one machine."""

import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import OperationalError

from fondaco.core.database import ENGINE_OPTIONS, Database
from fondaco.core.errors import StorageFailed

_PRAGMAS = (
    "busy_timeout = 30000",
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # On macOS a plain fsync leaves the data in the drive's cache.
    "secure_delete = ON",
    "foreign_keys = ON",
    "journal_size_limit = 16777216",
)


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        engine = create_engine(URL.create("sqlite", database=str(path)), **ENGINE_OPTIONS)
        event.listen(engine, "connect", _configure)
        super().__init__(engine)
        # SQLite makes a waiting writer sleep and poll; a lock hands over at once.
        self._writer = threading.Lock()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.connection.cursor().execute("BEGIN")
            yield connection

    @contextmanager
    def write(self, about: Collection[str] | None = None) -> Iterator[Connection]:
        try:
            with self._writer, self.engine.begin() as connection:
                connection.connection.cursor().execute("BEGIN IMMEDIATE")
                yield connection
        except (OperationalError, sqlite3.OperationalError) as error:
            cause = getattr(error, "orig", error)
            raise StorageFailed(f"The server could not write to its database: {cause}.") from error

    def empty_log(self) -> bool:
        with self._writer, self.engine.connect() as connection:
            # Writers wait meanwhile.
            connection.exec_driver_sql("PRAGMA busy_timeout = 100")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
            finally:
                connection.exec_driver_sql(f"PRAGMA {_PRAGMAS[0]}")


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
