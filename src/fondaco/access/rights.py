"""Who may do what with a table. Being an administrator or the operator counts for nothing here."""

from sqlalchemy import ColumnElement, Connection, bindparam, select, tuple_, update

from fondaco.access.models import Right
from fondaco.access.schema import grants
from fondaco.core.errors import AccessDenied
from fondaco.core.store import Store, Transaction
from fondaco.identity.models import Caller
from fondaco.tables import catalog
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.names import TableName
from fondaco.tables.schema import tables

_ALL: frozenset[Right] = frozenset({"select", "write", "own"})
_GRANTED = select(grants.c.privilege).where(
    grants.c.table_name == bindparam("name"),
    grants.c.owner_id == bindparam("owner_id"),
    grants.c.grantee_id.in_(bindparam("acts_as", expanding=True)),
)
_REFUSALS = {"select": "read", "write": "write to", "own": "manage"}


def rights_on(db: Connection, caller: Caller, table: Table) -> frozenset[Right]:
    if table.owner_id in caller.acts_as:
        return _ALL
    wanted = {"name": table.name, "owner_id": table.owner_id, "acts_as": list(caller.acts_as)}
    return frozenset(db.scalars(_GRANTED, wanted))


def require(db: Connection, caller: Caller, name: TableName, right: Right | None, *, parts: bool = False) -> Table:
    """The table, if the caller has this right on it (any right, for None).

    With `parts`, a name such as `orders__raw` finds its stream.
    """
    table = catalog.find(db, name)
    rights = rights_on(db, caller, table) if table else None
    if table is None or not rights or (table.name != str(name) and not parts):
        raise TableNotFound(name)
    if right and right not in rights:
        raise AccessDenied(f"You may not {_REFUSALS[right]} {table.name!r}. Ask its owner.")
    return table


def lookup(store: Store, caller: Caller, name: str, right: Right | None) -> Table:
    with store.read() as db:
        return require(db, caller, TableName.parse(name, caller.tenant), right)


def hand_over(tx: Transaction, table: Table, owner_id: str) -> None:
    """A new owner takes the table with the grants that are on it."""
    on_table = (grants.c.table_name == table.name) & (grants.c.owner_id == table.owner_id)
    tx.db.execute(update(grants).where(on_table).values(owner_id=owner_id))


def held_by(caller: Caller, right: Right | None = None) -> ColumnElement[bool]:
    """Selects the live tables on which the caller has this right (any right, for None)."""
    granted = select(grants.c.table_name, grants.c.owner_id).where(grants.c.grantee_id.in_(caller.acts_as))
    if right:
        granted = granted.where(grants.c.privilege == right)
    return catalog.LIVE & (
        tables.c.owner_id.in_(caller.acts_as) | tuple_(tables.c.name, tables.c.owner_id).in_(granted)
    )
