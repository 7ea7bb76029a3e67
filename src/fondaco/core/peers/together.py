"""A node among others on one PostgreSQL. Its heartbeat keeps its row, on which all its leases hang.

Each statement here commits by itself, outside the control store's write lock, which a stalled node may hold.
"""

import hashlib
import threading
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

import structlog
from sqlalchemy import Connection, delete, func, insert, select, update
from sqlalchemy.exc import DBAPIError

from fondaco.core.clock import Clock
from fondaco.core.database import Database
from fondaco.core.errors import FondacoError
from fondaco.core.models import new_id
from fondaco.core.peers.alone import Answers, Peers
from fondaco.core.peers.errands import Errands
from fondaco.core.peers.leases import Leases
from fondaco.core.peers.models import Node
from fondaco.core.peers.schema import nodes
from fondaco.core.settings import NodeSettings
from fondaco.core.vault import Vault

log = structlog.get_logger()
_BEATS_IN_A_LEASE, _LONGEST_BEAT_SECONDS, _ERRAND_SECONDS = 6, 1.0, 0.1


class _Tenure(threading.Event):
    """It needs no heartbeat to end, so a node that wakes from a pause sees it set at once."""

    def __init__(self, peers: Peers, stopping: threading.Event) -> None:
        super().__init__()
        self.holder = new_id()
        self._peers, self._node_id, self._stopping = peers, peers.id, stopping

    def is_set(self) -> bool:
        if self._stopping.is_set() or self._peers.id != self._node_id or not self._peers.is_live():
            self.set()
        return super().is_set()

    def wait(self, timeout: float | None = None) -> bool:
        return self.is_set() or self._stopping.wait(timeout) or self.is_set()


class SharedPeers(Peers):
    def __init__(
        self, settings: NodeSettings, clock: Clock, database: Database, vault: Vault, directory_id: str
    ) -> None:
        follow_database(clock, database)
        super().__init__(settings, clock)
        self.review_seconds = min(settings.lease_seconds / _BEATS_IN_A_LEASE, _LONGEST_BEAT_SECONDS)
        self.leases = Leases(database)
        self._database = database
        self._directory_id = directory_id
        self._errands = Errands(database, vault, self._handlers)
        self._tenures: dict[str, _Tenure] = {}
        self._live_until = self._steady_since = self._beat_at = 0.0
        self._leaving = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True)

    def join(self) -> None:
        with self._database.read() as db:
            # The directory is locked, so its last process is dead, and nobody need wait for that one's lease.
            db.execute(delete(nodes).where(nodes.c.directory_id == self._directory_id))
            self._enter(db, self.id)
        self._beat()
        self._heart.start()

    def leave(self) -> None:
        self._leaving.set()
        if self._heart.is_alive():
            self._heart.join()
        self._errands.close()
        with suppress(DBAPIError, FondacoError), self._database.read() as db:
            db.execute(delete(nodes).where(nodes.c.id == self.id))

    def everyone(self) -> list[Node]:
        with self._database.read() as db:
            return [self.report(), *self._others(db).values()]

    def is_live(self) -> bool:
        return time.monotonic() < self._live_until

    def is_member(self, db: Connection, node_id: str) -> bool:
        # The lock keeps the row until the transaction ends, and lets heartbeats through.
        own = select(nodes.c.id).where(nodes.c.id == node_id).with_for_update(read=True, key_share=True)
        return db.execute(own).first() is not None

    def is_mine(self, key: str) -> bool:
        return self.is_live() and self._owner_of(key) == self.id

    def tenure(self, job: str, stopping: threading.Event) -> threading.Event | None:
        is_mine, held = self.is_mine(job), self._tenures.get(job)
        if held and (held.is_set() or not is_mine):
            self._tenures.pop(job).set()
            self.leases.release(held.holder)
        if is_mine and job not in self._tenures:
            wanted = _Tenure(self, stopping)
            if self.leases.try_take(f"job {job}", self.id, wanted.holder):
                self._tenures[job] = wanted
        return self._tenures.get(job)

    def pass_on(self, key: str, kind: str, body: Any) -> bool:
        owner = self._owner_of(key)
        return owner is not None and owner != self.id and bool(self._errands.send(kind, body, nodes.c.id == owner)[1])

    def ask(self, kind: str, body: Any, seconds: float) -> Answers:
        given, silent = self._errands.ask(kind, body, nodes.c.id != self.id, seconds)
        others = self.others
        return Answers(given, [others[each].name if each in others else each for each in silent])

    def _owner_of(self, key: str) -> str | None:
        """The highest hash wins, so a node that comes or goes moves only its own share."""
        able = [at for at, each in self.others.items() if "background" in each.roles and each.state == "serving"]
        if self.has("background") and not (self.is_draining and able):
            able.append(self.id)
        return max(able, key=lambda each: hashlib.blake2s(f"{each}{key}".encode()).digest(), default=None)

    def _keep_beating(self) -> None:
        is_failing = False
        while not self._leaving.wait(_ERRAND_SECONDS):
            try:
                if time.monotonic() >= self._beat_at + self.review_seconds:
                    self._beat()
                self._errands.take(self.id)
                is_failing = False
            except Exception:
                self._steady_since = time.monotonic()
                if not is_failing:
                    log.exception("no heartbeat reaches the database")
                is_failing = True

    def _beat(self) -> None:
        began, lease_seconds = time.monotonic(), self.settings.lease_seconds
        with self._database.read() as db:
            if not db.execute(update(nodes).where(nodes.c.id == self.id).values(self._renewed())).rowcount:
                log.warning("this node was silent for longer than its lease, and joins again")
                self._enter(db, new_id())
            if not self.is_live():
                self._steady_since = began
            # After an outage of the database, the others get time to come back before they are given up.
            if began - self._steady_since > lease_seconds / 2:
                lapsed = select(nodes.c.id).where(nodes.c.expires_at < func.now()).with_for_update(skip_locked=True)
                db.execute(delete(nodes).where(nodes.c.id.in_(lapsed)))
                self._errands.expire(db)
            self.others = self._others(db)
        self._beat_at, self._live_until = began, began + lease_seconds
        self.leases.release_again()
        follow_database(self._clock, self._database)

    def _enter(self, db: Connection, node_id: str) -> None:
        db.execute(insert(nodes).values(id=node_id, directory_id=self._directory_id, **self._renewed()))
        self.joined_at, self.id = self._clock.now(), node_id

    def _renewed(self) -> dict[str, Any]:
        expires_at = func.now() + timedelta(seconds=self.settings.lease_seconds)
        return {"report": self.report().model_dump(mode="json"), "expires_at": expires_at}

    def _others(self, db: Connection) -> dict[str, Node]:
        live = select(nodes.c.id, nodes.c.report).where(nodes.c.id != self.id, nodes.c.expires_at > func.now())
        return {row.id: Node.model_validate(row.report) for row in db.execute(live)}


def follow_database(clock: Clock, database: Database) -> None:
    """Nodes compare times with each other's, so all go by one clock."""
    with database.read() as db:
        clock.follow(lambda: db.execute(select(func.clock_timestamp())).scalar_one())
