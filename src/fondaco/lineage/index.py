"""Keeps the index of definitions in step with the audit log."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, String, bindparam, delete, func, insert, or_, select, update

from fondaco.core.schema import audit, counters
from fondaco.core.store import Store
from fondaco.identity.schema import tenants
from fondaco.lineage import builds, schema, statements
from fondaco.lineage.builds import Build, Places
from fondaco.lineage.derivations import Derivation
from fondaco.lineage.links import Node
from fondaco.lineage.schema import links
from fondaco.lineage.statements import Statement
from fondaco.tables import catalog
from fondaco.tables.definition import Definition
from fondaco.tables.schema import definitions, tables, versions

Record = Row[*tuple[Any, ...]]
# Others wait to write while a batch is indexed.
_BATCH = 100
_MOVES = {
    "stream.created",
    *(f"table.{each}" for each in ("created", "renamed", "dropped", "restored", "handed_over", "recovered")),
}
_CHANGES = {
    *("table.written", "hook.created", "hook.deleted", "grant.created", "grant.revoked"),
    *(f"stream.{each}" for each in ("subscribed", "unsubscribed", "followed", "unfollowed")),
    *(f"task.{each}" for each in ("created", "changed", "deleted", "handed_over", "recovered")),
}
_CURSOR = counters.c.name == "lineage"
_UNSEEN = (
    select(audit, tenants.c.name.label("tenant"))
    .join(tenants, tenants.c.id == audit.c.tenant_id)
    .where(audit.c.position > func.coalesce(select(counters.c.value).where(_CURSOR).scalar_subquery(), 0))
    .where(audit.c.action.in_(_MOVES | _CHANGES))
    .order_by(audit.c.position)
    .limit(_BATCH)
)
_STATED = select(links).where(links.c.stated_by == bindparam("by"), links.c.is_stated)
_NAMES = bindparam("names", expanding=True, type_=String)
_RESTING_ON = (
    select(links.c.stated_by, links.c.source)
    .outerjoin(schema.builds, schema.builds.c.id == links.c.stated_by)
    .where(links.c.source.in_(_NAMES), schema.builds.c.dropped_at.is_(None))
    .union(select(links.c.stated_by, links.c.target).where(links.c.target.in_(_NAMES), links.c.kind == "wrote"))
)
_VERSIONS = (
    select(versions)
    .where(versions.c.table_id == bindparam("id"), versions.c.version >= bindparam("version"))
    .order_by(versions.c.version)
)
_BODY = select(definitions.c.body).filter_by(table_id=bindparam("build"), id=bindparam("id"))
_NOTE_VERSION = update(schema.builds).where(schema.builds.c.id == bindparam("build"))


def advance(store: Store) -> bool:
    """Indexes one batch of changes, if there are any."""
    with store.read() as db:
        if not db.execute(_UNSEEN).first():
            return False
    with store.transaction() as tx:
        if records := tx.db.execute(_UNSEEN).all():
            _apply(tx.db, records)
            tx.db.execute(delete(counters).where(_CURSOR))
            tx.db.execute(insert(counters).values(name="lineage", value=records[-1].position))
    return True


def forget_before(store: Store, moment: datetime) -> None:
    old = {links: (links.c.until < moment) & ~links.c.is_stated, schema.builds: schema.builds.c.dropped_at < moment}
    for table, condition in old.items():
        with store.read() as db:
            ids = db.scalars(select(table.c.id).where(condition).limit(5000)).all()
        if ids:
            with store.transaction() as tx:
                tx.db.execute(delete(table).where(table.c.id.in_(ids), condition))


def _apply(db: Connection, records: Sequence[Record]) -> None:
    due = _due(db, records)
    places = Places(db)
    # Sources first, since a dropped one is bridged by its own links. One transaction may have made both.
    order = {record.subject: record.position for record in records if record.action == "table.created"}
    found = builds.by_ids(db, due)
    for build in sorted(found, key=lambda each: (each.created_at, order.get(each.name, 0))):
        _index_table(db, places, build, due[build.id])
    for stated_by, moment in due.items():
        kind, _, name = stated_by.partition(":")
        if kind in ("task", "grants"):
            stated = statements.of_task(db, places, name) if kind == "task" else statements.of_grants(db, name)
            _restate(db, stated_by, stated, moment)


def _due(db: Connection, records: Sequence[Record]) -> dict[str, datetime]:
    """Each definition that may state something new, and since when. Builds get their present names on the way."""
    due: dict[str, datetime] = {}
    changed: dict[str, datetime] = {}
    moved: dict[str, datetime] = {}
    swapped = {}
    for record in records:
        name = record.subject
        if record.action.startswith("task."):
            due[f"task:{record.tenant}/{name}"] = moved[f"{record.tenant}/{name}"] = record.at
        elif record.action.startswith("grant."):
            due[f"grants:{name}"] = record.at
        else:
            changed[name] = record.at
        if record.action in ("table.handed_over", "table.recovered"):
            due[f"grants:{name}"] = record.at
        if record.action in _MOVES:
            moved[name] = record.at
        if record.action == "table.dropped" and (before := builds.name_before_swap(db, record)):
            swapped[name, record.at] = before
            moved[before] = record.at
    # A table that was dropped before these records is not what they are about.
    is_concerned = or_(catalog.LIVE, tables.c.dropped_at >= min(record.at for record in records))
    found = catalog.where(db, tables.c.name.in_(changed), is_concerned)
    builds.note(db, found, {each.id: swapped.get((each.name, each.dropped_at), "") for each in found})
    due |= {each.id: changed[each.name] for each in found}
    for stated_by, name in db.execute(_RESTING_ON, {"names": list(moved)}):
        due[stated_by] = max(moved[name], due.get(stated_by, moved[name]))
    return due


def _index_table(db: Connection, places: Places, build: Build, moment: datetime) -> None:
    if build.kind != "stream":
        _replay_versions(db, places, build, moment)
    elif not build.dropped_at:
        _restate(db, build.id, statements.of_stream(db, build), moment)
    if build.dropped_at:
        _restate(db, build.id, (), build.dropped_at)


def _replay_versions(db: Connection, places: Places, build: Build, moment: datetime) -> None:
    """The catalogue keeps recent versions, so one that was soon replaced still gets its time."""
    kept = db.execute(_VERSIONS, {"id": build.id, "version": build.version}).all()
    if not kept or (build.dropped_at and kept[-1].version == build.version and moment > build.dropped_at):
        return
    changes = [
        each
        for each, last in zip(kept, [None, *kept], strict=False)
        if not last or last.definition_id != each.definition_id
    ]
    for version, end in zip(changes, [*(each.at for each in changes[1:]), build.dropped_at], strict=True):
        body = db.execute(_BODY, {"build": build.id, "id": version.definition_id}).scalar_one()
        derivation = Derivation(db, places, build, msgspec.json.decode(body, type=Definition))
        # For a version that is in the index already, only what has happened around it is new.
        is_new = version.version > build.version
        start = version.at if is_new else _last_change(db, build.id) or version.at
        later = {each for each in (*derivation.drops(), moment) if start < each and (end is None or each < end)}
        for each in sorted(later | {start} if is_new or moment <= start else later):
            _restate(db, build.id, derivation.at(each), each)
    db.execute(_NOTE_VERSION, {"build": build.id, "version": kept[-1].version, "renamed": derivation.renamed()})


def _last_change(db: Connection, stated_by: str) -> datetime | None:
    times = db.execute(select(func.max(links.c.since), func.max(links.c.until)).filter_by(stated_by=stated_by)).one()
    return max(filter(None, times), default=None)


def _restate(db: Connection, stated_by: str, stated: Iterable[Statement], moment: datetime) -> None:
    """Ends the links that are no longer stated, and begins the new ones."""
    new = {each._replace(since=None): each.since or moment for each in stated}
    old = defaultdict(list)
    for row in db.execute(_STATED, {"by": stated_by}).all():
        ends = Node(row.source_kind, row.source, row.source_scope), Node(row.target_kind, row.target, row.target_scope)
        old[Statement(*ends, row.kind, row.flows, row.source_build, None, row.until)].append(row.id)
    for each in old.keys() - new.keys():
        until = min(moment, each.until or moment)
        db.execute(update(links).where(links.c.id.in_(old[each])).values(until=until, is_stated=False))
    if rows := [_row(stated_by, each, since) for each, since in new.items() if each not in old]:
        db.execute(insert(links), rows)


def _row(stated_by: str, statement: Statement, since: datetime) -> dict[str, Any]:
    row: dict[str, Any] = statement._asdict() | {"stated_by": stated_by, "since": since, "is_stated": True}
    for end in ("source", "target"):
        row[f"{end}_kind"], row[end], row[f"{end}_scope"] = row[end]
    return row
