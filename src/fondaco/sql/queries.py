"""Runs a query: waits for its warehouse, opens its tables through the door, and hands on the result."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeVar

from fondaco.core.clock import Clock
from fondaco.core.errors import FondacoError, NotFound
from fondaco.core.metrics import QUERIES, QUERY_SECONDS
from fondaco.core.models import new_id
from fondaco.core.scope import Scope
from fondaco.core.settings import SqlSettings
from fondaco.engine.errors import QueryTimeout
from fondaco.engine.models import Column, Limits
from fondaco.engine.pool import WorkerPool
from fondaco.engine.session import Session
from fondaco.governed.door import Door, Viewpoint
from fondaco.identity.models import Caller
from fondaco.identity.tokens import Tokens
from fondaco.sql.admission import Admission
from fondaco.sql.models import DEFAULT_WAREHOUSE, QueryCancelled, QueryRequest, RunningQuery, Warehouse
from fondaco.sql.warehouses import Warehouses

# Takes a piece of the result, and the positions of its masked columns.
Deliver = Callable[[bytes, list[int]], Awaitable[None]]
T = TypeVar("T")
State = Literal["queued", "running"]
_OPENERS = 128


@dataclass
class _Query:
    id: str
    caller: Caller
    request: QueryRequest
    started_at: datetime
    deadline: asyncio.Timeout
    keep_duplicates: bool
    state: State = "queued"
    cancelled: bool = False


class Queries:
    def __init__(
        self, door: Door, tokens: Tokens, warehouses: Warehouses, pool: WorkerPool, clock: Clock, settings: SqlSettings
    ) -> None:
        self._door = door
        self._tokens = tokens
        # Opening a table can wait for its cache, which must not use up the threads that ingest needs.
        self._openers = ThreadPoolExecutor(_OPENERS, "open")
        self._warehouses = warehouses
        self._pool = pool
        self._clock = clock
        self._settings = settings
        self._admission = Admission(settings)
        self._active: dict[str, _Query] = {}
        QUERIES.labels("queued").set_function(lambda: self._count("queued"))
        QUERIES.labels("running").set_function(lambda: self._count("running"))

    async def run(
        self, caller: Caller, request: QueryRequest, deliver: Deliver, *, keep_duplicates: bool = False
    ) -> None:
        """Calls `deliver` with each piece of the result. Cancelling the task stops the query."""
        warehouse = await asyncio.to_thread(self._warehouses.get, caller, request.warehouse)
        query = _Query(new_id(), caller, request, self._clock.now(), asyncio.timeout(None), keep_duplicates)
        started, outcome = time.perf_counter(), QueryCancelled.code
        try:
            await self._until_deadline(query, warehouse, deliver)
            outcome = "ok"
        except FondacoError as error:
            outcome = error.code
            raise
        finally:
            QUERY_SECONDS.labels(outcome).observe(time.perf_counter() - started)

    async def check_predicate(self, caller: Caller, sql: str, columns: tuple[Column, ...] | None) -> frozenset[str]:
        warehouse = await asyncio.to_thread(self._warehouses.get, caller, DEFAULT_WAREHOUSE)
        async with self._admission.slot(caller.tenant_id, warehouse), self._session(caller, warehouse) as session:
            return await session.check_predicate(sql, columns)

    async def in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._openers, work, *arguments)

    def list(self, caller: Caller) -> list[RunningQuery]:
        """The caller's queries in progress; for an administrator, the tenant's."""
        return [
            RunningQuery(
                id=query.id,
                principal=query.caller.name,
                warehouse=query.request.warehouse.lower(),
                state=query.state,
                started_at=query.started_at,
                sql=query.request.sql if query.caller.id == caller.id else None,
            )
            for query in self._active.values()
            if _oversees(caller, query)
        ]

    def cancel(self, caller: Caller, query_id: str) -> None:
        query = self._active.get(query_id)
        if query is None or not _oversees(caller, query):
            raise NotFound(f"There is no query {query_id[:80]!r} in progress that you may cancel.")
        query.cancelled = True
        if not query.deadline.expired():
            query.deadline.reschedule(0)

    async def _until_deadline(self, query: _Query, warehouse: Warehouse, deliver: Deliver) -> None:
        try:
            async with query.deadline:
                self._active[query.id] = query
                async with self._admission.slot(query.caller.tenant_id, warehouse) as has_waited:
                    query.state = "running"
                    if has_waited:
                        query.caller = await asyncio.to_thread(self._tokens.refresh, query.caller)
                    if not query.cancelled:
                        # The engine stops the worker; this also frees the slot of a client that stopped reading.
                        query.deadline.reschedule(asyncio.get_running_loop().time() + warehouse.timeout_seconds + 1)
                    await self._execute(query, warehouse, deliver)
        except TimeoutError:
            if query.cancelled:
                raise QueryCancelled("The query was cancelled.") from None
            raise QueryTimeout(f"The query passed its time limit of {warehouse.timeout_seconds:g} seconds.") from None
        finally:
            del self._active[query.id]

    async def _execute(self, query: _Query, warehouse: Warehouse, deliver: Deliver) -> None:
        request = query.request
        async with self._session(query.caller, warehouse) as session:
            uses = await session.analyze(request.sql, request.parameters)
            scope = Scope(lambda: session.scratch)
            try:
                viewpoint = Viewpoint(query.caller, request.as_principal, query.keep_duplicates)
                relations = await self.in_thread(self._door.open, viewpoint, uses, scope)
            finally:
                scope.ended.set()
            async for chunk in session.run(relations, request.format or "json"):
                await deliver(chunk, session.masked_columns)

    def _session(self, caller: Caller, warehouse: Warehouse) -> AbstractAsyncContextManager[Session]:
        limits = Limits(
            warehouse.memory_mb,
            warehouse.threads,
            warehouse.timeout_seconds,
            min(self._settings.spill_mb, self._pool.spill_room_mb()),
            self._settings.max_json_rows,
            self._settings.max_json_mb,
        )
        return self._pool.session(f"{caller.tenant_id}/{warehouse.name}", limits)

    def _count(self, state: State) -> int:
        return sum(query.state == state for query in list(self._active.values()))


def _oversees(caller: Caller, query: _Query) -> bool:
    return caller.id == query.caller.id or (caller.admin and caller.tenant_id == query.caller.tenant_id)
