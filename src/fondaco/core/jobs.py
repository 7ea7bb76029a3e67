"""Background work. Each job has a thread, and runs on whichever node holds its lease."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta

import structlog
from sqlalchemy import delete, insert, select

from fondaco.core.errors import StorageFailed
from fondaco.core.metrics import JOB_FAILURES
from fondaco.core.schema import leases
from fondaco.core.store import Store

log = structlog.get_logger()
LEASE_SECONDS = 30


@dataclass
class Job:
    """A lease only saves effort: a node can outlive it, so `run` must be safe beside another run."""

    name: str
    every_seconds: float
    run: Callable[[threading.Event], None]  # It is handed the event that announces shutdown.
    wake: threading.Event = field(default_factory=threading.Event)
    on_every_node: bool = False
    waits_first: bool = False


class Jobs:
    def __init__(self, store: Store, node_id: str) -> None:
        self._store = store
        self._node_id = node_id
        self._stopping = threading.Event()
        self._running: list[tuple[Job, threading.Thread]] = []

    def start(self, job: Job) -> None:
        thread = threading.Thread(target=self._repeat, args=(job,), name=job.name, daemon=True)
        self._running.append((job, thread))
        thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for job, _ in self._running:
            job.wake.set()
        for _, thread in self._running:
            thread.join()

    def take_lease(self, name: str) -> bool:
        with self._store.transaction() as tx:
            lease = tx.db.execute(select(leases).where(leases.c.name == name)).first()
            if lease and lease.holder != self._node_id and lease.expires_at > tx.now:
                return False
            expires_at = tx.now + timedelta(seconds=LEASE_SECONDS)
            tx.db.execute(delete(leases).where(leases.c.name == name))
            tx.db.execute(insert(leases).values(name=name, holder=self._node_id, expires_at=expires_at))
            return True

    def _repeat(self, job: Job) -> None:
        held, renew_at = False, 0.0
        job.wake.wait(job.every_seconds * job.waits_first)
        while not self._stopping.is_set():
            try:
                if time.monotonic() >= renew_at:
                    renew_at = time.monotonic() + LEASE_SECONDS / 3
                    held = job.on_every_node or self.take_lease(job.name)
            except StorageFailed:
                # On a full disk the holder carries on: upkeep is what frees space.
                log.warning("lease not renewed", job=job.name)
            try:
                if held:
                    job.run(self._stopping)
            except Exception:
                report_failure(job.name)
            job.wake.wait(job.every_seconds)
            job.wake.clear()


def report_failure(job: str, **context: str) -> None:
    JOB_FAILURES.labels(job).inc()
    log.exception("background work failed and will be tried again", job=job, **context)
