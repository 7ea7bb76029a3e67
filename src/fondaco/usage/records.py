"""The platform's own SQL over everyone's usage records. Whoever calls it answers for what a reader may see."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, cast

import pyarrow as pa

from fondaco.core.errors import Unavailable
from fondaco.core.scope import Scope
from fondaco.core.settings import SqlSettings
from fondaco.engine.models import Limits, Parameters, Relation
from fondaco.engine.pool import WorkerPool
from fondaco.governed.relations import memory_relation
from fondaco.usage.datasets import Name
from fondaco.usage.log import UsageLog
from fondaco.usage.recorder import Recorder

T = TypeVar("T")
_AT_ONCE, _THREADS, _SECONDS = 2, min(4, os.cpu_count() or 1), 60


class Records:
    def __init__(self, log: UsageLog, recorder: Recorder, pool: WorkerPool, settings: SqlSettings) -> None:
        # The loop that the workers belong to, while it runs.
        self.loop: asyncio.AbstractEventLoop | None = None
        self._log = log
        self._recorder = recorder
        self._pool = pool
        self._limits = Limits(settings.memory_mb, _THREADS, _SECONDS, spill_mb=1024, max_json_rows=0, max_json_mb=0)
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def select(self, sql: str, parameters: Parameters | None = None, **given: pa.Table) -> pa.Table:
        """`sql` names datasets, and the tables `given`, without a schema."""

        def open_table(name: str, scope: Scope) -> Relation:
            if name in given:
                return memory_relation(scope, given[name])
            self._recorder.catch_up()
            return self._log.everything(cast(Name, name), scope)

        return await self._run(sql, parameters, open_table)

    async def select_after(self, last_id: int, sql: str, parameters: Parameters) -> pa.Table:
        """For a reader with a cursor: over the records in Delta, with their `_id`, from about `last_id` on."""
        return await self._run(sql, parameters, lambda name, _: self._log.stored_after(cast(Name, name), last_id))

    def last_id(self, name: Name, *, flush: bool = False) -> int:
        """Of the records in Delta. With `flush`, these include all that this node has."""
        if flush:
            self._recorder.run()
        return self._log.last_id(name)

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        """For a job's thread."""
        if self.loop is None:
            work.close()
            raise Unavailable("The server is not running.")
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(timeout=10 * _SECONDS)

    async def _run(
        self, sql: str, parameters: Parameters | None, open_table: Callable[[str, Scope], Relation]
    ) -> pa.Table:
        async with self._turns, self._pool.session("usage/records", self._limits) as session:
            names = [use.reference.parts[-1] for use in await session.analyze(sql, parameters)]
            scope = Scope(lambda: session.scratch)
            relations = await asyncio.to_thread(lambda: [open_table(name, scope) for name in names])
            chunks = [chunk async for chunk in session.run(relations, "arrow")]
        return pa.ipc.open_stream(b"".join(chunks)).read_all()
