"""The control store. Its audit log is also the commit-ordered log that caches catch up from."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, insert, select, update

from fondaco.core.clock import Clock
from fondaco.core.database import Database, Gauge
from fondaco.core.schema import audit, counters


@dataclass(frozen=True)
class Actor:
    """Who made a change: a principal, or the platform itself when `id` is None."""

    id: str | None
    name: str
    tenant_id: str


class Change(NamedTuple):
    action: str
    subject: str
    details: dict[str, Any]


def platform_in(tenant_id: str) -> Actor:
    return Actor(None, "fondaco", tenant_id)


_LOG_HEAD = select(counters.c.value).where(counters.c.name == "audit")
_ADVANCE_LOG = update(counters).where(counters.c.name == "audit")
_APPEND = insert(audit)


class Transaction:
    def __init__(self, connection: Connection, now: datetime, log_head: int = 0) -> None:
        self.db = connection
        self.now = now
        self.changes: list[Change] = []
        # Who made the first of them.
        self.actor: Actor | None = None
        self._log_head = log_head

    @property
    def recorded(self) -> int:
        return len(self.changes)

    def record(
        self,
        actor: Actor,
        action: str,
        subject: str,
        *,
        tenant_id: str | None = None,
        owner_id: str | None = None,
        **details: Any,
    ) -> None:
        """Audit a change. `tenant_id` and `owner_id` say whose it is, and so who may read the record."""
        self.changes.append(Change(action, subject, details))
        self.actor = self.actor or actor
        self.db.execute(
            _APPEND,
            {
                "position": self._log_head + self.recorded,
                "at": self.now,
                "tenant_id": tenant_id or actor.tenant_id,
                "actor_id": actor.id,
                "actor": actor.name,
                "action": action,
                "subject": subject,
                "owner_id": owner_id,
                "details": details,
            },
        )


class _Undo(Exception):
    pass


class Store:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self.clock = clock
        self.read = database.read
        self.snapshot = database.snapshot
        # They see a change whole, while other connections still see the store without it, and may refuse it.
        self.before_commit: list[Callable[[Transaction], None]] = []
        # They run once a change has committed, and its caller waits for them.
        self.after_change: list[Callable[[Sequence[Change]], None]] = []

    @contextmanager
    def transaction(self, within: Transaction | None = None) -> Iterator[Transaction]:
        """A change, or a part of the caller's change. Changes run one at a time, so checks made in one hold."""
        if within is not None:
            yield within
            return
        with self.database.write() as connection:
            head = connection.execute(_LOG_HEAD).scalar_one()
            tx = Transaction(connection, self.clock.now(), head)
            yield tx
            if tx.recorded:
                self.vet(tx)
                connection.execute(_ADVANCE_LOG, {"value": head + tx.recorded})
        for hook in self.after_change if tx.changes else ():
            hook(tx.changes)

    def vet(self, tx: Transaction) -> None:
        """Raises what committing would. Call it last in a change that is only tried."""
        for hook in self.before_commit:
            hook(tx)

    @contextmanager
    def rehearsal(self) -> Iterator[Transaction]:
        """A change that is seen only from within, and then undone."""
        with suppress(_Undo), self.transaction() as tx:
            yield tx
            raise _Undo


class Generation:
    """A number that rises whenever a control change may have outdated a cache."""

    def __init__(self, store: Store, unaffected_by: frozenset[str]) -> None:
        self.value = 0
        self._unaffected_by = unaffected_by
        self._lock = threading.Lock()
        # Ingest asks once for each group commit.
        self._head = Gauge(store.database, select(func.max(audit.c.position)))
        self._store = store
        self._seen = self._head.read()

    def catch_up(self) -> int:
        with self._lock:
            head = self._head.read()
            if head != self._seen:
                with self._store.read() as db:
                    actions = set(db.scalars(select(audit.c.action).where(audit.c.position > self._seen)))
                # The log is shorter after a failover to a replica that was behind.
                if head < self._seen or not actions <= self._unaffected_by:
                    self.value += 1
                self._seen = head
            return self.value

    def close(self) -> None:
        with self._lock:
            self._head.close()
