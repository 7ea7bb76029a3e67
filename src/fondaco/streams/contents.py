"""Everything acknowledged for a dataset at one moment: its Delta files and the inbox's tail."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from fondaco.core.clock import to_micros
from fondaco.streams.datasets import schema_of
from fondaco.streams.entries import file_in, unpack
from fondaco.streams.flusher import Flusher
from fondaco.streams.inbox import Inbox
from fondaco.tables import time_travel
from fondaco.tables.delta import Delta, Snapshot
from fondaco.tables.files import ID, INGESTED_AT, SYSTEM_FIELDS, DataFile, read_files


@dataclass(frozen=True)
class Contents:
    snapshot: Snapshot
    # The snapshot's files, and those that the inbox has staged, in the order of their ids.
    files: list[DataFile]
    tail: pa.Table | None
    last_id: int
    is_latest: bool

    @property
    def first_id(self) -> int:
        return self.snapshot.first_id

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files) + (0 if self.tail is None else len(self.tail))

    def files_filter(self) -> str | None:
        """Time travel can end in the middle of a file."""
        return f"{ID} <= {self.last_id}" if self.files and self.files[-1].last_id > self.last_id else None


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
            return _flushed(snapshot, is_latest=True)
        if any(entry.kind == "removal" for entry in entries):
            return _flushed(self._flusher.flush(dataset), is_latest=True)
        staged = [file_in(entry) for entry in entries if entry.kind == "file"]
        inline = list(unpack(entries, schema_of(dataset)))
        tail = pa.concat_tables(inline) if inline else None
        return Contents(snapshot, snapshot.files + staged, tail, entries[-1].last_id, is_latest=True)

    def flushed(self, dataset: str) -> Contents:
        """The latest, with no tail."""
        return _flushed(self._flusher.flush(dataset), is_latest=True)

    def at_version(self, dataset: str, version: int, history: timedelta) -> Contents:
        return _flushed(time_travel.at_version(self._delta, self._delta.snapshot(dataset), version, history))

    def at_time(self, dataset: str, moment: datetime, history: timedelta) -> Contents:
        """What a query at that moment saw."""
        contents = self.latest(dataset)
        if earlier := time_travel.before_next_removal(self._delta, contents.snapshot, moment, history):
            contents = _flushed(earlier)
        by_then = pc.field(INGESTED_AT) <= pa.scalar(moment, SYSTEM_FIELDS[1].type)
        files = [file for file in contents.files if file.first_micros <= to_micros(moment)]
        tail = None if contents.tail is None else contents.tail.filter(by_then)
        newest = [
            rows.filter(by_then)
            for rows in read_files(self._delta.storage, dataset, files[-1:], pa.schema(SYSTEM_FIELDS))
        ]
        # An erasure may have taken the newest file's first rows.
        earlier_id = files[-1].first_id - 1 if files else 0
        last_id = max([earlier_id, *(rows[ID][-1].as_py() for rows in (*newest, tail) if rows)])
        return replace(contents, files=files, tail=tail, last_id=last_id, is_latest=False)


def _flushed(snapshot: Snapshot, is_latest: bool = False) -> Contents:
    return Contents(snapshot, snapshot.files, None, snapshot.watermark, is_latest)
