"""Keeps the tables that SQL writes in shape: few files, in the order of their clustering key, and no stale ones."""

import asyncio
import hashlib
import threading
import time
from collections.abc import Sequence
from concurrent import futures
from datetime import timedelta
from itertools import chain
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from fondaco.core.jobs import report_failure
from fondaco.core.pace import spread
from fondaco.core.peers.alone import Peers
from fondaco.core.schema import audit
from fondaco.core.settings import MB
from fondaco.governed.workspace import Workspace
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.sql.locks import LockTimeout
from fondaco.sql.models import DEFAULT_WAREHOUSE, WarehouseBusy
from fondaco.sql.writes.clustering import masked_columns, shuffled, sorting_plan
from fondaco.sql.writes.evaluating import store
from fondaco.sql.writes.writing import Found, Machinery, Writing
from fondaco.tables import catalog, expiry, heads
from fondaco.tables.delta import Delta
from fondaco.tables.models import Table
from fondaco.tables.row_files import PENDING, RowFile, dataset_of
from fondaco.tables.schema import tables

# A session that outlives this loses them; one that was killed leaves none behind.
TEMPORARY_LIFETIME = timedelta(days=1)
_QUIET_ROUNDS = 2
_MANY_FILES = 16
ROUND_FILES = 32
_SORTED = "-by"


class Order(NamedTuple):
    # The places of the columns.
    key: list[int]
    # Rows that the key does not tell apart lose their order, which may be that of a column now masked.
    is_shuffled: bool

    @property
    def tag(self) -> str:
        digest = hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:8]
        return _SORTED + digest if self.key or self.is_shuffled else ""


