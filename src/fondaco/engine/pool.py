"""Worker processes, each lent to one query at a time."""

import asyncio
import itertools
import shutil
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fondaco.engine.errors import WorkerFailed
from fondaco.engine.models import Limits
from fondaco.engine.process import WorkerProcess
from fondaco.engine.serving import Loan
from fondaco.engine.session import Session

# The key, with the limits that a worker cannot change once it has them.
_Assignment = tuple[str, int, int, int]


@dataclass(frozen=True)
class _Rest:
    assignment: _Assignment
    expiry: asyncio.TimerHandle


class WorkerPool:
    """Keeps one unassigned worker warm, and up to `max_idle` used ones for `idle_seconds` each.

    `scratch` is emptied at the start and must be on the tables' file system: workers read hard links.
    """

    def __init__(self, scratch: Path, idle_seconds: float, max_idle: int = 8) -> None:
        # Set where tables' files are not on this machine.
        self.new_loan: Callable[[], Loan] | None = None
        # The names of the sessions in progress, which are those of their folders if they have any.
        self.sessions: set[str] = set()
        self._scratch = scratch.absolute()
        self._idle_seconds = idle_seconds
        self._max_idle = max_idle
        self._numbers = itertools.count()
        self._workers: set[WorkerProcess] = set()
        # The longest idle comes first.
        self._idle: dict[WorkerProcess, _Rest] = {}
        # None while the pool is not running.
        self._spare: asyncio.Task[WorkerProcess] | None = None
        self._chores: set[asyncio.Task[Any]] = set()

    @property
    def worker_count(self) -> int:
        """Busy, idle and spare workers together."""
        return len(self._workers)

    def spill_room_mb(self) -> int:
        """At most a tenth of the free disk, which the inbox needs too. A power of two, so that workers are reused."""
        return 1 << max((shutil.disk_usage(self._scratch).free // 10 >> 20).bit_length() - 1, 0)

    async def start(self) -> None:
        await asyncio.to_thread(shutil.rmtree, self._scratch, ignore_errors=True)
        await asyncio.to_thread(self._scratch.mkdir, mode=0o700, parents=True, exist_ok=True)
        self._spare = self._start_worker()
        await self._spare

    async def close(self) -> None:
        """Kill every worker, busy or not, and remove their files."""
        self._spare = None
        while self._workers or self._chores:
            for worker in list(self._workers):
                self._retire(worker)
            await asyncio.wait(self._chores)

    @asynccontextmanager
    async def session(self, key: str, limits: Limits) -> AsyncIterator[Session]:
        """Lend a worker that has served no other key. Leaving early stops the query at once."""
        assignment = (key, limits.memory_mb, limits.threads, limits.spill_mb)
        worker = self._take_idle(assignment) or await self._take_spare()
        scratch = self._scratch / f"query-{next(self._numbers)}"
        session = Session(worker, limits, scratch, self.new_loan)
        self.sessions.add(scratch.name)
        try:
            yield session
        finally:
            session.end()
            self.sessions.discard(scratch.name)
            self._release(worker, assignment)
            if session.used_scratch:
                removal = asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)
                await asyncio.shield(self._chore(removal))

    def _take_idle(self, assignment: _Assignment) -> WorkerProcess | None:
        # Taking the most recent lets the others expire after a burst.
        for worker, rest in reversed(list(self._idle.items())):
            if rest.assignment != assignment:
                continue
            if worker.reusable:
                self._idle.pop(worker).expiry.cancel()
                return worker
            self._retire(worker)
        return None

    async def _take_spare(self) -> WorkerProcess:
        # The spare may have died while it waited; the one after it is new.
        for _ in range(2):
            if self._spare is None:
                raise WorkerFailed("The server is shutting down. Try the query again.")
            starting, self._spare = self._spare, self._start_worker()
            try:
                worker = await asyncio.shield(starting)
            except asyncio.CancelledError:
                self._chore(self._retire_once_started(starting))
                raise
            except OSError:
                continue
            if worker.reusable:
                return worker
            self._retire(worker)
        raise WorkerFailed("No process could be started for the query. Try it again.")

    def _start_worker(self) -> asyncio.Task[WorkerProcess]:
        async def start() -> WorkerProcess:
            worker = await asyncio.to_thread(WorkerProcess, self._scratch / f"worker-{next(self._numbers)}")
            self._workers.add(worker)
            return worker

        return self._chore(start())

    def _release(self, worker: WorkerProcess, assignment: _Assignment) -> None:
        if not worker.reusable:
            self._retire(worker)
            return
        expiry = asyncio.get_running_loop().call_later(self._idle_seconds, self._retire, worker)
        self._idle[worker] = _Rest(assignment, expiry)
        if len(self._idle) > self._max_idle:
            self._retire(next(iter(self._idle)))

    def _retire(self, worker: WorkerProcess) -> None:
        if rest := self._idle.pop(worker, None):
            rest.expiry.cancel()
        if worker in self._workers:
            self._workers.remove(worker)
            worker.kill()
            self._chore(asyncio.to_thread(worker.reap))

    async def _retire_once_started(self, starting: asyncio.Task[WorkerProcess]) -> None:
        self._retire(await starting)

    def _chore(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        return task
