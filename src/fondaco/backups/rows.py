"""The rows of a database in any format, in a form that is the same for SQLite and PostgreSQL."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import date
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from fondaco.backups.blocks import batches
from fondaco.backups.models import DATABASES, BackupFailed
from fondaco.core.database import Database, Moment
from fondaco.core.migrations import format_of

# They speak of running processes, or of caches whose files are not copied.
LEFT_OUT = frozenset(
    {"installation", "nodes", "leases", "errands", "sessions", "backup_runs", "segments", "share_copies"}
)
_BATCH_ROWS = 100
Row = list[Any]


class TableRows(NamedTuple):
    name: str
    columns: list[str]
    # To be read once, before the next table's.
    rows: Iterable[Row]


class DatabaseRows(NamedTuple):
    format: str
    # Each comes after those that it refers to.
    tables: Iterable[TableRows]


class Digest(msgspec.Struct):
    """Of a table's rows, in any order."""

    rows: int = 0
    sum: int = 0

    def passing(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self.rows += 1
            self.sum += int.from_bytes(hashlib.sha256(msgspec.msgpack.encode(row)).digest())
            yield row


@contextmanager
def snapshot_of(databases: Mapping[str, Database]) -> Iterator[dict[str, DatabaseRows]]:
    """The inbox is seen first, so the control store knows every stream that has an event in it."""
    with ExitStack() as held:
        found = {}
        for name in DATABASES:
            db = held.enter_context(databases[name].snapshot())
            # The first read fixes what a snapshot sees.
            if (stored_format := format_of(db, name)) is None:
                raise BackupFailed(f"The {name} database holds no Fondaco installation.")
            found[name] = DatabaseRows(stored_format, _all_rows(db, name))
        yield found


def tables_in(db: sa.Connection, name: str) -> list[sa.Table]:
    """As they are, which need not be as this version declares them."""
    found = sa.MetaData()
    found.reflect(db)
    return [table for table in found.sorted_tables if table.name != f"{name}_format"]


def read_rows(db: sa.Connection, table: sa.Table, columns: list[str]) -> Iterator[Row]:
    wanted = sa.select(*(_readable(table.c[name]) for name in columns))
    with db.execute(wanted, execution_options={"yield_per": _BATCH_ROWS}) as rows:
        yield from map(list, rows)


def write_rows(db: sa.Connection, table: sa.Table, columns: list[str], rows: Iterable[Row]) -> None:
    plain = sa.table(table.name, *(sa.column(name, _written_as(table.c[name])) for name in columns))
    dates = [name for name in columns if isinstance(table.c[name].type, sa.Date)]
    # A row may refer to a later one of its own table, so those references are filled in afterwards.
    inward = [key.parent.name for key in table.foreign_keys if key.column.table is table]
    references = []
    for batch in batches((dict(zip(columns, row, strict=True)) for row in rows), _BATCH_ROWS):
        for row in batch:
            row |= {name: date.fromisoformat(str(row[name])) for name in dates if row[name]}
            if values := {name: row[name] for name in inward if row[name] is not None}:
                references.append(({column.name: row[column.name] for column in table.primary_key}, values))
                row |= dict.fromkeys(values)
        db.execute(sa.insert(plain), batch)
    for place, values in references:
        db.execute(sa.update(plain).filter_by(**place).values(values))
    if db.dialect.name == "postgresql" and (counted := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, counted.name)
        db.execute(sa.select(sa.func.setval(sequence, sa.func.coalesce(sa.func.max(counted), 0) + 1, False)))


def _all_rows(db: sa.Connection, name: str) -> Iterator[TableRows]:
    for table in tables_in(db, name):
        if table.name not in LEFT_OUT:
            columns = [str(column.name) for column in table.columns]
            yield TableRows(str(table.name), columns, read_rows(db, table, columns))


def _readable(column: sa.Column[Any]) -> sa.ColumnElement[Any]:
    if isinstance(column.type, sa.JSON):
        # As text, it keeps its numbers' digits, and `null` apart from NULL.
        return sa.cast(column, sa.Text)
    return sa.type_coerce(column, Moment) if isinstance(column.type, sa.DateTime) else column


def _written_as(column: sa.Column[Any]) -> sa.types.TypeEngine[Any] | None:
    if isinstance(column.type, sa.JSON):
        return None
    return Moment() if isinstance(column.type, sa.DateTime) else column.type
