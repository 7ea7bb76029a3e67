"""Everything acknowledged for a dataset at one moment: its Delta files and the inbox's tail."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import pyarrow as pa

from fondaco.streams.datasets import schema_of
from fondaco.streams.entries import file_in, unpack
from fondaco.streams.flusher import Flusher
from fondaco.streams.inbox import Inbox
from fondaco.tables import time_travel
from fondaco.tables.delta import Delta, Snapshot
from fondaco.tables.files import DataFile


@dataclass(frozen=True)
class Contents:
    snapshot: Snapshot
    # The snapshot's files, and those that the inbox has staged, in the order of their ids.
    files: list[DataFile]
    tail: pa.Table | None
    last_id: int

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files) + (0 if self.tail is None else len(self.tail))


class Reader:
    def __init__(self, inbox: Inbox, delta: Delta, flusher: Flusher) -> None:
        self._inbox = inbox
        self._delta = delta
        self._flusher = flusher

    def latest(self, dataset: str) -> Contents:
        # The inbox first: in the other order, a flush in between would hide rows from both.
        entries = self._inbox.after(dataset, 0)
        snapshot = self._delta.snapshot(dataset)
        entries = [entry for entry in entries if entry.first_id > snapshot.watermark]
        if not entries:
            return _flushed(snapshot)
        if any(entry.kind == "removal" for entry in entries):
            return _flushed(self._flusher.flush(dataset))
        staged = [file_in(entry) for entry in entries if entry.kind == "file"]
        inline = list(unpack(entries, schema_of(dataset)))
        tail = pa.concat_tables(inline) if inline else None
        return Contents(snapshot, snapshot.files + staged, tail, entries[-1].last_id)

    def at_version(self, dataset: str, version: int, history: timedelta) -> Contents:
        return _flushed(time_travel.at_version(self._delta, self._delta.snapshot(dataset), version, history))

    def covering(self, dataset: str, moment: datetime, history: timedelta) -> Contents:
        """Contents whose rows up to `moment` are those that the dataset had then."""
        latest = self.latest(dataset)
        earlier = time_travel.before_next_removal(self._delta, latest.snapshot, moment, history)
        return _flushed(earlier) if earlier else latest


def _flushed(snapshot: Snapshot) -> Contents:
    return Contents(snapshot, snapshot.files, None, snapshot.watermark)
