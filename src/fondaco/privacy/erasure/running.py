"""Carries erasures out. Every step can be done again, so one goes on after a crash from what was last saved."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import msgspec
from sqlalchemy import Row, select, update

from fondaco.core.database import Database
from fondaco.core.errors import FondacoError
from fondaco.core.jobs import report_failure
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Store, Transaction, platform_in
from fondaco.core.vault import Vault
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.privacy.erasure.flight import Earlier, Flight
from fondaco.privacy.erasure.models import Gap, Report
from fondaco.privacy.erasure.planning import Planner, terms_in
from fondaco.privacy.erasure.schema import erasures
from fondaco.privacy.erasure.stored import Stored
from fondaco.privacy.erasure.suppression import Suppressions
from fondaco.privacy.erasure.survey import Survey
from fondaco.privacy.erasure.work import Holder, Progress, Waiting, Work
from fondaco.tables import catalog
from fondaco.usage.records import Records

_MAX_ROUNDS = 3
ErasureRow = Row[*tuple[Any, ...]]


@dataclass(frozen=True)
class Parts:
    store: Store
    vault: Vault
    planner: Planner
    suppressions: Suppressions
    stored: Stored
    flight: Flight
    records: Records
    databases: Sequence[Database]
    holders: list[Holder]


@dataclass
class _Attempt:
    """What spares this node from starting over each time that it has to wait."""

    clean: set[str] = field(default_factory=set)
    earlier: Earlier | None = None
    rounds: int = 0


class Runner:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._store = parts.store
        self._attempts: dict[str, _Attempt] = {}
        self._tenure = threading.Event()

    def run(self, stopping: threading.Event) -> None:
        if self._tenure.is_set():
            # Another node may have had the job since.
            self._attempts.clear()
        self._tenure = stopping
        with self._store.read() as db:
            due = db.execute(select(erasures).where(erasures.c.ended_at.is_(None)).order_by("requested_at")).all()
        for row in due:
            try:
                self._carry_out(row)
                continue
            except Waiting as waiting:
                obstacle = str(waiting)
            except Exception as error:
                # Another library's message may quote a value.
                obstacle = (
                    f"another try, after {error.code if isinstance(error, FondacoError) else type(error).__name__}"
                )
                try:
                    raise RuntimeError(obstacle).with_traceback(error.__traceback__) from None
                except RuntimeError:
                    report_failure("erasure", erasure=row.id)
            if obstacle != row.waiting_for:
                self._save(row.id, waiting_for=obstacle)

    def _carry_out(self, row: ErasureRow) -> None:
        parts, attempt = self._parts, self._attempts.setdefault(row.id, _Attempt())
        progress = msgspec.json.decode(parts.vault.open(row.sealed_progress), type=Progress)
        caller = self._requester(row, progress)

        def plan() -> tuple[Work, Sequence[Gap]]:
            work, gaps = parts.planner.work(caller, progress)
            save = partial(self._save, row.id, progress)
            return replace(work, save=save, check=self._check, clean=attempt.clean), gaps

        if not progress.is_surveyed:
            self._survey(row, *plan(), attempt)
        # A statement that began before one round may write the people to a new table, which the next round finds.
        while True:
            if earlier := attempt.earlier:
                parts.flight.wait(plan()[0], earlier)
            work = plan()[0]
            has_changed = self._clear_tables(work)
            if earlier and (not has_changed or attempt.rounds >= _MAX_ROUNDS):
                break
            # If a node does not answer now, the next try must not take this round for one that changed nothing.
            attempt.earlier = None
            attempt.earlier = parts.flight.now() if progress.changed else Earlier(set())
            attempt.rounds += 1
        for holder in parts.holders:
            holder.clear(work)
        if not all(each.empty_log() for each in parts.databases):
            raise Waiting("readers of the database")
        with self._store.transaction() as tx:
            self._check()
            self._finish(tx, row, work)
        del self._attempts[row.id]
        self._store.database.empty_log()

    def _check(self) -> None:
        if self._tenure.is_set():
            raise Waiting("the server to start again")

    def _survey(self, row: ErasureRow, work: Work, gaps: Sequence[Gap], attempt: _Attempt) -> None:
        parts = self._parts
        parts.suppressions.cover(row.id, [(e.table, e.layout) for e in work.targets if e.table.kind == "stream"])
        survey = Survey(work, parts.stored)
        report = survey.report(row.report["people"], gaps, parts.holders, parts.records)
        # A file without the identifiers may still have their hashes.
        hashed = tuple(each.table.id for each in work.targets if each.hashes)
        attempt.clean = {key for key in work.clean if not key.startswith(hashed)}
        work.progress.is_surveyed = True
        work.progress.left_to_owners = [
            each.table.id
            for each in work.targets
            if not each.is_own and survey.is_downstream(each) and (each.is_mixed or not survey.is_traced(each))
        ]
        self._save(row.id, work.progress, report=report.model_dump(mode="json"))

    def _clear_tables(self, work: Work) -> bool:
        has_changed = False
        for target in work.targets:
            has_changed |= (changed := self._parts.stored.clear(work, target, terms_in(work, target)))
            if changed or target.table.id not in work.clean:
                self._parts.stored.clear_cache(work, target)
                work.clean.add(target.table.id)
        self._parts.stored.end_round(work)
        return has_changed

    def _finish(self, tx: Transaction, row: ErasureRow, work: Work) -> None:
        ended = {"ended_at": tx.now, "sealed_progress": None, "waiting_for": None}
        if not tx.db.execute(update(erasures).filter_by(id=row.id, ended_at=None).values(ended)).rowcount:
            return
        caller, changed = work.caller, {dataset.partition("/")[0] for dataset in work.progress.changed}
        tx.record(caller, "erasure.ended", row.id, people=Report.model_validate(row.report).people)
        for table, is_own in ((each.table, each.is_own) for each in work.targets):
            others = principals.people_of(tx.db, [table.owner_id]) - {caller.id}
            if table.id in changed:
                catalog.record(tx, caller if is_own else platform_in(table.tenant_id), "table.erased", table)
                text = f"{caller.name} has erased people from {table.name}, and from its history."
                notify(tx, others, "table.erased", table.name, text, erasure=row.id)
            if table.id in work.progress.left_to_owners:
                text = f"{caller.name} has erased people from a source of {table.name}, which may still hold them."
                notify(tx, others, "erasure.not_traced", table.name, f"{text} Rebuild it.", erasure=row.id)
        notify(tx, [caller.id], "erasure.ended", row.id, f"See its receipt: fondaco erasures show {row.id}")

    def _requester(self, row: ErasureRow, progress: Progress) -> Caller:
        """With the groups that they were in when they asked."""
        with self._store.read() as db:
            principal = principals.by_id(db, row.requester_id)
            assert principal is not None
            caller = principals.imagined(db, principal, self._store.clock.now())
        return replace(caller, acts_as=frozenset(progress.owner_ids))

    def _save(self, erasure_id: str, progress: Progress | None = None, **values: Any) -> None:
        if progress:
            values["sealed_progress"] = self._parts.vault.seal(msgspec.json.encode(progress).decode())
        with self._store.transaction() as tx:
            if progress:
                # Under the write lock, so that a node which was paused cannot overwrite its successor's.
                self._check()
            tx.db.execute(
                update(erasures).where(erasures.c.id == erasure_id, erasures.c.ended_at.is_(None)).values(values)
            )
