"""Runs a query: waits for its warehouse, opens its tables through the door, and hands on the result."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pyarrow as pa

from fondaco.core.clock import Clock
from fondaco.core.errors import FondacoError
from fondaco.core.metrics import QUERY_SECONDS
from fondaco.core.models import new_id
from fondaco.core.peers.alone import Peers
from fondaco.core.scope import Scope
from fondaco.core.settings import SqlSettings
from fondaco.engine.errors import QueryTimeout
from fondaco.engine.models import Column, Format, Limits, PostgresRows, ResolvedColumn, TableUse
from fondaco.engine.pool import WorkerPool
from fondaco.engine.session import Session
from fondaco.governed.door import Door, Opens
from fondaco.governed.workspace import DEFAULT_SEARCH_PATH, Viewpoint
from fondaco.identity.models import Caller
from fondaco.identity.tokens import Tokens
from fondaco.sql.active import ActiveQueries, Query
from fondaco.sql.admission import Admission
from fondaco.sql.models import DEFAULT_WAREHOUSE, About, Deliver, QueryCancelled, QueryRequest, Warehouse
from fondaco.sql.traces import Channel, SeenQuery, SeenTable, Trace, Tracer
from fondaco.sql.warehouses import Warehouses

T = TypeVar("T")
_OPENERS = 128


@dataclass
class Run:
    """A statement that has its turn in a warehouse, and a worker."""

    caller: Caller
    engine: Session
    _door: Door
    _openers: ThreadPoolExecutor
    _trace: Trace | None
    warehouse: Warehouse

    async def open(self, viewpoint: Viewpoint, uses: Sequence[TableUse]) -> Opens:
        loop, scope = asyncio.get_running_loop(), Scope(lambda: self.engine.scratch)

        def resolve(tables: list[tuple[Column, ...]], sql: str) -> list[ResolvedColumn]:
            scope.check()
            return asyncio.run_coroutine_threadsafe(self.engine.resolve(tables, sql), loop).result()

        def open_and_note() -> Opens:
            opens = self._door.open(viewpoint, uses, scope, resolve, self.engine.analyzed)
            if self._trace and (query := self.engine.analyzed):
                tables = [SeenTable.of(each) for each in opens.tables]
                self._trace.read = SeenQuery(query.sql, query.parameters, query.targets, tables, query.time_zone)
                self._trace.search_path = viewpoint.workspace.search_path
            return opens

        try:
            return await loop.run_in_executor(self._openers, open_and_note)
        finally:
            scope.ended.set()

    async def stream(
        self, opens: Opens, format: Format | PostgresRows, deliver: Deliver, max_rows: int | None = None
    ) -> About:
        async for chunk in self.engine.run(opens.relations, format, max_rows):
            await deliver(chunk, About("SELECT", self.engine.columns))
            if self._trace:
                self._trace.bytes_sent += len(chunk)
        if self._trace:
            self._trace.rows = self.engine.rows
        return About("SELECT", self.engine.columns)


class Queries:
    def __init__(
        self,
        door: Door,
        tokens: Tokens,
        warehouses: Warehouses,
        pool: WorkerPool,
        clock: Clock,
        settings: SqlSettings,
        peers: Peers,
    ) -> None:
        self.tracer = Tracer(clock)
        self._door = door
        self._tokens = tokens
        # Opening a table can wait for its cache, which must not use up the threads that ingest needs.
        self._openers = ThreadPoolExecutor(_OPENERS, "open")
        self._warehouses = warehouses
        self.pool = pool
        self._clock = clock
        self._settings = settings
        self._admission = Admission(settings)
        self.active = ActiveQueries(peers)

    async def fetch(self, viewpoint: Viewpoint, request: QueryRequest) -> pa.Table:
        """A query that the platform makes for the caller, whose whole result it needs."""
        caller, chunks = viewpoint.caller, list[bytes]()

        async def keep(chunk: bytes, _about: About) -> None:
            chunks.append(chunk)

        with self.tracer.tracing(
            caller, Channel("platform"), request.warehouse, request.sql, request.parameters
        ) as trace:
            trace.command = "SELECT"
            async with self.running(caller, request.sql, request.warehouse, trace=trace) as run:
                uses = await run.engine.analyze(request.sql, request.parameters)
                await run.stream(await run.open(replace(viewpoint, caller=run.caller), uses), "arrow", keep)
        return pa.ipc.open_stream(b"".join(chunks)).read_all()

    @asynccontextmanager
    async def running(
        self,
        caller: Caller,
        sql: str,
        warehouse_name: str,
        search_path: Sequence[str] = DEFAULT_SEARCH_PATH,
        *,
        refreshes: bool = True,
        takes_spark: bool = False,
        trace: Trace | None = None,
    ) -> AsyncIterator[Run]:
        """Cancelling the task stops the work."""
        warehouse = await asyncio.to_thread(self._warehouses.get, caller, warehouse_name)
        if not takes_spark:
            warehouse.require_local()
        query = Query(new_id(), caller, sql, warehouse.name, self._clock.now(), asyncio.timeout(None))
        started, outcome = time.perf_counter(), QueryCancelled.code
        try:
            async with (
                self._until_deadline(query, warehouse),
                self._admission.slot(caller.queue, warehouse) as has_waited,
            ):
                query.state = "running"
                if trace and has_waited:
                    trace.queued_seconds += time.perf_counter() - started
                if has_waited and refreshes:
                    query.caller = await self.refreshed(caller)
                if not query.cancelled:
                    # The engine stops the worker; this also frees the slot of a client that stopped reading.
                    query.deadline.reschedule(asyncio.get_running_loop().time() + warehouse.timeout_seconds + 1)
                async with self._session(query.caller, warehouse) as session:
                    session.asker = (caller.name, caller.tenant, *search_path[:1])
                    try:
                        yield Run(query.caller, session, self._door, self._openers, trace, warehouse)
                    finally:
                        if trace:
                            trace.cost += session.cost
            outcome = "ok"
        except FondacoError as error:
            outcome = error.code
            raise
        finally:
            QUERY_SECONDS.labels(outcome).observe(time.perf_counter() - started)

    async def refreshed(self, caller: Caller) -> Caller:
        return await asyncio.to_thread(self._tokens.refresh, caller)

    async def check_predicate(self, caller: Caller, sql: str, columns: tuple[Column, ...] | None) -> frozenset[str]:
        warehouse = await asyncio.to_thread(self._warehouses.get, caller, DEFAULT_WAREHOUSE)
        async with self._admission.slot(caller.tenant_id, warehouse), self._session(caller, warehouse) as session:
            return await session.check_predicate(sql, columns)

    async def in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._openers, work, *arguments)

    def is_anyone_waiting(self) -> bool:
        return self.active.count("queued") > 0

    @asynccontextmanager
    async def _until_deadline(self, query: Query, warehouse: Warehouse) -> AsyncIterator[None]:
        try:
            async with query.deadline:
                with self.active.holding(query):
                    yield
        except TimeoutError:
            if query.cancelled:
                raise QueryCancelled("The query was cancelled.") from None
            raise QueryTimeout(f"The query passed its time limit of {warehouse.timeout_seconds:g} seconds.") from None

    def _session(self, caller: Caller, warehouse: Warehouse) -> AbstractAsyncContextManager[Session]:
        limits = Limits(
            warehouse.memory_mb,
            warehouse.threads,
            warehouse.timeout_seconds,
            min(self._settings.spill_mb, self.pool.spill_room_mb()),
            self._settings.max_json_rows,
            self._settings.max_json_mb,
        )
        return self.pool.session(f"{caller.tenant_id}/{warehouse.name}", limits)
