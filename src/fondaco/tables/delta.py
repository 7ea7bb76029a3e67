"""Delta tables: immutable snapshots to read, and commits that succeed only on top of their snapshot."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from math import ceil

import msgspec
import pyarrow as pa
from deltalake import DeltaTable, Schema
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from deltalake.transaction import (
    AddAction,
    CommitProperties,
    RemoveAction,
    Transaction,
    create_table_with_add_actions,
)

from fondaco.core.clock import Clock, from_micros
from fondaco.core.errors import Unavailable
from fondaco.core.models import new_id
from fondaco.tables.files import ID, INGESTED_AT, DataFile
from fondaco.tables.log_entries import LogEntry
from fondaco.tables.snapshot import REMOVAL, WATERMARK, Snapshot, open_handle
from fondaco.tables.storage import BucketUnavailable, Storage

__all__ = ["Change", "Delta", "Snapshot"]
_CACHED_SNAPSHOTS, _OPEN_HANDLES = 10_000, 128
_COMMIT_ATTEMPTS = 20
# A log keeps its entries for over a week, so for a day a missing successor proves that there is none.
_FOLLOWED_SECONDS, _FOLLOWED_COMMITS = 86_400, 20
_PROPERTIES = {
    # A value in the log's statistics could not be erased, so only the system columns have any.
    "delta.dataSkippingStatsColumns": f"{ID},{INGESTED_AT}",
    "delta.checkpointInterval": "20",
}


@dataclass(frozen=True)
class Change:
    operation: str
    schema: pa.Schema
    add: Sequence[DataFile] = field(default=())
    remove: Sequence[DataFile] = field(default=())
    watermark: int | None = None


class Delta:
    def __init__(self, storage: Storage, clock: Clock) -> None:
        self.storage = storage
        self.clock = clock
        self._cache: OrderedDict[str, Snapshot] = OrderedDict()
        self._open: deque[Snapshot] = deque()
        # In a bucket, the handle of each dataset's last commit, which is cheaper to bring forward than to open.
        self._writers: OrderedDict[str, DeltaTable] = OrderedDict()
        self._epoch = 0
        self._lock = threading.Lock()

    def snapshot(self, dataset: str) -> Snapshot:
        """The latest version."""
        if (epoch := self.storage.epoch()) != self._epoch:
            with self._lock:
                self._epoch, self._cache, self._open, self._writers = epoch, OrderedDict(), deque(), OrderedDict()
        cached = self._cache.get(dataset)
        snapshot = (cached and self._followed(cached)) or self._opened(dataset)
        if snapshot is not cached and snapshot.version >= 0:
            self._remember(snapshot, epoch)
        return snapshot

    def snapshot_at(self, dataset: str, version: int | None) -> Snapshot:
        return Snapshot(self.storage, dataset, handle := self.open(dataset, version), handle.version())

    def open(self, dataset: str, version: int | None = None) -> DeltaTable:
        """A handle of the caller's own, which it may refresh or alter."""
        return open_handle(self.storage, dataset, version)

    def commit(self, base: Snapshot, change: Change) -> bool:
        """Make the version after `base`. False if someone else made it first; then nothing changed."""
        now = self.clock.micros()
        changes_data = change.operation != "compact"
        adds = [_add_action(file, now, changes_data) for file in change.add]
        removes = [RemoveAction(file.name, changes_data, now // 1000, file.size, {}) for file in change.remove]
        marks = [WATERMARK, REMOVAL] if change.operation == "remove" else [WATERMARK]
        commit_id = new_id()
        properties = CommitProperties(
            custom_metadata={"fondaco.operation": change.operation, "fondaco.micros": now, "fondaco.id": commit_id},
            max_commit_retries=0,
            app_transactions=[Transaction(mark, change.watermark) for mark in marks] if change.watermark else None,
        )
        with self.storage.reaching():
            try:
                if base.version >= 0:
                    with self._writer(base) as handle:
                        actions: list[AddAction | RemoveAction] = [*adds, *removes]
                        handle.create_write_transaction(actions, "append", change.schema, commit_properties=properties)
                else:
                    create_table_with_add_actions(
                        self.storage.location(base.dataset),
                        Schema.from_arrow(change.schema),
                        adds,
                        configuration=_PROPERTIES,
                        storage_options=self.storage.delta_options,
                        commit_properties=properties,
                    )
            except (CommitFailedError, DeltaError, FileExistsError):
                if not self._has(base.dataset, base.version + 1):
                    raise
                # The error may have come after the commit, and then its files must not be taken for a loser's.
                return LogEntry(self.storage.read(_entry(base.dataset, base.version + 1))).commit_id == commit_id
        return True

    def apply(self, dataset: str, plan: Callable[[Snapshot], Change | None]) -> bool:
        """Commit what `plan` makes of the latest version, planning again after a lost race."""
        for _ in range(_COMMIT_ATTEMPTS):
            base = self.snapshot(dataset)
            change = plan(base)
            if change is None:
                return False
            if self.commit(base, change):
                return True
        raise Unavailable("The table is being changed by too many writers at once. Try again.")

    def checkpoint(self, dataset: str) -> None:
        """From now on, the latest version is read without the log's earlier files."""
        if self.snapshot(dataset).version >= 0:
            with self.storage.reaching():
                self.open(dataset).create_checkpoint()
        with self._lock:
            self._cache.pop(dataset, None)
            self._writers.pop(dataset, None)

    def keep_history(self, snapshot: Snapshot, history: timedelta) -> None:
        """Have Delta keep its log entries and tombstones for at least this long."""
        days = max(ceil(history / timedelta(days=1)), 7)
        wanted = {
            "delta.deletedFileRetentionDuration": f"interval {days} days",
            "delta.logRetentionDuration": f"interval {days + 1} days",
        }
        found = snapshot.configuration if snapshot.version >= 0 else wanted
        # Delta's defaults cover a week, which spares most tables this commit.
        if not wanted.items() <= found.items() and (days > 7 or wanted.keys() & found.keys()):
            with self.storage.reaching():
                self.open(snapshot.dataset).alter.set_table_properties(wanted)

    def _followed(self, known: Snapshot) -> Snapshot | None:
        """The latest version, if that can be told without opening the table again."""
        dataset, now = known.dataset, time.time()
        if self.storage.is_local:
            # Its own entry is looked for too: once the log is cleaned, a missing successor proves nothing.
            return known if not self._has(dataset, known.version + 1) and self._has(dataset, known.version) else None
        if now - known.latest_at > _FOLLOWED_SECONDS:
            return None
        for _ in range(_FOLLOWED_COMMITS):
            try:
                entry = LogEntry(self.storage.read(_entry(dataset, known.version + 1)))
            except FileNotFoundError:
                known.latest_at = now
                return known
            if not entry.is_plain:
                break
            known = known.after(entry)
        return None

    def _opened(self, dataset: str) -> Snapshot:
        if self.storage.has_files(f"{dataset}/_delta_log"):
            try:
                return self.snapshot_at(dataset, None)
            except TableNotFoundError:
                # Only on disk is a log there before its first entry.
                if not self.storage.is_local:
                    raise BucketUnavailable from None
        return Snapshot(self.storage, dataset, None, -1)

    def _remember(self, snapshot: Snapshot, epoch: int) -> None:
        with self._lock:
            if epoch != self._epoch:
                return
            self._cache.pop(snapshot.dataset, None)
            self._cache[snapshot.dataset] = snapshot
            if len(self._cache) > _CACHED_SNAPSHOTS:
                self._cache.popitem(last=False)
            self._open.append(snapshot)
            if len(self._open) > _OPEN_HANDLES:
                self._open.popleft().release()

    @contextmanager
    def _writer(self, base: Snapshot) -> Iterator[DeltaTable]:
        """A handle at that very version."""
        if self.storage.is_local:
            yield base.handle or self.open(base.dataset, base.version)
            return
        with self._lock:
            writers = self._writers
            handle = writers.pop(base.dataset, None)
        if handle and 0 <= base.version - handle.version() < _FOLLOWED_COMMITS:
            handle.load_as_version(base.version)
        else:
            handle = self.open(base.dataset, base.version)
        yield handle
        with self._lock:
            writers[base.dataset] = handle
            if len(writers) > _OPEN_HANDLES:
                writers.popitem(last=False)

    def _has(self, dataset: str, version: int) -> bool:
        return self.storage.exists(_entry(dataset, version))


def _entry(dataset: str, version: int) -> str:
    return f"{dataset}/_delta_log/{version:020d}.json"


def _add_action(file: DataFile, micros: int, changes_data: bool) -> AddAction:
    statistics = {
        "numRecords": file.rows,
        "minValues": {ID: file.first_id, INGESTED_AT: from_micros(file.first_micros)},
        "maxValues": {ID: file.last_id, INGESTED_AT: from_micros(file.last_micros)},
        "nullCount": {ID: 0, INGESTED_AT: 0},
    }
    return AddAction(file.name, file.size, {}, micros // 1000, changes_data, msgspec.json.encode(statistics).decode())
