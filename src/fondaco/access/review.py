"""Grants and masks across tables, a part at a time, each with whether the caller may change it."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import select, union

from fondaco.access import masks, rights
from fondaco.access.grants import describe, managed_by, may_revoke
from fondaco.access.models import Grant, Mask, Right
from fondaco.access.schema import grants, handovers, mask_sets
from fondaco.core.store import Store
from fondaco.core.window import Window
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.identity.schema import principals as principal_rows
from fondaco.identity.schema import reservations
from fondaco.tables.models import Table
from fondaco.tables.names import TableName
from fondaco.tables.schema import tables

Side = Literal["all", "managed", "held"]


class ListedGrant(NamedTuple):
    grant: Grant
    revocable: bool


class ListedMask(NamedTuple):
    table: str
    mask: Mask
    changeable: bool


class Standing(NamedTuple):
    """How the caller stands to a table."""

    table: Table
    owner: str
    rights: frozenset[Right]
    # Told to its owners alone.
    offered_to: str | None


class Review:
    def __init__(self, store: Store) -> None:
        self._store = store

    def standing(self, caller: Caller, name: str) -> Standing:
        """A name such as `orders__raw` stands for its stream."""
        with self._store.read() as db:
            wanted = TableName.parse(name, caller.tenant)
            table, holdings = rights.holdings(db, caller, wanted, None, parts=True, any_kind=True)
            held = frozenset(each.right for each in holdings)
            heir_id = db.scalar(select(handovers.c.to_id).filter_by(table_id=table.id)) if "own" in held else None
            names = principals.names_of(db, filter(None, [table.owner_id, heir_id]))
        return Standing(table, names[table.owner_id], held, names.get(heir_id or ""))

    def grants(self, caller: Caller, window: Window, side: Side = "all", on: Table | None = None) -> list[ListedGrant]:
        """Those in force, by table. A search finds the name of the table or of the grantee."""
        with self._store.read() as db:
            managed, held = managed_by(caller), grants.c.grantee_id.in_(caller.acts_as)
            wanted = [{"all": managed | held, "managed": managed, "held": held}[side], rights.is_in_force(caller.at)]
            if on:
                wanted += [
                    grants.c.table_name.in_([on.name, rights.schema_of(on.name)]),
                    grants.c.owner_id == on.owner_id,
                ]
            if window.search:
                named = (select(each.c.id).where(window.finds(each.c.name)) for each in (principal_rows, reservations))
                wanted.append(window.finds(grants.c.table_name) | grants.c.grantee_id.in_(union(*named)))
            query = select(grants, managed.label("is_managed")).where(*wanted)
            query = query.order_by(grants.c.table_name, grants.c.created_at, grants.c.id)
            rows = db.execute(query.offset(window.offset).limit(window.limit)).all()
            return [
                ListedGrant(grant, row.is_managed and may_revoke(caller, row))
                for row, grant in zip(rows, describe(db, rows), strict=True)
            ]

    def masks(self, caller: Caller, window: Window, on: Table | None = None) -> Sequence[ListedMask]:
        """On the tables that the caller manages, by table. A search finds the table's name or the path."""
        wanted = [rights.held_by(caller, "manage"), *([tables.c.id == on.id] if on else [])]
        sets = select(tables.c.name, tables.c.owner_id, mask_sets.c.masks).where(
            *wanted, mask_sets.c.table_id == tables.c.id
        )
        with self._store.read() as db:

            def matches() -> Iterator[tuple[str, str, bytes, int]]:
                with db.execute(sets.order_by(tables.c.name)) as rows:
                    for name, owner_id, encoded in rows.yield_per(1000):
                        for at, path in enumerate(masks.written_paths(encoded)):
                            if window.search in name or window.search in str(path).lower():
                                yield name, owner_id, encoded, at

            found = [
                (name, owner_id, masks.own_in(encoded)[at]) for name, owner_id, encoded, at in window.cut(matches())
            ]
            described = masks.describe_these(db, [stored for *_, stored in found])
        return [
            ListedMask(
                name, mask, owner_id in caller.acts_as and not (mask.sealed and masks.applying_to([stored], caller))
            )
            for (name, owner_id, stored), mask in zip(found, described, strict=True)
        ]
