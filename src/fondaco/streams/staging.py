"""Gives submitted rows their positions, and the form in which the inbox will hold them."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec
import pyarrow as pa

from fondaco.core.clock import Clock
from fondaco.core.settings import MB
from fondaco.streams import datasets
from fondaco.streams.entries import HTTP, Entry, Kind, file_in, number, pack_events, pack_rows
from fondaco.streams.submissions import Append, Lane, Submission
from fondaco.tables.files import write_file
from fondaco.tables.storage import BucketUnavailable, Storage

# From this size on, writing the final Parquet file at once costs less than a stay in the database.
_FILE_BYTES = 256 * 1024
# In a bucket each file costs requests, and uploads wait rather than work.
_RUN_BYTES, _BUCKET_RUN_BYTES = 2 * MB, 8 * MB
_WRITERS, _BUCKET_WRITERS = 4, 16


class Stager:
    def __init__(self, storage: Storage, clock: Clock) -> None:
        self._storage = storage
        self._clock = clock
        self._run_bytes = _RUN_BYTES if storage.is_local else _BUCKET_RUN_BYTES
        self._writers = ThreadPoolExecutor(_WRITERS if storage.is_local else _BUCKET_WRITERS, "stage")

    def make_entries(self, made: list[Entry], group: Sequence[Submission], found: dict[str, Lane], now: int) -> None:
        """Adds to `made` as it goes, so that the caller can unstage after a failure."""
        by_dataset: dict[str, list[Append]] = {}
        for each in group:
            for append in each.appends:
                by_dataset.setdefault(append.dataset, []).append(append)
        staged: list[tuple[Entry, pa.Table]] = []
        for dataset, appends in by_dataset.items():
            if sum(append.size for append in appends) < _FILE_BYTES:
                made += _inline(found[dataset], appends, now)
                continue
            for run in _runs(appends, self._run_bytes):
                rows, size = _as_table(dataset, run), sum(append.size for append in run)
                staged.append((_next_entry(found[dataset], len(rows), now, "file", "", size, b""), rows))
        if len(staged) > 1:
            self._stage_together(staged, made)
        else:
            made += map(self._stage, staged)
        for each in group:
            if each.removal:
                data = pack_rows(pa.table({"_id": each.removal.ids}))
                made.append(_next_entry(found[each.removal.dataset], 1, now, "removal", "", len(data), data))

    def stage_all(self, lane: Lane, tables: Iterable[pa.Table], made: list[Entry]) -> None:
        for table in filter(len, tables):
            entry = _next_entry(lane, len(table), self._clock.micros(), "file", "", table.nbytes, b"")
            made.append(self._stage((entry, table)))

    def unstage(self, staged: list[Entry]) -> None:
        """Delete the files of entries that will not be committed."""
        # Vacuum deletes what an outage leaves.
        with suppress(BucketUnavailable):
            for entry in staged:
                if entry.kind == "file":
                    self._storage.delete(f"{entry.dataset}/{file_in(entry).name}")
        staged.clear()

    def _stage_together(self, planned: Sequence[tuple[Entry, pa.Table]], made: list[Entry]) -> None:
        """One file's fsync or upload overlaps with the encoding of the next."""
        writes = [self._writers.submit(self._stage, each) for each in planned]
        made += [each.result() for each in writes if not each.exception()]
        for each in writes:
            each.result()

    def _stage(self, planned: tuple[Entry, pa.Table]) -> Entry:
        """Write a file into the table's folder, which the flusher will commit as it is."""
        entry, rows = planned
        rows = number(rows, entry.first_id, entry.micros)
        file = write_file(self._storage, entry.dataset, rows.schema, [rows], "fresh")
        return entry._replace(data=msgspec.json.encode(file))


def _runs(appends: Sequence[Append], run_bytes: int) -> list[list[Append]]:
    """The appends in order, cut into one run for each file."""
    runs: list[list[Append]] = []
    size = run_bytes
    for append in appends:
        if size >= run_bytes:
            runs.append([])
            size = 0
        runs[-1].append(append)
        size += append.size
    return runs


def _as_table(dataset: str, appends: Sequence[Append]) -> pa.Table:
    tables = [datasets.raw_rows(rows, by, HTTP) if isinstance(rows, list) else rows for by, rows in _merged(appends)]
    return datasets.concat(tables, dataset)


def _merged(appends: Sequence[Append]) -> list[tuple[str, list[bytes] | pa.Table]]:
    """One list for each run of posts from one sender."""
    merged: list[tuple[str, list[bytes] | pa.Table]] = []
    for append in appends:
        rows, sender = append.rows, append.sender
        if not isinstance(rows, list):
            merged.append(("", rows))
        elif merged and merged[-1][0] == sender:
            merged[-1][1].extend(rows)
        else:
            merged.append((sender, rows.copy()))
    return merged


def _inline(lane: Lane, appends: Sequence[Append], now: int) -> list[Entry]:
    return [
        _next_entry(lane, len(rows), now, "events", sender, *pack_events(rows))
        if isinstance(rows, list)
        else _next_entry(lane, len(rows), now, "rows", "", rows.nbytes, pack_rows(rows))
        for sender, rows in _merged(appends)
    ]


def claim(lane: Lane, entry: Entry) -> Entry:
    return _next_entry(lane, entry.positions, entry.micros, entry.kind, entry.sender, entry.size, entry.data)


def _next_entry(lane: Lane, positions: int, now: int, kind: Kind, sender: str, size: int, data: bytes) -> Entry:
    # Time only runs forwards within a lane, so it can be the key, and its order is that of `_id`.
    micros = max(now, lane.last_micros + 1)
    entry = Entry(micros, lane.dataset, lane.last_micros, lane.last_id + 1, positions, kind, sender, size, data)
    lane.last_micros = micros
    lane.last_id += positions
    lane.pending_bytes += size
    lane.untyped_bytes += size if datasets.is_raw(lane.dataset) else 0
    lane.pending_since = lane.pending_since or micros
    return entry
