"""Runs trials one at a time, within each tenant's budget, and only while no query waits."""

import asyncio
import time
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, func, insert, select, update

from fondaco.advisor.looking import Lead, Tools
from fondaco.advisor.models import Proposal
from fondaco.advisor.schema import trials
from fondaco.core.errors import FondacoError, Unavailable
from fondaco.core.models import new_id
from fondaco.engine.errors import WorkerFailed
from fondaco.sql.models import QueryCancelled, WarehouseBusy

# They say nothing about what was being tried.
PASSING = (Unavailable, WorkerFailed, WarehouseBusy, QueryCancelled)
_LONGEST_SECONDS, _POLL_SECONDS = 100, 0.02
_REMEMBERED = timedelta(days=7)


class Postponed(Exception):
    """The trial is left to a later look."""


class Trials:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._store = tools.machinery.store
        self._queries = tools.machinery.queries
        self._turn = asyncio.Lock()

    def seconds_left(self, db: Connection, tenant_id: str, now: datetime) -> float:
        spent = select(func.sum(trials.c.seconds)).filter_by(tenant_id=tenant_id)
        today = db.scalar(spent.where(trials.c.at > now - timedelta(days=1))) or 0.0
        return max(self._tools.machinery.settings.advisor.trial_seconds - today, 0.0)

    async def run(self, lead: Lead, start_by: float) -> Proposal | None:
        """`start_by` is on the monotonic clock."""
        attempt = f"{lead.kind} {lead.subject} {lead.attempt}"
        if await self._tools.read(lambda db: self._was_fruitless(db, lead, attempt)):
            return None
        try:
            async with asyncio.timeout(min(start_by - time.monotonic(), 86_400)):
                await self._turn.acquire()
        except TimeoutError:
            raise Postponed from None
        try:
            if self._queries.is_anyone_waiting() or time.monotonic() > start_by:
                raise Postponed
            return await self._budgeted(lead, attempt)
        finally:
            self._turn.release()

    async def _budgeted(self, lead: Lead, attempt: str) -> Proposal | None:
        trial_id, is_fruitless = new_id(), False
        allowed = await asyncio.to_thread(self._reserve, trial_id, lead, attempt)
        started = time.monotonic()
        try:
            proposal = await self._yielding(lead, started + allowed, is_cut_short=allowed < _LONGEST_SECONDS)
            is_fruitless = proposal is None
            return proposal
        finally:
            await asyncio.to_thread(self._settle, trial_id, time.monotonic() - started, is_fruitless)

    async def _yielding(self, lead: Lead, deadline: float, *, is_cut_short: bool) -> Proposal | None:
        work = asyncio.ensure_future(lead.propose())
        try:
            while not (await asyncio.wait([work], timeout=_POLL_SECONDS))[0]:
                is_late = time.monotonic() > deadline
                if self._queries.is_anyone_waiting() or (is_late and is_cut_short):
                    raise Postponed
                if is_late:
                    return None
            return work.result()
        except PASSING:
            raise Postponed from None
        except FondacoError:
            return None
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    def _was_fruitless(self, db: Connection, lead: Lead, attempt: str) -> bool:
        """A workload that has doubled since is a new one."""
        same = select(trials.c.id).filter_by(tenant_id=lead.tenant_id, attempt=attempt, is_fruitless=True)
        is_recent = trials.c.at > self._store.clock.now() - _REMEMBERED
        return db.execute(same.where(is_recent, 2 * trials.c.queries > lead.queries)).first() is not None

    def _reserve(self, trial_id: str, lead: Lead, attempt: str) -> float:
        """All that it may take is charged first, so that neither a crash nor a second node overspends."""
        with self._store.transaction() as tx:
            tx.db.execute(delete(trials).where(trials.c.at < tx.now - _REMEMBERED))
            if (allowed := min(self.seconds_left(tx.db, lead.tenant_id, tx.now), _LONGEST_SECONDS)) <= 0:
                raise Postponed
            what = {"tenant_id": lead.tenant_id, "attempt": attempt, "queries": lead.queries, "is_fruitless": False}
            tx.db.execute(insert(trials).values(id=trial_id, at=tx.now, seconds=allowed, **what))
        return allowed

    def _settle(self, trial_id: str, seconds: float, is_fruitless: bool) -> None:
        with self._store.transaction() as tx:
            tx.db.execute(update(trials).filter_by(id=trial_id).values(seconds=seconds, is_fruitless=is_fruitless))
