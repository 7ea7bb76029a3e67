"""The inbox: where events are durable before they are acknowledged, until Delta holds them."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import ceil

import msgspec
import pyarrow as pa
from msgspec import Struct
from sqlalchemy import CTE, Connection, bindparam, delete, func, select, update

from fondaco.core.clock import Clock
from fondaco.core.database import Database
from fondaco.core.errors import Conflict, FondacoError
from fondaco.core.rows import RowStatements
from fondaco.core.settings import MB, Settings
from fondaco.streams import datasets
from fondaco.streams.entries import HTTP, Entry, Kind, file_in, number, pack_events, pack_rows
from fondaco.streams.errors import Backlog, KeyReused
from fondaco.streams.schema import entries, lanes, receipts
from fondaco.tables.files import write_file
from fondaco.tables.storage import Storage

# From this size on, writing the final Parquet file at once costs less than a stay in the database.
_FILE_BYTES = 256 * 1024
_RUN_BYTES = 2 * MB
_BUSY_BYTES_PER_SECOND = 2 * MB


def _chain() -> CTE:
    """A dataset's entries past a position, without their data."""
    fields = (entries.c.micros, entries.c.dataset, entries.c.previous_micros, entries.c.first_id, entries.c.size)
    wanted = (entries.c.dataset == bindparam("name")) & (entries.c.first_id > bindparam("after"))
    newest = select(lanes.c.last_micros).where(lanes.c.dataset == bindparam("name")).scalar_subquery()
    chain = select(*fields).where(entries.c.micros == newest, wanted).cte(recursive=True, nesting=True)
    return chain.union_all(select(*fields).where(entries.c.micros == chain.c.previous_micros, wanted))


_CHAIN = _chain()
_IN_CHAIN = (entries.c.dataset == bindparam("name")) & entries.c.micros.in_(select(_CHAIN.c.micros))
_AFTER = select(entries).where(_IN_CHAIN).order_by(entries.c.micros)
_DELETE_UP_TO = delete(entries).where(_IN_CHAIN, entries.c.first_id <= bindparam("watermark"))
_PENDING = select(func.sum(_CHAIN.c.size), func.min(_CHAIN.c.micros))


class Append(Struct, gc=False):
    """Rows for one dataset. A list holds events that `sender` posted."""

    dataset: str
    rows: list[bytes] | pa.Table
    size: int
    sender: str = ""


class Removal(Struct):
    """It holds only if the dataset has seen exactly `after_removals` others, so no row is moved twice."""

    dataset: str
    ids: pa.Array
    after_removals: int


class Submission(Struct, gc=False):
    """Stored whole or not at all. One with the key of an earlier one is not stored again."""

    appends: Sequence[Append]
    removal: Removal | None = None
    key: str | None = None
    digest: bytes = b""
    receipt: bytes = b""


# None when it was stored, the first receipt when it is a repeat, or else why it was refused.
Outcome = bytes | FondacoError | None


class Lane(Struct, gc=False):
    dataset: str
    last_id: int = 0
    last_micros: int = 0
    pending_bytes: int = 0
    pending_since: int = 0
    removals: int = 0
    typed_id: int = 0
    untyped_bytes: int = 0


