"""Keeps the governed copies: one Parquet file each, within a bound, for as long as one may be read."""

import os
import threading
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import pyarrow as pa
from sqlalchemy import ColumnElement, Connection, delete, exists, false, func, insert, select, update

from fondaco.core.errors import FondacoError
from fondaco.core.settings import MB, SharingSettings
from fondaco.core.store import Store
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.sharing.digests import leave_of
from fondaco.sharing.models import NoRoomForCopy
from fondaco.sharing.schema import share_copies, share_versions
from fondaco.tables.storage import Storage

_FOLDER = "shared"
# For which the newest copy outlasts its links, in case its reader comes again.
_KEPT = timedelta(days=1)
_copies = share_copies.c


@dataclass(frozen=True)
class Copy:
    id: str
    reader_id: str
    payer_tenant_id: str
    address: str
    table_name: str
    policy: str
    state: str
    row_limit: int | None
    source_ids: list[str]
    agreement_ids: list[str]
    version: int
    delta_schema: str
    row_count: int
    size: int
    linked_until: datetime

    @property
    def key(self) -> str:
        return f"{_FOLDER}/{self.id}.parquet"


class Copies:
    def __init__(self, store: Store, storage: Storage, settings: SharingSettings) -> None:
        self._store = store
        self._storage = storage
        self._settings = settings

    def version_of(self, reader: Caller, address: str, state: str) -> int:
        this = (share_versions.c.reader_id == reader.id, share_versions.c.address == address)
        with self._store.read() as db:
            last = db.execute(select(share_versions).where(*this)).first()
        if last and last.state == state:
            return int(last.version)
        with self._store.transaction() as tx:
            last = tx.db.execute(delete(share_versions).where(*this).returning(share_versions)).first()
            version = int(last.version + (last.state != state)) if last else 0
            values = {"reader_id": reader.id, "address": address, "state": state, "version": version}
            tx.db.execute(insert(share_versions).values(values))
            return version

    def find(self, reader: Caller, address: str, state: str, row_limit: int | None) -> Copy | None:
        is_enough = _copies.row_limit.is_(None) | (false() if row_limit is None else _copies.row_limit >= row_limit)
        same = (_copies.reader_id == reader.id, _copies.address == address, _copies.state == state)
        with self._store.read() as db:
            found = _where(db, *same, is_enough)
        return next(filter(None, (self.hold(each) for each in found if self._storage.exists(each.key))), None)

    def hold(self, copy: Copy) -> Copy | None:
        """For a new link. None if it has just been removed."""
        with self._store.transaction() as tx:
            until = self.end_of_new_link()
            is_there = tx.db.execute(update(share_copies).filter_by(id=copy.id).values(linked_until=until)).rowcount
        return replace(copy, linked_until=until) if is_there else None

    def end_of_new_link(self) -> datetime:
        return self._store.clock.now() + timedelta(seconds=self._settings.link_seconds)

    def readable(self, copy_id: str) -> tuple[Copy, Caller] | None:
        """With its reader, if the door would still give it to them."""
        with self._store.snapshot() as db:
            for copy in _where(db, _copies.id == copy_id):
                if reader := principals.as_caller(db, copy.reader_id):
                    reader = replace(reader, at=self._store.clock.now())
                    return (copy, reader) if _policy(db, reader, copy) == copy.policy else None
        return None

    def open(self, copy: Copy) -> pa.NativeFile:
        return self._storage.open(copy.key)

    def room(self, reader: Caller, address: str, version: int) -> int:
        """In bytes, for a copy of this version, were all that give way to it removed."""
        payer_id = reader.payer.tenant_id
        with self._store.read() as db:
            return self._room(db, payer_id, ~_gives_way(payer_id, reader.id, address, version, self._store.clock.now()))

    def add(self, copy: Copy, draft: Path) -> None:
        """The row comes before the file and goes after it, so that no file is ever out of erasure's sight."""
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        with self._store.transaction() as tx:
            gives_way = _gives_way(copy.payer_tenant_id, copy.reader_id, copy.address, copy.version, tx.now)
            require_room(copy.size, self._room(tx.db, copy.payer_tenant_id, ~gives_way))
            spare = _where(tx.db, gives_way)
            spare.sort(key=lambda each: (each.linked_until > tx.now, each.payer_tenant_id != copy.payer_tenant_id))
            while spare and self._room(tx.db, copy.payer_tenant_id) < copy.size:
                self._remove(tx.db, [spare.pop(0)])
            tx.db.execute(insert(share_copies).values(asdict(copy)))
        self._storage.take(str(draft), copy.key)
        with self._store.read() as db:
            if not _where(db, _copies.id == copy.id):
                # It was removed during the upload.
                self._storage.delete(copy.key)

    def tidy(self, _stopping: threading.Event | None = None) -> None:
        with self._store.read() as db:
            found = _where(db)
            states = {(row.reader_id, row.address): row.state for row in db.execute(select(share_versions))}
        now = self._store.clock.now()
        for copy in found:
            is_newest = states.get((copy.reader_id, copy.address)) == copy.state
            if copy.linked_until + _KEPT * is_newest <= now or not self.readable(copy.id):
                with self._store.transaction() as tx:
                    unchanged = (_copies.id == copy.id, _copies.linked_until == copy.linked_until)
                    self._remove(tx.db, _where(tx.db, *unchanged))

    def erase(self, table_ids: Collection[str]) -> None:
        """Whatever links there are. A table that has been dropped has no id to be named by, so tidying finds its."""
        self.tidy()
        with self._store.transaction() as tx:
            self._remove(tx.db, [each for each in _where(tx.db) if not set(each.source_ids).isdisjoint(table_ids)])

    def _room(self, db: Connection, payer_tenant_id: str, *counted: ColumnElement[bool]) -> int:
        used = select(func.coalesce(func.sum(_copies.size), 0)).where(*counted)
        own, everyone = (
            db.execute(each).scalar_one() for each in (used.where(_copies.payer_tenant_id == payer_tenant_id), used)
        )
        return int(min(self._settings.tenant_copies_mb * MB - own, self._settings.copies_mb * MB - everyone))

    def _remove(self, db: Connection, copies: Iterable[Copy]) -> None:
        for copy in copies:
            self._storage.delete(copy.key)
            db.execute(delete(share_copies).filter_by(id=copy.id))


def require_room(size: int, room: int) -> None:
    if size > room:
        raise NoRoomForCopy(
            f"This table's copy needs more than the {max(room, 0) / MB:,.1f} MB that are free for it. "
            "Try again when earlier links have expired, read it by SQL, or ask the operator for more room."
        )


def _gives_way(payer_id: str, reader_id: str, address: str, version: int, now: datetime) -> ColumnElement[bool]:
    """To a new copy: one with no live link, or one of the same payer whose reader has asked for a later version."""
    later = share_copies.alias().c
    is_replaced = exists().where(
        later.reader_id == _copies.reader_id, later.address == _copies.address, later.version > _copies.version
    )
    is_being_replaced = (_copies.reader_id == reader_id) & (_copies.address == address) & (_copies.version < version)
    return (_copies.linked_until <= now) | (_copies.payer_tenant_id == payer_id) & (is_replaced | is_being_replaced)


def _where(db: Connection, *conditions: ColumnElement[bool]) -> list[Copy]:
    return [Copy(*row) for row in db.execute(select(share_copies).where(*conditions).order_by(_copies.linked_until))]


def _policy(db: Connection, reader: Caller, copy: Copy) -> str | None:
    try:
        return leave_of(db, reader, copy.table_name).digest
    except FondacoError as error:
        if error.status >= 500:
            raise
        return None
