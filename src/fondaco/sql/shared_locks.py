"""Makes the writers of a table take turns across nodes, in the order of their arrival."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from fondaco.core.models import new_id
from fondaco.core.peers.leases import Place
from fondaco.core.peers.together import SharedPeers
from fondaco.sql.locks import Deadlock, Locks

_PREFIX = "table "
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.005, 0.1


class SharedLocks(Locks):
    def __init__(self, wait_seconds: float, peers: SharedPeers) -> None:
        super().__init__(wait_seconds, peers)
        self._leases = peers.leases
        # One thread, so that a release follows the request that it ends, even a cancelled one.
        self._thread = ThreadPoolExecutor(1, "locks")
        # Each holder's id, and the tables that it has asked for.
        self._holders: dict[object, tuple[str, set[str]]] = {}

    async def acquire(self, name: str, holder: object) -> None:
        holder_id, names = self._holders.setdefault(holder, (new_id(), set()))
        if name in names:
            return
        names.add(name)
        own, loop = Place(_PREFIX + name, holder_id), asyncio.get_running_loop()
        places: list[Place] = []
        pause = _FIRST_PAUSE_SECONDS
        async with self._waiting(name, holder):
            while True:
                places = await loop.run_in_executor(self._thread, self._look, own, own not in places)
                if next((each for each in places if each.name == own.name), None) == own:
                    return
                if _closes_a_circle(own, places):
                    raise Deadlock(name)
                await asyncio.sleep(pause)
                pause = min(pause * 1.5, _LONGEST_PAUSE_SECONDS)

    def release(self, name: str, holder: object) -> None:
        holder_id, names = self._holders.get(holder, ("", set()))
        if name in names:
            names.remove(name)
            self._thread.submit(self._leases.release, holder_id, _PREFIX + name)
        if not names:
            self._holders.pop(holder, None)

    def _look(self, own: Place, is_new: bool) -> list[Place]:
        if is_new:
            self._leases.enqueue(own.name, self.peers.id, own.holder)
        return self._leases.places(_PREFIX)


def _closes_a_circle(own: Place, places: Sequence[Place]) -> bool:
    """Only the last to arrive sees the whole circle among the places before its own, so only one gives way."""
    holders: dict[str, str] = {}
    awaited: dict[str, str] = {}
    for place in places:
        if (first := holders.setdefault(place.name, place.holder)) != place.holder:
            awaited[place.holder] = first
        if place == own:
            break
    other: str | None = own.holder
    return any((other := awaited.get(other or "")) == own.holder for _ in awaited)
