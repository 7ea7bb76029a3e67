"""What every kind of advice works with."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row

from fondaco.advisor.models import Kind, Proposal
from fondaco.core.errors import Unauthenticated
from fondaco.core.store import Transaction
from fondaco.engine.quoting import literal
from fondaco.governed.definitions import Definitions
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.sql.scripts import Scripts, statements_in
from fondaco.sql.transactions import Step
from fondaco.sql.warehouses import Warehouses
from fondaco.sql.writes.writing import Machinery
from fondaco.tables import catalog
from fondaco.tables.models import Table
from fondaco.tables.schema import tables
from fondaco.tasks.service import Tasks
from fondaco.transformer.filler import Filler
from fondaco.usage.records import Records

T = TypeVar("T")
AdviceRow = Row[*tuple[Any, ...]]
Record = dict[str, Any]


@dataclass(frozen=True)
class Tools:
    machinery: Machinery
    records: Records
    scripts: Scripts
    tasks: Tasks
    warehouses: Warehouses
    definitions: Definitions
    filler: Filler
    # It is emptied at each start, so a crash leaves no clone behind.
    scratch: Path

    async def read(self, work: Callable[[Connection], T]) -> T:
        def in_snapshot() -> T:
            with self.machinery.store.snapshot() as db:
                return work(db)

        return await asyncio.to_thread(in_snapshot)

    async def write(self, work: Callable[[Transaction], object]) -> None:
        def in_transaction() -> None:
            with self.machinery.store.transaction() as tx:
                work(tx)

        await asyncio.to_thread(in_transaction)

    async def change(self, caller: Caller, *steps: Step) -> None:
        await self.write(lambda tx: [step(tx, caller) for step in steps])

    async def execute(self, caller: Caller, script: str, *steps: Step) -> None:
        """The caller's statements, and these steps, in one transaction."""
        async with self.scripts.session(caller) as session:
            session.channel = session.channel._replace(client="advisor")
            for statement in statements_in(script):
                await session.execute(statement, None, "json", _nothing)
            for step in steps:
                session.add_step(step)
            await session.finish()

    async def acting_as(self, principal_id: str) -> Caller:
        if (caller := await self.read(lambda db: principals.as_caller(db, principal_id))) is None:
            raise Unauthenticated("The account has ended.")
        return replace(caller, at=self.machinery.store.clock.now())


@dataclass(frozen=True)
class Lead:
    """A reason to think that advice may be due. Advice stays open for as long as its lead is found."""

    kind: Kind
    subject: str
    tenant_id: str
    table: Table | None
    propose: Callable[[], Awaitable[Proposal | None]]
    # A rejection is remembered for each apart.
    variant: str = ""
    # Set if proposing takes a trial: what would be tried, and on how many queries.
    attempt: str | None = None
    queries: int = 0
    supports: Callable[[Record], bool] = lambda _change: True

    @property
    def identity(self) -> tuple[object, ...]:
        return (self.tenant_id, self.table and self.table.owner_id, self.kind, self.subject, self.variant)


def identity_of(row: AdviceRow) -> tuple[object, ...]:
    return (row.tenant_id, row.owner_id, row.kind, row.subject, row.variant)


class Look:
    """One look at everything, or at what a caller owns, or at one subject of theirs."""

    def __init__(self, tools: Tools, caller: Caller | None = None, subject: str | None = None) -> None:
        self.tools, self.caller, self.subject = tools, caller, subject
        self.settings = tools.machinery.settings.advisor
        self.now = tools.machinery.store.clock.now()
        # What is no longer on record must not pass for disuse.
        self.days = min(self.settings.window_days, tools.machinery.settings.usage.keep_days)
        self.since = self.now - timedelta(days=self.days)
        self.in_window = f"started_at >= TIMESTAMPTZ {literal(self.since.isoformat())}"
        owners = f" AND owner_id IN ({', '.join(map(literal, caller.acts_as))})" if caller else ""
        self.own_uses = self.in_window + owners

    def reads_of(self, table: Table) -> str:
        """A condition on `table_uses`, which takes in its earlier builds."""
        own = f"table_name = {literal(table.name)} AND owner_id = {literal(table.owner_id)}"
        return f"{self.in_window} AND {own} AND access = 'read' AND outcome = 'ok'"

    async def select(self, sql: str) -> list[Record]:
        return list((await self.tools.records.select(sql)).to_pylist())

    def tables(self, db: Connection, *conditions: ColumnElement[bool]) -> Sequence[Table]:
        wanted = [*conditions, catalog.LIVE]
        wanted += [tables.c.owner_id.in_(self.caller.acts_as)] if self.caller else []
        wanted += [tables.c.name == self.subject] if self.subject else []
        return [each for each in catalog.where(db, *wanted) if not each.is_temporary]

    async def tables_in(self, records: Collection[Record]) -> list[tuple[Table, Record]]:
        """Each record, with the live table that now has its `table_name` and `owner_id`."""
        names = {each["table_name"] for each in records}
        found = await self.tools.read(lambda db: self.tables(db, tables.c.name.in_(names)))
        live = {(table.name, table.owner_id): table for table in found}
        return [(table, each) for each in records if (table := live.get((each["table_name"], each["owner_id"])))]


def in_words(size: float) -> str:
    power = min(max(len(str(int(size))) - 1, 0) // 3, 4)
    return f"{size / 1000**power:.3g} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"


async def _nothing(_chunk: bytes, _about: object) -> None:
    pass
