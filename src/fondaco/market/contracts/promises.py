"""What the contracts in force say of a table's columns, for the gate."""

from typing import Any, NamedTuple

from sqlalchemy import Connection

from fondaco.tables.paths import Path


class Promise(NamedTuple):
    product: str
    # In a stream's events, or else the column's name in lower case.
    path: Path
    # The column's SQL type.
    type: str
    is_required: bool = False
    allowed: tuple[Any, ...] | None = None


def promises_on(db: Connection, table_name: str, owner_id: str) -> list[Promise]:
    """Of published and deprecated products."""
    return []
