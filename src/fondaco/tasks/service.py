"""What callers do with tasks."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager

from sqlalchemy import Connection, delete, select

from fondaco.core.errors import NotFound
from fondaco.core.jobs import Job, Jobs
from fondaco.core.peers.alone import Peers
from fondaco.core.portions import Portion, read_portion
from fondaco.core.settings import Settings
from fondaco.core.store import Store, Transaction
from fondaco.core.window import Window
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.sql.scripts import Scripts, statements_in
from fondaco.streams.inbox import Inbox
from fondaco.tasks import defining, handover, owners, runs
from fondaco.tasks.leases import Leases
from fondaco.tasks.models import Task, TaskNameTaken, TaskRequest, TaskRun
from fondaco.tasks.owners import TaskRow
from fondaco.tasks.runner import Runner
from fondaco.tasks.runs import RunRow
from fondaco.tasks.scheduler import Scheduler
from fondaco.tasks.schema import runs as run_rows
from fondaco.tasks.schema import tasks


class Tasks:
    def __init__(self, store: Store, scripts: Scripts, inbox: Inbox, settings: Settings, peers: Peers) -> None:
        self.handovers = handover.Handovers(store)
        self._store = store
        self._inbox = inbox
        leases = Leases(store, inbox, settings.tasks.concurrency, settings.node.lease_seconds)
        self._runner = Runner(store, scripts, leases, settings.tasks, peers, lambda: self._job.wake.set())
        self.after_attempt = self._runner.after_attempt
        self._job: Job = Job("tasks", settings.tasks.poll_seconds, Scheduler(store, inbox, self._runner.wake).run)

    @asynccontextmanager
    async def running(self, jobs: Jobs) -> AsyncIterator[None]:
        jobs.start(self._job)
        serving = asyncio.create_task(self._runner.serve())
        try:
            yield
        finally:
            self._runner.stop()
            await serving

    def put(self, caller: Caller, name: str, request: TaskRequest, *, must_be_new: bool = False) -> Task:
        if request.sql is not None:
            statements_in(request.sql)
        with self._store.transaction() as tx:
            if must_be_new and owners.find(tx.db, caller, name):
                raise TaskNameTaken(f"The name {name.lower()!r} is not available for a task. Choose another.")
            return _described(tx.db, caller, [defining.put(tx, self._inbox, caller, name, request)])[0]

    def declare(self, tx: Transaction, caller: Caller, name: str, request: TaskRequest) -> str | None:
        """For a manifest, which may be applied before SQL has made the watched tables. Returns the task's problem."""
        problem: str | None = defining.put(tx, self._inbox, caller, name, request, tables_may_follow=True).problem
        return problem

    def set_paused(self, caller: Caller, name: str, paused: bool) -> Task:
        """Runs that are under way or queued go on."""
        with self._store.transaction() as tx:
            owners.controlled(tx.db, caller, name)
            task = defining.put(tx, self._inbox, caller, name, TaskRequest(paused=paused))
            return _described(tx.db, caller, [task])[0]

    def get(self, caller: Caller, name: str) -> Task:
        with self._store.snapshot() as db:
            return _described(db, caller, [owners.controlled(db, caller, name)])[0]

    def list(self, caller: Caller) -> Sequence[Task]:
        with self._store.snapshot() as db:
            return controlled_by(db, caller)

    def portion(self, caller: Caller, window: Window) -> Portion[Task]:
        with self._store.snapshot() as db:
            wanted = owners.in_tenant(caller).where(
                tasks.c.owner_id.in_(owners.spoken_for(db, caller)),
                window.finds(tasks.c.name),
            )
            return read_portion(db, wanted, window, lambda rows: _described(db, caller, rows))

    def possible_owners(self, caller: Caller) -> Sequence[str]:
        """The caller comes first."""
        with self._store.read() as db:
            names = principals.names_of(db, owners.spoken_for(db, caller) - {caller.id}).values()
        others = sorted(name for name in names if name.startswith(f"{caller.tenant}/"))
        return others if caller.is_external else [caller.name, *others]

    def delete(self, caller: Caller, name: str, within: Transaction | None = None) -> None:
        """With its history. An administrator may delete one that has no owner."""
        with self._store.transaction(within) as tx:
            task = owners.find(tx.db, caller, name)
            if not (task and caller.admin and handover.is_ownerless(tx.db, task)):
                task = owners.controlled(tx.db, caller, name)
            for child in runs.children(tx.db, task.id):
                runs.halt(tx, child, f"It ran after {task.name}, which has been deleted.")
            tx.db.execute(delete(tasks).filter_by(id=task.id))
            owners.record(tx, caller, "task.deleted", task)

    def run(self, caller: Caller, name: str) -> TaskRun:
        """A run that starts after this request and after any that is under way, even if the task is paused."""
        with self._store.transaction() as tx:
            task = owners.controlled(tx.db, caller, name)
            owners.require_startable(tx.db, caller, task)
            waiting = [each for each in runs.unfinished(tx.db, task.id) if each.state != "running"]
            hastened = [runs.change(tx, each, due_at=min(each.due_at, tx.now)) for each in waiting]
            run = hastened[-1] if hastened else runs.add(tx, task.id, "request")
            owners.record(tx, caller, "task.run_requested", task, run=run.number)
            (described,) = _described_runs(tx.db, owners.spoken_for(tx.db, caller), [run])
        self._runner.wake()
        return described

    def cancel(self, caller: Caller, name: str) -> int:
        """Ends the runs that are under way or waiting, and returns how many there were."""
        with self._store.transaction() as tx:
            task = owners.controlled(tx.db, caller, name)
            if count := runs.cancel(tx, task.id):
                owners.record(tx, caller, "task.cancelled", task, runs=count)
        self._runner.wake()
        return count

    def history(self, caller: Caller, name: str, limit: int, before: int | None = None) -> Sequence[TaskRun]:
        """Newest first."""
        with self._store.snapshot() as db:
            found = select(run_rows).filter_by(task_id=owners.controlled(db, caller, name).id)
            found = found if before is None else found.where(run_rows.c.number < before)
            newest = db.execute(found.order_by(run_rows.c.number.desc()).limit(limit)).all()
            return _described_runs(db, owners.spoken_for(db, caller), newest)

    async def wait(self, caller: Caller, name: str, number: int, seconds: float) -> TaskRun:
        """The run, once it has ended or the time is up. Any node may be running it."""
        deadline, pause = time.monotonic() + seconds, 0.02
        while True:
            found = await asyncio.to_thread(self.history, caller, name, 1, number + 1)
            if not found or found[0].number != number:
                raise NotFound(f"Task {name!r} has no run {number}. The last {runs.MAX_KEPT:,} are kept.")
            if found[0].ended_at or time.monotonic() >= deadline:
                return found[0]
            await asyncio.sleep(pause := min(pause * 1.5, 0.5))


