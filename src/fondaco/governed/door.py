"""Turns a reader and a table's name into what that reader may see. Nothing else opens data for a user."""

from functools import cached_property

from fondaco.access import rights
from fondaco.core.errors import InvalidRequest
from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.engine.models import Relation, TableReference, TableUse
from fondaco.governed import information_schema, stream_tables
from fondaco.governed.information_schema import Listing
from fondaco.governed.relations import columns_of, file_parts, memory_parts
from fondaco.identity.models import Caller
from fondaco.streams import datasets
from fondaco.streams.contents import Contents, Reader
from fondaco.tables import catalog
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.names import TableName
from fondaco.tables.storage import Storage
from fondaco.transformer.service import Transformer
from fondaco.transformer.views import Outdated, View

MAX_TABLES = 200


class Door:
    def __init__(self, store: Store, storage: Storage, reader: Reader, transformer: Transformer) -> None:
        self.store = store
        self.storage = storage
        self.reader = reader
        self.transformer = transformer

    def open(self, caller: Caller, uses: list[TableUse], scope: Scope, keep_duplicates: bool = False) -> list[Relation]:
        if len(uses) > MAX_TABLES:
            raise InvalidRequest(f"A query may name {MAX_TABLES} tables.")
        visit = _Visit(self, caller, scope, keep_duplicates)
        return [visit.open(use) for use in uses]


class _Visit:
    """One query's reading. All tables of a stream show it the same events."""

    def __init__(self, door: Door, caller: Caller, scope: Scope, keep_duplicates: bool) -> None:
        self._door = door
        self._caller = caller
        self._scope = scope
        self._keep_duplicates = keep_duplicates
        self._contents: dict[tuple[object, ...], Contents] = {}
        self._views: dict[tuple[object, ...], View] = {}

    def open(self, use: TableUse) -> Relation:
        self._scope.check()
        name = TableName.of(use.reference.parts, self._caller.tenant)
        if name.schema == "information_schema" and name.table in information_schema.SCHEMAS:
            named = len(use.reference.parts) == 3
            rows = information_schema.rows_of(
                name.table, (x for x in self._listings if not named or x.name[0] == name[0])
            )
            return Relation(columns_of(rows.schema), tuple(memory_parts(self._scope, rows)), secure=False)
        with self._door.store.read() as db:
            table = rights.require(db, self._caller, name, "select", parts=True)
        suffix = str(name).removeprefix(table.name)
        if suffix == stream_tables.RAW:
            return self._as_stored(table, datasets.raw_of(table.id), use.reference)
        if suffix == stream_tables.QUARANTINE:
            return self._as_stored(table, datasets.quarantine_of(table.id), use.reference)
        if relation := self._typed(table, suffix, use):
            return relation
        raise TableNotFound(name)

    def _as_stored(self, table: Table, dataset: str, reference: TableReference) -> Relation:
        contents = self._read(table, dataset, reference)
        parts = file_parts(self._door.storage, dataset, contents.files, contents.files_filter())
        parts += memory_parts(self._scope, contents.tail)
        return Relation(columns_of(datasets.schema_of(dataset)), tuple(parts), secure=False)

    def _typed(self, table: Table, suffix: str, use: TableUse) -> Relation | None:
        views, key = self._door.transformer.views, (table.id, use.reference.version, use.reference.timestamp)
        while True:
            if key not in self._views:
                contents = self._read(table, datasets.raw_of(table.id), use.reference)
                self._views[key] = views.of(table, contents, self._scope)
            try:
                relations = stream_tables.TypedRelations(self._views[key], self._scope, self._keep_duplicates)
                return relations.open(suffix, use.columns)
            except Outdated:
                del self._views[key]
                views.rebuild(table, self._scope)

    def _read(self, table: Table, dataset: str, reference: TableReference) -> Contents:
        reader, key = self._door.reader, (dataset, reference.version, reference.timestamp)
        if key not in self._contents:
            if reference.version is not None:
                self._contents[key] = reader.at_version(dataset, reference.version, table.history)
            elif reference.timestamp is not None:
                self._contents[key] = reader.at_time(dataset, reference.timestamp, table.history)
            else:
                self._contents[key] = reader.latest(dataset)
        return self._contents[key]

    @cached_property
    def _listings(self) -> list[Listing]:
        with self._door.store.read() as db:
            tables = catalog.where(db, rights.held_by(self._caller, "select"))
        states = self._door.transformer.states(tables, self._scope)
        return [
            Listing(TableName.parse(table.name + suffix, self._caller.tenant), table.description, columns)
            for table in tables
            for suffix, columns in stream_tables.columns_by_suffix(
                states[table.id].model, states[table.id].options
            ).items()
        ]
