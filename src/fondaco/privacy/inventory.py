"""Where personal data is, and who can read it."""

from collections.abc import Iterator, Sequence
from itertools import islice

from sqlalchemy import Connection, select

from fondaco.core.store import Store
from fondaco.governed.ancestry import Ancestry
from fondaco.governed.readers import Readers
from fondaco.identity.models import Caller
from fondaco.privacy import ledger
from fondaco.privacy.findings import managed
from fondaco.privacy.models import Holding, State
from fondaco.privacy.schema import findings
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys, written
from fondaco.tables.schema import tables

_Found = dict[Keys, tuple[str, State]]


class Inventory:
    def __init__(self, store: Store, readers: Readers) -> None:
        self._store = store
        self._readers = readers

    def list(self, caller: Caller, name: str | None, kind: str | None, limit: int) -> Sequence[Holding]:
        """In the tables and views that the caller manages."""
        return list(islice(self._holdings(caller, name, kind), limit))

    def _holdings(self, caller: Caller, name: str | None, kind: str | None) -> Iterator[Holding]:
        with self._store.read() as db:
            candidates = managed(
                db, caller, name, tables.c.id.in_(select(findings.c.table_id)) | (tables.c.kind != "stream")
            )
        for table in candidates:
            with self._store.snapshot() as db:
                found = _derived(db, table) | _own(db, table)
            paths = sorted(keys for keys, (found_kind, _) in found.items() if kind in (None, found_kind))
            for keys, readers in zip(paths, self._readers.by_path(caller, table, paths) if paths else (), strict=True):
                clear = {each.principal for each in readers if each.sees in ("clear", "partly masked")}
                yield Holding(
                    table=table.name,
                    path=written(keys),
                    kind=found[keys][0],
                    state=found[keys][1],
                    clear_for=sorted(clear),
                    masked_for=sorted({each.principal for each in readers} - clear),
                )


def _own(db: Connection, table: Table) -> _Found:
    entries = ledger.entries_of(db, table)
    return {keys: (each["kind"], each["state"]) for keys, each in entries.items() if each["state"] != "rejected"}


def _derived(db: Connection, table: Table) -> _Found:
    """Lineage finds what no sample shows: a view's columns, and values that an expression has changed."""
    definition, found = ledger.definition_of(db, table), _Found()
    origins = [(column, each) for column in definition.columns for each in column.origins if each.how != "count"]
    if not origins:
        return found
    ancestry = Ancestry.of(db, table, definition)
    ids = {ancestry.now(origin.table).id for _, origin in origins}
    sources = {each.id: _own(db, each) for each in catalog.where(db, tables.c.id.in_(ids))}
    for column, origin in origins:
        for keys, (kind, _) in sources.get(ancestry.now(origin.table).id, {}).items():
            if origin.keys is not None and all(a in (b, "*") for a, b in zip(keys, origin.keys, strict=False)):
                inside = keys[len(origin.keys) :] if origin.how == "copy" else ()
                found[column.key, *inside] = (kind, "inherited")
    return found
