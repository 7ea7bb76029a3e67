"""Turns a reader and a table's name into what that reader may see. Nothing else opens data for a user."""

from collections.abc import Iterator

from fondaco.access import rights
from fondaco.core.store import Store
from fondaco.engine.models import Relation, TableReference, TableUse
from fondaco.governed import information_schema
from fondaco.governed.information_schema import Listing
from fondaco.governed.relations import Scratch, columns_of, file_parts, memory_parts
from fondaco.identity.models import Caller
from fondaco.streams import datasets
from fondaco.streams.contents import Contents, Reader
from fondaco.tables import catalog
from fondaco.tables.files import INGESTED_AT
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.names import TableName
from fondaco.tables.storage import Storage

_DATASETS = {"": datasets.raw_of, "__raw": datasets.raw_of, "__quarantine": datasets.quarantine_of}


class Door:
    def __init__(self, store: Store, storage: Storage, reader: Reader) -> None:
        self._store = store
        self._storage = storage
        self._reader = reader

    def open(self, caller: Caller, uses: list[TableUse], scratch: Scratch) -> list[Relation]:
        return [self._open(caller, use, scratch) for use in uses]

    def _open(self, caller: Caller, use: TableUse, scratch: Scratch) -> Relation:
        name = TableName.of(use.reference.parts, caller.tenant)
        if name.schema == "information_schema" and name.table in information_schema.SCHEMAS:
            named = len(use.reference.parts) == 3
            listings = (each for each in self._listings(caller) if not named or each.name.tenant == name.tenant)
            rows = information_schema.rows_of(name.table, listings)
            return Relation(columns_of(rows.schema), tuple(memory_parts(scratch, rows)), secure=False)
        with self._store.read() as db:
            table = rights.require(db, caller, name, "select", parts=True)
        dataset_of = _DATASETS.get(str(name).removeprefix(table.name))
        if dataset_of is None:
            raise TableNotFound(name)
        dataset = dataset_of(table.id)
        contents, where = self._contents(table, dataset, use.reference)
        parts = file_parts(self._storage, dataset, contents.files, where) + memory_parts(scratch, contents.tail, where)
        return Relation(columns_of(datasets.schema_of(dataset)), tuple(parts), secure=False)

    def _contents(self, table: Table, dataset: str, reference: TableReference) -> tuple[Contents, str | None]:
        if reference.version is not None:
            return self._reader.at_version(dataset, reference.version, table.history), None
        if reference.timestamp is not None:
            until = f"{INGESTED_AT} <= TIMESTAMPTZ '{reference.timestamp.isoformat()}'"
            return self._reader.covering(dataset, reference.timestamp, table.history), until
        return self._reader.latest(dataset), None

    def _listings(self, caller: Caller) -> Iterator[Listing]:
        with self._store.read() as db:
            tables = catalog.where(db, rights.held_by(caller, "select"))
        columns = {suffix: columns_of(datasets.schema_of(of(""))) for suffix, of in _DATASETS.items()}
        for table in tables:
            for suffix in _DATASETS:
                yield Listing(TableName.parse(table.name + suffix, caller.tenant), table.description, columns[suffix])
