"""Wakes those who wait for a stream's next event.

Any node may take that event, so one task looks at the streams' counters on behalf of all who wait here. It runs
only while someone does, and reads no event.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from sqlalchemy import func, select

from fondaco.core.schema import audit
from fondaco.core.store import Store
from fondaco.streams.inbox import Inbox

_TICK_SECONDS = 0.1
# A control change may be a revocation. It makes everyone check, so it is looked for less often.
_TICKS_PER_CONTROL = 10


class Mark(NamedTuple):
    dataset: str
    last_id: int
    control: int


class Arrivals:
    def __init__(self, store: Store, inbox: Inbox) -> None:
        self._store = store
        self._inbox = inbox
        self._waiting: dict[asyncio.Event, Mark] = {}
        self._watching: asyncio.Task[None] | None = None
        self._is_stopping = False

    def begin_stop(self) -> None:
        """Ends every wait, since the server would not shut down before they did."""
        self._is_stopping = True
        for woken in self._waiting:
            woken.set()

    def control_head(self) -> int:
        with self._store.read() as db:
            return db.scalar(select(func.max(audit.c.position))) or 0

    async def wait(self, since: Mark, seconds: float) -> bool:
        """Whether anything has changed within that time."""
        if self._is_stopping:
            return False
        self._waiting[woken := asyncio.Event()] = since
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), seconds)
        finally:
            del self._waiting[woken]
        return woken.is_set() and not self._is_stopping

    async def _watch(self) -> None:
        for tick in count(1):
            await asyncio.sleep(_TICK_SECONDS)
            if not (waiting := dict(self._waiting)):
                return
            heads = await asyncio.to_thread(self._heads, {mark.dataset for mark in waiting.values()})
            control = 0 if tick % _TICKS_PER_CONTROL else await asyncio.to_thread(self.control_head)
            for woken, mark in waiting.items():
                if heads[mark.dataset] != mark.last_id or control > mark.control:
                    woken.set()

    def _heads(self, datasets: Collection[str]) -> dict[str, int]:
        return {each: self._inbox.lane(each).last_id for each in datasets}
