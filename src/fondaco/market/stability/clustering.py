"""Whether a table whose rows are shared out by tenant is clustered that way."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

import msgspec
from sqlalchemy import Connection, select

from fondaco.access import rights
from fondaco.access.schema import grants
from fondaco.access.terms import Terms
from fondaco.engine.quoting import fold
from fondaco.identity.schema import principals
from fondaco.market.columns import Offering
from fondaco.market.contracts.subject import mentions
from fondaco.market.stability.attributes import asked, sql_name
from fondaco.market.stability.facts import Facts, sql_command
from fondaco.market.stability.models import Attribute
from fondaco.tables import catalog, heads
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys, keys_of, parse_path
from fondaco.tables.schema import tables
from fondaco.transformer.registry import Registry


def clustering(db: Connection, registry: Registry, facts: Facts, now: datetime) -> Iterator[Attribute]:
    for name, offered in facts.tables.items():
        keys = _tenant_keys(db, offered, getattr(facts.assets[name], "row_filter", None), now) if offered else []
        if offered and (stored := [each for key in keys for each in _stored(db, offered.table, key)]):
            is_met = any(_leading_key(db, registry, table) == key for table, key in stored)
            table, column = stored[0][0], ".".join(stored[0][1])
            command = sql_command(f"ALTER TABLE {table.name} CLUSTER BY ({sql_name(column)})")
            if table.kind == "stream":
                command = f"fondaco streams cluster {table.name} --by {shlex.quote(column)}"
            step = f"Each tenant reads its own rows, so cluster {table.name} by {column} first."
            yield asked("access", f"{name} is clustered by tenant", "stable", is_met, step, command)


def _tenant_keys(db: Connection, offered: Offering, row_filter: str | None, now: datetime) -> list[Keys]:
    """Columns that a filter sets against `_tenant`, or by which different tenants are given different rows."""
    table, fields = offered.table, {each.name: keys_of(each.path) for each in offered.model.tables[0].fields}
    held = select(principals.c.tenant_id, grants.c.terms).join(principals, principals.c.id == grants.c.grantee_id)
    held = held.where(grants.c.table_name == table.name, grants.c.owner_id == table.owner_id, rights.is_in_force(now))
    tenants = defaultdict[str, set[str]](set)
    for tenant_id, terms in db.execute(held.where(principals.c.tenant_id != table.tenant_id)):
        given = msgspec.json.decode(terms, type=Terms).filter
        for condition in _conditions(given.sql if given else None):
            tenants[condition].add(tenant_id)
    by_reader = [each for each in (*_conditions(row_filter), *tenants) if mentions(each, ["_tenant"])]
    found = [name for each in by_reader for name in mentions(each, [*fields])]
    apart = defaultdict[str, set[str]](set)
    for condition, given_to in tenants.items():
        for name in mentions(condition, [*fields]) if len(given_to) == 1 else ():
            apart[name] |= given_to
    return [fields[name] for name in dict.fromkeys(found + sorted(name for name in apart if len(apart[name]) > 1))]


def _conditions(row_filter: str | None) -> list[str]:
    return [each.strip("() ") for each in " ".join(fold(row_filter).split()).split(" and ")] if row_filter else []


def _stored(db: Connection, table: Table, key: Keys) -> list[tuple[Table, Keys]]:
    """A view has no order of its own, so the tables count from which it copies the column."""
    if table.kind != "view":
        return [(table, key)]
    column = heads.head_of(db, table).definition.column(key[0])
    copies = [each for each in (column.origins if column else ()) if each.how == "copy" and each.keys]
    beneath = (tables.c.owner_id == table.owner_id, tables.c.kind != "view", catalog.LIVE)
    return [
        (found, each.keys or ())
        for each in sorted(copies, key=lambda each: len(each.via))
        for found in catalog.where(db, tables.c.name == each.table.name, *beneath)
    ][:1]


def _leading_key(db: Connection, registry: Registry, table: Table) -> Keys | None:
    if table.kind == "stream":
        return next(
            (keys_of(parse_path(each)) for each in registry.state_in(db, table.id).options.cluster_by or ()), None
        )
    return next(((fold(each),) for each in heads.head_of(db, table).definition.cluster_by), None)
