"""The Transformer as the packages above it use it."""

from collections.abc import Sequence
from contextlib import suppress

from fondaco.access import rights
from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.identity.models import Caller
from fondaco.streams.contents import Contents, Reader
from fondaco.streams.datasets import raw_of, table_id_of
from fondaco.streams.inbox import Inbox
from fondaco.tables.models import Table
from fondaco.transformer.filler import Filler
from fondaco.transformer.model import Model
from fondaco.transformer.models import CacheStatus
from fondaco.transformer.registry import Registry, State
from fondaco.transformer.views import Outdated, View, Views

FULL_NOTICE = (
    "This stream has reached its limit of columns. The fields that have no column "
    "are in the raw table's payload. To make room, override the type of a large object to JSON."
)


class Transformer:
    def __init__(
        self, store: Store, inbox: Inbox, reader: Reader, registry: Registry, filler: Filler, views: Views
    ) -> None:
        self.registry = registry
        self.views = views
        self._store = store
        self._inbox = inbox
        self._reader = reader
        self._filler = filler

    def fill(self, caller: Caller, name: str) -> None:
        """Returns when the cache holds what Delta held at the call, with nothing outdated."""
        table = rights.lookup(self._store, caller, name, "write")
        wanted = self._inbox.lane(raw_of(table.id)).last_id
        while self._filler.fill(table) and self._filler.cached_up_to(table)[1] < wanted:
            pass
        self.views.rebuild(table, Scope())

    def view_in_files(self, table: Table, flushed: Contents, scope: Scope) -> View:
        """With even the newest few events in the cache."""
        while (view := self.views.of(table, flushed, scope)).rest is not None:
            if not self._filler.fill(table, rebuild=False):
                return self.views.of(table, flushed, scope)
        return view

    def cache_status(self, table: Table) -> CacheStatus:
        found = self.registry.load(table.id)[1]
        return CacheStatus(
            cached_events=sum(each.events.rows for each in found if each.events),
            outdated_events=sum(each.events.rows for each in found if each.events and each.outdated),
            segments=len(found),
            stored_bytes=sum(each.size for each in found),
        )

    def model(self, table: Table, scope: Scope) -> Model:
        while True:
            with suppress(Outdated):
                return self.views.of(table, self._reader.latest(raw_of(table.id)), scope).model

    def states(self, tables: Sequence[Table], scope: Scope) -> dict[str, State]:
        """Up to date for each, though only those with unchecked events are opened."""
        behind = {table_id_of(lane.dataset) for lane in self._inbox.untyped()} | set(self.registry.needing_work())
        for table in tables:
            if table.id in behind:
                self.model(table, scope)
        return self.registry.states([table.id for table in tables])
