"""Previews, starts and reports erasures, and exports what the same search finds."""

import asyncio
import threading
from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, Select, func, insert, select

from fondaco.core.errors import Conflict, NotFound
from fondaco.core.jobs import Job
from fondaco.core.models import new_id
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.privacy.erasure.export import Exporter
from fondaco.privacy.erasure.models import Erasure, ErasureRequest, Export, LiftRequest, Report, SearchRequest
from fondaco.privacy.erasure.running import ErasureRow, Parts, Runner
from fondaco.privacy.erasure.schema import erasures
from fondaco.privacy.erasure.suppression import covering
from fondaco.privacy.erasure.survey import Survey
from fondaco.privacy.erasure.terms import terms_of

_MAX_RUNNING = 100


class Erasures:
    def __init__(self, parts: Parts, exporter: Exporter) -> None:
        self.holders = parts.holders
        self.runner = Runner(parts)
        self.job = Job("erasure", 1, self.run)
        self._parts = parts
        self._store = parts.store
        self._exporter = exporter

    def run(self, stopping: threading.Event) -> None:
        self.runner.run(stopping)

    def preview(self, caller: Caller, request: ErasureRequest) -> Report:
        parts = self._parts
        work, gaps = parts.planner.work(caller, parts.planner.accept(caller, request)[0])
        report = Survey(work, parts.stored).report(len(request.people), gaps, parts.holders, parts.records)
        self._record(caller, "erasure.previewed", request)
        return report

    def start(self, caller: Caller, request: ErasureRequest) -> Erasure:
        """When this returns, it will be carried out whatever happens."""
        parts, erasure_id = self._parts, new_id()
        progress, terms = parts.planner.accept(caller, request)
        row = {
            "id": erasure_id,
            "requester_id": caller.id,
            "sealed_progress": parts.vault.seal(msgspec.json.encode(progress).decode()),
            "report": Report(people=len(request.people)).model_dump(mode="json"),
        }
        with self._store.transaction() as tx:
            running = (erasures.c.requester_id == caller.id) & erasures.c.ended_at.is_(None)
            if (tx.db.scalar(select(func.count()).where(running)) or 0) >= _MAX_RUNNING:
                raise Conflict(f"You have {_MAX_RUNNING} erasures running. Wait, and put many people in one request.")
            tx.db.execute(insert(erasures).values(requested_at=tx.now, **row))
            parts.suppressions.add(tx, erasure_id, terms, () if request.tables else caller.acts_as)
            tx.record(caller, "erasure.requested", erasure_id, people=len(request.people))
        self.job.wake.set()
        return self.get(caller, erasure_id)

    def get(self, caller: Caller, erasure_id: str) -> Erasure:
        with self._store.read() as db:
            return self._shown(db, caller, _own(db, caller, erasure_id))

    def list(self, caller: Caller, limit: int) -> Sequence[Erasure]:
        """Newest first."""
        own = _seen_by(caller).order_by(erasures.c.requested_at.desc())
        with self._store.read() as db:
            return [self._shown(db, caller, row) for row in db.execute(own.limit(limit)).all()]

    def lift(self, caller: Caller, erasure_id: str, request: LiftRequest) -> Erasure:
        """Let people in again. What was erased stays so."""
        suppressions = self._parts.suppressions
        terms = request.people and terms_of(request.people, suppressions.key)
        with self._store.transaction() as tx:
            if (row := _own(tx.db, caller, erasure_id)).ended_at is None:
                raise Conflict("The erasure is still running. Lift it when it has ended.")
            if not (people := suppressions.lift(tx, erasure_id, terms or None, _limited_to(caller, row))):
                raise NotFound("This erasure suppresses none of these people.")
            tx.record(caller, "erasure.lifted", erasure_id, people=people)
        suppressions.announce(erasure_id)
        return self.get(caller, erasure_id)

    async def export(self, caller: Caller, request: SearchRequest) -> Export:
        planner, asked = self._parts.planner, ErasureRequest(people=request.people, tables=request.tables)
        work, gaps = await asyncio.to_thread(lambda: planner.work(caller, planner.accept(caller, asked)[0]))
        found = await self._exporter.tables(work)
        await asyncio.to_thread(self._record, caller, "people.exported", request)
        return Export(tables=found, not_traced=list(gaps))

    def _record(self, caller: Caller, action: str, request: SearchRequest) -> None:
        with self._store.transaction() as tx:
            tx.record(caller, action, caller.name, people=len(request.people))

    def _shown(self, db: Connection, caller: Caller, row: ErasureRow) -> Erasure:
        suppressions = self._parts.suppressions
        return Erasure.of(
            row,
            # The report names the requester's other tables.
            **(row.report if row.requester_id == caller.id else {"people": row.report["people"]}),
            state="done" if row.ended_at else "running",
            requested_by=principals.names_of(db, [row.requester_id])[row.requester_id],
            suppressed_people=len(suppressions.people(db, row.id, _limited_to(caller, row))),
            suppressed_events=suppressions.events(db, row.id, caller.acts_as),
        )


def _own(db: Connection, caller: Caller, erasure_id: str) -> ErasureRow:
    if row := db.execute(_seen_by(caller).where(erasures.c.id == erasure_id)).first():
        return row
    raise NotFound("No erasure that you requested, or that covers a stream of yours, has this id.")


def _seen_by(caller: Caller) -> Select[Any]:
    return select(erasures).where((erasures.c.requester_id == caller.id) | erasures.c.id.in_(covering(caller.acts_as)))


def _limited_to(caller: Caller, row: ErasureRow) -> frozenset[str]:
    """The owners for whom the caller speaks. Empty for the requester, who speaks for all."""
    return frozenset() if row.requester_id == caller.id else caller.acts_as
