"""The tables that a reader may query, a page at a time, and the columns of one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, case

from fondaco.access import rights
from fondaco.core.store import Store
from fondaco.governed.listings import AUDIT_COLUMNS, ListedColumn, SystemTable, listed
from fondaco.governed.outlines import Outlines
from fondaco.governed.workspace import full_name
from fondaco.identity.models import Caller
from fondaco.tables import catalog
from fondaco.tables.names import TableName
from fondaco.tables.schema import tables
from fondaco.transformer.service import Transformer


class Found(NamedTuple):
    name: TableName
    kind: str


class Contents(NamedTuple):
    columns: Sequence[ListedColumn]
    # Of a stream: its other tables.
    parts: Sequence[TableName] = ()


class Browsing:
    def __init__(self, store: Store, transformer: Transformer, system_tables: Mapping[str, SystemTable]) -> None:
        self._store = store
        self._outlines = Outlines(store, transformer)
        self._system = {"audit": AUDIT_COLUMNS} | {name: each.columns for name, each in system_tables.items()}

    def find(self, caller: Caller, text: str, skip: int, limit: int) -> list[Found]:
        """Those with each of the words in their name: the tenant's own, then others', then the system tables."""
        words, own, most = text.lower().split(), catalog.starts_with(f"{caller.tenant}."), skip + limit
        wanted: list[ColumnElement[bool]] = [tables.c.name.contains(word, autoescape=True) for word in words]
        # Within CASE, the rights cannot draw SQLite away from the index of names, which lets it stop at the limit.
        wanted.append(case((rights.held_by(caller, "select"), ~catalog.IS_TEMPORARY), else_=False))
        with self._store.read() as db:
            held = [*catalog.where(db, own, *wanted, limit=most)]
            held += catalog.where(db, ~own, *wanted, limit=most - len(held)) if len(held) < most else ()
        found = [Found(TableName(*each.name.split(".")), each.kind) for each in held]
        system = (TableName(caller.tenant, "system", name) for name in sorted(self._system))
        found += [Found(name, "table") for name in system if all(word in str(name) for word in words)]
        return found[skip:most]

    def contents(self, caller: Caller, written: str) -> Contents:
        """As the caller would see them in a query."""
        name = full_name(caller, written)
        if name[:2] == (caller.tenant, "system") and name.table in self._system:
            return Contents(listed(self._system[name.table]))
        columns = [each.column for each in self._outlines.columns(caller, str(name))]
        outline = self._outlines.of(caller, str(name))
        suffixes = outline.suffixes if outline.stream == outline.name else ()
        return Contents(columns, [name._replace(table=name.table + each) for each in suffixes if each])
