"""What a transaction has done so far. Others see none of it until one commit of the control store publishes it all."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from fondaco.access import rights
from fondaco.core.errors import AccessDenied, FondacoError, InvalidRequest
from fondaco.core.store import Store, Transaction
from fondaco.identity.models import Caller
from fondaco.sql.locks import Locks
from fondaco.tables import catalog, heads
from fondaco.tables.expiry import MAX_QUERY_TIME
from fondaco.tables.heads import Head, WriteConflict
from fondaco.tables.models import Table
from fondaco.tables.row_files import RowFile, RowFiles
from fondaco.tables.schema import tables

# A change of names, grants or comments, with its checks. It is made anew each time the transaction looks or commits.
Step = Callable[[Transaction, Caller], object]
MAX_STEPS = 1000
_GIVEN_UP = "The server stalled and lost its locks, so nothing was written. Try again."


@dataclass(frozen=True)
class Draft:
    table: Table
    base: Head
    head: Head
    operation: str


class SqlTransaction:
    def __init__(self, store: Store, files: RowFiles, locks: Locks) -> None:
        self.steps: list[Step] = []
        # By table id.
        self.drafts: dict[str, Draft] = {}
        self.taken: list[RowFile] = []
        self._store = store
        self._files = files
        self._locks = locks
        self._locked: set[str] = set()
        self._read_versions: dict[str, int] = {}
        self._savepoints: list[tuple[str, int, dict[str, Draft]]] = []
        self._deadline = float("inf")
        # This node's, when the transaction first locked a table.
        self._node_id: str | None = None

    @property
    def has_changes(self) -> bool:
        return bool(self.steps or self.drafts or self._locked)

    @property
    def has_savepoints(self) -> bool:
        return bool(self._savepoints)

    async def lock(self, name: str) -> None:
        self._deadline = min(self._deadline, time.monotonic() + MAX_QUERY_TIME.total_seconds())
        self._locked.add(name)
        self._node_id = self._node_id or self._locks.peers.id
        await self._locks.acquire(name, self)

    def note_read(self, versions: Mapping[str, int]) -> None:
        """The first reading of a table counts, since anything later may rest on it."""
        self._read_versions = {**versions, **self._read_versions}

    def require_unchanged(self, table: Table, head: Head) -> None:
        if self._read_versions.get(table.id, head.version) != head.version:
            raise WriteConflict(
                f"{table.name!r} has changed since this transaction read it, so an update could be lost. Try again."
            )

    def add_step(self, step: Step) -> None:
        if len(self.steps) >= MAX_STEPS:
            raise InvalidRequest(f"A transaction may make {MAX_STEPS:,} changes to names, grants and comments.")
        self.steps.append(step)

    def draft(self, table: Table, found: Head, head: Head, operation: str) -> None:
        """`found` is what the statement began from."""
        earlier = self.drafts.get(table.id)
        if earlier and earlier.operation != operation:
            operation = earlier.operation if earlier.base.version < 0 else "transaction"
        self.drafts[table.id] = Draft(table, earlier.base if earlier else found, head, operation)

    @contextmanager
    def control(self, caller: Caller) -> Iterator[Connection]:
        """The control store as this transaction sees it."""
        if not self.steps:
            with self._store.snapshot() as db:
                yield db
            return
        with self._store.rehearsal() as tx:
            for step in self.steps:
                step(tx, caller)
            yield tx.db

    def save(self, name: str) -> None:
        if len(self._savepoints) >= MAX_STEPS:
            raise InvalidRequest(f"A transaction may hold {MAX_STEPS:,} savepoints.")
        self._savepoints.append((name, len(self.steps), dict(self.drafts)))

    def go_back(self, name: str) -> None:
        del self._savepoints[self._place_of(name) + 1 :]
        _, steps, drafts = self._savepoints[-1]
        self.steps, self.drafts = self.steps[:steps], dict(drafts)

    def forget(self, name: str) -> None:
        del self._savepoints[self._place_of(name) :]

    def commit(self, caller: Caller) -> None:
        if time.monotonic() > self._deadline:
            raise WriteConflict("The transaction has been writing for over an hour, and is rolled back.")
        # Before its files enter the table: an erasure may have passed them over, or deleted them.
        if self._node_id not in (None, self._locks.peers.id):
            raise WriteConflict(_GIVEN_UP)
        # Delta first: what it holds counts for nothing until it is published.
        written = {key: each for key, each in self.drafts.items() if each.head.files is not None}
        try:
            versions = {
                key: self._files.commit(key, each.head.files or (), each.head.definition)
                for key, each in written.items()
            }
            with self._store.transaction() as tx:
                # Others have not waited for a node that they gave up: no writer for its locks, no erasure for its rows.
                if self._node_id and not self._locks.peers.is_member(tx.db, self._node_id):
                    raise WriteConflict(_GIVEN_UP)
                self._make(tx, caller, versions)
        except FondacoError:
            for draft in written.values():
                # If this fails too, the next write or upkeep does it.
                with suppress(Exception):
                    self._undo(draft.table)
            raise

    def rehearse_commit(self, caller: Caller) -> None:
        """Raises what a commit would be refused with, and changes nothing."""
        with self._store.rehearsal() as tx:
            self._make(tx, caller, {})
            self._store.vet(tx)

    def end(self) -> None:
        for name in self._locked:
            self._locks.release(name, self)
        for file in self.taken:
            self._files.discard(file)

    def _make(self, tx: Transaction, caller: Caller, delta_versions: Mapping[str, int]) -> None:
        for step in self.steps:
            step(tx, caller)
        for key, draft in self.drafts.items():
            self._publish(tx, caller, draft, delta_versions.get(key, draft.base.delta_version))

    def _publish(self, tx: Transaction, caller: Caller, draft: Draft, delta_version: int) -> None:
        (table,) = catalog.where(tx.db, tables.c.id == draft.table.id)
        # It may have been handed over by this very transaction.
        if not any("write" in rights.rights_on(tx.db, caller, each) for each in (table, draft.table)):
            raise AccessDenied(f"You may no longer write to {table.name!r}, so the transaction is rolled back.")
        heads.publish(tx, table.id, draft.base, draft.head.definition, delta_version, draft.operation)
        if draft.base.version >= 0 and draft.operation and not table.is_temporary:
            catalog.record(
                tx, caller, "table.written", table, operation=draft.operation, version=draft.base.version + 1
            )

    def _undo(self, table: Table) -> None:
        """Gives Delta the published files; anew if a writer has published others while this node was paused."""
        restored = None
        while True:
            # Under the write lock, so that a commit whose answer was lost has ended, one way or the other.
            with self._store.transaction() as tx:
                head = heads.heads_of(tx.db, [table.id]).get(table.id)
            if head is None:
                self._files.delete_all(table.id)
            if head is None or head == restored:
                return
            self._files.commit(table.id, self._files.at(table.id, head.delta_version), head.definition)
            restored = head

    def _place_of(self, name: str) -> int:
        places = [at for at, savepoint in enumerate(self._savepoints) if savepoint[0] == name]
        if not places:
            raise InvalidRequest(f"There is no savepoint {name[:100]!r}.")
        return places[-1]
