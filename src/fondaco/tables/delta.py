"""Delta tables: immutable snapshots to read, and commits that succeed only on top of their snapshot."""

import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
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
from fondaco.tables.models import Version
from fondaco.tables.storage import Storage

_WATERMARK, _REMOVAL = "fondaco", "fondaco.removal"
_CACHED_SNAPSHOTS, _OPEN_HANDLES = 10_000, 128
_COMMIT_ATTEMPTS = 20
_PROPERTIES = {
    # A value in the log's statistics could not be erased, so only the system columns have any.
    "delta.dataSkippingStatsColumns": f"{ID},{INGESTED_AT}",
    "delta.checkpointInterval": "20",
}


class Snapshot:
    """One version of a dataset. Before the first commit there is no handle, and the version is -1."""

    def __init__(self, dataset: str, handle: DeltaTable | None, reopen: Callable[[str, int], DeltaTable]) -> None:
        self.dataset = dataset
        self.version = handle.version() if handle else -1
        self._reopen = reopen
        self._handle = handle

    @property
    def handle(self) -> DeltaTable | None:
        """Always at this version: it is never refreshed."""
        return self._handle or (self._reopen(self.dataset, self.version) if self.version >= 0 else None)

    def release(self) -> None:
        """Let go of the handle, which weighs far more than what was read from it."""
        self._handle = None

    @cached_property
    def watermark(self) -> int:
        """Every position up to this one has been applied."""
        return self._mark(_WATERMARK)

    @cached_property
    def removal(self) -> int:
        """The position at which chosen rows were last removed. What was derived before it may be wrong."""
        return self._mark(_REMOVAL)

    @property
    def first_id(self) -> int:
        """No row has a lower one, now or later."""
        return self.files[0].first_id if self.files else self.watermark + 1

    @cached_property
    def files(self) -> list[DataFile]:
        """In the order of their ids."""
        actions = pa.table(handle.get_add_actions(flatten=True)) if (handle := self.handle) else None
        if actions is None or not len(actions):
            return []
        numbers = ("size_bytes", "num_records", f"min.{ID}", f"max.{ID}", f"min.{INGESTED_AT}", f"max.{INGESTED_AT}")
        columns = [actions[name].cast(pa.int64()).to_pylist() for name in numbers]
        files = [DataFile(*values) for values in zip(actions["path"].to_pylist(), *columns, strict=True)]
        return sorted(files, key=lambda file: file.first_id)

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(handle.schema().to_arrow()) if (handle := self.handle) else pa.schema([])

    def _mark(self, name: str) -> int:
        return ((handle := self.handle) and handle.transaction_version(name)) or 0

    def history(self) -> Iterator[Version]:
        """This version and the ones before it, newest first, as far as the log reaches."""
        for commit in handle.history() if (handle := self.handle) else ():
            yield Version(
                version=commit["version"],
                at=from_micros(commit.get("fondaco.micros") or commit["timestamp"] * 1000),
                operation=commit.get("fondaco.operation", "configure"),
            )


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
        self._lock = threading.Lock()

    def snapshot(self, dataset: str) -> Snapshot:
        """The latest version."""
        cached = self._cache.get(dataset)
        # Its own entry is looked for too: once the log is cleaned, a missing successor proves nothing.
        if cached and not self._has(dataset, cached.version + 1) and self._has(dataset, cached.version):
            return cached
        if not self.storage.exists(f"{dataset}/_delta_log"):
            return Snapshot(dataset, None, self.open)
        try:
            snapshot = self.snapshot_at(dataset, None)
        except TableNotFoundError:
            return Snapshot(dataset, None, self.open)
        with self._lock:
            self._cache.pop(dataset, None)
            self._cache[dataset] = snapshot
            if len(self._cache) > _CACHED_SNAPSHOTS:
                self._cache.popitem(last=False)
            self._open.append(snapshot)
            if len(self._open) > _OPEN_HANDLES:
                self._open.popleft().release()
        return snapshot

    def snapshot_at(self, dataset: str, version: int | None) -> Snapshot:
        return Snapshot(dataset, self.open(dataset, version), self.open)

    def open(self, dataset: str, version: int | None = None) -> DeltaTable:
        """A handle of the caller's own, which it may refresh or alter."""
        return DeltaTable(self.storage.location(dataset), version, self.storage.delta_options)

    def commit(self, base: Snapshot, change: Change) -> bool:
        """Make the version after `base`. False if someone else made it first; then nothing changed."""
        now = self.clock.micros()
        changes_data = change.operation != "compact"
        adds = [_add_action(file, now, changes_data) for file in change.add]
        removes = [RemoveAction(file.name, changes_data, now // 1000, file.size, {}) for file in change.remove]
        marks = [_WATERMARK, _REMOVAL] if change.operation == "remove" else [_WATERMARK]
        commit_id = new_id()
        properties = CommitProperties(
            custom_metadata={"fondaco.operation": change.operation, "fondaco.micros": now, "fondaco.id": commit_id},
            max_commit_retries=0,
            app_transactions=[Transaction(mark, change.watermark) for mark in marks] if change.watermark else None,
        )
        try:
            if handle := base.handle:
                handle.create_write_transaction(
                    [*adds, *removes], "append", change.schema, commit_properties=properties
                )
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
            successor = self.open(base.dataset, base.version + 1)
            return next(successor.history(1)).get("fondaco.id") == commit_id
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
            self.open(dataset).create_checkpoint()
        with self._lock:
            self._cache.pop(dataset, None)

    def keep_history(self, snapshot: Snapshot, history: timedelta) -> None:
        """Have Delta keep its log entries and tombstones for at least this long."""
        days = max(ceil(history / timedelta(days=1)), 7)
        wanted = {
            "delta.deletedFileRetentionDuration": f"interval {days} days",
            "delta.logRetentionDuration": f"interval {days + 1} days",
        }
        found: Mapping[str, str] = handle.metadata().configuration if (handle := snapshot.handle) else wanted
        # Delta's defaults cover a week, which spares most tables this commit.
        if not wanted.items() <= found.items() and (days > 7 or wanted.keys() & found.keys()):
            self.open(snapshot.dataset).alter.set_table_properties(wanted)

    def _has(self, dataset: str, version: int) -> bool:
        return self.storage.exists(f"{dataset}/_delta_log/{version:020d}.json")


def _add_action(file: DataFile, micros: int, changes_data: bool) -> AddAction:
    statistics = {
        "numRecords": file.rows,
        "minValues": {ID: file.first_id, INGESTED_AT: from_micros(file.first_micros)},
        "maxValues": {ID: file.last_id, INGESTED_AT: from_micros(file.last_micros)},
        "nullCount": {ID: 0, INGESTED_AT: 0},
    }
    return AddAction(file.name, file.size, {}, micros // 1000, changes_data, msgspec.json.encode(statistics).decode())
