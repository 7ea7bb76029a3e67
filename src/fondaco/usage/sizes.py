"""Measures what each table's files weigh, with its history and caches, and meters the time since the last look."""

import threading
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import repeat

from sqlalchemy import ColumnElement, delete, insert, select

from fondaco.access import rights
from fondaco.core.pace import PACE
from fondaco.core.settings import UsageSettings
from fondaco.core.store import Actor, Store, Transaction
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.tables import catalog
from fondaco.tables.definition import Ancestor
from fondaco.tables.models import Table
from fondaco.tables.schema import tables
from fondaco.tables.storage import Storage
from fondaco.usage.datasets import Name, Record, about, who
from fondaco.usage.models import TableSize
from fondaco.usage.recorder import Recorder
from fondaco.usage.schema import sizes

_AT_ONCE = 200


class Sizes:
    def __init__(self, store: Store, storage: Storage, recorder: Recorder, settings: UsageSettings) -> None:
        self._store = store
        self._storage = storage
        self._recorder = recorder
        self._longest_pause = timedelta(seconds=settings.measure_seconds)

    def run(self, stopping: threading.Event) -> None:
        for started in PACE.through(repeat(self._store.clock.now()), stopping):
            if not self._measure_due(started):
                return

    def largest(self, caller: Caller, limit: int) -> list[TableSize]:
        """Of the live tables that the caller manages."""
        managed = rights.held_by(caller, "manage")
        self._measure_due(self._store.clock.now(), managed)
        found = select(sizes, tables.c.name.label("table")).join(tables).where(managed)
        with self._store.read() as db:
            return list(map(TableSize.of, db.execute(found.order_by(sizes.c.stored_bytes.desc(), "name").limit(limit))))

    def _measure_due(self, by: datetime, *conditions: ColumnElement[bool]) -> bool:
        """Whether there was any."""
        is_due = tables.c.id.not_in(select(sizes.c.table_id).where(sizes.c.due_at >= by)) & (tables.c.kind != "view")
        with self._store.read() as db:
            due = catalog.where(db, is_due, *conditions, order_by="id", limit=_AT_ONCE)
        if not due:
            return False
        weighed = {table.id: self._storage.weigh(table.id) for table in due}
        with self._store.transaction() as tx:
            # Another node may have been quicker, and no hour may be metered twice.
            records = self._save(tx, catalog.where(tx.db, is_due, tables.c.id.in_(weighed)), weighed)
        self._recorder.note(partial(list, records))
        return True

    def _save(
        self, tx: Transaction, due: Sequence[Table], weighed: dict[str, tuple[int, int]]
    ) -> list[tuple[Name, Record]]:
        earlier = delete(sizes).where(sizes.c.table_id.in_([table.id for table in due]))
        before = {row.table_id: row for row in tx.db.execute(earlier.returning(sizes))}
        owners, records = principals.names_of(tx.db, (table.owner_id for table in due)), list[tuple[Name, Record]]()
        for table in due:
            (size, files), last = weighed[table.id], before.get(table.id)
            # A young table changes most, and so is looked at more often.
            pause = min(max(tx.now - table.created_at, timedelta(0)), self._longest_pause)
            found = {"stored_bytes": size, "files": files}
            tx.db.execute(
                insert(sizes), found | {"table_id": table.id, "measured_at": tx.now, "due_at": tx.now + pause}
            )
            hours = max((tx.now - (last.measured_at if last else table.created_at)) / timedelta(hours=1), 0)
            owner = who(Actor(table.owner_id, owners[table.owner_id], table.tenant_id))
            common = owner | about(Ancestor.of(table)) | {"started_at": tx.now}
            records.append(("storage", common | found | {"is_dropped": table.dropped_at is not None}))
            mean = (size + (last.stored_bytes if last else size)) / 2
            records.append(("meters", common | {"byte_hours": round(mean * hours)}))
        return records
