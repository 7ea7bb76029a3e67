"""Has a change that opens tables to another tenant return only once they are scanned.

The door would scan them at their first reading in any case. This way their owner hears of it before that.
A renamed table with open findings is scanned too, since the owner may have decided on them under its new name.
"""

import time
from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, Connection, select

from fondaco.access import rights
from fondaco.access.schema import grants
from fondaco.core.store import Change, Store
from fondaco.identity import principals
from fondaco.privacy.scans import Scans
from fondaco.privacy.schema import findings
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.schema import tables

_MAX_SECONDS = 60
_WIDENING = ("grant.created", "group.member_added", "table.renamed")


class Exposure:
    def __init__(self, store: Store, scans: Scans) -> None:
        self._store = store
        self._scans = scans

    def after_change(self, changes: Sequence[Change]) -> None:
        if not (widening := [each for each in changes if each.action in _WIDENING]):
            return
        with self._store.read() as db:
            exposed = {table.id: table for change in widening for table in self._exposed_by(db, change)}
        deadline = time.monotonic() + _MAX_SECONDS
        for table in exposed.values():
            if time.monotonic() < deadline:
                self._scans.try_scan(table)

    def _exposed_by(self, db: Connection, change: Change) -> Iterator[Table]:
        if change.action == "table.renamed":
            has_open = tables.c.id.in_(select(findings.c.table_id).filter_by(state="open"))
            yield from catalog.where(db, tables.c.name == change.subject, has_open, catalog.LIVE)
            return
        if change.action == "grant.created":
            grantee = principals.find(db, change.details["to"]) if change.details["privilege"] == "select" else None
            readers = principals.people_of(db, [grantee.id]) if grantee else ()
            granted: ColumnElement[bool] = grants.c.id == change.details["id"]
        else:
            member, group = (principals.get(db, name) for name in (change.details["member"], change.subject))
            readers, granted = {member.id}, (grants.c.grantee_id == group.id) & (grants.c.privilege == "select")
        tenants = {name.partition("/")[0] for name in principals.names_of(db, readers).values()}
        for name, owner_id in db.execute(select(grants.c.table_name, grants.c.owner_id).where(granted)).all():
            if tenants - {name.partition(".")[0]}:
                named = catalog.starts_with(name[:-1]) if name == rights.schema_of(name) else tables.c.name == name
                yield from catalog.where(db, named, tables.c.owner_id == owner_id, catalog.LIVE)
