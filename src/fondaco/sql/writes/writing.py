"""What every writing statement works with."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from importlib import import_module
from itertools import accumulate
from typing import Literal, NamedTuple, TypeVar

from sqlalchemy import Connection

from fondaco.access import rights
from fondaco.access.grants import Grants
from fondaco.core.errors import InvalidRequest
from fondaco.core.settings import Settings
from fondaco.core.store import Store, Transaction
from fondaco.engine.errors import SqlNotAllowed
from fondaco.engine.models import Description, Parameters, TableUse
from fondaco.governed.workspace import Viewpoint, Workspace
from fondaco.identity.models import Caller
from fondaco.spark.clusters import SparkClusters
from fondaco.sql.granting import Granting
from fondaco.sql.locks import Locks
from fondaco.sql.queries import Queries, Run
from fondaco.sql.traces import Trace
from fondaco.sql.transactions import SqlTransaction, Step
from fondaco.tables.heads import Head
from fondaco.tables.models import Table
from fondaco.tables.row_files import RowFile, RowFiles

T = TypeVar("T")
# Stands before the table that a statement changes, in the query that is made of it. No SQL can hold it.
TARGET = "\0"


@dataclass(frozen=True)
class Machinery:
    store: Store
    files: RowFiles
    queries: Queries
    grants: Grants
    granting: Granting
    settings: Settings
    locks: Locks
    spark_clusters: SparkClusters
    after_commit: list[Callable[[Table], None]] = field(default_factory=list)

    def new_transaction(self) -> SqlTransaction:
        return SqlTransaction(self.store, self.files, self.locks)

    @asynccontextmanager
    async def placed(self, run: Run, time_zone: str) -> AsyncIterator[Run]:
        """On the engine that its warehouse names."""
        if not run.warehouse.spark_cluster:
            yield run
            return
        queries = self.queries
        endpoint = await queries.in_thread(self.spark_clusters.endpoint_for, run.caller, run.warehouse.spark_cluster)
        runs = await queries.in_thread(import_module, "fondaco.sql.spark_runs")
        async with runs.on_spark(run, endpoint, time_zone, queries, self.files, self.settings.sql) as remote:
            yield remote

    async def commit(self, transaction: SqlTransaction, caller: Caller) -> None:
        """Once begun it goes on, whether or not anyone waits for it."""

        async def commit_and_end() -> None:
            try:
                await self.queries.in_thread(transaction.commit, await self.queries.refreshed(caller))
            finally:
                transaction.end()
            for draft in transaction.drafts.values():
                for hook in self.after_commit:
                    hook(draft.table)

        def end_earlier_builds(tx: Transaction, caller: Caller) -> None:
            for table_id, draft in transaction.drafts.items():
                if draft.base.version < 0:
                    self.grants.end_earlier_builds(caller, table_id, tx)

        if transaction.steps or transaction.drafts:
            transaction.steps.append(end_earlier_builds)
            await asyncio.shield(commit_and_end())
        else:
            transaction.end()


class Found(NamedTuple):
    table: Table
    head: Head


@dataclass
class Writing:
    machinery: Machinery
    caller: Caller
    transaction: SqlTransaction
    workspace: Callable[[], Workspace]
    parameters: Parameters | None
    warehouse: str
    time_zone: str
    vacated: dict[str, str]
    trace: Trace | None = None
    warnings: list[str] = field(default_factory=list)

    async def look(self, at: Callable[[Connection], T]) -> T:
        def looked() -> T:
            with self.transaction.control(self.caller) as db:
                return at(db)

        return await self.machinery.queries.in_thread(looked)

    async def step(self, step: Step) -> None:
        """It is tried at once, so that its errors are this statement's."""
        self.transaction.add_step(step)
        await self.look(lambda _db: None)

    async def find(self, parts: Sequence[str], right: Literal["write", "own"], kind: str | None = "table") -> Found:
        def found(db: Connection) -> Found:
            name = self.workspace().name_of(db, parts, self.caller.tenant)
            table = rights.holdings(db, self.caller, name, right, parts=True, any_kind=True)[0]
            if table.kind == "stream":
                raise SqlNotAllowed(f"{table.name!r} is a stream, which SQL cannot change. Send it events, or copy it.")
            if kind not in (None, table.kind):
                raise InvalidRequest(f"{table.name!r} is a {table.kind}, not a {kind}.")
            return Found(table, self.workspace().head(db, table))

        return await self.look(found)

    async def lock(self, parts: Sequence[str], right: Literal["write", "own"], kind: str | None = "table") -> Found:
        """The latest state, which no other writer on this node changes until the transaction ends."""
        await self.transaction.lock((await self.find(parts, right, kind)).table.name)
        return await self.find(parts, right, kind)

    def files_of(self, found: Found) -> Sequence[RowFile]:
        head = found.head
        return head.files if head.files is not None else self.machinery.files.at(found.table.id, head.delta_version)

    @asynccontextmanager
    async def running(self, sql: str, *, takes_spark: bool = False) -> AsyncIterator[Run]:
        queries, path = self.machinery.queries, self.workspace().search_path
        text = sql.replace(TARGET, "")
        async with (
            queries.running(
                self.caller, text, self.warehouse, path, trace=self.trace, takes_spark=takes_spark
            ) as local,
            self.machinery.placed(local, self.time_zone) as run,
        ):
            yield run

    async def analyze(self, run: Run, sql: str, *, unbound: bool = False) -> list[TableUse]:
        pieces = sql.split(TARGET)
        targets = list(accumulate(len(piece.encode(errors="replace")) for piece in pieces[:-1]))
        given = self.parameters or {}
        # By name, since the query may use fewer than the statement had.
        named = given if isinstance(given, dict) else {str(at): value for at, value in enumerate(given, 1)}
        return await run.engine.analyze("".join(pieces), named, self.time_zone, targets, unbound=unbound)

    def viewpoint(self, run: Run) -> Viewpoint:
        return Viewpoint(run.caller, workspace=self.workspace())

    async def describe(self, sql: str, *, takes_spark: bool = False) -> Description:
        async with self.running(sql, takes_spark=takes_spark) as run:
            opens = await run.open(self.viewpoint(run), await self.analyze(run, sql, unbound=True))
            return await run.engine.describe(opens.relations)
