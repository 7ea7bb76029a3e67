"""Keeps every table in shape by itself: compaction, retention, vacuum, and the purge of dropped tables."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import ceil
from typing import Protocol

from sqlalchemy import func, select

from fondaco.core.jobs import report_failure
from fondaco.core.models import new_id
from fondaco.core.pace import spread
from fondaco.core.peers.alone import Peers
from fondaco.core.settings import MB, TableSettings
from fondaco.core.store import Store, platform_in
from fondaco.tables import catalog, compaction, expiry
from fondaco.tables.delta import Delta
from fondaco.tables.models import Table
from fondaco.tables.schema import tables

# Compaction waits for a burst of ingest to pass, until a dataset has this many files.
_FILES_THAT_CANNOT_WAIT = 500
_QUIET_ROUNDS = 4
_TABLES_AT_START = 100


@dataclass(frozen=True)
class Dataset:
    key: str
    staged: Collection[str] = ()


class Keeper(Protocol):
    """A higher package that keeps datasets for tables."""

    def datasets(self, table: Table) -> Sequence[Dataset]: ...

    def purge(self, table: Table) -> None: ...


class Upkeep:
    def __init__(
        self, store: Store, delta: Delta, settings: TableSettings, is_busy: Callable[[], bool], peers: Peers
    ) -> None:
        self.keepers: list[Keeper] = []
        self.after_tending: list[Callable[[Table], None]] = []
        self._store = store
        self._delta = delta
        self._settings = settings
        self._is_busy = is_busy
        self._peers = peers
        # Only hints: the sweep reaches every table in any case.
        self._written: dict[str, float] = {}
        self._cursor = new_id()
        self._swept_at: float | None = None
        peers.on("dataset written", self.note_write)

    def note_write(self, dataset: str) -> None:
        self._written[dataset] = time.monotonic()

    def run(self, stopping: threading.Event) -> None:
        for dataset, written_at in list(self._written.items()):
            quiet = time.monotonic() - written_at > _QUIET_ROUNDS * self._settings.upkeep_seconds
            if stopping.is_set():
                return
            try:
                if not self._peers.is_mine(table_id := dataset.partition("/")[0]):
                    if self._peers.pass_on(table_id, "dataset written", dataset):
                        del self._written[dataset]
                elif self.compact(dataset, quiet, stopping) and quiet and self._written[dataset] == written_at:
                    del self._written[dataset]
            except Exception:
                del self._written[dataset]
                report_failure("upkeep", dataset=dataset)
        if not self._peers.has("background"):
            return
        own = [table for table in self._next_in_sweep() if self._peers.is_mine(table.id)]
        for table in spread(own, self._settings.upkeep_seconds, stopping):
            try:
                self.tend(table, stopping)
            except Exception:
                report_failure("upkeep", table=table.id)

    def compact(self, dataset: str, quiet: bool, stopping: threading.Event) -> bool:
        """False if it gave way to ingest or shutdown."""
        # On disk a listing costs less than a snapshot; in a bucket it costs more.
        storage = self._delta.storage
        if self._is_busy() and storage.is_local and len(storage.list(dataset)) < _FILES_THAT_CANNOT_WAIT:
            return False
        snapshot = self._delta.snapshot(dataset)
        can_wait = len(snapshot.files) < _FILES_THAT_CANNOT_WAIT
        for run in compaction.plan_merges(snapshot.files, int(self._settings.target_file_mb * MB), quiet):
            if stopping.is_set() or (can_wait and self._is_busy()):
                return False
            compaction.merge(self._delta, snapshot, run)
        return True

    def tend(self, table: Table, stopping: threading.Event) -> None:
        if table.dropped_at:
            if table.dropped_at + table.history + expiry.MAX_QUERY_TIME < self._store.clock.now():
                self._purge(table)
            return
        for dataset in [dataset for keeper in self.keepers for dataset in keeper.datasets(table)]:
            self._delta.keep_history(self._delta.snapshot(dataset.key), table.history)
            expiry.vacuum(self._delta, dataset.key, table.history, dataset.staged)
            if table.retention_days is not None:
                expiry.expire_rows(self._delta, dataset.key, timedelta(days=table.retention_days))
            self.compact(dataset.key, dataset.key not in self._written, stopping)
        for hook in self.after_tending:
            hook(table)

    def _purge(self, table: Table) -> None:
        # The entry goes last, so that a crash halfway leaves the purge to be done again.
        for keeper in self.keepers:
            keeper.purge(table)
        self._delta.storage.delete_folder(table.id)
        with self._store.transaction() as tx:
            if catalog.where(tx.db, tables.c.id == table.id):
                catalog.forget(tx, table)
                catalog.record(tx, platform_in(table.tenant_id), "table.purged", table)

    def _next_in_sweep(self) -> Sequence[Table]:
        """The share of all tables that is due. It starts at once and anywhere, so frequent restarts starve none."""
        with self._store.read() as db:
            count = db.scalar(select(func.count()).select_from(tables)) or 0
            if self._swept_at is None:
                self._swept_at, due = time.monotonic(), float(min(count, _TABLES_AT_START))
            else:
                due = count * min((time.monotonic() - self._swept_at) / self._settings.sweep_seconds, 1)
            if due < 1:
                return []
            self._swept_at = time.monotonic()
            found = [*catalog.where(db, tables.c.id > self._cursor, order_by="id", limit=ceil(due))]
            found += catalog.where(db, tables.c.id <= self._cursor, order_by="id", limit=ceil(due) - len(found))
        self._cursor = found[-1].id
        return found
