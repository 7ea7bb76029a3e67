"""What a table's columns were made from, and the release of one from its sources' masks."""

from collections.abc import Sequence

from pydantic import Field
from sqlalchemy import Connection

from fondaco.access import releases, rights
from fondaco.access.terms import covers
from fondaco.core.errors import NotFound
from fondaco.core.models import Model
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Store
from fondaco.engine.models import How
from fondaco.governed.ancestry import Ancestry, passed_through
from fondaco.governed.workspace import full_name
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.tables import catalog, heads
from fondaco.tables.definition import Ancestor, Definition, Origin
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys


class Edge(Model, frozen=True):
    source: str = Field(serialization_alias="from")
    to: str
    path: list[str] = Field(description="Where a mask on the source would have to be.")
    how: How
    released: bool


class Released(Model, frozen=True):
    table: str
    column: str
    released: bool
    sources: list[str] = Field(description="Your columns that it is made from.")


class Derived:
    def __init__(self, store: Store) -> None:
        self._store = store

    def edges(self, caller: Caller, name: str) -> list[Edge]:
        """The direct ones, between tables that the caller may know of. A dropped table is bridged."""
        with self._store.snapshot() as db:
            table, held = rights.holdings(db, caller, full_name(caller, name), "select", parts=True, any_kind=True)
            if table.kind == "stream":
                return []
            definition, ancestry = _with_ancestry(db, table)
            edges, manages = {}, "manage" in rights.rights_on(db, caller, table)
            for column in (each for each in definition.columns if _is_granted(held, (each.key,))):
                for origin in column.origins:
                    now = ancestry.now(origin.table)
                    is_direct = not any(ancestry.is_live(step.table) for step in origin.via)
                    on_source = rights.holdings_on(db, caller, now.name, now.owner_id)
                    # What a view is made of is not for its readers.
                    is_open = table.kind != "view" or manages or any(each.right == "manage" for each in on_source)
                    is_known = is_open and _is_granted(on_source, origin.keys)
                    edge = Edge(
                        source=_named(origin, ancestry),
                        to=f"{table.name}.{column.key}",
                        path=list(origin.keys or ()),
                        how=origin.how,
                        released=ancestry.is_released(passed_through(origin, Ancestor.of(table), column)),
                    )
                    if is_direct and is_known and ancestry.is_live(origin.table) and edge.source != edge.to:
                        edges[edge.source, edge.to, origin.keys] = edge
        return list(edges.values())

    def release(self, caller: Caller, name: str, column_name: str, *, released: bool = True) -> Released:
        """For the owner of a source, who needs no right on the table. It covers the masks of that owner alone."""
        with self._store.transaction() as tx:
            table = catalog.find(tx.db, full_name(caller, name))
            is_derived = table and table.kind != "stream" and not table.is_temporary
            definition, ancestry = (
                _with_ancestry(tx.db, table) if table and is_derived else (Definition(()), Ancestry())
            )
            column = definition.column(column_name)
            own = [
                each
                for each in (column.origins if column else ())
                if ancestry.now(each.table).owner_id in caller.acts_as
            ]
            if table is None or column is None or not own:
                raise NotFound(
                    f"There is no column {column_name[:200]!r} in {name[:300]!r} that is made from a table of yours."
                )
            passed = (passed_through(origin, Ancestor.of(table), column) for origin in own)
            new = {ancestry.release_for(origin, origin.via[-1]) for origin in passed if released}
            releases.replace(tx, table.name, table.owner_id, column.key, caller.acts_as, new)
            sources = sorted({_named(origin, ancestry) for origin in own})
            action = "column.released" if released else "column.release_withdrawn"
            for source in {(now := ancestry.now(origin.table)).owner_id: now for origin in own}.values():
                tx.record(caller, action, source.name, owner_id=source.owner_id, column=f"{table.name}.{column.key}")
            text = (
                f"{caller.name} has {'released' if released else 'withdrawn the release of'} {table.name}.{column.key}."
            )
            notify(tx, principals.people_of(tx.db, [table.owner_id]) - {caller.id}, action, table.name, text)
        return Released(table=table.name, column=column.name, released=released, sources=sources)


def _with_ancestry(db: Connection, table: Table) -> tuple[Definition, Ancestry]:
    definition = heads.head_of(db, table).definition
    return definition, Ancestry.of(db, table, definition)


def _is_granted(held: Sequence[rights.Holding], keys: Keys | None) -> bool:
    return any(each.right == "select" and (keys is None or covers(each.terms.paths, keys)) for each in held)


def _named(origin: Origin, ancestry: Ancestry) -> str:
    return f"{ancestry.now(origin.table).name}{origin.suffix}.{origin.column}"
