"""The inbox: where events are durable before they are acknowledged, until Delta holds them."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from itertools import chain
from math import ceil

import msgspec
import pyarrow as pa
from sqlalchemy import Connection, delete, select, update

from fondaco.core.clock import Clock
from fondaco.core.database import Database
from fondaco.core.errors import Conflict, FondacoError, StorageFailed, Unavailable
from fondaco.core.rows import RowStatements
from fondaco.core.settings import MB, Settings
from fondaco.streams import chains
from fondaco.streams.bookmarks import Bookmarks
from fondaco.streams.datasets import table_id_of
from fondaco.streams.entries import Entry
from fondaco.streams.errors import Backlog, BookmarkMoved, Held, KeyReused
from fondaco.streams.schema import entries, lanes, receipts
from fondaco.streams.screening import Screening
from fondaco.streams.staging import Stager, claim
from fondaco.streams.submissions import Lane, Outcome, Submission
from fondaco.tables.storage import Storage

_BUSY_BYTES_PER_SECOND = 2 * MB
_HOLD_MICROS = 15_000_000
_ID_CHARACTERS = 20

Rows = Mapping[str, Callable[[], Iterable[pa.Table]]]


class _Overtaken(Unavailable):
    pass


class Inbox:
    def __init__(self, database: Database, storage: Storage, clock: Clock, settings: Settings) -> None:
        self.bookmarks = Bookmarks(database)
        self.screening = Screening()
        self._database = database
        self._stager = Stager(storage, clock)
        self._clock = clock
        self._max_backlog_bytes = settings.streams.max_backlog_mb * MB
        self._max_untyped_bytes = settings.typing.max_untyped_mb * MB if settings.typing.background else float("inf")
        self._receipt_micros = int(settings.streams.idempotency_hours * 3600e6)
        self._lanes = RowStatements(lanes, database.engine.dialect)
        self._entries = RowStatements(entries, database.engine.dialect)
        self._receipts = RowStatements(receipts, database.engine.dialect)
        self._busy_until = 0.0

    def commit(self, group: Sequence[Submission]) -> list[Outcome]:
        """Store a group with one fsync, which has happened when this returns."""
        names = {append.dataset for each in group for append in each.appends}
        names.update(each.removal.dataset for each in group if each.removal)
        self.screening.prepare(append for each in group for append in each.appends)
        keys = [each.key for each in group if each.key]
        with self._writing(names, group) as db:
            now = self._clock.micros()
            found = self._lanes_of(db, names)
            seen = {row[0]: (row[1], row[2]) for row in self._receipts.get(db, keys)}
            marks = self.bookmarks.of(db, group)
            outcomes = [self._judge(each, found, seen, marks) for each in group]
            admitted = [each for each, outcome in zip(group, outcomes, strict=True) if outcome is None]
            made: list[Entry] = []
            try:
                self._stager.make_entries(made, self.screening.submissions(admitted, found), found, now)
                self._save(db, made, found, admitted)
            except BaseException:
                # Nothing has been committed, and on a full disk each retry would otherwise leave another file.
                self._stager.unstage(made)
                raise
        self.note_load(sum(entry.size for entry in made))
        return outcomes

    def store(self, submission: Submission) -> None:
        if isinstance(outcome := self.commit([submission])[0], FondacoError):
            raise outcome

    def store_whole(self, rows: Rows, keyed: Submission, first: Callable[[], None]) -> bytes | None:
        """Store more than fits in memory in one commit. Returns the first receipt if it is a repeat.

        `rows` gives each dataset's tables, and may be asked again. `keyed` has no appends; it carries the key,
        receipt and moves. `first` runs once the files are written and before the commit, and may refuse it.
        """
        # The files need their positions, but writing them under the lock would stop every stream.
        with suppress(_Overtaken):
            return self._try_whole(rows, keyed, first, is_holder=False)
        with self._holding(set(rows)) as renew:
            renewing = {name: partial(_renewing, each, renew) for name, each in rows.items()}
            return self._try_whole(renewing, keyed, first, is_holder=True)

    def note_load(self, size: int) -> None:
        # A trickle never adds up to a busy inbox; a burst counts for a quarter of a second after it ends.
        credit = max(self._busy_until, time.monotonic() - 0.1) + size / _BUSY_BYTES_PER_SECOND
        self._busy_until = min(credit, time.monotonic() + 0.25)

    def is_busy(self) -> bool:
        """Whether events are pouring into this node, so that work which can wait should."""
        return time.monotonic() < self._busy_until

    def after(self, dataset: str, position: int, limit_bytes: float = float("inf")) -> list[Entry]:
        query = chains.ALL if limit_bytes == float("inf") else chains.FIRST
        with self._database.read() as db:
            rows = db.execute(query, {"name": dataset, "after": position, "limit_bytes": int(min(limit_bytes, 2**62))})
            return [Entry(*row) for row in rows]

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
        with self._writing([dataset]) as db:
            lane = self._lanes_of(db, {dataset})[dataset]
            if lane.last_id >= position > lane.typed_id:
                share = (lane.last_id - position) / (lane.last_id - lane.typed_id)
                lane.typed_id, lane.untyped_bytes = position, ceil(lane.untyped_bytes * share)
                self._save(db, [], {dataset: lane}, [])

    def screen_anew(self, datasets: set[str]) -> None:
        """Every later commit to these datasets is screened for what the hook says by now."""
        with self._writing(datasets) as db:
            found = self._lanes_of(db, datasets)
            for lane in found.values():
                lane.screen = max(self._clock.micros(), lane.screen + 1)
            self._save(db, [], found, [])

    def trim(self, dataset: str, watermark: int) -> None:
        """Forget what the dataset's Delta table holds."""
        whole = {"name": dataset, "after": 0}
        with self._writing([dataset]) as db:
            db.execute(chains.DELETE_UP_TO, {**whole, "watermark": watermark})
            size, since = db.execute(chains.PENDING, whole).one()
            db.execute(
                update(lanes)
                .where(lanes.c.dataset == dataset)
                .values(pending_bytes=size or 0, pending_since=since or 0)
            )

    def purge(self, dataset: str) -> None:
        with self._writing([dataset]) as db:
            db.execute(chains.DELETE_ALL, {"name": dataset, "after": 0})
            db.execute(delete(lanes).where(lanes.c.dataset == dataset))
            self.bookmarks.purge(db, table_id_of(dataset))

    def expire_receipts(self) -> None:
        old = select(receipts.c.key).where(receipts.c.micros < self._clock.micros() - self._receipt_micros)
        deleted = 1
        while deleted:
            with self._database.write() as db:
                deleted = db.execute(delete(receipts).where(receipts.c.key.in_(old.limit(2000)))).rowcount

    def _try_whole(self, rows: Rows, keyed: Submission, first: Callable[[], None], *, is_holder: bool) -> bytes | None:
        ahead = {dataset: self.lane(dataset) for dataset in rows}
        starts = {dataset: lane.last_id for dataset, lane in ahead.items()}
        before = {dataset: (lane.screen, lane.suppressed) for dataset, lane in ahead.items()}
        made: list[Entry] = []
        try:
            for dataset, lane in ahead.items():
                self._stager.stage_all(lane, self.screening.tables(lane, rows[dataset]()), made)
            first()
            with self._writing(rows, [keyed]) as db:
                found = self._lanes_of(db, set(rows))
                seen = {row[0]: (row[1], row[2]) for row in self._receipts.get(db, [keyed.key or ""])}
                outcome = self._judge(keyed, found, seen, self.bookmarks.of(db, [keyed]))
                if isinstance(outcome, FondacoError):
                    raise outcome
                if outcome is None:
                    moved = ((each.last_id, each.screen) != (starts[at], before[at][0]) for at, each in found.items())
                    if any(moved) or (not is_holder and self._is_held(found)):
                        raise _Overtaken("Other events reached the stream while the file was stored. Load it again.")
                    for dataset, lane in found.items():
                        lane.screen = ahead[dataset].screen
                        lane.suppressed += ahead[dataset].suppressed - before[dataset][1]
                    self._save(db, [claim(found[entry.dataset], entry) for entry in made], found, [keyed])
                    # From here on the commit may land whatever happens, so the files must stay.
                    made.clear()
                return outcome
        finally:
            self._stager.unstage(made)

    @contextmanager
    def _holding(self, datasets: set[str]) -> Iterator[Callable[[], object]]:
        """Other senders and loads wait meanwhile, on any node. Unless renewed, the hold lapses, as after a crash."""
        own = 0

        def hold(micros: int) -> bool:
            nonlocal own
            with self._writing(datasets) as db:
                found = self._lanes_of(db, datasets)
                if self._is_held({name: lane for name, lane in found.items() if lane.held_until != own}):
                    return False
                own = micros and self._clock.micros() + micros
                for lane in found.values():
                    lane.held_until = own
                self._save(db, [], found, [])
            return True

        while not hold(_HOLD_MICROS):
            time.sleep(0.1)
        try:
            yield partial(hold, _HOLD_MICROS)
        finally:
            # The hold lapses anyway, and a failure here would hide what became of the load.
            with suppress(StorageFailed):
                hold(0)

    def _is_held(self, found: dict[str, Lane]) -> bool:
        return any(lane.held_until > self._clock.micros() for lane in found.values())

    def _writing(self, datasets: Iterable[str], group: Sequence[Submission] = ()) -> AbstractContextManager[Connection]:
        """A lock is a stream's, whose id starts the names of its datasets, receipts and bookmarks."""
        if self._database.is_local:
            return self._database.write()
        keys = (each.key for each in group if each.key)
        marks = (move.key for each in group for move in each.moves)
        return self._database.write({name[:_ID_CHARACTERS] for name in chain(datasets, keys, marks)})

    def _lanes_of(self, db: Connection, names: set[str]) -> dict[str, Lane]:
        found = {row[0]: Lane(*row) for row in self._lanes.get(db, sorted(names))}
        return found | {name: Lane(name) for name in names - found.keys()}

    def _save(self, db: Connection, made: list[Entry], found: dict[str, Lane], group: Sequence[Submission]) -> None:
        now = self._clock.micros()
        keyed = [(each.key, each.digest, each.receipt, now + each.longer_micros) for each in group if each.key]
        with self._database.together(db):
            self._entries.insert(db, made)
            self._lanes.upsert(db, [msgspec.structs.astuple(lane) for lane in found.values()])
            self._receipts.insert(db, keyed)
            self.bookmarks.save(db, group)

    def _judge(
        self, each: Submission, found: dict[str, Lane], seen: dict[str, tuple[bytes, bytes]], marks: dict[str, bytes]
    ) -> Outcome:
        if each.key in seen:
            digest, receipt = seen[each.key]
            if digest != each.digest:
                return KeyReused("This Idempotency-Key came with other events before. Give each batch its own.")
            return receipt
        if each.moves and any(marks.get(move.key) != move.before for move in each.moves):
            return BookmarkMoved("Another reader has stored these events.")
        for append in each.appends:
            if (held_until := found[append.dataset].held_until) and held_until > self._clock.micros():
                return Held("A file is being loaded into the stream. Send again shortly.")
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
        for move in each.moves:
            marks[move.key] = move.after
        return None


def _renewing(tables: Callable[[], Iterable[pa.Table]], renew: Callable[[], object]) -> Iterator[pa.Table]:
    for table in tables():
        renew()
        yield table
