"""Statements over many plain rows, for paths where building an expression would cost more than running it."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from sqlalchemy import Column, Connection, Dialect, Table
from sqlalchemy.engine.interfaces import DBAPICursor

T = TypeVar("T")
_ROWS_PER_STATEMENT = 500


class RowStatements:
    """Rows are tuples in the table's column order, of types that need no conversion.

    Many rows go in one statement: `executemany` gives up the GIL for each, and under load waits to regain it.
    PostgreSQL gets an array for each column, so that one prepared statement serves any number of rows.
    """

    def __init__(self, table: Table, dialect: Dialect) -> None:
        names = [dialect.identifier_preparer.quote(column.name) for column in table.columns]
        self._as_arrays = dialect.name == "postgresql"
        self._row = f"({', '.join('?' * len(names))})"
        self._arrays = f"SELECT * FROM unnest({', '.join(_array_of(each, dialect) for each in table.columns)})"
        self._select = f"SELECT {', '.join(names)} FROM {table.name} WHERE {names[0]} "
        self._insert = f"INSERT INTO {table.name} ({', '.join(names)}) "
        self._or_update = f" ON CONFLICT ({names[0]}) DO UPDATE SET " + ", ".join(
            f"{name} = excluded.{name}" for name in names[1:]
        )

    def get(self, db: Connection, keys: Sequence[str]) -> Sequence[Sequence[Any]]:
        """The rows whose first column is one of `keys`."""
        if self._as_arrays and keys:
            return _execute(db, f"{self._select}= ANY(%b::varchar[])", [list(keys)]).fetchall()
        found: list[Sequence[Any]] = []
        for chunk in _chunks(keys):
            found += _execute(db, f"{self._select}IN ({', '.join('?' * len(chunk))})", chunk).fetchall()
        return found

    def insert(self, db: Connection, rows: Sequence[Sequence[Any]], suffix: str = "") -> None:
        for chunk in _chunks(rows):
            if self._as_arrays:
                _execute(db, self._insert + self._arrays + suffix, list(map(list, zip(*chunk, strict=True))))
            else:
                statement = f"{self._insert}VALUES {', '.join([self._row] * len(chunk))}{suffix}"
                _execute(db, statement, tuple(chain.from_iterable(chunk)))

    def upsert(self, db: Connection, rows: Sequence[Sequence[Any]]) -> None:
        self.insert(db, rows, self._or_update)


def _array_of(column: Column[Any], dialect: Dialect) -> str:
    return f"%b::{column.type.compile(dialect)}[]"


def _execute(db: Connection, statement: str, values: Sequence[Any]) -> DBAPICursor:
    cursor = db.connection.cursor()
    cursor.execute(statement, values)
    return cursor


def _chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + _ROWS_PER_STATEMENT] for start in range(0, len(items), _ROWS_PER_STATEMENT))
