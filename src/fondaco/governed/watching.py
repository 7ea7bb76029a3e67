"""How a stream's events arrive, for those who could count them anyway. It runs no query, so it can be polled."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from fondaco.core.clock import from_micros, to_micros
from fondaco.core.errors import AccessDenied
from fondaco.core.store import Store
from fondaco.governed.policy import policy_on
from fondaco.identity.models import Caller
from fondaco.streams import arrivals
from fondaco.streams.contents import Reader
from fondaco.streams.datasets import quarantine_of, raw_of
from fondaco.streams.inbox import Inbox
from fondaco.tables import catalog
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.names import TableName
from fondaco.tables.schema import tables
from fondaco.tables.storage import Storage


class Traffic(NamedTuple):
    # All that it ever took, whether it still has them or not.
    received: int
    quarantined: int
    last_event_at: datetime | None


class Pulse(NamedTuple):
    events: int
    last_event_at: datetime | None
    unflushed: int
    untyped: int
    # The number of events by the start of each step. The last step has not ended.
    arrivals: dict[datetime, int]


class Watching:
    def __init__(self, store: Store, inbox: Inbox, reader: Reader, storage: Storage) -> None:
        self._store = store
        self._inbox = inbox
        self._reader = reader
        self._storage = storage

    def may_watch(self, caller: Caller, name: str) -> bool:
        try:
            self._watched(caller, name)
        except AccessDenied:
            return False
        return True

    def traffic(self, caller: Caller, names: Sequence[str]) -> dict[str, Traffic]:
        """Of those of these streams that the caller owns."""
        with self._store.read() as db:
            own = catalog.where(db, tables.c.name.in_(names), catalog.LIVE, catalog.IS_STREAM)
        return {table.name: self._traffic(table) for table in own if table.owner_id in caller.acts_as}

    def pulse(self, caller: Caller, name: str, step: timedelta, steps: int) -> Pulse:
        dataset, step_micros = raw_of(self._watched(caller, name).id), step // timedelta(microseconds=1)
        contents, lane = self._reader.latest(dataset), self._inbox.lane(dataset)
        end = to_micros(caller.at) // step_micros + 1
        shown = range(end - steps, end)
        counts = arrivals.counts_by_step(self._storage, contents, step_micros, shown)
        return Pulse(
            events=contents.rows,
            last_event_at=from_micros(lane.last_micros) if lane.last_micros else None,
            unflushed=contents.rows - sum(file.rows for file in contents.snapshot.files),
            untyped=min(max(lane.last_id - lane.typed_id, 0), contents.rows),
            arrivals={from_micros(at * step_micros): count for at, count in zip(shown, counts, strict=True)},
        )

    def mark(self, caller: Caller, name: str) -> str:
        """It changes when events arrive or are retracted."""
        lane = self._inbox.lane(raw_of(self._watched(caller, name).id))
        return f"{lane.last_id}-{lane.removals}"

    def start_of_newest(self, caller: Caller, name: str, events: int) -> int | None:
        """A lower bound on `_id` that spares a query for the newest events the rest. None if there are no events."""
        contents = self._reader.latest(raw_of(self._watched(caller, name).id))
        return arrivals.start_of_newest(contents, events) if contents.rows else None

    def _traffic(self, table: Table) -> Traffic:
        lane, quarantine = self._inbox.lane(raw_of(table.id)), quarantine_of(table.id)
        quarantined = self._reader.latest(quarantine).rows if self._inbox.lane(quarantine).last_id else 0
        return Traffic(lane.last_id, quarantined, from_micros(lane.last_micros) if lane.last_micros else None)

    def _watched(self, caller: Caller, name: str) -> Table:
        table_name = TableName.parse(name, caller.tenant)
        with self._store.read() as db:
            policy = policy_on(db, caller, table_name)
        if policy.table.name != str(table_name) or policy.table.kind != "stream":
            raise TableNotFound(table_name)
        # Counts would tell of hidden rows, and under an agreement each look may have a price.
        if policy.limits or policy.agreement:
            raise AccessDenied("Watching a stream takes a grant on all of it, outside an agreement. Query it instead.")
        return policy.table
