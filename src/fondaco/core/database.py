"""A SQL database with durable, serialised write transactions."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, DateTime, Dialect, Engine, PoolProxiedConnection, Select, TypeDecorator

from fondaco.core.errors import FondacoError, StorageFailed, Unavailable

NAMING = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}
# Errors end up in logs, and parameters can be events.
ENGINE_OPTIONS: dict[str, Any] = {"hide_parameters": True, "pool_size": 8, "max_overflow": -1, "pool_use_lifo": True}


class Moment(TypeDecorator[datetime]):
    """A point in time. SQLite forgets the zone, so it is always stored as UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value and value.tzinfo is None else value


class DatabaseUnavailable(Unavailable, StorageFailed):
    """Work that goes on without its write when the disk is full does so in an outage too."""


class OutcomeUnknown(DatabaseUnavailable):
    """The commit may have landed, so trying again could do it twice."""

    code = "outcome_unknown"
    retry_after_seconds = None


class UnfitDatabase(FondacoError):
    pass


class Database(ABC):
    # Whether a statement is answered without a network.
    is_local = True

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees the latest commit."""
        with self.engine.connect() as connection:
            yield connection

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Connection]:
        """All statements see the same commit."""

    @abstractmethod
    def write(self, about: Collection[str] | None = None) -> AbstractContextManager[Connection]:
        """One transaction, on disk by the time the block has ended.

        It runs alone; or, if it names what it is `about`, perhaps beside others that name different things.
        """

    def together(self, connection: Connection) -> AbstractContextManager[object]:
        """The driver's statements within may share a round trip. Their results are not read."""
        return nullcontext()

    def explaining(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into a caller's, for work on a connection taken from `engine` itself."""
        return nullcontext()

    def prepare_migration(self, cursor: Any) -> None:  # noqa: B027
        """Within a write: make room for the tables."""

    @abstractmethod
    def empty_log(self) -> bool:
        """Rid its files of what they keep of deleted values. False if a reader is in the way."""

    def close(self) -> None:
        self.engine.dispose()


class Gauge:
    """One number that is read very often, so its statement is compiled and its connection kept. Not thread-safe."""

    def __init__(self, database: Database, query: Select[Any]) -> None:
        self._database = database
        self._statement = str(query.compile(database.engine))
        self._connection: PoolProxiedConnection | None = None

    def read(self) -> int:
        if self._connection:
            try:
                return self._ask(self._connection)
            except self._database.engine.dialect.loaded_dbapi.Error:
                # The server may have restarted since.
                self._connection.invalidate()
                self._connection = None
        with self._database.explaining():
            self._connection = self._database.engine.raw_connection()
            return self._ask(self._connection)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _ask(self, connection: PoolProxiedConnection) -> int:
        cursor = connection.cursor()
        cursor.execute(self._statement)
        return cursor.fetchall()[0][0] or 0
