"""Turns a reader and a table's name into what that reader may see. Nothing else opens data for a user."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fondaco.access.scanned import Unscanned
from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.engine.models import Relation, TableUse
from fondaco.engine.protocol import Analyze
from fondaco.governed.ancestry import Ancestry, Eyes
from fondaco.governed.derivation import Opened
from fondaco.governed.listings import Listings, SystemTable
from fondaco.governed.opening import Opening, Resolve, Stores
from fondaco.governed.survey import Survey
from fondaco.governed.system_tables import SystemTables, needs_listings
from fondaco.governed.workspace import Viewpoint
from fondaco.tables.models import Table


class Opens(NamedTuple):
    tables: list[Opened]
    ancestry: Ancestry
    eyes: Eyes
    versions: dict[str, int]

    @property
    def relations(self) -> list[Relation]:
        return [each.relation for each in self.tables]


class Door:
    def __init__(self, store: Store, stores: Stores) -> None:
        self._store = store
        self._stores = stores
        # Those that higher packages keep, by their names in the schema `system`.
        self.system_tables: dict[str, SystemTable] = {}
        # Scans a table that another tenant is about to read. What it leaves unscanned is masked.
        self.before_exposure: Callable[[Table], None] = lambda _table: None
        # Notes what is about to be read. True if that was news, so a commit meanwhile may not have known of it.
        self.note_reading: Callable[[Viewpoint, Sequence[TableUse], Opens, Analyze | None], bool] = lambda *_: False

    def open(
        self,
        viewpoint: Viewpoint,
        uses: Sequence[TableUse],
        scope: Scope,
        resolve: Resolve,
        query: Analyze | None = None,
    ) -> Opens:
        """Without the `query`, every column that `uses` names counts as read."""
        waited_for: set[str] = set()
        while True:
            try:
                opens = self._open(viewpoint, uses, scope, resolve, waited_for)
                if not self.note_reading(viewpoint, uses, opens, query):
                    return opens
            except Unscanned as unscanned:
                waited_for.add(unscanned.table.id)
                self.before_exposure(unscanned.table)

    def _open(
        self, viewpoint: Viewpoint, uses: Sequence[TableUse], scope: Scope, resolve: Resolve, waited_for: set[str]
    ) -> Opens:
        workspace = viewpoint.workspace
        listings = Listings(viewpoint, self._stores.transformer, scope, self.system_tables)
        with (workspace.control or self._store.snapshot)() as db:
            survey = Survey(db, viewpoint)
            entries = survey.entries(uses)
            if any(needs_listings(entry.name) for entry in entries if entry.policy is None):
                listings.gather(db)
        opening = Opening(self._stores, survey.ancestry, scope, resolve, viewpoint, waited_for)
        governed = iter(opening.open([entry for entry in entries if entry.policy], survey.eyes))
        system = SystemTables(self._store, viewpoint, listings, scope)
        opened = [
            next(governed)
            if entry.policy
            else Opened(
                system.open(entry.name, entry.use) if entry.name.schema else workspace.uploads[entry.name.table]
            )
            for entry in entries
        ]
        return Opens(opened, survey.ancestry, survey.eyes, survey.versions)
