"""Which of the tables that records name a reader has a right on."""

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import ColumnElement, func, select

from fondaco.access import rights
from fondaco.access.schema import grants
from fondaco.core.store import Store
from fondaco.engine.quoting import literal
from fondaco.identity.models import Caller
from fondaco.tables.schema import tables

# A rebuilt table keeps its place: its owner's id and its name. One that is renamed or handed over keeps its id.
_KNOWN = pa.schema([("id", pa.string()), ("place", pa.string()), ("is_managed", pa.bool_())])


def known_tables(store: Store, caller: Caller, *conditions: ColumnElement[bool]) -> pa.Table:
    # As one text, since an owner may have tens of thousands.
    entries = func.aggregate_strings(tables.c.id + "/" + tables.c.owner_id + " " + tables.c.name, ",")
    is_managed = rights.held_by(caller, "manage").label("is_managed")
    with store.read() as db:
        found = db.execute(select(entries, is_managed).where(rights.held_by(caller), *conditions).group_by(is_managed))
        groups = [(pc.split_pattern(pc.split_pattern([text], ",").flatten(), "/"), flag) for text, flag in found]
    parts = (
        pa.table([pc.list_element(each, 0), pc.list_element(each, 1), pa.repeat(bool(flag), len(each))], _KNOWN.names)
        for each, flag in groups
    )
    return pa.concat_tables([_KNOWN.empty_table(), *parts])


def known_of_others(store: Store, caller: Caller) -> pa.Table:
    """Found by the owners who have granted something, so that the caller's own tables are not gone through."""
    to_caller = grants.c.grantee_id.in_(caller.acts_as) & grants.c.owner_id.not_in(caller.acts_as)
    return known_tables(store, caller, tables.c.owner_id.in_(select(grants.c.owner_id).where(to_caller)))


def selves(caller: Caller) -> str:
    return ", ".join(map(literal, sorted(caller.acts_as)))


def oversees(caller: Caller) -> str:
    """SQL for the records of the caller's own activity; for an administrator, the tenant's."""
    own = f"principal_id IN ({selves(caller)})"
    return f"({own} OR tenant_id = {literal(caller.tenant_id)})" if caller.admin else own


def knows(caller: Caller, owner: str, table: str, *, to_manage: bool = False) -> str:
    """SQL over `known`, and the columns that hold an owner's id and a table's name."""
    places = f"SELECT place FROM known WHERE {'is_managed' if to_manage else 'true'}"
    return f"({owner} IN ({selves(caller)}) OR {owner} || ' ' || {table} IN ({places}))"


def manages(caller: Caller) -> str:
    by_place = knows(caller, "owner_id", "table_name", to_manage=True)
    return f"({by_place} OR table_id IN (SELECT id FROM known WHERE is_managed))"
