"""The backups that the server makes to the configured place: on a schedule, and when the operator asks."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from fondaco.backups import facts, upgrades
from fondaco.backups.manifest import new_backup_id
from fondaco.backups.models import Backup, Installation
from fondaco.backups.place import Place
from fondaco.backups.pruning import prune
from fondaco.backups.schema import runs
from fondaco.backups.taking import Taking
from fondaco.core.errors import Conflict, FondacoError, InvalidRequest, NotFound
from fondaco.core.jobs import Job, report_failure
from fondaco.core.metrics import LAST_BACKUP
from fondaco.core.notifications.posting import notify
from fondaco.core.settings import Settings
from fondaco.core.store import Store, Transaction
from fondaco.identity.models import Caller
from fondaco.identity.schema import principals
from fondaco.tasks import cron

_KEPT_RUNS = 20
_SIGN_OF_LIFE_SECONDS = 30
_LOST_AFTER = timedelta(minutes=10)
_IS_OPEN = runs.c.state.in_(("queued", "running"))
RunRow = Row[*tuple[Any, ...]]


class _Stopping(Exception):
    pass


def schedule_of(settings: Settings) -> str | None:
    try:
        return settings.backups.schedule and cron.checked_schedule(settings.backups.schedule)
    except ValueError as error:
        raise InvalidRequest(f"FONDACO_BACKUPS__SCHEDULE: {error}.") from None


def last_success(db: Connection) -> RunRow | None:
    return db.execute(select(runs).filter_by(state="done").order_by(runs.c.seen_at.desc()).limit(1)).first()


class Backups:
    def __init__(self, store: Store, installation: Installation, settings: Settings) -> None:
        self._job = Job("backup", 5, self.run)
        self.jobs = [self._job] if settings.backups.destination else []
        self._store = store
        self._installation = installation
        self._settings = settings
        self._schedule = schedule_of(settings)
        self._started_at = store.clock.now()

    def start(self, caller: Caller) -> Backup:
        """Asking again before it has begun gives the same one."""
        self._require(caller)
        with self._store.transaction() as tx:
            run = tx.db.execute(select(runs).filter_by(state="queued")).first() or _queue(tx)
            tx.record(caller, "backup.requested", run.id)
        self._job.wake.set()
        return _shown(run)

    def list(self, caller: Caller) -> Sequence[Backup]:
        """Newest first: those that the place holds, whoever made them, and the latest that it does not."""
        self._require(caller)
        with self._store.read() as db:
            found = {run.id: _shown(run) for run in db.execute(select(runs).where(runs.c.state != "done"))}
        ended = facts.erasures_in(self._store.database).ended
        with suppress(NotFound):
            found |= {each.id: each.shown(ended) for each in self._place(create=False).manifests()}
        return sorted(found.values(), key=lambda each: each.at, reverse=True)

    def run(self, stopping: threading.Event) -> None:
        with self._store.read() as db:
            has_work, last = db.execute(select(runs).where(_IS_OPEN)).first() or self._is_due(db), last_success(db)
        LAST_BACKUP.set(last.seen_at.timestamp() if last else 0)
        if has_work and (backup_id := self._claim()):
            try:
                self._make(backup_id, stopping)
                self._save(backup_id, "done")
                LAST_BACKUP.set(self._store.clock.now().timestamp())
            except _Stopping:
                self._save(backup_id, "queued")
            except Exception as error:
                report_failure("backup", backup=backup_id)
                is_told = isinstance(error, FondacoError | OSError)
                with self._store.transaction() as tx:
                    _fail(tx, backup_id, str(error) if is_told else "The server's log has the cause.")

    def expire_upgrade_copy(self) -> None:
        history = timedelta(days=self._settings.tables.history_days)
        upgrades.expire_copy(self._installation.storage, self._store.clock.now(), history)

    def _claim(self) -> str | None:
        """A lease can be outlived, so the row decides which node makes it."""
        with self._store.transaction() as tx:
            if running := tx.db.execute(select(runs).filter_by(state="running")).first():
                if running.seen_at > tx.now - _LOST_AFTER:
                    return None
                _fail(tx, running.id, "The server that made it stopped without warning.")
            run = tx.db.execute(select(runs).filter_by(state="queued")).first()
            if run := run or (_queue(tx) if self._is_due(tx.db) else None):
                tx.db.execute(update(runs).filter_by(id=run.id).values(state="running", seen_at=tx.now))
            return run.id if run else None

    def _is_due(self, db: Connection) -> bool:
        since = db.scalar(select(func.max(runs.c.requested_at))) or self._started_at
        due_at = cron.next_time(self._schedule, "UTC", since) if self._schedule else None
        return due_at is not None and due_at <= self._store.clock.now()

    def _make(self, backup_id: str, stopping: threading.Event) -> None:
        place, clock, settings = self._place(create=True), self._store.clock, self._settings.backups
        taking, seen_at = Taking(self._installation, place, clock, backup_id), time.monotonic()

        def check() -> None:
            nonlocal seen_at
            if stopping.is_set():
                raise _Stopping
            if time.monotonic() > seen_at + _SIGN_OF_LIFE_SECONDS:
                seen_at = time.monotonic()
                self._save(backup_id, "running")

        taking.check = check
        taking.run()
        prune(place, backup_id, settings.keep, facts.overdue_erasures(self._store.database, clock.now(), settings))

    def _save(self, backup_id: str, state: str) -> None:
        with self._store.transaction() as tx:
            tx.db.execute(update(runs).filter_by(id=backup_id).values(state=state, seen_at=tx.now, error=None))

    def _place(self, *, create: bool) -> Place:
        return Place.at(self._settings.backups.destination or "", self._settings.s3, create=create)

    def _require(self, caller: Caller) -> None:
        caller.require_operator("make and list backups")
        if not self._settings.backups.destination:
            raise Conflict("The server has no place for backups. Set FONDACO_BACKUPS__DESTINATION.")


def _queue(tx: Transaction) -> RunRow:
    recent = select(runs.c.id).order_by(runs.c.requested_at.desc()).limit(_KEPT_RUNS)
    # The last success stays, for the metric.
    kept = [*tx.db.scalars(recent), *([last.id] if (last := last_success(tx.db)) else [])]
    tx.db.execute(delete(runs).where(runs.c.id.not_in(kept)))
    values = {"id": new_backup_id(tx.now), "state": "queued", "requested_at": tx.now, "seen_at": tx.now}
    return tx.db.execute(insert(runs).values(values).returning(runs)).one()


def _fail(tx: Transaction, backup_id: str, error: str) -> None:
    tx.db.execute(update(runs).filter_by(id=backup_id).values(state="failed", seen_at=tx.now, error=error[:1000]))
    operators = select(principals.c.id).where(principals.c.operator, principals.c.deactivated_at.is_(None))
    notify(tx, tx.db.scalars(operators).all(), "backup.failed", f"Backup {backup_id} failed", error)


def _shown(run: RunRow) -> Backup:
    return Backup.of(run, at=run.requested_at)
