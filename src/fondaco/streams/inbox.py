"""The inbox: where events are durable before they are acknowledged, until Delta holds them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import pyarrow as pa
from sqlalchemy import bindparam, delete, func, select, update

from fondaco.core.clock import Clock
from fondaco.core.database import Database
from fondaco.core.errors import Conflict, FondacoError
from fondaco.core.rows import RowStatements
from fondaco.core.settings import MB, StreamSettings
from fondaco.streams import datasets
from fondaco.streams.entries import HTTP, Entry, Kind, number, pack_events, pack_rows
from fondaco.streams.errors import Backlog, KeyReused
from fondaco.streams.schema import entries, lanes, receipts
from fondaco.tables.files import write_file
from fondaco.tables.storage import Storage

# From this size on, writing the final Parquet file at once costs less than a stay in the database.
_FILE_BYTES = 256 * 1024
_BUSY_BYTES_PER_SECOND = 2 * MB
_AFTER = (
    select(entries)
    .where(entries.c.dataset == bindparam("dataset"), entries.c.first_id > bindparam("after"))
    .order_by(entries.c.first_id)
)


class Append(NamedTuple):
    """Rows for one dataset. A list holds events that `sender` posted."""

    dataset: str
    rows: list[bytes] | pa.Table
    size: int
    sender: str = ""


class Removal(NamedTuple):
    """It holds only if the dataset has seen exactly `after_removals` others, so no row is moved twice."""

    dataset: str
    ids: pa.Array
    after_removals: int


class Submission(NamedTuple):
    """Stored whole or not at all. One with the key of an earlier one is not stored again."""

    appends: Sequence[Append]
    removal: Removal | None = None
    key: str | None = None
    digest: bytes = b""
    receipt: bytes = b""


# None when it was stored, the first receipt when it is a repeat, or else why it was refused.
Outcome = bytes | FondacoError | None


@dataclass(slots=True)
class Lane:
    dataset: str
    last_id: int = 0
    last_micros: int = 0
    pending_bytes: int = 0
    pending_since: int = 0
    removals: int = 0


class Inbox:
    def __init__(self, database: Database, storage: Storage, clock: Clock, settings: StreamSettings) -> None:
        self._database = database
        self._storage = storage
        self._clock = clock
        self._max_backlog_bytes = settings.max_backlog_mb * MB
        self._receipt_micros = int(settings.idempotency_hours * 3600e6)
        self._lanes = RowStatements(lanes, database.engine.dialect)
        self._entries = RowStatements(entries, database.engine.dialect)
        self._receipts = RowStatements(receipts, database.engine.dialect)
        self._busy_until = 0.0

    def commit(self, group: Sequence[Submission]) -> list[Outcome]:
        """Store a group with one fsync, which has happened when this returns."""
        names = {append.dataset for each in group for append in each.appends}
        names.update(each.removal.dataset for each in group if each.removal)
        with self._database.write() as db:
            now = self._clock.micros()
            found = {row[0]: Lane(*row) for row in self._lanes.lock(db, sorted(names))}
            found.update((name, Lane(name)) for name in names - found.keys())
            keys = [each.key for each in group if each.key]
            seen = {row[0]: (row[1], row[2]) for row in self._receipts.lock(db, keys)}
            outcomes = [self._judge(each, found, seen) for each in group]
            admitted = [each for each, outcome in zip(group, outcomes, strict=True) if outcome is None]
            self._entries.insert(db, self._as_entries(admitted, found, now))
            self._lanes.upsert(db, [_row_of(lane) for lane in found.values()])
            self._receipts.insert(db, [(s.key, s.digest, s.receipt, now) for s in admitted if s.key])
        return outcomes

    def store(self, submission: Submission) -> None:
        if isinstance(outcome := self.commit([submission])[0], FondacoError):
            raise outcome

    def is_busy(self) -> bool:
        """Whether events are pouring into this node, so that work which can wait should."""
        return time.monotonic() < self._busy_until

    def after(self, dataset: str, position: int, limit_bytes: float = float("inf")) -> list[Entry]:
        found = []
        with self._database.read() as db, db.execute(_AFTER, {"dataset": dataset, "after": position}) as rows:
            for row in rows:
                found.append(Entry(*row))
                limit_bytes -= row.size if row.kind != "file" else 0
                if limit_bytes <= 0:
                    break
        return found

    def lane(self, dataset: str) -> Lane:
        with self._database.read() as db:
            row = db.execute(select(lanes).where(lanes.c.dataset == dataset)).first()
        return Lane(*row) if row else Lane(dataset)

    def pending(self) -> list[Lane]:
        """The lanes with unflushed entries, longest waiting first."""
        with self._database.read() as db:
            waiting = select(lanes).where(lanes.c.pending_bytes > 0).order_by(lanes.c.pending_since)
            return [Lane(*row) for row in db.execute(waiting)]

    def trim(self, dataset: str, watermark: int) -> None:
        """Forget what the dataset's Delta table holds."""
        own = entries.c.dataset == dataset
        with self._database.write() as db:
            self._lanes.lock(db, [dataset])
            db.execute(delete(entries).where(own, entries.c.first_id <= watermark))
            size, since = db.execute(select(func.sum(entries.c.size), func.min(entries.c.micros)).where(own)).one()
            db.execute(
                update(lanes)
                .where(lanes.c.dataset == dataset)
                .values(pending_bytes=size or 0, pending_since=since or 0)
            )

    def purge(self, dataset: str) -> None:
        with self._database.write() as db:
            db.execute(delete(entries).where(entries.c.dataset == dataset))
            db.execute(delete(lanes).where(lanes.c.dataset == dataset))

    def expire_receipts(self) -> None:
        old = select(receipts.c.key).where(receipts.c.micros < self._clock.micros() - self._receipt_micros)
        deleted = 1
        while deleted:
            with self._database.write() as db:
                deleted = db.execute(delete(receipts).where(receipts.c.key.in_(old.limit(2000)))).rowcount

    def _judge(self, each: Submission, found: dict[str, Lane], seen: dict[str, tuple[bytes, bytes]]) -> Outcome:
        if each.key in seen:
            digest, receipt = seen[each.key]
            if digest != each.digest:
                return KeyReused("This Idempotency-Key came with other events before. Give each batch its own.")
            return receipt
        for append in each.appends:
            if found[append.dataset].pending_bytes > self._max_backlog_bytes:
                return Backlog("The stream has more unflushed events than it may hold. Send again shortly.")
        if each.removal:
            if found[each.removal.dataset].removals != each.removal.after_removals:
                return Conflict("Another request is moving this stream's events. Try again when it has ended.")
            found[each.removal.dataset].removals += 1
        if each.key:
            seen[each.key] = (each.digest, each.receipt)
        return None

    def _as_entries(self, group: Sequence[Submission], found: dict[str, Lane], now: int) -> list[Entry]:
        by_dataset: dict[str, list[Append]] = {}
        for each in group:
            for append in each.appends:
                by_dataset.setdefault(append.dataset, []).append(append)
        made: list[Entry] = []
        for dataset, appends in by_dataset.items():
            lane = found[dataset]
            if (size := sum(append.size for append in appends)) >= _FILE_BYTES:
                made.append(self._staged(lane, appends, size, now))
            else:
                made += _inline(lane, appends, now)
        for each in group:
            if each.removal:
                data = pack_rows(pa.table({"_id": each.removal.ids}))
                made.append(_next_entry(found[each.removal.dataset], 1, now, "removal", "", len(data), data))
        # A trickle never adds up to a busy inbox; a burst counts for a quarter of a second after it ends.
        credit = max(self._busy_until, time.monotonic() - 0.1) + sum(e.size for e in made) / _BUSY_BYTES_PER_SECOND
        self._busy_until = min(credit, time.monotonic() + 0.25)
        return made

    def _staged(self, lane: Lane, appends: Sequence[Append], size: int, now: int) -> Entry:
        """A file in the table's folder, which the flusher will commit as it is."""
        schema = datasets.schema_of(lane.dataset)
        tables = [
            datasets.raw_rows(rows, sender, HTTP) if isinstance(rows, list) else rows
            for sender, rows in _merged(appends)
        ]
        rows = number(
            pa.concat_tables(tables, promote_options="default"), lane.last_id + 1, max(now, lane.last_micros), schema
        )
        file = write_file(self._storage, lane.dataset, schema, [rows], fresh=True)
        return _next_entry(lane, len(rows), now, "file", "", size, msgspec.json.encode(file))


def _merged(appends: Sequence[Append]) -> list[tuple[str, list[bytes] | pa.Table]]:
    """One list for each run of posts from one sender."""
    merged: list[tuple[str, list[bytes] | pa.Table]] = []
    for _, rows, _, sender in appends:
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


def _next_entry(lane: Lane, positions: int, now: int, kind: Kind, sender: str, size: int, data: bytes) -> Entry:
    # Time never runs backwards within a lane, so the order of `_id` is also the order of time.
    lane.last_micros = max(now, lane.last_micros)
    entry = Entry(lane.dataset, lane.last_id + 1, positions, lane.last_micros, kind, sender, size, data)
    lane.last_id += positions
    lane.pending_bytes += size
    lane.pending_since = lane.pending_since or lane.last_micros
    return entry


def _row_of(lane: Lane) -> tuple[str | int, ...]:
    return lane.dataset, lane.last_id, lane.last_micros, lane.pending_bytes, lane.pending_since, lane.removals
