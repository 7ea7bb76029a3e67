"""One version of a Delta table, and what has been read of it."""

import time
from collections.abc import Iterator, Mapping
from functools import cached_property

import pyarrow as pa
from deltalake import DeltaTable

from fondaco.core.clock import from_micros
from fondaco.tables.files import ID, INGESTED_AT, DataFile
from fondaco.tables.log_entries import LogEntry
from fondaco.tables.models import Version
from fondaco.tables.storage import Storage

WATERMARK, REMOVAL = "fondaco", "fondaco.removal"


def open_handle(storage: Storage, dataset: str, version: int | None) -> DeltaTable:
    with storage.reaching():
        return DeltaTable(storage.location(dataset), version, storage.delta_options)


class Snapshot:
    """Before the first commit there is no handle, and the version is -1."""

    def __init__(self, storage: Storage, dataset: str, handle: DeltaTable | None, version: int) -> None:
        self.dataset = dataset
        self.version = version
        # When it was last seen to have no successor, by the system's clock.
        self.latest_at = time.time()
        self._storage = storage
        self._handle = handle
        self._is_released = False
        self._marks: dict[str, int] = {}

    @property
    def handle(self) -> DeltaTable | None:
        """Always at this version: it is never refreshed."""
        if (handle := self._handle) is None and self.version >= 0:
            handle = open_handle(self._storage, self.dataset, self.version)
            self._handle = None if self._is_released else handle
        return handle

    def release(self) -> None:
        """Let go of the handle, which weighs far more than what was read from it."""
        self._handle, self._is_released = None, True

    def after(self, entry: LogEntry) -> "Snapshot":
        """The next version, which knows all that this one has read."""
        successor, read = Snapshot(self._storage, self.dataset, None, self.version + 1), vars(self)
        successor._marks = self._marks | entry.marks
        vars(successor).update({name: read[name] for name in ("schema", "configuration") if name in read})
        if "files" in read:
            successor.files = entry.applied_to(self.files)
        return successor

    @property
    def watermark(self) -> int:
        """Every position up to this one has been applied."""
        return self._mark(WATERMARK)

    @property
    def removal(self) -> int:
        """The position at which chosen rows were last removed. What was derived before it may be wrong."""
        return self._mark(REMOVAL)

    @property
    def first_id(self) -> int:
        """No row has a lower one, now or later."""
        return self.files[0].first_id if self.files else self.watermark + 1

    @cached_property
    def files(self) -> list[DataFile]:
        """In the order of their ids."""
        if (actions := self.add_actions()) is None:
            return []
        numbers = ("size_bytes", "num_records", f"min.{ID}", f"max.{ID}", f"min.{INGESTED_AT}", f"max.{INGESTED_AT}")
        columns = [actions[name].cast(pa.int64()).to_pylist() for name in numbers]
        files = [DataFile(*values) for values in zip(actions["path"].to_pylist(), *columns, strict=True)]
        return sorted(files, key=lambda file: file.first_id)

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(handle.schema().to_arrow()) if (handle := self.handle) else pa.schema([])

    @cached_property
    def configuration(self) -> Mapping[str, str]:
        return handle.metadata().configuration if (handle := self.handle) else {}

    def add_actions(self) -> pa.Table | None:
        """None if it has no files."""
        if not (handle := self.handle):
            return None
        with self._storage.reaching():
            return pa.table(handle.get_add_actions(flatten=True)) or None

    def history(self) -> Iterator[Version]:
        """This version and the ones before it, newest first, as far as the log reaches."""
        if not (handle := self.handle):
            return
        with self._storage.reaching():
            for commit in handle.history():
                yield Version(
                    version=commit["version"],
                    at=from_micros(commit.get("fondaco.micros") or commit["timestamp"] * 1000),
                    operation=commit.get("fondaco.operation", "configure"),
                )

    def _mark(self, name: str) -> int:
        if name not in self._marks:
            with self._storage.reaching():
                self._marks[name] = ((handle := self.handle) and handle.transaction_version(name)) or 0
        return self._marks[name]
