"""Moves the inbox into Delta, exactly once. Any number of flushers may run on one dataset."""

import threading
import time
from collections.abc import Callable, Sequence
from itertools import groupby, takewhile

import numpy as np
import pyarrow as pa

from fondaco.core.jobs import report_failure
from fondaco.core.metrics import BACKLOG_BYTES, FLUSHES
from fondaco.core.peers.alone import Peers
from fondaco.core.settings import MB, StreamSettings
from fondaco.streams.datasets import schema_of, table_id_of
from fondaco.streams.entries import Entry, file_in, rows_in, unpack
from fondaco.streams.inbox import Inbox
from fondaco.tables.delta import Change, Delta, Snapshot
from fondaco.tables.files import ID, DataFile, read_files, without_ids, write_file

_LOCKS = 64
_RETRY_SECONDS = 5
# While ingest is busy, flushes that are due only by age rest this many times as long as they work.
_REST = 9


class Flusher:
    def __init__(self, inbox: Inbox, delta: Delta, settings: StreamSettings, peers: Peers) -> None:
        self.after_flush: list[Callable[[str], None]] = []
        # Called once for each commit of new rows, with its files.
        self.after_append: list[Callable[[str, Sequence[DataFile]], None]] = []
        self._inbox = inbox
        self._delta = delta
        self._settings = settings
        self._peers = peers
        # They only spare this node from racing itself; the commit decides who wins.
        self._locks = [threading.Lock() for _ in range(_LOCKS)]
        self._failed_at: dict[str, float] = {}
        self._rest_until = 0.0

    def run(self, stopping: threading.Event) -> None:
        """Flush what is due of this node's share, by size or by age. A dataset that fails holds up no other."""
        pending = self._inbox.pending()
        BACKLOG_BYTES.set(sum(lane.pending_bytes for lane in pending))
        pending = [lane for lane in pending if self._peers.is_mine(table_id_of(lane.dataset))]
        old = self._delta.clock.micros() - self._settings.flush_seconds * 1e6
        for lane in pending:
            if lane.pending_bytes >= self._settings.flush_mb * MB and not stopping.is_set():
                self._try(lane.dataset)
        round_ends = time.monotonic() + 1
        for lane in takewhile(lambda lane: lane.pending_since <= old, pending):
            if self._inbox.is_busy():
                stopping.wait(min(self._rest_until, round_ends) - time.monotonic())
            started = time.monotonic()
            if stopping.is_set() or (self._inbox.is_busy() and started >= round_ends):
                return
            self._try(lane.dataset)
            self._rest_until = time.monotonic() + _REST * (time.monotonic() - started)

    def drain(self, seconds: float) -> None:
        """Flush as much as fits in this time. The rest is safe in the inbox."""
        deadline = time.monotonic() + seconds
        for lane in takewhile(lambda _: time.monotonic() < deadline, self._inbox.pending()):
            self._try(lane.dataset)

    def flush(self, dataset: str) -> Snapshot:
        """Returns a version that holds everything acknowledged before the call."""
        lane = self._inbox.lane(dataset)
        with self._locks[hash(dataset) % _LOCKS]:
            while (base := self._delta.snapshot(dataset)).watermark < lane.last_id:
                self._advance(base)
            if lane.pending_bytes:
                self._inbox.trim(dataset, base.watermark)
                for hook in self.after_flush:
                    hook(dataset)
        return base

    def _try(self, dataset: str) -> None:
        if time.monotonic() < self._failed_at.get(dataset, -_RETRY_SECONDS) + _RETRY_SECONDS:
            return
        try:
            self.flush(dataset)
            self._failed_at.pop(dataset, None)
        except Exception:
            self._failed_at[dataset] = time.monotonic()
            report_failure("flush", dataset=dataset)

    def _advance(self, base: Snapshot) -> None:
        """One commit on top of `base`. The watermark travels in it, and it fails if `base` is not the latest."""
        entries = self._inbox.after(base.dataset, base.watermark, 2 * self._settings.flush_mb * MB)
        if not entries or entries[0].first_id != base.watermark + 1:
            if self._delta.snapshot(base.dataset).version == base.version:
                raise RuntimeError(f"The inbox does not continue {base.dataset} at {base.watermark}.")
            return
        is_removal = entries[0].kind == "removal"
        entries = list(takewhile(lambda entry: (entry.kind == "removal") == is_removal, entries))
        written: list[DataFile] = []
        committed = None
        try:
            change = (self._removal if is_removal else self._append)(base, entries, written)
            committed = self._delta.commit(base, change)
        finally:
            if committed is False or (committed is None and self._cannot_have_landed(base)):
                for file in written:
                    self._delta.storage.delete(f"{base.dataset}/{file.name}")
        FLUSHES.inc(committed)
        for hook in self.after_append if committed and not is_removal else ():
            hook(base.dataset, change.add)

    def _cannot_have_landed(self, base: Snapshot) -> bool:
        """After an error. A bucket may yet carry out a request that timed out, so there the files wait for vacuum."""
        return self._delta.storage.is_local and self._delta.snapshot(base.dataset).version == base.version

    def _append(self, base: Snapshot, entries: Sequence[Entry], written: list[DataFile]) -> Change:
        schema = schema_of(base.dataset)
        staged = [file_in(entry) for entry in entries if entry.kind == "file"]
        for is_file, run in groupby(entries, lambda entry: entry.kind == "file"):
            if not is_file and (
                file := write_file(self._delta.storage, base.dataset, schema, unpack(list(run), schema), "fresh")
            ):
                written.append(file)
        return Change("append", schema, staged + written, watermark=entries[-1].last_id)

    def _removal(self, base: Snapshot, entries: Sequence[Entry], written: list[DataFile]) -> Change:
        schema, storage = schema_of(base.dataset), self._delta.storage
        ids = np.sort(pa.concat_tables(map(rows_in, entries))[ID].to_numpy())
        touched = []
        for file in base.files:
            if len(own := file.among(ids)):
                touched.append(file)
                kept = (without_ids(rows, own) for rows in read_files(storage, base.dataset, [file], schema))
                if rewritten := write_file(storage, base.dataset, schema, kept):
                    written.append(rewritten)
        return Change("remove", schema, written, touched, entries[-1].last_id)
