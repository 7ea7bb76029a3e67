"""The Delta table behind a table that SQL writes."""

import json
import secrets
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import pyarrow.parquet as pq
from deltalake import DeltaTable, Schema, TableFeatures
from deltalake.exceptions import CommitFailedError
from deltalake.transaction import AddAction, CommitProperties, RemoveAction, create_table_with_add_actions

from fondaco.core.errors import Unavailable
from fondaco.core.models import new_id
from fondaco.engine.models import NewFile
from fondaco.tables.definition import Definition
from fondaco.tables.delta import Delta
from fondaco.tables.expiry import MAX_QUERY_TIME
from fondaco.tables.storage import BucketUnavailable

# Files wait here until their transaction commits, so that one which never does leaves nothing in a table.
PENDING = "pending"
# Other machines write here, each statement into a folder of its own.
INCOMING = "incoming"
_ONLY_IF_LATEST = CommitProperties(max_commit_retries=0)
_COMMIT_ATTEMPTS = 20
# Each listing of a bucket is paid for.
_BUCKET_LOOK_SECONDS = 600


class RowFile(NamedTuple):
    name: str
    size: int
    rows: int
    is_pending: bool = False


def dataset_of(table_id: str) -> str:
    return f"{table_id}/rows"


class RowFiles:
    def __init__(self, delta: Delta) -> None:
        # The names of the pending files that this process's transactions have.
        self.held: set[str] = set()
        self._delta = delta
        self.storage = delta.storage
        self._next_look = 0.0
        self._remembered = lru_cache(maxsize=4096)(self._at)

    def at(self, table_id: str, delta_version: int) -> Sequence[RowFile]:
        """Oldest first."""
        return self._remembered(table_id, delta_version, self.storage.epoch())

    def forget_sizes(self) -> None:
        self._remembered.cache_clear()

    def location(self, table_id: str, file: RowFile) -> str:
        return self.storage.location(self._key(table_id, file))

    def folder(self, table_id: str) -> str:
        return self.storage.location(dataset_of(table_id))

    def exists(self, table_id: str, file: RowFile) -> bool:
        return self.storage.exists(self._key(table_id, file))

    def take(self, written: NewFile, tag: str = "") -> RowFile:
        file = _pending(written.size, written.rows, tag)
        with self._holding([file]):
            self.storage.take(written.path, self._key("", file))
        return file

    def new_folder(self) -> str:
        """A key under which another machine may write Parquet files, for `adopt`."""
        return f"{INCOMING}/{time.time():.0f}-{new_id()}"

    def adopt(self, folder: str, tag: str = "") -> list[RowFile]:
        """Like `take`, in the order of their names. Only their footers pass through this node."""
        found = {}
        for key, size in sorted(self.storage.walk(folder)):
            is_hidden = any(step.startswith(("_", ".")) for step in key.split("/"))
            if key.endswith(".parquet") and not is_hidden:
                with self.storage.uncached.open(key) as source:
                    if rows := pq.read_metadata(source).num_rows:
                        found[key] = _pending(size, rows, tag)
        with self._holding(found.values()):
            self.storage.rename([(key, self._key("", file)) for key, file in found.items()])
            self.storage.delete_folder(folder)
        return list(found.values())

    def discard(self, file: RowFile) -> None:
        """Unless it has been committed."""
        self.held.discard(file.name)
        # Failing here would fail a transaction that has ended. Upkeep deletes what is left.
        with suppress(BucketUnavailable):
            self.storage.delete(f"{PENDING}/{file.name}")

    def delete_all(self, table_id: str) -> None:
        self.storage.delete_folder(table_id)

    def discard_abandoned(self) -> None:
        if not self.storage.is_local and time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _BUCKET_LOOK_SECONDS
        # A file's time is the system's, so its age is not measured by the server's clock.
        long_ago = datetime.now(UTC) - 2 * MAX_QUERY_TIME
        for file in self.storage.list(PENDING):
            if file.mtime < long_ago:
                self.storage.delete(f"{PENDING}/{file.base_name}")
        for folder in self.storage.list(INCOMING):
            if int(folder.base_name.partition("-")[0]) < long_ago.timestamp():
                self.storage.delete_folder(f"{INCOMING}/{folder.base_name}")

    def commit(self, table_id: str, files: Sequence[RowFile], definition: Definition) -> int:
        """A Delta version with just these files and columns. Whatever came before and was not published is undone."""
        self.storage.move([f"{PENDING}/{file.name}" for file in files if file.is_pending], dataset_of(table_id))
        wanted = {file._replace(is_pending=False): None for file in files}
        fields = [
            {"name": each.name, "type": each.delta_type, "nullable": True, "metadata": {}}
            for each in definition.columns
        ]
        with self.storage.reaching():
            return self._commit(table_id, wanted, Schema.from_json(json.dumps({"type": "struct", "fields": fields})))

    def _commit(self, table_id: str, wanted: dict[RowFile, None], schema: Schema) -> int:
        dataset = dataset_of(table_id)
        for _ in range(_COMMIT_ATTEMPTS):
            snapshot = self._delta.snapshot(dataset)
            if (handle := snapshot.handle) is None:
                location, options = self.storage.location(dataset), self.storage.delta_options
                create_table_with_add_actions(location, schema, self._added(list(wanted)), storage_options=options)
                return 0
            present = set(self.at(table_id, snapshot.version))
            try:
                if handle.schema() != schema:
                    self._change_schema(dataset, handle, schema)
                elif present == wanted.keys():
                    return snapshot.version
                else:
                    now = self._delta.clock.micros() // 1000
                    removed = [RemoveAction(file.name, True, now, file.size, {}) for file in present - wanted.keys()]
                    actions: list[AddAction | RemoveAction] = [
                        *self._added([file for file in wanted if file not in present]),
                        *removed,
                    ]
                    handle.create_write_transaction(actions, "append", schema, commit_properties=_ONLY_IF_LATEST)
            except CommitFailedError:
                continue
        raise Unavailable("The table is being changed by too many writers at once. Try again.")

    def _change_schema(self, dataset: str, handle: DeltaTable, schema: Schema) -> None:
        """This empties the table. The next commit adds its files, some of which may be the same."""
        if "timestamp_ntz" in schema.to_json() and "timestampNtz" not in (handle.protocol().reader_features or ()):
            feature = TableFeatures.TimestampWithoutTimezone
            self._delta.open(dataset).alter.add_feature(feature, allow_protocol_versions_increase=True)
        else:
            handle.create_write_transaction([], "overwrite", schema, commit_properties=_ONLY_IF_LATEST)

    def _added(self, files: Sequence[RowFile]) -> list[AddAction]:
        # No value goes into the log's statistics, from where it could not be erased.
        now = self._delta.clock.micros() // 1000
        return [AddAction(file.name, file.size, {}, now, True, json.dumps({"numRecords": file.rows})) for file in files]

    def _at(self, table_id: str, delta_version: int, _epoch: int) -> Sequence[RowFile]:
        if delta_version < 0:
            return ()
        snapshot = self._delta.snapshot(dataset_of(table_id))
        if snapshot.version != delta_version:
            snapshot = self._delta.snapshot_at(dataset_of(table_id), delta_version)
        if (actions := snapshot.add_actions()) is None:
            return ()
        return sorted(map(RowFile, *(actions[name].to_pylist() for name in ("path", "size_bytes", "num_records"))))

    @contextmanager
    def _holding(self, files: Collection[RowFile]) -> Iterator[None]:
        self.held.update(file.name for file in files)
        try:
            yield
        except BaseException:
            for file in files:
                self.discard(file)
            raise

    def _key(self, table_id: str, file: RowFile) -> str:
        return f"{PENDING if file.is_pending else dataset_of(table_id)}/{file.name}"


def _pending(size: int, rows: int, tag: str) -> RowFile:
    # Names sort by age, so that rows keep the order in which they were added.
    return RowFile(f"{time.time_ns():020d}-{secrets.token_hex(6)}{tag}.parquet", size, rows, is_pending=True)
