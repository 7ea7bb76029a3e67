"""Background work. Each job has a thread on every node, and runs on the one that holds its lease."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import structlog

from fondaco.core.metrics import JOB_FAILURES
from fondaco.core.peers.alone import Peers

log = structlog.get_logger()


@dataclass
class Job:
    """A lease only saves effort: a node can outlive it, so `run` must be safe beside another run."""

    name: str
    every_seconds: float
    # It is handed an event that is set at shutdown, and when the lease is lost.
    run: Callable[[threading.Event], None]
    # It may be set on any node.
    wake: threading.Event = field(default_factory=threading.Event)
    # Whatever its roles, and with no lease: the job tends what is the node's own, or its share of the tables.
    on_every_node: bool = False
    waits_first: bool = False


class Jobs:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._stopping = threading.Event()
        self._running: dict[str, tuple[Job, threading.Thread]] = {}
        peers.on("wake", self._wake)

    def start(self, job: Job) -> None:
        thread = threading.Thread(target=self._repeat, args=(job,), name=job.name, daemon=True)
        self._running[job.name] = (job, thread)
        thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for job, _ in self._running.values():
            job.wake.set()
        for _, thread in self._running.values():
            thread.join()

    def _wake(self, name: str) -> None:
        if name in self._running and self._peers.is_mine(name):
            self._running[name][0].wake.set()

    def _repeat(self, job: Job) -> None:
        pause = job.every_seconds * job.waits_first
        due_at = time.monotonic() + pause
        while True:
            if is_woken := job.wake.wait(pause if job.on_every_node else min(pause, self._peers.review_seconds)):
                job.wake.clear()
                due_at = 0
            if self._stopping.is_set():
                return
            pause = job.every_seconds
            if not (tenure := self._tenure(job, is_woken)):
                continue
            if time.monotonic() >= due_at:
                try:
                    job.run(tenure)
                except Exception:
                    report_failure(job.name)
                due_at = time.monotonic() + job.every_seconds
            pause = due_at - time.monotonic()

    def _tenure(self, job: Job, is_woken: bool) -> threading.Event | None:
        if job.on_every_node:
            return self._stopping
        try:
            if is_woken:
                self._peers.pass_on(job.name, "wake", job.name)
            return self._peers.tenure(job.name, self._stopping)
        except Exception:
            report_failure(job.name)
            return None


def report_failure(job: str, **context: str) -> None:
    JOB_FAILURES.labels(job).inc()
    log.exception("background work failed and will be tried again", job=job, **context)
