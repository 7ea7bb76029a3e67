"""Makes the writers of a table take turns. That only spares them conflicts: publishing decides who wins."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fondaco.core.errors import Conflict
from fondaco.core.peers.alone import Peers


class LockTimeout(Conflict):
    code = "lock_timeout"
    retry_after_seconds = 1


class Deadlock(Conflict):
    code = "deadlock"
    retry_after_seconds = 0

    def __init__(self, name: str) -> None:
        super().__init__(f"This transaction and another each wait for a table of the other, here {name!r}. Try again.")


class Locks:
    """For a node that is alone."""

    def __init__(self, wait_seconds: float, peers: Peers) -> None:
        self.peers = peers
        self._wait_seconds = wait_seconds
        # By the table's name: the holder first, then those who wait, each with what wakes it.
        self._queues: dict[str, dict[object, asyncio.Event]] = {}
        self._awaited: dict[object, str] = {}

    async def acquire(self, name: str, holder: object) -> None:
        queue = self._queues.setdefault(name, {})
        turn = queue.setdefault(holder, asyncio.Event())
        if next(iter(queue)) is holder:
            return
        self._awaited[holder] = name
        try:
            async with self._waiting(name, holder):
                if self._waits_for_itself(holder):
                    raise Deadlock(name)
                await turn.wait()
        finally:
            del self._awaited[holder]

    def release(self, name: str, holder: object) -> None:
        queue = self._queues.get(name, {})
        queue.pop(holder, None)
        if queue:
            next(iter(queue.values())).set()
        else:
            self._queues.pop(name, None)

    @asynccontextmanager
    async def _waiting(self, name: str, holder: object) -> AsyncIterator[None]:
        """Whoever stops waiting without the lock loses their place."""
        try:
            async with asyncio.timeout(self._wait_seconds):
                yield
        except BaseException as error:
            self.release(name, holder)
            if isinstance(error, TimeoutError):
                raise LockTimeout(
                    f"Others have been writing {name!r} for {self._wait_seconds:g} seconds. Try again."
                ) from None
            raise

    def _waits_for_itself(self, holder: object) -> bool:
        other = holder
        for _ in self._awaited:
            if other not in self._awaited:
                return False
            if (other := next(iter(self._queues[self._awaited[other]]))) is holder:
                return True
        return False
