"""A schema in PostgreSQL, which several nodes share."""

import threading
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any
from zlib import crc32

from psycopg.pq import TransactionStatus
from sqlalchemy import Connection

from fondaco.core.database import Database
from fondaco.core.postgres import failures, vacuuming
from fondaco.core.postgres.connecting import engine_for, require_fit
from fondaco.core.postgres.turns import Turns

# The server's table of locks has room for 64 for each connection, and tables and indexes need some.
_MOST_LOCKS = 40


class Postgres(Database):
    is_local = False

    def __init__(self, url: str, name: str, lease_seconds: float, *, one_writer: bool, connections: int = 8) -> None:
        """Without `one_writer`, transactions about different subjects run side by side."""
        self.schema = f"fondaco_{name}"
        super().__init__(engine_for(url, self.schema, connections, by_key_only=not one_writer))
        self._lease_seconds = lease_seconds
        self._one_writer = one_writer
        # Writers that would only wait for each other do so without a connection.
        self._writer: AbstractContextManager[object] = threading.Lock() if one_writer else nullcontext()
        # One is left for a gauge.
        self._turns = Turns(connections - one_writer)
        self._space = _number(self.schema)
        # The server ends the transaction of a node that has stalled, which frees its locks and voids its commit.
        self._begin = (
            "BEGIN ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL idle_in_transaction_session_timeout = {round(lease_seconds * 1000)}; "
            f"SET LOCAL lock_timeout = {round((lease_seconds + 60) * 1000)}"
        )
        require_fit(self.engine)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.explaining(), self._connected() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.read() as connection:
            driver = _driver_of(connection)
            driver.execute("BEGIN ISOLATION LEVEL REPEATABLE READ", prepare=False)
            yield connection
            # A rollback would make the driver forget its prepared statements.
            driver.commit()

    @contextmanager
    def write(self, about: Collection[str] | None = None) -> Iterator[Connection]:
        begin = f"{self._begin}; SELECT {self._locks(None if self._one_writer else about)}"
        with self.explaining(), self._writer, self._connected(urgent=True) as connection:
            driver = _driver_of(connection)
            driver.execute(begin, prepare=False)
            yield connection
            if connection.invalidated or driver.closed:
                raise failures.unreachable()
            # PostgreSQL would answer the commit with a rollback, and no error.
            assert driver.info.transaction_status == TransactionStatus.INTRANS, "a failed statement was ignored"
            with failures.explaining(self._lease_seconds, is_commit=True):
                driver.commit()

    def together(self, connection: Connection) -> AbstractContextManager[object]:
        pipeline: AbstractContextManager[object] = _driver_of(connection).pipeline()
        return pipeline

    def explaining(self) -> AbstractContextManager[None]:
        return failures.explaining(self._lease_seconds)

    def prepare_migration(self, cursor: Any) -> None:
        cursor.execute("SELECT to_regnamespace(%s)", [self.schema])
        # IF NOT EXISTS would need the right to create one even where it exists.
        if cursor.fetchone()[0] is None:
            cursor.execute(f"CREATE SCHEMA {self.schema}")

    def empty_log(self) -> bool:
        with self.read() as connection:
            return vacuuming.clear_deleted(_driver_of(connection), self.schema)

    @contextmanager
    def _connected(self, *, urgent: bool = False) -> Iterator[Connection]:
        with self._turns.take(urgent=urgent), self.engine.connect() as connection:
            driver = _driver_of(connection)
            try:
                yield connection
            finally:
                # A rollback would fail, and its error would hide the first.
                if driver.closed:
                    connection.invalidate()

    def _locks(self, subjects: Collection[str] | None) -> str:
        """All are taken at the start, and in one order, so writers cannot deadlock."""
        if subjects is None or len(subjects) > _MOST_LOCKS:
            return f"pg_advisory_xact_lock({self._space})"
        own = (f"pg_advisory_xact_lock({self._space}, {each})" for each in sorted(set(map(_number, subjects))))
        return ", ".join([f"pg_advisory_xact_lock_shared({self._space})", *own])


def _number(name: str) -> int:
    return crc32(name.encode()) >> 1


def _driver_of(connection: Connection) -> Any:
    return connection.connection.driver_connection
