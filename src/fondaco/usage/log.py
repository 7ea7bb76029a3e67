"""Gathers usage records in memory, and appends them to their Delta tables."""

import threading
from collections.abc import Callable, Sequence
from datetime import timedelta

import pyarrow as pa

from fondaco.core.metrics import USAGE_DROPPED
from fondaco.core.scope import Scope
from fondaco.core.settings import MB, UsageSettings
from fondaco.engine.models import Relation
from fondaco.governed.relations import columns_of, file_parts, memory_parts
from fondaco.streams.entries import number
from fondaco.tables import expiry
from fondaco.tables.delta import Change, Delta, Snapshot
from fondaco.tables.files import write_file
from fondaco.usage.datasets import SCHEMAS, Name, Record, key_of, stored_schema

# Reached only while appends fail.
_MAX_WAITING_BYTES = 64 * MB


class UsageLog:
    def __init__(self, delta: Delta, settings: UsageSettings, after_append: Callable[[str], None]) -> None:
        self.storage = delta.storage
        # Whether an erasure may have passed over the records in memory.
        self.has_missed_erasure: Callable[[], bool] = lambda: False
        self._delta = delta
        self._keep = timedelta(days=settings.keep_days)
        self._after_append = after_append
        self._waiting = {name: schema.empty_table() for name, schema in SCHEMAS.items()}
        # Held across an append, so that a reader finds each record once.
        self._lock = threading.Lock()

    def add(self, name: Name, records: Sequence[Record]) -> None:
        if not records:
            return
        rows = pa.Table.from_pylist(records, SCHEMAS[name])
        with self._lock:
            if self._waiting[name].nbytes > _MAX_WAITING_BYTES:
                USAGE_DROPPED.inc(len(rows))
            else:
                self._waiting[name] = pa.concat_tables([self._waiting[name], rows])

    def flush(self) -> None:
        if self.has_missed_erasure():
            self._keep_only_meters()
        for name, schema in SCHEMAS.items():
            with self._lock:
                if len(self._waiting[name]):
                    self.append(name, self._waiting[name])
                    self._waiting[name] = schema.empty_table()

    def append(self, name: Name, rows: pa.Table) -> None:
        key, schema = key_of(name), stored_schema(name)

        def plan(base: Snapshot) -> Change:
            # Times must rise with ids, whatever the clocks of two nodes say.
            micros = max([self._delta.clock.micros(), *(file.last_micros + 1000 for file in base.files[-1:])])
            file = write_file(self.storage, key, schema, [number(rows, base.watermark + 1, micros)])
            assert file is not None
            return Change("append", schema, [file], watermark=file.last_id)

        self._delta.apply(key, plan)
        self._after_append(key)

    def everything(self, name: Name, scope: Scope) -> Relation:
        """Everyone's records, those still in memory too."""
        with self._lock:
            files, waiting = self._delta.snapshot(key_of(name)).files, self._waiting[name]
        parts = (*file_parts(self.storage, key_of(name), files), *memory_parts(scope, waiting))
        return Relation(columns_of(SCHEMAS[name]), parts, secure=False)

    def last_id(self, name: Name) -> int:
        return self._delta.snapshot(key_of(name)).watermark

    def stored_after(self, name: Name, last_id: int) -> Relation:
        """With their `_id`, which rises in the order of writing. Files are taken whole, so some may be earlier."""
        files = [each for each in self._delta.snapshot(key_of(name)).files if each.last_id > last_id]
        parts = file_parts(self.storage, key_of(name), files)
        return Relation(columns_of(stored_schema(name)), tuple(parts), secure=False)

    def _keep_only_meters(self) -> None:
        """They quote nothing, and costs are made of them."""
        with self._lock:
            for name in SCHEMAS.keys() - {"meters"}:
                USAGE_DROPPED.inc(len(self._waiting[name]))
                self._waiting[name] = SCHEMAS[name].empty_table()

    def expire(self) -> None:
        for key in map(key_of, SCHEMAS):
            expiry.expire_rows(self._delta, key, self._keep)
            expiry.vacuum(self._delta, key, timedelta(0), ())
