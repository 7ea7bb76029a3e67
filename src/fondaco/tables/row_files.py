"""The Delta table behind a table that SQL writes."""

import json
import secrets
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
from deltalake import DeltaTable, Schema, TableFeatures
from deltalake.exceptions import CommitFailedError
from deltalake.transaction import AddAction, CommitProperties, RemoveAction, create_table_with_add_actions

from fondaco.core.errors import Unavailable
from fondaco.engine.models import NewFile
from fondaco.tables.definition import Definition
from fondaco.tables.delta import Delta
from fondaco.tables.expiry import MAX_QUERY_TIME

# Files wait here until their transaction commits, so that one which never does leaves nothing in a table.
PENDING = "pending"
_ONLY_IF_LATEST = CommitProperties(max_commit_retries=0)
_COMMIT_ATTEMPTS = 20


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
        self._storage = delta.storage
        self.at = lru_cache(maxsize=4096)(self._at)

    def location(self, table_id: str, file: RowFile) -> str:
        return self._storage.location(self._key(table_id, file))

    def folder(self, table_id: str) -> str:
        return self._storage.location(dataset_of(table_id))

    def exists(self, table_id: str, file: RowFile) -> bool:
        return self._storage.exists(self._key(table_id, file))

    def take(self, written: NewFile, tag: str = "") -> RowFile:
        # Names sort by age, so that rows keep the order in which they were added.
        file = RowFile(
            f"{time.time_ns():020d}-{secrets.token_hex(6)}{tag}.parquet", written.size, written.rows, is_pending=True
        )
        self.held.add(file.name)
        self._storage.take(written.path, self._key("", file))
        return file

    def discard(self, file: RowFile) -> None:
        """Unless it has been committed."""
        self.held.discard(file.name)
        self._storage.delete(f"{PENDING}/{file.name}")

    def delete_all(self, table_id: str) -> None:
        self._storage.delete_folder(table_id)

    def discard_abandoned(self) -> None:
        # A file's time is the system's, so its age is not measured by the server's clock.
        long_ago = datetime.now(UTC) - 2 * MAX_QUERY_TIME
        for file in self._storage.list(PENDING):
            if file.mtime < long_ago:
                self._storage.delete(f"{PENDING}/{file.base_name}")

    def commit(self, table_id: str, files: Sequence[RowFile], definition: Definition) -> int:
        """A Delta version with just these files and columns. Whatever came before and was not published is undone."""
        dataset = dataset_of(table_id)
        self._storage.move([f"{PENDING}/{file.name}" for file in files if file.is_pending], dataset)
        wanted = {file._replace(is_pending=False): None for file in files}
        fields = [
            {"name": each.name, "type": each.delta_type, "nullable": True, "metadata": {}}
            for each in definition.columns
        ]
        schema = Schema.from_json(json.dumps({"type": "struct", "fields": fields}))
        for _ in range(_COMMIT_ATTEMPTS):
            snapshot = self._delta.snapshot(dataset)
            if (handle := snapshot.handle) is None:
                location, options = self._storage.location(dataset), self._storage.delta_options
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

    def _at(self, table_id: str, delta_version: int) -> Sequence[RowFile]:
        """Oldest first."""
        if delta_version < 0:
            return ()
        snapshot = self._delta.snapshot(dataset_of(table_id))
        if snapshot.version != delta_version:
            snapshot = self._delta.snapshot_at(dataset_of(table_id), delta_version)
        assert snapshot.handle is not None
        actions = pa.table(snapshot.handle.get_add_actions(flatten=True))
        columns = (actions[name].to_pylist() for name in ("path", "size_bytes", "num_records")) if len(actions) else ()
        return sorted(map(RowFile, *columns)) if len(actions) else ()

    def _key(self, table_id: str, file: RowFile) -> str:
        return f"{PENDING if file.is_pending else dataset_of(table_id)}/{file.name}"
