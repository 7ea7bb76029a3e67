"""Statements over many plain rows, for paths where building an expression would cost more than running it."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from sqlalchemy import Connection, Dialect, Table
from sqlalchemy.engine.interfaces import DBAPICursor

T = TypeVar("T")
_ROWS_PER_STATEMENT = 500


class RowStatements:
    """Rows are tuples in the table's column order, of types that need no conversion.

    Many rows go in one statement: `executemany` gives up the GIL for each, and under load waits to regain it.
    """

    def __init__(self, table: Table, dialect: Dialect) -> None:
        names = [dialect.identifier_preparer.quote(column.name) for column in table.columns]
        self._mark = "?" if dialect.paramstyle == "qmark" else "%s"
        self._row = f"({', '.join([self._mark] * len(names))})"
        self._select = f"SELECT {', '.join(names)} FROM {table.name} WHERE {names[0]} IN "
        # FOR UPDATE would not hold a row that does not exist yet. SQLite has one writer in any case.
        keys = f"SELECT hashtextextended('{table.name}' || key, 0) AS number FROM unnest(%s::text[]) AS key ORDER BY 1"
        self._lock = "" if dialect.name == "sqlite" else f"SELECT pg_advisory_xact_lock(number) FROM ({keys}) AS keys"
        self._insert = f"INSERT INTO {table.name} ({', '.join(names)}) VALUES "
        self._or_update = f" ON CONFLICT ({names[0]}) DO UPDATE SET " + ", ".join(
            f"{name} = excluded.{name}" for name in names[1:]
        )

    def lock(self, db: Connection, keys: Sequence[str]) -> list[Sequence[Any]]:
        """The rows whose first column is one of `keys`, held until the transaction ends."""
        found: list[Sequence[Any]] = []
        if self._lock and keys:
            _execute(db, self._lock, [list(keys)])
        for chunk in _chunks(keys):
            statement = f"{self._select}({', '.join([self._mark] * len(chunk))})"
            found += _execute(db, statement, chunk).fetchall()
        return found

    def insert(self, db: Connection, rows: Sequence[Sequence[Any]], suffix: str = "") -> None:
        for chunk in _chunks(rows):
            statement = self._insert + ", ".join([self._row] * len(chunk)) + suffix
            _execute(db, statement, tuple(chain.from_iterable(chunk)))

    def upsert(self, db: Connection, rows: Sequence[Sequence[Any]]) -> None:
        self.insert(db, rows, self._or_update)


def _execute(db: Connection, statement: str, values: Sequence[Any]) -> DBAPICursor:
    cursor = db.connection.cursor()
    cursor.execute(statement, values)
    return cursor


def _chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _ROWS_PER_STATEMENT] for start in range(0, len(items), _ROWS_PER_STATEMENT))
