"""Keeps this node's search index in step with the control store. Its folder may be deleted at any time."""

import shutil
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from sqlalchemy import Connection, bindparam, func, select

from fondaco.core.errors import StorageFailed, Unavailable
from fondaco.core.schema import audit
from fondaco.core.store import Store
from fondaco.lineage.links import in_batches
from fondaco.market.discovery.cards import Card, cards_of
from fondaco.market.discovery.schema import counts
from fondaco.market.schema import assets, products
from fondaco.tables import catalog
from fondaco.tables.schema import tables
from fondaco.transformer.registry import Registry
from fondaco.transformer.schema import registries

if TYPE_CHECKING:
    from tantivy import Searcher

    from fondaco.market.discovery.shelf import Shelf

# Raise it with any change to cards, words or tantivy's schema.
_FORMAT = 2
_BATCH, _LONG_LOG, _WAIT_SECONDS = 2000, 5000, 60
_MARKS = select(
    select(func.coalesce(func.max(audit.c.position), 0)).scalar_subquery(),
    select(func.coalesce(func.max(counts.c.round), 0)).scalar_subquery(),
    select(func.coalesce(func.sum(registries.c.version), 0)).scalar_subquery(),
)
_TIME_OF = select(audit.c.at).where(audit.c.position == bindparam("position"))
_CHANGES = select(audit.c.action, audit.c.subject, audit.c.details).where(
    audit.c.position > bindparam("position"),
    audit.c.action.startswith("table.") | audit.c.action.startswith("stream.") | audit.c.action.startswith("product."),
)


class _Cursor(msgspec.Struct, frozen=True):
    format: int
    position: int
    # Of that record, which tells a control store that was restored from a backup.
    at: datetime | None
    round: int
    # Each stream's registry, and their sum.
    versions: dict[str, int]
    total: int


class Index:
    def __init__(self, store: Store, registry: Registry, folder: Path) -> None:
        self._store = store
        self._registry = registry
        self._folder = folder
        self._cursor_file = folder / "cursor.json"
        self._lock = threading.Lock()
        self._open: tuple[Shelf, _Cursor] | None = None

    def current(self, stopping: threading.Event | None = None) -> "Searcher":
        """It has every change that was committed before the call."""
        if not self._lock.acquire(timeout=_WAIT_SECONDS):
            raise Unavailable("The search index is being rebuilt. Try again shortly.")
        try:
            with self._store.snapshot() as db:
                kept = self._open if self._open and self._cursor_file.exists() else self._reopen(db)
                # After a failure, it starts from what is on disk.
                self._open = None
                self._open = (kept and self._advance(db, *kept)) or self._rebuild(db, stopping)
                return self._open[0].searcher
        except OSError as error:
            raise StorageFailed(f"The server could not write its search index: {error.strerror}.") from error
        finally:
            self._lock.release()

    def tend(self, stopping: threading.Event) -> None:
        """Spares a search the wait. A small catalogue that nobody has searched has no index."""
        with self._store.read() as db:
            is_large = db.execute(_MARKS).one()[0] > _LONG_LOG
        if is_large or self._folder.exists():
            with suppress(Unavailable):
                self.current(stopping)

    def discard(self) -> None:
        with self._lock:
            self._open = None
            self._remove()

    def _remove(self) -> None:
        self._cursor_file.unlink(missing_ok=True)
        if self._folder.exists():
            shutil.rmtree(self._folder)

    def _reopen(self, db: Connection) -> tuple["Shelf", _Cursor] | None:
        from fondaco.market.discovery.shelf import Shelf

        with suppress(OSError, ValueError, msgspec.DecodeError):
            cursor = msgspec.json.decode(self._cursor_file.read_bytes(), type=_Cursor)
            is_ours = cursor.format == _FORMAT and cursor.at == db.scalar(_TIME_OF, {"position": cursor.position})
            if is_ours and (self._folder / "meta.json").exists():
                return Shelf(self._folder), cursor
        return None

    def _rebuild(self, db: Connection, stopping: threading.Event | None) -> tuple["Shelf", _Cursor]:
        from fondaco.market.discovery.shelf import Shelf

        def cards(addresses: Iterable[str]) -> Iterator[Card]:
            for batch in in_batches(addresses, _BATCH):
                if stopping and stopping.is_set():
                    raise Unavailable("The server is stopping.")
                yield from cards_of(db, self._registry, batch)

        self._remove()
        self._folder.mkdir(mode=0o700)
        shelf, cursor = Shelf(self._folder), _cursor_now(db, None)
        shelf.fill(cards(sorted(db.scalars(select(products.c.name).union(select(tables.c.name).where(catalog.LIVE))))))
        self._cursor_file.write_bytes(msgspec.json.encode(cursor))
        return shelf, cursor

    def _advance(self, db: Connection, shelf: "Shelf", seen: _Cursor) -> tuple["Shelf", _Cursor] | None:
        """None if it must start again."""
        if tuple(db.execute(_MARKS).one()) == (seen.position, seen.round, seen.total):
            return shelf, seen
        addresses, actions = set[str](), set[str]()
        for action, subject, details in db.execute(_CHANGES, {"position": seen.position}):
            addresses.update([subject, details["was"]] if action == "table.renamed" else [subject])
            actions.add(action)
        if "table.erased" in actions:
            # An event's key may have named a person, and tantivy only marks what is deleted.
            return None
        # A purge lowers the sum, which could hide another stream's rise.
        cursor = _cursor_now(db, None if "table.purged" in actions else seen)
        for batch in in_batches(key for key, version in cursor.versions.items() if seen.versions.get(key) != version):
            addresses.update(db.scalars(select(tables.c.name).where(tables.c.id.in_(batch))))
        addresses.update(db.scalars(select(products.c.name).join(counts).where(counts.c.round > seen.round)))
        is_worth_saving = cursor.position // _LONG_LOG > seen.position // _LONG_LOG
        for batch in in_batches(_with_holders(db, addresses), _BATCH):
            is_worth_saving |= shelf.replace(batch, cards_of(db, self._registry, batch))
        if is_worth_saving:
            # If this is torn the index is rebuilt, and if it is behind some work is done again.
            self._cursor_file.write_bytes(msgspec.json.encode(cursor))
        return shelf, cursor


def _cursor_now(db: Connection, seen: _Cursor | None) -> _Cursor:
    position, last_round, total = db.execute(_MARKS).one()
    if seen and seen.total == total:
        versions = seen.versions
    else:
        versions = {key: version for key, version in db.execute(select(registries.c.table_id, registries.c.version))}  # noqa: C416
    return _Cursor(_FORMAT, position, db.scalar(_TIME_OF, {"position": position}), last_round, versions, int(total))


def _with_holders(db: Connection, addresses: Collection[str]) -> set[str]:
    """A product's card has the columns of its tables."""
    holding = select(products.c.name).join(assets)
    found = (db.scalars(holding.where(assets.c.table_name.in_(batch))) for batch in in_batches(addresses))
    return set(addresses).union(*found)
