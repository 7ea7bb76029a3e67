"""How a stream's typed tables changed over time."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection, func, insert, select, update

from fondaco.core.models import Model as Record
from fondaco.core.store import Transaction
from fondaco.tables.models import Table
from fondaco.transformer.model import Field, Model
from fondaco.transformer.schema import schema_versions


class FieldChange(Record, frozen=True):
    change: Literal["added", "retyped", "renamed", "removed"]
    path: list[str | None]
    table: str
    column: str
    type: str
    was: str | None = None


class SchemaVersion(Record, frozen=True):
    version: int
    at: datetime
    changes: list[FieldChange]


def record(tx: Transaction, table: Table, before: Model, after: Model) -> None:
    old, new, changes = _fields(table, before), _fields(table, after), []
    for key, (name, field) in (old | new).items():
        facts = {"path": field.path, "table": name, "column": field.name, "type": field.type}
        if key not in old or key not in new:
            changes.append({"change": "added" if key in new else "removed", **facts})
            continue
        old_name, old_field = old[key]
        if (old_name, old_field.name) != (name, field.name):
            changes.append({"change": "renamed", **facts, "was": f"{old_name}.{old_field.name}"})
        if old_field.type != field.type:
            changes.append({"change": "retyped", **facts, "was": old_field.type})
    if changes:
        last = tx.db.scalar(select(func.max(schema_versions.c.version)).where(schema_versions.c.table_id == table.id))
        entry = {"table_id": table.id, "version": (last or 0) + 1, "at": tx.now, "changes": changes}
        tx.db.execute(insert(schema_versions), entry)


def keep_only(tx: Transaction, table: Table, stays: Callable[[Sequence[str | None]], bool]) -> None:
    """Take the other paths out of every version."""
    own = schema_versions.c.table_id == table.id
    for row in tx.db.execute(select(schema_versions).where(own)).all():
        if (kept := [each for each in row.changes if stays(each["path"])]) != row.changes:
            this = own & (schema_versions.c.version == row.version)
            tx.db.execute(update(schema_versions).where(this).values(changes=kept))


def versions(db: Connection, table: Table, limit: int) -> list[SchemaVersion]:
    own = select(schema_versions).where(schema_versions.c.table_id == table.id)
    return [SchemaVersion.of(row) for row in db.execute(own.order_by(schema_versions.c.version.desc()).limit(limit))]


def _fields(table: Table, model: Model) -> dict[str, tuple[str, Field]]:
    return {field.stored_as: (table.name + each.suffix, field) for each in model.tables for field in each.fields}
