"""Keeps every stream's cache full, current and tidy, ahead of the queries that would otherwise do it."""

import threading
import time
from collections.abc import Callable

from sqlalchemy import delete, select

from fondaco.core.jobs import report_failure
from fondaco.core.peers.alone import Peers
from fondaco.core.store import Store
from fondaco.streams.datasets import raw_of, table_id_of
from fondaco.streams.inbox import Inbox
from fondaco.streams.submissions import Lane
from fondaco.tables import catalog
from fondaco.tables.delta import Delta
from fondaco.tables.expiry import MAX_QUERY_TIME
from fondaco.tables.models import Table
from fondaco.tables.schema import tables
from fondaco.transformer.filler import Filler
from fondaco.transformer.registry import Registry
from fondaco.transformer.schema import segments
from fondaco.transformer.segments import folder_of

# A trickle is cached once in this time, or each of its events would become a segment.
_TRICKLE_SECONDS = 60
_TRICKLE_BYTES = 256 * 1024
# During a burst of ingest, only a stream with this much untyped is worked on.
_BURST_BYTES = 32 * 1024 * 1024
_QUIET_SECONDS = 20
_RETRY_SECONDS = 10


class Background:
    def __init__(
        self, store: Store, inbox: Inbox, delta: Delta, registry: Registry, filler: Filler, peers: Peers
    ) -> None:
        self._store = store
        self._inbox = inbox
        self._delta = delta
        self._registry = registry
        self._filler = filler
        self._peers = peers
        # Only hints: `tend` reaches every stream in any case.
        self._filled_at: dict[str, float] = {}
        self._unmerged: dict[str, float] = {}
        self._revisit: set[str] = set()
        self._failed_at: dict[str, float] = {}

    def run(self, stopping: threading.Event) -> None:
        """One round for each of this node's streams in turn, so that a large one holds up no other."""
        worked = True
        while worked and not stopping.is_set():
            due = [table_id_of(lane.dataset) for lane in self._inbox.untyped() if self._is_due(lane)]
            own = filter(self._peers.is_mine, [*due, *self._registry.needing_work()])
            waiting = dict.fromkeys([*own, *self._revisit.copy()])
            worked = any([self._try(self._fill, each) for each in waiting if not stopping.is_set()])  # noqa: C419
            if not worked and not self._inbox.is_busy():
                worked = any(self._try(self._merge, each) for each in list(self._unmerged) if not stopping.is_set())

    def tend(self, table: Table) -> None:
        """Upkeep's visit. Work that was missed is noted here, and left to this job's own thread."""
        if self._delta.snapshot(raw_of(table.id)).version >= 0:
            self._revisit.add(table.id)
        self.tidy(table)

    def tidy(self, table: Table) -> None:
        """Retire the segments whose events have all expired, and delete what no query can still be reading."""
        if not (folders := self._delta.storage.list(folder_of(table.id))):
            return
        first_id = self._delta.snapshot(raw_of(table.id)).first_id
        state, found = self._registry.load(table.id)
        if expired := [each for each in found if each.last_id < first_id]:
            self._registry.commit(table, state, replaced=expired)
        long_ago, own = self._store.clock.now() - MAX_QUERY_TIME, segments.c.table_id == table.id
        with self._store.transaction() as tx:
            tx.db.execute(delete(segments).where(own, segments.c.retired_at < long_ago))
            known = set(tx.db.scalars(select(segments.c.id).where(own)))
        for folder in folders:
            key = f"{folder_of(table.id)}/{folder.base_name}"
            # One that is unknown and new is still being written.
            if folder.base_name not in known and all(file.mtime < long_ago for file in self._delta.storage.list(key)):
                self._delta.storage.delete_folder(key)

    def _is_due(self, lane: Lane) -> bool:
        flushed = lane.untyped_bytes - lane.pending_bytes
        if self._inbox.is_busy():
            return flushed >= _BURST_BYTES
        since = time.monotonic() - self._filled_at.get(table_id_of(lane.dataset), -_TRICKLE_SECONDS)
        return flushed >= _TRICKLE_BYTES or ((flushed > 0 or not lane.pending_bytes) and since >= _TRICKLE_SECONDS)

    def _try(self, work: Callable[[Table], bool], table_id: str) -> bool:
        if time.monotonic() < self._failed_at.get(table_id, -_RETRY_SECONDS) + _RETRY_SECONDS:
            return False
        try:
            with self._store.read() as db:
                found = catalog.where(db, tables.c.id == table_id)
            if found:
                return work(found[0])
            self._unmerged.pop(table_id, None)
            self._revisit.discard(table_id)
        except Exception:
            self._failed_at[table_id] = time.monotonic()
            report_failure("typing", table=table_id)
        return False

    def _fill(self, table: Table) -> bool:
        worked = self._filler.fill(table, leave_rest=self._inbox.is_busy())
        if not worked:
            self._revisit.discard(table.id)
        state, position, is_complete = self._filler.cached_up_to(table)
        self._inbox.mark_typed(raw_of(table.id), position)
        self._unmerged[table.id] = time.monotonic()
        if is_complete:
            self._filled_at[table.id] = time.monotonic()
            if state.row["model_before"]:
                self._registry.settle(table, state)
            elif self._registry.state(table.id).row.get("needs_work"):
                self._registry.finish_work(table, state)
        return worked

    def _merge(self, table: Table) -> bool:
        quiet = time.monotonic() - self._unmerged[table.id] >= _QUIET_SECONDS
        worked = self._filler.merge(table, quiet)
        if quiet and not worked:
            del self._unmerged[table.id]
        return worked
