"""What the contracts in force say of a table's columns, for the gate."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, select

from fondaco.access import rights
from fondaco.access.schema import grants
from fondaco.market.contracts.schema import contracts, former_promises
from fondaco.market.lookup import IS_LISTED
from fondaco.market.schema import products
from fondaco.tables.paths import Path


class Promise(NamedTuple):
    product: str
    # In a stream's events, or else the column's name in lower case.
    path: Path
    # The column's SQL type.
    type: str
    is_required: bool = False
    allowed: tuple[Any, ...] | None = None


def promises_on(db: Connection, table_name: str, owner_id: str, now: datetime | None = None) -> list[Promise]:
    """Of published and deprecated products. A former promise lasts as long as a grant that is older than its end."""
    is_served = exists().where(
        grants.c.table_name.in_([table_name, rights.schema_of(table_name)]),
        grants.c.owner_id == owner_id,
        grants.c.created_at <= former_promises.c.at,
        rights.is_in_force(now or datetime.now(UTC)),
    )
    found = []
    for kept, conditions in ((contracts, ()), (former_promises, (is_served,))):
        made = select(kept.c.promises).join(products).where(kept.c.table_name == table_name, *conditions)
        for stored in db.scalars(made.where(products.c.owner_id == owner_id, IS_LISTED)):
            found += loaded(stored)
    return found


def loaded(stored: Iterable[list[Any]]) -> list[Promise]:
    return [
        Promise(product, tuple(path), sql_type, is_required, None if allowed is None else tuple(allowed))
        for product, path, sql_type, is_required, allowed in stored
    ]
