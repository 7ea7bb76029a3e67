"""Decides when a query may start. Tenants queue apart, and each can always run one query."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from fondaco.core.settings import SqlSettings
from fondaco.sql.models import Warehouse, WarehouseBusy


@dataclass(eq=False)
class _Place:
    warehouse: Warehouse
    admitted: asyncio.Event = field(default_factory=asyncio.Event)


class Admission:
    def __init__(self, settings: SqlSettings) -> None:
        self._settings = settings
        self._memory_mb = 0
        # By tenant, in the order of arrival.
        self._places: dict[str, list[_Place]] = {}

    @asynccontextmanager
    async def slot(self, tenant_id: str, warehouse: Warehouse) -> AsyncIterator[bool]:
        """Yields whether the query had to wait."""
        places = self._places.setdefault(tenant_id, [])
        places.append(place := _Place(warehouse))
        try:
            self._admit(places)
            if waits := not place.admitted.is_set():
                await _wait(place, places)
            yield waits
        finally:
            places.remove(place)
            self._memory_mb -= warehouse.memory_mb if place.admitted.is_set() else 0
            if not places:
                del self._places[tenant_id]
            for queue in self._places.values():
                self._admit(queue)

    def _admit(self, places: list[_Place]) -> None:
        running = [place.warehouse for place in places if place.admitted.is_set()]
        for place in places:
            own = place.warehouse
            if place.admitted.is_set() or sum(each.name == own.name for each in running) >= own.concurrency:
                continue
            memory_mb = own.memory_mb + sum(each.memory_mb for each in running)
            if running and (
                len(running) >= self._settings.tenant_concurrency
                or memory_mb > self._settings.tenant_memory_mb
                or self._memory_mb + own.memory_mb > self._settings.node_memory_mb
            ):
                return  # Later, smaller queries must not starve this one.
            place.admitted.set()
            running.append(own)
            self._memory_mb += own.memory_mb


async def _wait(place: _Place, places: list[_Place]) -> None:
    own = place.warehouse
    if sum(each.warehouse.name == own.name and not each.admitted.is_set() for each in places) > own.queue_length:
        raise WarehouseBusy(f"The queue of warehouse {own.name!r} is full. Try again, or use another one.")
    try:
        async with asyncio.timeout(own.queue_seconds):
            await place.admitted.wait()
    except TimeoutError:
        raise WarehouseBusy(f"Warehouse {own.name!r} stayed busy for {own.queue_seconds:g} seconds.") from None
