"""Keeps erased people from coming back by a replay, a reloaded file or a batch that is sent again."""

from collections.abc import Collection, Iterable, Sequence, Set
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

import msgspec
import pyarrow as pa
from sqlalchemy import ColumnElement, Connection, Row, Select, delete, insert, select, update

from fondaco.core.store import Store, Transaction
from fondaco.core.vault import Vault
from fondaco.privacy.erasure import rows
from fondaco.privacy.erasure.judging import Judge, Layout
from fondaco.privacy.erasure.schema import coverage, suppressions
from fondaco.privacy.erasure.terms import Term, Terms
from fondaco.streams.datasets import is_raw, quarantine_of, raw_of, table_id_of
from fondaco.streams.inbox import Inbox
from fondaco.streams.screening import Screen
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.schema import tables

_EVENT = dict.fromkeys(("payload", "payload_bytes", "_headers", "reason"), ((),))
STREAM = Layout({**_EVENT, "_key": (("_key",), ()), "_key_bytes": ((),)}, is_stream=True)
_TERMS = msgspec.json.Decoder(list[Term])
_COVERS = (coverage.c.table_id == tables.c.id) | (
    (coverage.c.owner_id == tables.c.owner_id)
    & ((coverage.c.table_name == "") | (coverage.c.table_name == tables.c.name))
)


def layout_in(dataset: str, layout: Layout) -> Layout:
    """A refused event is no record that must be kept, and its reason may quote any of its fields."""
    return layout if is_raw(dataset) else msgspec.structs.replace(layout, blanks=False)


class Suppressions:
    def __init__(self, store: Store, inbox: Inbox, vault: Vault) -> None:
        self.key = vault.derived("erasure")
        self._store = store
        self._inbox = inbox
        self._cached = lru_cache(maxsize=1024)(self._screen)
        self._terms = lru_cache(maxsize=16)(
            lambda stored: Terms((t for s in stored for t in _TERMS.decode(s)), self.key)
        )

    def screen_for(self, dataset: str, revision: int) -> Screen | None:
        return (self._cached if revision else self._screen)(dataset, revision)

    def add(self, tx: Transaction, erasure_id: str, terms: Sequence[Term], whole_owners: Iterable[str]) -> None:
        for person, own in groupby(terms, lambda term: term.person):
            row = {"erasure_id": erasure_id, "person": person, "terms": msgspec.json.encode(list(own))}
            tx.db.execute(insert(suppressions), row | {"lifted_for": []})
        for owner_id in whole_owners:
            _cover(tx, erasure_id, owner_id, "", "", STREAM)

    def cover(self, erasure_id: str, streams: Sequence[tuple[Table, Layout]]) -> None:
        """No commit after this call brings the people in."""
        with self._store.transaction() as tx:
            for table, layout in streams:
                _cover(tx, erasure_id, table.owner_id, table.id, table.name, layout)
        self.announce(erasure_id)

    def lift(self, tx: Transaction, erasure_id: str, terms: Collection[Term] | None, owner_ids: Set[str]) -> int:
        """Those who have any of these terms, for these owners' streams or else for all. Call `announce` afterwards."""
        wanted = {term.digest for term in terms or ()}
        people = [
            row
            for row in self.people(tx.db, erasure_id, owner_ids)
            if terms is None or any(term.digest in wanted for term in _TERMS.decode(row.terms))
        ]
        for row in people:
            lifted = update(suppressions).values(lifted_for=sorted({*row.lifted_for, *owner_ids}))
            tx.db.execute(
                (lifted if owner_ids else delete(suppressions)).filter_by(erasure_id=erasure_id, person=row.person)
            )
        return len(people)

    def announce(self, erasure_id: str) -> None:
        with self._store.read() as db:
            streams = catalog.where(db, _covered_by(erasure_id))
        self._inbox.screen_anew({name(each.id) for each in streams for name in (raw_of, quarantine_of)})

    def people(self, db: Connection, erasure_id: str, owner_ids: Set[str]) -> list[Row[*tuple[Any, ...]]]:
        """Without those whom all of these owners have let in again."""
        found = db.execute(select(suppressions).filter_by(erasure_id=erasure_id))
        return [row for row in found if not owner_ids or not owner_ids <= set(row.lifted_for)]

    def events(self, db: Connection, erasure_id: str, owner_ids: Collection[str]) -> dict[str, int]:
        streams = catalog.where(db, _covered_by(erasure_id), catalog.LIVE, tables.c.owner_id.in_(owner_ids))
        lanes = {each.name: map(self._inbox.lane, (raw_of(each.id), quarantine_of(each.id))) for each in streams}
        return {name: count for name, both in lanes.items() if (count := sum(lane.suppressed for lane in both))}

    def _screen(self, dataset: str, _revision: int) -> Screen | None:
        entries = select(coverage).join(tables, _COVERS).where(tables.c.id == table_id_of(dataset))
        by_layout: dict[bytes, list[bytes]] = {}
        with self._store.read() as db:
            # A stream's own entry comes last, and so counts.
            layouts = {row.erasure_id: row.layout for row in db.execute(entries.order_by(coverage.c.table_name))}
            owner = select(tables.c.owner_id).filter_by(id=table_id_of(dataset))
            for erasure_id, layout in layouts.items():
                for row in self.people(db, erasure_id, set(db.scalars(owner))):
                    by_layout.setdefault(layout, []).append(row.terms)
        judges = [
            Judge(self._terms(tuple(terms)), layout_in(dataset, msgspec.json.decode(layout, type=Layout)))
            for layout, terms in by_layout.items()
        ]
        return partial(_screened, judges) if judges else None


def _screened(judges: Sequence[Judge], events: pa.Table) -> tuple[pa.Table, int]:
    count = 0
    for judge in judges:
        if found := rows.verdicts(judge, events):
            events, count = rows.applied(events, found), count + len(found)
    return events, count


def _cover(tx: Transaction, erasure_id: str, owner_id: str, table_id: str, name: str, layout: Layout) -> None:
    place = {"erasure_id": erasure_id, "owner_id": owner_id, "table_id": table_id}
    tx.db.execute(delete(coverage).filter_by(**place))
    tx.db.execute(insert(coverage).values(**place, table_name=name, layout=msgspec.json.encode(layout)))


def covering(owner_ids: Collection[str]) -> Select[Any]:
    """The ids of the erasures that keep people out of these owners' streams."""
    return (
        select(coverage.c.erasure_id).join(tables, _COVERS).where(catalog.IS_STREAM, tables.c.owner_id.in_(owner_ids))
    )


def _covered_by(erasure_id: str) -> ColumnElement[bool]:
    return catalog.IS_STREAM & select(coverage).where(coverage.c.erasure_id == erasure_id, _COVERS).exists()
