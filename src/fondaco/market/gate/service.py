"""Judges each control change before it commits, and changes that are only proposed."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from fondaco.access import rights
from fondaco.access.models import Right
from fondaco.core.errors import InvalidRequest, NotFound
from fondaco.core.jobs import Job
from fondaco.core.store import Change, Transaction
from fondaco.identity.models import Caller
from fondaco.market.gate import pins, successions, views
from fondaco.market.gate.judging import Judging
from fondaco.market.gate.models import Break, BreakingChange, Proposal
from fondaco.market.gate.reads import Reads
from fondaco.market.gate.successions import Successions
from fondaco.market.gate.views import Binder
from fondaco.market.tools import Tools
from fondaco.sql.scripts import statements_in
from fondaco.sql.statements import models as statements
from fondaco.sql.writes.naming import schema_name
from fondaco.tables import catalog

_RESHAPING = {
    *("table.created", "table.dropped", "table.renamed", "table.restored", "table.handed_over"),
    "stream.remodelled",
}
_ROWS_ALONE = {"insert", "update", "delete", "merge", "truncate", "comment"}
_KEEP_COLUMNS = (statements.Select, statements.Insert, statements.Change, statements.Truncate)


class Gate:
    def __init__(self, tools: Tools) -> None:
        self.reads = Reads(tools.machinery)
        self.successions = Successions(tools)
        self._store = tools.store
        self._scripts = tools.scripts
        self._registry = tools.stores.transformer.registry
        self._binder = Binder(tools.machinery)
        self._registry.contracted = pins.pins_of
        tools.store.before_commit.append(self._vet)
        tools.door.note_reading = self.reads.note

    def jobs(self) -> list[Job]:
        return [
            Job("sunsets of tables", 30, self.successions.end_due),
            Job("old reads", 86_400, self.reads.forget_old),
        ]

    async def check(self, caller: Caller, proposal: Proposal) -> list[Break]:
        """What committing it would be refused for. Nothing changes."""
        found = await asyncio.to_thread(self._check_build, caller, proposal.built) if proposal.built else []
        try:
            await self._check_scripts(caller, proposal.sql)
        except BreakingChange as refusal:
            found += refusal.breaks
        return found

    def _vet(self, tx: Transaction) -> None:
        if shared := [each.subject for each in tx.changes if each.action == "grant.created"]:
            successions.forget(tx, shared)
        touched = {name for each in tx.changes for name in _touched_by(each)} | pins.follow_contracts(
            tx, self._registry
        )
        if not touched:
            return
        revoked = {each.subject for each in tx.changes if each.action == "grant.revoked"}
        with self._store.read() as committed:
            judging = Judging((committed, tx.db), self._registry, self._binder, tx.now, revoked)
            before, after = judging.before, judging.after
            changed = [name for name in touched if before.outline(name) != after.outline(name)]
            for name in changed:
                old, new = before.table(name), after.table(name)
                if any(each and each.kind == "view" for each in (old, new)):
                    views.index(tx.db, name, after.definition(new).view if new and new.kind == "view" else None)
            if changed and (breaks := judging.breaks(changed, tx.actor)):
                raise BreakingChange(breaks)
            if afresh := [name for name in changed if not (before.table(name) and after.table(name))]:
                successions.forget(tx, afresh)

    async def _check_scripts(self, caller: Caller, scripts: Sequence[str]) -> None:
        async with self._scripts.session(caller) as session:
            await session.execute(statements.Control("BEGIN"), None, "json", _no_rows)
            for script in scripts:
                for statement in await asyncio.to_thread(statements_in, script):
                    command = statement.command if isinstance(statement, statements.Control) else ""
                    if command == "ROLLBACK":
                        raise InvalidRequest("A script that rolls back cannot be checked.")
                    if command == "COMMIT":
                        await session.rehearse_commit()
                    elif isinstance(statement, statements.Create) and statement.kind == "table" and statement.query:
                        await session.write(replace(statement, with_data=False))
                    elif not isinstance(statement, _KEEP_COLUMNS):
                        await session.execute(statement, None, "json", _no_rows)
                await session.rehearse_commit()

    def _check_build(self, caller: Caller, built: Mapping[str, str]) -> list[Break]:
        with self._store.snapshot() as db:
            stand_ins: dict[str, str] = {}
            for pair in built.items():
                trial, real = (schema_name(caller, each.split(".")) for each in pair)
                found, replaced = _tables_in(db, caller, trial, "own"), _tables_in(db, caller, real, "manage")
                if not found:
                    raise NotFound(f"You own no table in {trial!r}. Build it first.")
                stand_ins |= {f"{real}.{name}": f"{trial}.{name}" for name in found & replaced}
            judging = Judging((db, db), self._registry, self._binder, self._store.clock.now(), stand_ins=stand_ins)
            return judging.breaks(stand_ins, caller)


def _tables_in(db: Connection, caller: Caller, schema: str, right: Right) -> set[str]:
    found = catalog.where(db, catalog.starts_with(f"{schema}."), rights.held_by(caller, right))
    return {each.name.rpartition(".")[2] for each in found}


def _touched_by(change: Change) -> Iterator[str]:
    """The names whose columns it may have changed."""
    if (
        change.action in _RESHAPING
        or (change.action == "table.written" and change.details["operation"] not in _ROWS_ALONE)
        or (change.action == "stream.changed" and "schema" in change.details)
    ):
        yield change.subject
    if change.action == "table.renamed":
        yield change.details["was"]


async def _no_rows(*_chunk: object) -> None:
    raise AssertionError("a check runs no query")