class Inbox:
    def __init__(self, database: Database, storage: Storage, clock: Clock, settings: Settings) -> None:
        self._database = database
        self._storage = storage
        self._clock = clock
        self._max_backlog_bytes = settings.streams.max_backlog_mb * MB
        self._max_untyped_bytes = settings.typing.max_untyped_mb * MB if settings.typing.background else float("inf")
        self._receipt_micros = int(settings.streams.idempotency_hours * 3600e6)
        self._lanes = RowStatements(lanes, database.engine.dialect)
        self._entries = RowStatements(entries, database.engine.dialect)
        self._receipts = RowStatements(receipts, database.engine.dialect)
        self._busy_until = 0.0
        self._writers = ThreadPoolExecutor(4, "stage")

    def commit(self, group: Sequence[Submission]) -> list[Outcome]:
        """Store a group with one fsync, which has happened when this returns."""
        names = {append.dataset for each in group for append in each.appends}
        names.update(each.removal.dataset for each in group if each.removal)
        with self._database.write() as db:
            now = self._clock.micros()
            found = self._locked_lanes(db, names)
            keys = [each.key for each in group if each.key]
            seen = {row[0]: (row[1], row[2]) for row in self._receipts.lock(db, keys)}
            outcomes = [self._judge(each, found, seen) for each in group]
            admitted = [each for each, outcome in zip(group, outcomes, strict=True) if outcome is None]
            made: list[Entry] = []
            try:
                self._make_entries(made, admitted, found, now)
                self._save(db, made, found, admitted)
            except BaseException:
                # Nothing has been committed, and on a full disk each retry would otherwise leave another file.
                self._unstage([entry for entry in made if entry.kind == "file"])
                raise
        return outcomes

    def store(self, submission: Submission) -> None:
        if isinstance(outcome := self.commit([submission])[0], FondacoError):
            raise outcome

    def store_whole(
        self,
        rows: Mapping[str, Callable[[], Iterable[pa.Table]]],
        keyed: Submission,
        first: Callable[[], None] = lambda: None,
    ) -> bytes | None:
        """Store more than fits in memory in one commit. Returns the first receipt if it is a repeat.

        `rows` gives each dataset's tables, and may be asked again. `keyed` has no appends; it carries the key
        and receipt. `first` runs once the files are written and before the commit, and may refuse it.
        """
        ahead = {dataset: self.lane(dataset) for dataset in rows}
        starts = {dataset: (lane.last_id, lane.last_micros) for dataset, lane in ahead.items()}
        made: dict[str, list[Entry]] = {dataset: [] for dataset in rows}
        committing = False
        try:
            # Written before the lock is taken, in the hope that no other sender takes these positions.
            for dataset, lane in ahead.items():
                self._stage_all(lane, rows[dataset](), made[dataset])
            first()
            with self._database.write() as db:
                found = self._locked_lanes(db, set(rows))
                seen = {row[0]: (row[1], row[2]) for row in self._receipts.lock(db, [keyed.key or ""])}
                if isinstance(outcome := self._judge(keyed, found, seen), FondacoError):
                    raise outcome
                if outcome is not None:
                    return outcome
                for dataset, lane in found.items():
                    if (lane.last_id, lane.last_micros) == starts[dataset]:
                        made[dataset] = [_claim(lane, entry) for entry in made[dataset]]
                    else:
                        self._unstage(made[dataset])
                        self._stage_all(lane, rows[dataset](), made[dataset])
                self._save(db, [entry for each in made.values() for entry in each], found, [keyed])
                committing = True
            return None
        finally:
            if not committing:
                for staged in made.values():
                    self._unstage(staged)

    def is_busy(self) -> bool:
        """Whether events are pouring into this node, so that work which can wait should."""
        return time.monotonic() < self._busy_until

    def after(self, dataset: str, position: int, limit_bytes: float = float("inf")) -> list[Entry]:
        found = []
        with self._database.read() as db, db.execute(_AFTER, {"name": dataset, "after": position}) as rows:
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

    def untyped(self) -> list[Lane]:
        with self._database.read() as db:
            return [Lane(*row) for row in db.execute(select(lanes).where(lanes.c.untyped_bytes > 0))]

    def mark_typed(self, dataset: str, position: int) -> None:
        """The typed cache holds everything up to `position`. Events are taken to be of one size."""
        if position <= self.lane(dataset).typed_id:
            return
        with self._database.write() as db:
            lane = self._locked_lanes(db, {dataset})[dataset]
            if lane.last_id >= position > lane.typed_id:
                share = (lane.last_id - position) / (lane.last_id - lane.typed_id)
                lane.typed_id, lane.untyped_bytes = position, ceil(lane.untyped_bytes * share)
                self._save(db, [], {dataset: lane}, [])

    def trim(self, dataset: str, watermark: int) -> None:
        """Forget what the dataset's Delta table holds."""
        whole = {"name": dataset, "after": 0}
        with self._database.write() as db:
            self._lanes.lock(db, [dataset])
            db.execute(_DELETE_UP_TO, {**whole, "watermark": watermark})
            size, since = db.execute(_PENDING, whole).one()
            db.execute(
                update(lanes)
                .where(lanes.c.dataset == dataset)
                .values(pending_bytes=size or 0, pending_since=since or 0)
            )

    def purge(self, dataset: str) -> None:
        with self._database.write() as db:
            db.execute(delete(entries).where(_IN_CHAIN), {"name": dataset, "after": 0})
            db.execute(delete(lanes).where(lanes.c.dataset == dataset))

    def expire_receipts(self) -> None:
        old = select(receipts.c.key).where(receipts.c.micros < self._clock.micros() - self._receipt_micros)
        deleted = 1
        while deleted:
            with self._database.write() as db:
                deleted = db.execute(delete(receipts).where(receipts.c.key.in_(old.limit(2000)))).rowcount

    def _locked_lanes(self, db: Connection, names: set[str]) -> dict[str, Lane]:
        found = {row[0]: Lane(*row) for row in self._lanes.lock(db, sorted(names))}
        return found | {name: Lane(name) for name in names - found.keys()}

    def _save(self, db: Connection, made: list[Entry], found: dict[str, Lane], group: Sequence[Submission]) -> None:
        now = self._clock.micros()
        self._entries.insert(db, made)
        self._lanes.upsert(db, [msgspec.structs.astuple(lane) for lane in found.values()])
        self._receipts.insert(db, [(each.key, each.digest, each.receipt, now) for each in group if each.key])

    def _stage_all(self, lane: Lane, tables: Iterable[pa.Table], made: list[Entry]) -> None:
        for table in filter(len, tables):
            entry = _next_entry(lane, len(table), self._clock.micros(), "file", "", table.nbytes, b"")
            made.append(self._stage((entry, table)))

    def _unstage(self, staged: list[Entry]) -> None:
        while staged:
            entry = staged.pop()
            self._storage.delete(f"{entry.dataset}/{file_in(entry).name}")

    def _judge(self, each: Submission, found: dict[str, Lane], seen: dict[str, tuple[bytes, bytes]]) -> Outcome:
        if each.key in seen:
            digest, receipt = seen[each.key]
            if digest != each.digest:
                return KeyReused("This Idempotency-Key came with other events before. Give each batch its own.")
            return receipt
        for append in each.appends:
            if found[append.dataset].pending_bytes > self._max_backlog_bytes:
                return Backlog("The stream has more unflushed events than it may hold. Send again shortly.")
            if found[append.dataset].untyped_bytes > self._max_untyped_bytes:
                return Backlog("The stream has more untyped events than it may hold. Send again shortly.")
        if each.removal:
            if found[each.removal.dataset].removals != each.removal.after_removals:
                return Conflict("Another request is moving this stream's events. Try again when it has ended.")
            found[each.removal.dataset].removals += 1
        if each.key:
            seen[each.key] = (each.digest, each.receipt)
        return None

    def _make_entries(self, made: list[Entry], group: Sequence[Submission], found: dict[str, Lane], now: int) -> None:
        by_dataset: dict[str, list[Append]] = {}
        for each in group:
            for append in each.appends:
                by_dataset.setdefault(append.dataset, []).append(append)
        staged: list[tuple[Entry, pa.Table]] = []
        for dataset, appends in by_dataset.items():
            if sum(append.size for append in appends) < _FILE_BYTES:
                made += _inline(found[dataset], appends, now)
                continue
            for run in _runs(appends):
                rows, size = _as_table(dataset, run), sum(append.size for append in run)
                staged.append((_next_entry(found[dataset], len(rows), now, "file", "", size, b""), rows))
        # Side by side, one file's fsync overlaps with the encoding of the next.
        made += (self._writers.map if len(staged) > 1 else map)(self._stage, staged)
        for each in group:
            if each.removal:
                data = pack_rows(pa.table({"_id": each.removal.ids}))
                made.append(_next_entry(found[each.removal.dataset], 1, now, "removal", "", len(data), data))
        # A trickle never adds up to a busy inbox; a burst counts for a quarter of a second after it ends.
        credit = max(self._busy_until, time.monotonic() - 0.1) + sum(e.size for e in made) / _BUSY_BYTES_PER_SECOND
        self._busy_until = min(credit, time.monotonic() + 0.25)

    def _stage(self, planned: tuple[Entry, pa.Table]) -> Entry:
        """Write a file into the table's folder, which the flusher will commit as it is."""
        entry, rows = planned
        rows = number(rows, entry.first_id, entry.micros)
        file = write_file(self._storage, entry.dataset, rows.schema, [rows], fast=True)
        return entry._replace(data=msgspec.json.encode(file))


def _runs(appends: Sequence[Append]) -> list[list[Append]]:
    """The appends in order, cut into one run for each file."""
    runs: list[list[Append]] = []
    size = _RUN_BYTES
    for append in appends:
        if size >= _RUN_BYTES:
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


def _claim(lane: Lane, entry: Entry) -> Entry:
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
