"""A node's hold on the runs that it carries out. Without it, a node commits nothing."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, exists, insert, select, tuple_, update

from fondaco.core.models import new_id
from fondaco.core.store import Actor, Store, Transaction
from fondaco.identity import principals
from fondaco.streams.inbox import Inbox
from fondaco.tables.schema import tables
from fondaco.tasks import changes, owners, runs
from fondaco.tasks.changes import Marks
from fondaco.tasks.owners import TaskRow
from fondaco.tasks.runs import RunRow
from fondaco.tasks.schema import runs as rows
from fondaco.tasks.schema import tasks, writes

MAX_DEPTH = 50
_IS_RUNNING = rows.c.state == "running"
_EARLIER = rows.alias()
IS_NEXT = runs.WAITING & ~exists().where(
    _EARLIER.c.task_id == rows.c.task_id,
    _EARLIER.c.number < rows.c.number,
    _EARLIER.c.state.in_(["queued", "running", "retrying"]),
)


@dataclass
class Attempt:
    """The task as it was when this began, and what has been done since."""

    lease_id: str
    task: TaskRow
    owner: Actor
    run: int
    started_at: datetime
    # What had changed in the tables that it watches.
    news: Marks
    has_committed: bool = False
    is_committing: bool = False
    rows: int | None = None
    warnings: list[str] = field(default_factory=list)
    published: Collection[tuple[str, int]] = ()
    renamed: set[str] = field(default_factory=set)


class Leases:
    def __init__(self, store: Store, inbox: Inbox, concurrency: int, lease_seconds: float) -> None:
        self._store = store
        self._inbox = inbox
        self._concurrency = concurrency
        self._lease = timedelta(seconds=lease_seconds)

    def renew(self, held: Collection[str]) -> set[str]:
        """Returns those that may go on. The runs of a node that has ceased to renew are ended here."""
        own, now = rows.c.lease_id.in_(held), self._store.clock.now()
        is_aging = own & (rows.c.lease_until < now + self._lease * 2 / 3)
        has_lapsed = _IS_RUNNING & ~own & (rows.c.lease_until < now)
        with self._store.read() as db:
            running = db.execute(select(rows.c.lease_id, rows.c.is_cancelling).where(_IS_RUNNING, own)).all()
            has_work = db.scalar(select(exists().where(_IS_RUNNING, is_aging | has_lapsed)))
        if has_work:
            with self._store.transaction() as tx:
                tx.db.execute(update(rows).where(_IS_RUNNING, own).values(lease_until=tx.now + self._lease))
                for run in tx.db.execute(select(rows).where(has_lapsed)).all():
                    runs.fail(tx, run, "interrupted", "The server that ran it stopped without warning.")
        return {run.lease_id for run in running if not run.is_cancelling}

    def claim(self, busy: Collection[Attempt]) -> list[Attempt]:
        """Longest due first, but a tenant gets at most half of the node."""
        due = select(rows, tasks.c.tenant_id).join(tasks).where(IS_NEXT, rows.c.due_at <= self._store.clock.now())
        with self._store.read() as db:
            if not self._chosen(db.execute(due).all(), busy):
                return []
        with self._store.transaction() as tx:
            return [self._begin(tx, run) for run in self._chosen(tx.db.execute(due).all(), busy)]

    def before_commit(self, attempt: Attempt) -> bool:
        """Whether it may commit. If so, the run is on record as one that may have."""
        with self._store.transaction() as tx:
            run = _held(tx.db, attempt)
            if run and not run.is_cancelling:
                runs.change(tx, run, may_have_committed=True, lease_until=tx.now + self._lease)
            return run is not None and not run.is_cancelling

    def succeed(self, attempt: Attempt) -> None:
        with self._store.transaction() as tx:
            if run := self._settle(tx, attempt):
                runs.end(tx, run, "succeeded", error_code=None, error=None)

    def fail(self, attempt: Attempt, code: str, error: str, can_retry: bool) -> None:
        with self._store.transaction() as tx:
            if run := self._settle(tx, attempt):
                runs.fail(tx, run, code, error, can_retry=can_retry)

    def give_up(self, attempt: Attempt) -> None:
        """It was cancelled, or the server is stopping, which costs it no attempt."""
        with self._store.transaction() as tx:
            run = self._settle(tx, attempt)
            if run and (run.is_cancelling or run.may_have_committed):
                runs.fail(tx, run, "interrupted", "The server stopped after part of it had committed.")
            elif run:
                runs.change(tx, run, state="retrying", attempts=run.attempts - 1, lease_id=None)

    def _chosen(self, due: Collection[RunRow], busy: Collection[Attempt]) -> list[RunRow]:
        taken, chosen = Counter(each.task.tenant_id for each in busy), []
        for run in sorted(due, key=lambda each: each.due_at):
            if taken.total() < self._concurrency and taken[run.tenant_id] < max(1, self._concurrency // 2):
                taken[run.tenant_id] += 1
                chosen.append(run)
        return chosen

    def _begin(self, tx: Transaction, run: RunRow) -> Attempt:
        task = owners.by_id(tx.db, run.task_id)
        # Before it reads anything, so that a change from here on causes another run.
        news = changes.changed(task.seen, marks := self._marks(tx, task))
        task = runs.change_task(tx, task.id, seen=marks, last_started_at=tx.now)
        lease = {"lease_id": new_id(), "lease_until": tx.now + self._lease, "started_at": run.started_at or tx.now}
        run = runs.change(tx, run, state="running", owner_id=task.owner_id, attempts=run.attempts + 1, **lease)
        owner = Actor(task.owner_id, principals.names_of(tx.db, [task.owner_id])[task.owner_id], task.tenant_id)
        return Attempt(run.lease_id, task, owner, run.number, tx.now, news)

    def _settle(self, tx: Transaction, attempt: Attempt) -> RunRow | None:
        """Records what it has done. None if the run is no longer this node's."""
        if (run := _held(tx.db, attempt)) is None:
            return None
        task, depth = owners.by_id(tx.db, run.task_id), run.depth
        if own := changes.made_by(attempt.published, attempt.renamed, task.seen, self._marks(tx, task)):
            runs.change_task(tx, task.id, seen=task.seen | own)
        if run.cause == "change":
            depth = _depth_of(tx.db, attempt.news) + 1
        if depth >= MAX_DEPTH:
            depth = 0
            runs.halt(tx, task, f"It is in a loop: tasks have set each other off {MAX_DEPTH} times in a row.")
        _note_writes(tx, attempt.published, depth)
        return runs.change(
            tx,
            run,
            depth=depth,
            may_have_committed=attempt.has_committed,
            rows=attempt.rows if attempt.has_committed or not attempt.rows else None,
            warnings=attempt.warnings,
        )

    def _marks(self, tx: Transaction, task: TaskRow) -> Marks:
        return changes.look(tx.db, task.owner_id, task.on_change, tx.now).marks(self._inbox)


def _held(db: Connection, attempt: Attempt) -> RunRow | None:
    return db.execute(select(rows).where(_IS_RUNNING, rows.c.lease_id == attempt.lease_id)).first()


def _depth_of(db: Connection, news: Marks) -> int:
    """0 if any of it came from outside."""
    written = tuple_(writes.c.table_id, writes.c.version).in_([tuple(mark) for mark in news.values()])
    depths = db.scalars(select(writes.c.depth).where(written)).all()
    return min(depths) if depths and len(depths) == len(news) else 0


def _note_writes(tx: Transaction, published: Collection[tuple[str, int]], depth: int) -> None:
    latest = dict(sorted(published))
    tx.db.execute(delete(writes).where(writes.c.table_id.in_(latest)))
    for table_id in tx.db.scalars(select(tables.c.id).where(tables.c.id.in_(latest))).all():
        tx.db.execute(insert(writes).values(table_id=table_id, version=latest[table_id], depth=depth))