def controlled_by(db: Connection, caller: Caller) -> Sequence[Task]:
    own = owners.in_tenant(caller).where(tasks.c.owner_id.in_(owners.spoken_for(db, caller)))
    return _described(db, caller, db.execute(own).all())


def _described(db: Connection, caller: Caller, found: Sequence[TaskRow]) -> Sequence[Task]:
    ids = (each for task in found for each in (task.owner_id, task.offered_to_id, task.changed_by_id) if each)
    names, own = principals.names_of(db, ids), owners.spoken_for(db, caller)

    def described(task: TaskRow) -> Task:
        last = db.execute(select(run_rows).filter_by(task_id=task.id, number=task.last_number)).all()
        return Task.of(
            task,
            owner=names[task.owner_id],
            offered_to=names.get(task.offered_to_id),
            changed_by=names[task.changed_by_id],
            after=list(defining.parents_of(db, task.id)),
            on_change=task.on_change or [],
            last_run=next(iter(_described_runs(db, own, last)), None),
        )

    return [described(task) for task in found]


def _described_runs(db: Connection, own: Collection[str], found: Sequence[RunRow]) -> Sequence[TaskRun]:
    """What a run has told of the data is for those whose rights it had, not for a later owner."""
    names = principals.names_of(db, (run.owner_id for run in found))
    withheld: dict[str, object] = {"error": None, "rows": None, "warnings": []}
    return [TaskRun.of(run, ran_as=names[run.owner_id], **({} if run.owner_id in own else withheld)) for run in found]
