"""The tables that describe the platform, made for each reader from what that reader may know."""

from collections.abc import Iterator
from functools import cached_property

import msgspec
import pyarrow as pa
from sqlalchemy import select

from fondaco.access import rights
from fondaco.access.schema import mask_sets
from fondaco.core.schema import audit
from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.engine.models import Column, Relation
from fondaco.governed import information_schema, stream_tables
from fondaco.governed.information_schema import Listing
from fondaco.governed.policy import Policy, policy_on
from fondaco.governed.reading import ORIGIN_COLUMNS
from fondaco.governed.relations import columns_of, memory_parts
from fondaco.identity.audit import visible_to
from fondaco.identity.models import Caller
from fondaco.streams import datasets
from fondaco.tables import catalog
from fondaco.tables.models import TableNotFound
from fondaco.tables.names import TableName
from fondaco.transformer.registry import State
from fondaco.transformer.service import Transformer

_AUDIT = pa.schema(
    [
        ("position", pa.int64()),
        ("changed_at", pa.timestamp("us", "UTC")),
        *((name, pa.string()) for name in ("actor", "action", "subject", "details")),
    ]
)
_AUDIT_COLUMNS = (*columns_of(_AUDIT)[:-1], Column("details", "JSON"))
_RAW_COLUMNS, _QUARANTINE_COLUMNS = columns_of(datasets.RAW), columns_of(datasets.QUARANTINE)
_AUDIT_BATCH_ROWS = 20_000


class SystemTables:
    def __init__(self, store: Store, transformer: Transformer, caller: Caller, scope: Scope) -> None:
        self._store = store
        self._transformer = transformer
        self._caller = caller
        self._scope = scope

    def open(self, name: TableName, is_qualified: bool) -> Relation:
        self._scope.check()
        if name == (self._caller.tenant, "system", "audit"):
            parts = [part for rows in self._audit_records() for part in memory_parts(self._scope, rows)]
            return Relation(_AUDIT_COLUMNS, tuple(parts), secure=False)
        if name.schema != "information_schema" or name.table not in information_schema.SCHEMAS:
            raise TableNotFound(name)
        listings = (each for each in self._listings if not is_qualified or each.name.tenant == name.tenant)
        rows = information_schema.rows_of(name.table, listings)
        return Relation(columns_of(rows.schema), tuple(memory_parts(self._scope, rows)), secure=False)

    def _audit_records(self) -> Iterator[pa.Table]:
        fields = [audit.c[name] for name in ("position", "at", "actor", "action", "subject", "details")]
        with self._store.read() as db:
            for rows in db.execute(select(*fields).where(visible_to(self._caller))).partitions(_AUDIT_BATCH_ROWS):
                self._scope.check()
                *plain, details = zip(*rows, strict=True)
                yield pa.table([*plain, list(map(msgspec.json.encode, details))], schema=_AUDIT)

    @cached_property
    def _listings(self) -> list[Listing]:
        caller = self._caller
        with self._store.read() as db:
            tables = catalog.where(db, rights.held_by(caller, "select"))
            masked = set(db.scalars(select(mask_sets.c.table_id)))
            policies = [
                Policy(table, caller.name, (), ())
                if table.owner_id in caller.acts_as and table.id not in masked
                else policy_on(db, caller, TableName.parse(table.name, caller.tenant))
                for table in tables
            ]
        states = self._transformer.states(tables, self._scope)
        found = [Listing(TableName(caller.tenant, "system", "audit"), "The audit log.", _AUDIT_COLUMNS)]
        for policy in policies:
            for suffix, columns in _tables_of(policy, states[policy.table.id]):
                name = TableName.parse(policy.table.name + suffix, caller.tenant)
                found.append(Listing(name, policy.table.description, columns))
        return found


def _tables_of(policy: Policy, state: State) -> Iterator[tuple[str, tuple[Column, ...]]]:
    sight = policy.sight(state.model)
    for suffix, each in stream_tables.offered(state.model, state.options).items():
        if sight.shows_table(each.table):
            shown = (sight.column(name, field) for name, field in each.fields.items() if sight.shows(field))
            yield suffix, (*each.system_columns, *shown)
    yield stream_tables.RAW, _RAW_COLUMNS if sight.paths is None else _RAW_COLUMNS[: -len(ORIGIN_COLUMNS)]
    if policy.is_open:
        yield stream_tables.QUARANTINE, _QUARANTINE_COLUMNS
