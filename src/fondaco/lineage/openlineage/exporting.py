"""What ran here, a page at a time, from a cursor that misses nothing."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, select, tuple_

from fondaco.access import rights
from fondaco.core.errors import InvalidRequest
from fondaco.core.store import Store
from fondaco.core.vault import Vault, WrongSecretKey
from fondaco.governed.descriptions import Descriptions
from fondaco.identity.models import Caller
from fondaco.lineage.openlineage.composing import ENDINGS, Composer
from fondaco.lineage.openlineage.datasets import Datasets
from fondaco.lineage.openlineage.models import Event, EventPage, ExportRequest
from fondaco.lineage.openlineage.namespaces import Namespaces
from fondaco.lineage.openlineage.statements import Write, writes_between
from fondaco.sql.derived import Derived
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.schema import tables
from fondaco.tasks import owners
from fondaco.tasks.schema import runs, tasks
from fondaco.usage.records import Records

NO_TABLE = (datetime.fromtimestamp(0, UTC), "")


class Cursor(Struct, frozen=True):
    """The last of each kind that was given. All three rise in the order of commits, unlike a statement's time."""

    since: datetime
    run: tuple[datetime, str, int]
    table: tuple[datetime, str] = NO_TABLE
    use_id: int = 0

    @classmethod
    def before(cls, now: datetime, days: float) -> "Cursor":
        since = now - timedelta(days=days)
        return cls(since, (since, "", 0))

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        return msgspec.json.decode(text, type=cls)

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()


class Step(NamedTuple):
    events: list[Event]
    after: Cursor


class Exporter:
    def __init__(
        self, store: Store, records: Records, vault: Vault, namespaces: Namespaces, descriptions: Descriptions
    ) -> None:
        self._store = store
        self._records = records
        self._vault = vault
        self._namespaces = namespaces
        self._descriptions = descriptions

    def page(self, caller: Caller, request: ExportRequest) -> EventPage:
        """The cursor is sealed, since it counts everyone's statements."""
        cursor = Cursor.before(self._store.clock.now(), request.days)
        try:
            cursor = Cursor.parse(self._vault.open(request.after)) if request.after else cursor
        except (WrongSecretKey, ValueError):
            raise InvalidRequest("`after` must be the `next` of an earlier page.") from None
        steps, more = self.steps(caller, cursor, request, flush=True)
        events = [event for step in steps for event in step.events]
        return EventPage(events=events, next=self._vault.seal(str(steps[-1].after if steps else cursor)), more=more)

    def steps(
        self, caller: Caller, cursor: Cursor, request: ExportRequest, *, flush: bool = False
    ) -> tuple[list[Step], bool]:
        """And whether there may be more. It blocks."""
        last_id = self._records.last_id("table_uses", flush=flush)
        with self._store.read() as db:
            namespace = request.namespace or self._namespaces.own
            datasets = Datasets(db, caller, namespace, self._descriptions, Derived(self._store))
            composer, steps = Composer(db, caller, datasets, self._namespaces.own), list[Step]()
            for table in _definitions(db, caller, cursor, request.limit) if request.static else ():
                cursor = replace(cursor, table=(table.created_at, table.id))
                steps.append(Step(composer.of_definition(table, self._store.clock.now()), cursor))
            for row in _runs(db, caller, cursor, request.limit - len(steps)):
                cursor = replace(cursor, run=(row.ended_at, row.task_id, row.number))
                steps.append(Step(composer.of_run(row), cursor))
            if len(steps) < request.limit and cursor.use_id < last_id:
                for write in self._writes(db, caller, cursor, last_id, request.limit - len(steps)):
                    cursor = replace(cursor, use_id=write.record["_id"])
                    steps.append(Step(composer.of_write(write), cursor))
                if len(steps) < request.limit:
                    return [*steps, Step([], replace(cursor, use_id=last_id))], False
        return steps, len(steps) == request.limit

    def _writes(self, db: Connection, caller: Caller, cursor: Cursor, last_id: int, count: int) -> list[Write]:
        managed = db.scalars(select(tables.c.owner_id).distinct().where(rights.held_by(caller, "manage")))
        owner_ids, ids = {*caller.acts_as, *managed}, (cursor.use_id, last_id)
        return self._records.wait_for(writes_between(self._records, caller, owner_ids, ids, cursor.since, count))


def _definitions(db: Connection, caller: Caller, cursor: Cursor, count: int) -> list[Table]:
    order = (tables.c.created_at, tables.c.id)
    wanted = select(tables).where(rights.held_by(caller, "manage"), tables.c.kind != "table", ~catalog.IS_TEMPORARY)
    return [
        Table(*row) for row in db.execute(wanted.where(tuple_(*order) > cursor.table).order_by(*order).limit(count))
    ]


def _runs(db: Connection, caller: Caller, cursor: Cursor, count: int) -> Iterator[owners.TaskRow]:
    order = (runs.c.ended_at, runs.c.task_id, runs.c.number)
    own = tasks.c.owner_id.in_(owners.spoken_for(db, caller)) & (tasks.c.tenant_id == caller.tenant_id)
    ended = select(runs, tasks.c.name).join(tasks).where(own, runs.c.state.in_(ENDINGS), runs.c.started_at.is_not(None))
    return iter(db.execute(ended.where(tuple_(*order) > cursor.run).order_by(*order).limit(count)).all())