class TableUpkeep:
    def __init__(self, machinery: Machinery, delta: Delta, peers: Peers) -> None:
        # The loop that the workers belong to, once it runs.
        self.loop: asyncio.AbstractEventLoop | None = None
        self._machinery = machinery
        self._store = machinery.store
        self._delta = delta
        self._peers = peers
        # Only hints: the sweep reaches every table in any case.
        self._written: dict[str, float] = {}
        self._swept: set[str] = set()
        self._audited: int | None = None
        peers.on("table written", self._note)

    def note_write(self, table: Table) -> None:
        if table.kind == "table" and not table.is_temporary:
            self._note(table.id)

    def note_sweep(self, table: Table) -> None:
        if table.kind != "stream":
            self._swept.add(table.id)

    def run(self, stopping: threading.Event) -> None:
        assert self.loop is not None
        self._note_masks()
        own = [table_id for table_id in [*self._written] if self._keeps(table_id)]
        pause = self._machinery.settings.tables.upkeep_seconds
        quiet_since = time.monotonic() - _QUIET_ROUNDS * pause
        for table_id in chain(own, spread([*self._swept], pause, stopping)):
            written_at, is_swept = self._written.get(table_id, 0), table_id in self._swept
            work = asyncio.run_coroutine_threadsafe(self._tend(table_id, written_at < quiet_since, is_swept), self.loop)
            while not futures.wait([work], 0.1).done:
                if stopping.is_set():
                    work.cancel()
                    return
            self._swept.discard(table_id)
            try:
                is_done = not work.result()
            except (LockTimeout, WarehouseBusy):
                continue
            except Exception:
                is_done = True
                report_failure("upkeep", table=table_id)
            if not is_done:
                self._written.setdefault(table_id, 0)
            elif written_at < quiet_since and self._written.get(table_id) == written_at:
                del self._written[table_id]
        if self._peers.is_mine(PENDING):
            self._machinery.files.discard_abandoned()

    def _note(self, table_id: str) -> None:
        self._written[table_id] = time.monotonic()

    def _keeps(self, table_id: str) -> bool:
        """If the table falls to another node, that one gets the hint."""
        if self._peers.pass_on(table_id, "table written", table_id):
            del self._written[table_id]
            return False
        return self._peers.is_mine(table_id)

    def _note_masks(self) -> None:
        """A mask also reaches the tables that are derived from its own, so all that have a key are looked at."""
        with self._store.snapshot() as db:
            last = db.scalar(select(func.max(audit.c.position))) or 0
            since = audit.c.position > (last if self._audited is None else self._audited)
            if names := set(db.scalars(select(audit.c.subject).where(since, audit.c.action == "masks.changed"))):
                for table in catalog.where(db, tables.c.kind == "table", catalog.LIVE):
                    if table.name in names or heads.head_of(db, table).definition.cluster_by:
                        self._written.setdefault(table.id, 0)
        self._audited = last

    async def _tend(self, table_id: str, is_quiet: bool, is_swept: bool) -> bool:
        """Whether it rewrote files, so that there may be more to do."""
        machinery = self._machinery
        if (state := await asyncio.to_thread(self._state, table_id, is_swept)) is None:
            return False
        found, owner, order = state
        transaction = machinery.new_transaction()
        writing = Writing(machinery, owner, transaction, Workspace, None, DEFAULT_WAREHOUSE, "UTC", {})
        chosen = choose(
            await asyncio.to_thread(writing.files_of, found),
            int(machinery.settings.tables.target_file_mb * MB),
            order.tag,
            is_quiet,
        )
        try:
            # Writers are held up only for the commit. If one has replaced these files by then, the work is dropped.
            new = await self._merged(writing, found, chosen, order) if chosen else []
            if chosen or is_swept:
                await transaction.lock(found.table.name)
                await asyncio.to_thread(self._commit, found, chosen, new)
        finally:
            transaction.end()
        if is_swept:
            await asyncio.to_thread(expiry.vacuum, self._delta, dataset_of(table_id), found.table.history, ())
        return bool(chosen)

    def _state(self, table_id: str, is_swept: bool) -> tuple[Found, Caller, Order] | None:
        """The table, its owner, and the order that its rows should have; None if it needs no more."""
        with self._store.snapshot() as db:
            table = next(iter(catalog.where(db, tables.c.id == table_id, catalog.LIVE)), None)
            is_tended = table and table.kind == "table" and not table.is_temporary
            state = self._described(db, table) if table and is_tended else None
        if table and is_swept:
            with self._store.transaction() as tx:
                heads.forget_old(tx, table)
                if table.is_temporary and table.created_at + TEMPORARY_LIFETIME < tx.now:
                    catalog.change(tx, table, dropped_at=tx.now)
        return state

    def _described(self, db: Connection, table: Table) -> tuple[Found, Caller, Order]:
        head, owner = heads.head_of(db, table), principals.by_id(db, table.owner_id)
        assert owner is not None
        definition, names = head.definition, [column.name for column in head.definition.columns]
        was_sorted = any(_SORTED in file.name for file in self._machinery.files.at(table.id, head.delta_version))
        masked = masked_columns(db, table, definition) if definition.cluster_by or was_sorted else set()
        key = [names.index(name) for name in definition.cluster_by if name not in masked]
        return Found(table, head), principals.imagined(db, owner, self._store.clock.now()), Order(key, bool(masked))

    async def _merged(self, writing: Writing, found: Found, files: Sequence[RowFile], order: Order) -> list[RowFile]:
        queries = self._machinery.queries
        async with queries.running(writing.caller, "-- upkeep", DEFAULT_WAREHOUSE, refreshes=False) as run:
            plan, relations = sorting_plan(writing, found, files, order.key), None
            if order.is_shuffled:
                relations, plan = await shuffled(run, plan)
            return (await store(writing, run, relations, plan, (), order.tag))[0]

    def _commit(self, found: Found, old: Sequence[RowFile], new: Sequence[RowFile]) -> None:
        """With no change, this rolls back a version that was never published, before vacuum could go by it."""
        table, files = found.table, self._machinery.files
        with self._store.read() as db:
            head = heads.head_of(db, table)
        present = files.at(table.id, head.delta_version)
        shapes = ([(column.name, column.type) for column in each.definition.columns] for each in (head, found.head))
        if set(old) <= set(present) and next(shapes) == next(shapes):
            present = [*(file for file in present if file not in old), *new]
        self._delta.keep_history(self._delta.snapshot(dataset_of(table.id)), table.history)
        if (version := files.commit(table.id, present, head.definition)) != head.delta_version:
            with self._store.transaction() as tx:
                heads.publish(tx, table.id, head, head.definition, version, "")


def choose(files: Sequence[RowFile], target_bytes: int, tag: str, is_quiet: bool) -> list[RowFile]:
    """The files to rewrite together. Those that are in the clustering key's order end in `tag`."""
    unordered = [file for file in files if tag and not file.name.endswith(f"{tag}.parquet")]
    small = sorted((file for file in files if file.size < target_bytes // 2), key=lambda file: file.size)
    # A larger file joins only when the smaller ones weigh a good part of it, which bounds how often it is rewritten.
    while len(small) > 1 and small[-1].size > max(4 * sum(file.size for file in small[:-1]), MB):
        small.pop()
    if is_quiet and unordered:
        chosen = {*unordered[:ROUND_FILES], *small[: ROUND_FILES * _MANY_FILES]}
    else:
        chosen = set(small[: ROUND_FILES * _MANY_FILES] if len(small) >= (2 if is_quiet else _MANY_FILES) else ())
    return [file for file in files if file in chosen]
