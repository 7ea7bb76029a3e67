"""A SQL database with durable, serialised write transactions."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, DateTime, Dialect, Engine, TypeDecorator
from sqlalchemy.exc import OperationalError

from fondaco.core.errors import StorageFailed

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


class Database:
    def __init__(
        self, engine: Engine, writer: AbstractContextManager[object], begin_snapshot: str, begin_write: str
    ) -> None:
        self.engine = engine
        self._writer = writer
        self._begin_snapshot = begin_snapshot
        self._begin_write = begin_write

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees the latest commit."""
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """All statements see the same commit."""
        with self.engine.connect() as connection:
            connection.connection.cursor().execute(self._begin_snapshot)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk by the time the block has ended."""
        try:
            with self._writer, self.engine.begin() as connection:
                connection.connection.cursor().execute(self._begin_write)
                yield connection
        except (OperationalError, self.engine.dialect.loaded_dbapi.OperationalError) as error:
            cause = getattr(error, "orig", error)
            raise StorageFailed(f"The server could not write to its database: {cause}.") from error

    def prepare_migration(self, cursor: Any) -> None:
        """Within a write: keep other nodes from migrating too, and make room for the tables."""

    def empty_log(self) -> bool:
        """Rid its files of what they keep of deleted values. False if a reader is in the way."""
        return True

    def close(self) -> None:
        self.engine.dispose()
