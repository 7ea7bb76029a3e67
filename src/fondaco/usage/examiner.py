"""Asks a worker, after a query has ended, which columns it used. The worker gets no rows."""

import asyncio
import time
from collections import OrderedDict
from contextlib import suppress

from fondaco.core.errors import FondacoError
from fondaco.engine.models import Examination, Limits
from fondaco.engine.pool import WorkerPool
from fondaco.sql.traces import SeenQuery
from fondaco.usage.literals import shape_of

_LIMITS = Limits(memory_mb=256, threads=1, timeout_seconds=2, spill_mb=1, max_json_rows=0, max_json_mb=0)
_MAX_CHARACTERS, _REMEMBERED = 100_000, 1000


class Examiner:
    def __init__(self, pool: WorkerPool) -> None:
        # The loop that the workers belong to, while it runs.
        self.loop: asyncio.AbstractEventLoop | None = None
        self._pool = pool
        self._known: OrderedDict[object, Examination] = OrderedDict()

    def examine(self, query: SeenQuery, deadline: float) -> Examination | None:
        """From one thread at a time. After the deadline, only what is remembered."""
        if query.is_on_spark:
            return query.examined
        if len(query.sql) > _MAX_CHARACTERS or not (loop := self.loop):
            return None
        with suppress(FondacoError, TimeoutError):
            key = (shape_of(query.sql, query.parameters), *(each.columns for each in query.tables))
            if key not in self._known:
                if time.monotonic() > deadline:
                    return None
                if not (found := asyncio.run_coroutine_threadsafe(self._ask(query), loop).result(timeout=10)):
                    return None
                self._known[key] = found
                if len(self._known) > _REMEMBERED:
                    self._known.popitem(last=False)
            self._known.move_to_end(key)
            return self._known[key]
        return None

    async def _ask(self, query: SeenQuery) -> Examination | None:
        async with self._pool.session("usage", _LIMITS) as session:
            await session.analyze(query.sql, query.parameters, targets=query.targets)
            return await session.examine([each.columns for each in query.tables])
