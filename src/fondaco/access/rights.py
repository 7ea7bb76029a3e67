"""Who may do what with a table. Being an administrator or the operator counts for nothing here."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, func, select, tuple_

from fondaco.access.models import Right
from fondaco.access.schema import grants
from fondaco.access.terms import Terms
from fondaco.core.errors import AccessDenied, InvalidRequest
from fondaco.core.store import Store
from fondaco.identity.models import Caller
from fondaco.tables import catalog
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.names import TableName
from fondaco.tables.schema import tables

_REFUSALS = {"select": "read", "write": "write to", "manage": "manage access to", "own": "change"}
_TERMS = msgspec.json.Decoder(Terms)


class Holding(NamedTuple):
    right: Right
    terms: Terms = Terms()
    expires_at: datetime | None = None


def is_in_force(now: object) -> ColumnElement[bool]:
    return grants.c.expires_at.is_(None) | (grants.c.expires_at > now)


_OWNED = (Holding("select"), Holding("write"), Holding("manage"), Holding("own"))
_GRANTED = select(grants.c.privilege, grants.c.terms, grants.c.expires_at).where(
    grants.c.table_name.in_([bindparam("name"), bindparam("schema")]),
    grants.c.owner_id == bindparam("owner_id"),
    grants.c.grantee_id.in_(bindparam("acts_as", expanding=True)),
    is_in_force(bindparam("now")),
)


def schema_of(table_name: str) -> str:
    """The name under which a grant covers the whole schema."""
    return f"{table_name.rpartition('.')[0]}.*"


def whole_schema(table_name: ColumnElement[str]) -> ColumnElement[str]:
    """`schema_of`, in SQL."""
    return func.rtrim(table_name, "abcdefghijklmnopqrstuvwxyz0123456789_").concat("*")


def holdings_on(db: Connection, caller: Caller, name: str, owner_id: str) -> Sequence[Holding]:
    if owner_id in caller.acts_as:
        return _OWNED
    wanted = {"name": name, "schema": schema_of(name), "owner_id": owner_id, "acts_as": list(caller.acts_as)}
    rows = db.execute(_GRANTED, {**wanted, "now": caller.at})
    return [Holding(row.privilege, _TERMS.decode(row.terms), row.expires_at) for row in rows]


def rights_on(db: Connection, caller: Caller, table: Table) -> frozenset[Right]:
    return frozenset(holding.right for holding in holdings_on(db, caller, table.name, table.owner_id))


def holdings(
    db: Connection, caller: Caller, name: TableName, right: Right | None, *, parts: bool = False, any_kind: bool = False
) -> tuple[Table, list[Holding]]:
    """The table, and each way in which the caller has this right on it (any right, for None).

    With `parts`, a name such as `orders__raw` finds its stream. Without `any_kind`, it must be a stream.
    """
    table = catalog.find(db, name)
    held = holdings_on(db, caller, table.name, table.owner_id) if table else ()
    if table is None or not held or (table.name != str(name) and not parts):
        raise TableNotFound(name)
    if not (found := [holding for holding in held if right in (None, holding.right)]):
        raise AccessDenied(f"You may not {_REFUSALS[right or 'own']} {table.name!r}. Ask its owner.").about(name)
    if table.kind != "stream" and not any_kind:
        raise InvalidRequest(f"{table.name!r} is a {table.kind}, not a stream. Use SQL, or `fondaco tables`.")
    return table, found


def require(db: Connection, caller: Caller, name: TableName, right: Right | None, *, any_kind: bool = False) -> Table:
    return holdings(db, caller, name, right, any_kind=any_kind)[0]


def lookup(store: Store, caller: Caller, name: str, right: Right | None, *, any_kind: bool = False) -> Table:
    with store.read() as db:
        return require(db, caller, TableName.parse(name, caller.tenant), right, any_kind=any_kind)


def held_by(caller: Caller, right: Right | None = None) -> ColumnElement[bool]:
    """Selects the live tables on which the caller has this right (any right, for None)."""
    granted = select(grants.c.table_name, grants.c.owner_id).where(
        grants.c.grantee_id.in_(caller.acts_as), is_in_force(caller.at)
    )
    if right:
        granted = granted.where(grants.c.privilege == right)
    return catalog.LIVE & (
        tables.c.owner_id.in_(caller.acts_as)
        | tuple_(tables.c.name, tables.c.owner_id).in_(granted)
        | tuple_(whole_schema(tables.c.name), tables.c.owner_id).in_(granted)
    )
