"""Records what another tenant reads, before it is answered."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

import msgspec
from sqlalchemy import Connection, delete, insert, select

from fondaco.core.errors import StorageFailed
from fondaco.engine.models import TableUse
from fondaco.engine.protocol import Analyze
from fondaco.governed.derivation import Opened
from fondaco.governed.door import Opens
from fondaco.governed.workspace import Viewpoint
from fondaco.identity.models import Caller
from fondaco.identity.schema import memberships
from fondaco.market.gate import marks
from fondaco.market.gate.schema import shared_reads
from fondaco.sql.traces import SeenQuery, SeenTable
from fondaco.sql.writes.writing import Machinery
from fondaco.usage.attribution import Examine, uses_in
from fondaco.usage.examiner import Examiner
from fondaco.usage.literals import shape_of

# A table's name, and who read it across the border between tenants.
Place = tuple[str, str]
_REMEMBERED, _MAX_MARKS, _MAX_CHARACTERS = 20_000, 50_000, 100_000


class Reads:
    def __init__(self, machinery: Machinery) -> None:
        self._machinery = machinery
        self._store = machinery.store
        # Hashes of the queries whose reads are on record, each with its day.
        self._known: set[int] = set()

    def note(self, viewpoint: Viewpoint, uses: Sequence[TableUse], opens: Opens, query: Analyze | None) -> bool:
        """True if something was read for the first time."""
        reader, now = viewpoint.caller, self._store.clock.now()
        if viewpoint.as_principal or not _reaches_out(opens.tables, f"{reader.tenant}."):
            return False
        text = query and (query.sql if len(query.sql) > _MAX_CHARACTERS else shape_of(query.sql, query.parameters))
        named = tuple(use.columns for use in uses)
        key = hash((reader.id, reader.acts_as, marks.day_of(now), text, named, _identity(opens.tables)))
        if key in self._known:
            return False
        tables = [SeenTable.of(each) for each in opens.tables]
        seen = (
            SeenQuery(query.sql, query.parameters, query.targets, tables) if query else SeenQuery("", None, (), tables)
        )
        examiner = Examiner(self._machinery.queries.pool)
        examiner.loop = self._machinery.granting.loop
        found: dict[Place, set[str]] = defaultdict(set)
        for place, made in _marks(seen, lambda q: examiner.examine(q, math.inf) if q.sql else None, reader, named):
            found[place] |= made
        is_news = self._record(found, reader, now)
        if len(self._known) >= _REMEMBERED:
            self._known.clear()
        self._known.add(key)
        return is_news

    def forget_old(self, _stopping: threading.Event | None = None) -> None:
        with self._store.transaction() as tx:
            tx.db.execute(delete(shared_reads).where(shared_reads.c.read_at < tx.now - marks.MEMORY))

    def _record(self, found: Mapping[Place, set[str]], reader: Caller, now: datetime) -> bool:
        today, oldest = marks.day_of(now), marks.day_of(now - marks.MEMORY)
        with self._store.read() as db:
            groups = db.scalars(select(memberships.c.group_id).filter_by(member_id=reader.id))
            claimed, days = sorted(reader.acts_as - {reader.id, *groups}), set[int]()
            for place, made in found.items():
                stored, was_claimed = _stored(db, place)
                days |= {stored.get(mark, 0) for mark in made}
                days |= {0} if place[1] == reader.id and not set(claimed) <= set(was_claimed) else set()
        if days <= {today}:
            return False
        is_news = min(days) < oldest
        # A full disk need not stop a read that is on record already.
        with suppress(*[StorageFailed] * (not is_news)), self._store.transaction() as tx:
            for place, made in found.items():
                stored, was_claimed = _stored(tx.db, place)
                kept = {mark: day for mark, day in stored.items() if day >= oldest and mark not in made}
                kept = dict([*kept.items()][-_MAX_MARKS:]) | dict.fromkeys(made, today)
                key = {"table_name": place[0], "reader_id": place[1]}
                values = {"claimed": claimed if place[1] == reader.id else was_claimed, "read_at": now}
                tx.db.execute(delete(shared_reads).filter_by(**key))
                tx.db.execute(insert(shared_reads), {**key, **values, "marks": msgspec.json.encode(kept)})
        return is_news


def _stored(db: Connection, place: Place) -> tuple[dict[str, int], list[str]]:
    row = db.execute(select(shared_reads).filter_by(table_name=place[0], reader_id=place[1])).first()
    return (marks.DECODER.decode(row.marks), row.claimed) if row else ({}, [])


def _reaches_out(tables: Sequence[Opened], own: str) -> bool:
    return any(
        (each.table and not each.table.name.startswith(own)) or (each.body and _reaches_out(each.body.tables, own))
        for each in tables
    )


def _identity(tables: Sequence[Opened]) -> object:
    return tuple(
        (each.table, each.suffix, each.columns, each.body and (each.body.sql, _identity(each.body.tables)))
        for each in tables
    )


def _marks(
    query: SeenQuery, examine: Examine, reader: Caller, named: Sequence[frozenset[str] | None]
) -> Iterator[tuple[Place, set[str]]]:
    """A view reads in its owner's name, and needs every column that it is made of."""
    pending: list[tuple[SeenQuery, SeenTable | None]] = [(query, None)]
    whole: set[int] = set()
    while pending:
        root, around = pending.pop()
        # By a table's `id`: the nearest place above it where a border was crossed.
        crossed: dict[int, Place] = {}
        names = dict(zip(map(id, root.tables), named, strict=True)) if around is None else {}
        for use in uses_in(root, examine):
            seen, view = use.seen, use.view or around
            if seen.table is None:
                continue
            lender = view.table if view else None
            holder, tenant = (lender.owner_id, lender.name.partition(".")[0]) if lender else (reader.id, reader.tenant)
            if not use.is_exact:
                # It may only have a typing error, which must not pin every column.
                spelt = names.get(id(seen)) if use.view is None else frozenset()
                use.reads = {each for each in use.reads if spelt is None or each[0].lower() in spelt}
            made = {
                mark for keys in use.paths if seen.suffix is not None for mark in marks.reading(seen.table.name, keys)
            }
            if not seen.table.name.startswith(f"{tenant}."):
                crossed[id(seen)] = (seen.table.name, holder)
                made |= {marks.table(seen.suffix or ""), *(marks.column(seen.suffix or "", c) for c, _ in use.reads)}
                if use.view and use.view.view and id(use.view) not in whole:
                    whole.add(id(use.view))
                    pending.append((use.view.view, use.view))
            elif id(use.view) in crossed:
                crossed[id(seen)] = crossed[id(use.view)]
            else:
                continue
            yield crossed[id(seen)], made
