"""Keeps the edges that other tools report, with the first and last time on each day."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import count
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select

from fondaco.core.errors import InvalidRequest
from fondaco.core.store import Store
from fondaco.identity.models import Caller
from fondaco.lineage.openlineage.edges import Edge, Node, Resolver
from fondaco.lineage.openlineage.incoming import ReportedEvent
from fondaco.lineage.openlineage.models import Forgotten, LineageFull, Reported
from fondaco.lineage.openlineage.namespaces import Namespaces
from fondaco.lineage.openlineage.schema import reported_edges as rows

MAX_EVENTS, MAX_EDGES, MAX_TENANT_EDGES = 1000, 10_000, 500_000
_MAX_AHEAD = timedelta(days=1)
_NAMES_AT_ONCE = 500
_KEY = ("source_kind", "source", "target_kind", "target", "day")
_DELETE = delete(rows).where(*(rows.c[name] == bindparam(name) for name in ("reporter_id", *_KEY)))

Key = tuple[str, str, str, str, date]
Times = dict[tuple[Edge, date], list[datetime]]
Rows = dict[Key, dict[str, Any]]


class Reports:
    def __init__(self, store: Store, namespaces: Namespaces, keep_days: float) -> None:
        self._store = store
        self._namespaces = namespaces
        self._keep = timedelta(days=keep_days)

    def add(self, caller: Caller, events: Sequence[ReportedEvent], host: str) -> Reported:
        """All or none. The answer is the same whether a table is absent or closed to the caller."""
        ours = self._namespaces.ours_for(caller, host)
        with self._store.read() as db:
            times = self._times(Resolver(db, caller, ours), events)
            # Outside the transaction, which would hold up every other change for the count.
            held = db.execute(select(func.count()).where(rows.c.tenant_id == caller.tenant_id)).scalar_one()
        if times:
            with self._store.transaction() as tx:
                _merge(tx.db, caller, times, room=max(MAX_TENANT_EDGES - held, 0))
        return Reported(events=len(events), edges=len({(edge.source, edge.target) for edge, _ in times}))

    def forget(self, caller: Caller, name: str | None, before: date | None) -> Forgotten:
        """Of the caller's own reports; for an administrator, the tenant's."""
        if not name and not before:
            raise InvalidRequest("Give the name of a job or dataset, or a day before which to forget.")
        wanted = [rows.c.tenant_id == caller.tenant_id if caller.admin else rows.c.reporter_id == caller.id]
        wanted += [_touches(name, "source") | _touches(name, "target")] if name else []
        wanted += [rows.c.day < before] if before else []
        with self._store.transaction() as tx:
            removed = tx.db.execute(delete(rows).where(*wanted)).rowcount
            tx.record(caller, "openlineage.forgotten", name or "", before=before and before.isoformat(), edges=removed)
        return Forgotten(edges=removed)

    def expire(self) -> None:
        is_old = rows.c.day < (self._store.clock.now() - self._keep).date()
        with self._store.read() as db:
            is_due = db.execute(select(rows.c.day).where(is_old).limit(1)).first()
        if is_due:
            with self._store.transaction() as tx:
                tx.db.execute(delete(rows).where(is_old))

    def _times(self, resolver: Resolver, events: Sequence[ReportedEvent]) -> Times:
        now = self._store.clock.now()
        times: Times = {}
        counter = count(1)
        for event in events:
            if event.event_time > now + _MAX_AHEAD:
                raise InvalidRequest("An eventTime is more than a day ahead. Check the sender's clock.")
            if event.event_time < now - self._keep:
                continue
            at = event.event_time.astimezone(UTC)
            for edge in resolver.edges_of(event):
                if edge.source != edge.target:
                    times.setdefault((edge, at.date()), []).append(at)
                if next(counter) > MAX_EDGES:
                    raise InvalidRequest(f"A request may describe {MAX_EDGES} edges. Split it.")
        return times


def _merge(db: Connection, reporter: Caller, times: Times, room: int) -> None:
    before = _stored(db, reporter, times)
    after = dict(before)
    # Those that can replace another go last.
    for (edge, day), moments in sorted(times.items(), key=lambda each: each[0][0].unmade is not None):
        key = _key(edge.source, edge.target, day)
        known = [after.get(key), after.pop(_key(edge.source, edge.unmade, day), None) if edge.unmade else None]
        seen = [*moments, *(row[end] for row in known if row for end in ("first_at", "last_at"))]
        after[key] = dict(zip(_KEY, key, strict=True)) | {
            "reporter_id": reporter.id,
            "tenant_id": reporter.tenant_id,
            "source_owner_id": edge.source.owner_id,
            "target_owner_id": edge.target.owner_id,
            "first_at": min(seen),
            "last_at": max(seen),
        }
    if len(after) - len(before) > room:
        raise LineageFull(
            f"A tenant keeps {MAX_TENANT_EDGES} reported edges. Make room with `fondaco openlineage forget`."
        )
    if outdated := [row for key, row in before.items() if after.get(key) != row]:
        db.execute(_DELETE, outdated)
    if new := [row for key, row in after.items() if before.get(key) != row]:
        db.execute(insert(rows), new)


def _stored(db: Connection, reporter: Caller, times: Times) -> Rows:
    targets = sorted({node.name for edge, _ in times for node in (edge.target, edge.unmade) if node})
    of_days = select(rows).where(rows.c.day.in_({day for _, day in times}))
    found = (
        row
        for start in range(0, len(targets), _NAMES_AT_ONCE)
        for row in db.execute(of_days.where(rows.c.target.in_(targets[start : start + _NAMES_AT_ONCE])))
        # Not in the query, where it would draw the planner to the primary key, and so to all of the reporter's rows.
        if row.reporter_id == reporter.id
    )
    return {(row.source_kind, row.source, row.target_kind, row.target, row.day): dict(row._mapping) for row in found}


def _key(source: Node, target: Node, day: date) -> Key:
    return source.kind, source.name, target.kind, target.name, day


def _touches(name: str, end: str) -> ColumnElement[bool]:
    is_column = rows.c[f"{end}_kind"].in_(["column", "dataset_column"])
    return (rows.c[end] == name) | (is_column & (func.substr(rows.c[end], 1, len(name) + 1) == f"{name}."))
