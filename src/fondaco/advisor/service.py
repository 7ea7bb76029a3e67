"""What owners do with advice, and the jobs that look for it."""

import asyncio
import threading
import time
from collections.abc import Coroutine, Sequence
from concurrent import futures
from pathlib import Path
from typing import Any

from sqlalchemy import delete, insert, select

from fondaco.advisor import ledger, rebuilds, reviewing
from fondaco.advisor.kinds import history
from fondaco.advisor.looking import Look, Tools
from fondaco.advisor.models import Advice, AdviceOutdated, Automation, AutomationChange, Check, State
from fondaco.advisor.schema import advice, automation
from fondaco.advisor.trials import Trials
from fondaco.core.errors import Conflict
from fondaco.core.portions import Portion, read_portion
from fondaco.core.window import Window
from fondaco.governed.definitions import Definitions
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.sql.scripts import Scripts
from fondaco.sql.warehouses import Warehouses
from fondaco.sql.writes.writing import Machinery
from fondaco.tasks.service import Tasks
from fondaco.transformer.filler import Filler
from fondaco.usage.records import Records

# A server that has just started has better things to do.
_FIRST_LOOK_SECONDS = 300
# A check starts no trial after this long, so that its caller gets an answer.
_CHECK_SECONDS = 15


class Advisor:
    def __init__(
        self,
        machinery: Machinery,
        records: Records,
        scripts: Scripts,
        tasks: Tasks,
        warehouses: Warehouses,
        definitions: Definitions,
        filler: Filler,
        scratch: Path,
    ) -> None:
        self._tools = Tools(machinery, records, scripts, tasks, warehouses, definitions, filler, scratch.absolute())
        self._store = machinery.store
        self._trials = Trials(self._tools)
        self._delay_seconds = min(_FIRST_LOOK_SECONDS, machinery.settings.advisor.round_seconds)

    def list(self, caller: Caller, state: State | None, limit: int | None) -> Sequence[Advice]:
        """Newest first."""
        with self._store.read() as db:
            wanted = [ledger.seen_by(caller), *([advice.c.state == state] if state else [])]
            return ledger.described(db, ledger.where(db, *wanted, limit=limit))

    def undecided(self, caller: Caller, window: Window) -> Portion[Advice]:
        """What is proven first, and then what saves most."""
        wanted = select(advice).where(ledger.seen_by(caller), ledger.IS_OPEN)
        wanted = wanted.order_by(advice.c.is_proven.desc(), advice.c.saved_bytes.desc(), advice.c.id)
        with self._store.snapshot() as db:
            return read_portion(db, wanted, window, lambda rows: ledger.described(db, rows))

    def get(self, caller: Caller, advice_id: str) -> Advice:
        with self._store.read() as db:
            return ledger.described(db, [ledger.get(db, caller, advice_id)])[0]

    async def check(self, caller: Caller) -> Check:
        """A look at the caller's tables now."""
        look = Look(self._tools, caller)
        postponed = await reviewing.review(look, self._trials, time.monotonic() + _CHECK_SECONDS)
        left = await self._tools.read(lambda db: self._trials.seconds_left(db, caller.tenant_id, look.now))
        found = await asyncio.to_thread(self.list, caller, "open", None)
        return Check(advice=[*found], postponed=postponed, trial_seconds_left=left)

    async def accept(self, caller: Caller, advice_id: str) -> Advice:
        """Also after a rejection, if it still holds. Accepting twice is harmless."""
        row = await self._tools.read(lambda db: ledger.get(db, caller, advice_id))
        if row.state == "withdrawn":
            raise AdviceOutdated
        if row.state != "accepted":
            await reviewing.accept(self._tools, caller, row)
        return await asyncio.to_thread(self.get, caller, advice_id)

    def reject(self, caller: Caller, advice_id: str) -> Advice:
        """It is not offered again. An accepted key is no longer put back after rebuilds; a history is as it was."""
        with self._store.transaction() as tx:
            row = ledger.get(tx.db, caller, advice_id)
            if row.state == "accepted" and row.kind not in rebuilds.STANDING:
                raise Conflict("This advice has been applied. Undo the change itself.")
            if row.state == "accepted" and row.kind == "history":
                history.keep_for(row.subject, row.evidence["history_days"], tx, caller)
            if row.state != "rejected":
                ledger.decide(tx, caller, row, "rejected")
        return self.get(caller, advice_id)

    def automation(self, caller: Caller) -> Sequence[Automation]:
        """For the caller and each of their groups."""
        with self._store.read() as db:
            rows = db.execute(select(automation).where(automation.c.owner_id.in_(caller.acts_as)))
            enablers = {row.owner_id: row.enabled_by_id for row in rows}
            names = principals.names_of(db, [*caller.acts_as, *enablers.values()])
        owners = sorted(caller.acts_as & names.keys(), key=names.__getitem__)
        return [Automation(owner=names[each], enabled_by=names.get(enablers.get(each, ""))) for each in owners]

    def automate(self, caller: Caller, change: AutomationChange) -> Automation:
        with self._store.transaction() as tx:
            owner = principals.one_of_own(tx.db, caller, change.owner or caller.name)
            tx.db.execute(delete(automation).filter_by(owner_id=owner.id))
            if change.enabled:
                tx.db.execute(insert(automation).values(owner_id=owner.id, enabled_by_id=caller.id))
            tx.record(caller, "advice.automation_changed", owner.name, owner_id=owner.id, enabled=change.enabled)
        return Automation(owner=owner.name, enabled_by=caller.name if change.enabled else None)

    def run(self, stopping: threading.Event) -> None:
        delay, self._delay_seconds = self._delay_seconds, 0
        if not stopping.wait(delay):
            self._until(stopping, reviewing.review(Look(self._tools), self._trials))

    def follow_rebuilds(self, stopping: threading.Event) -> None:
        self._until(stopping, rebuilds.follow(Look(self._tools)))

    def _until(self, stopping: threading.Event, work: Coroutine[Any, Any, object]) -> None:
        assert self._tools.records.loop is not None
        running = asyncio.run_coroutine_threadsafe(work, self._tools.records.loop)
        while not futures.wait([running], 0.1).done:
            if stopping.is_set():
                running.cancel()
                return
        running.result()
