"""Turns a reader and a table's name into what that reader may see. Nothing else opens data for a user."""

from dataclasses import dataclass
from functools import cache, partial

from fondaco.core.errors import InvalidRequest
from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.engine.models import Relation, TableReference, TableUse
from fondaco.governed.policy import Policy, policy_on
from fondaco.governed.reading import Reading
from fondaco.governed.system_tables import SystemTables
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.streams.contents import Contents, Reader
from fondaco.tables.models import Table
from fondaco.tables.names import RESERVED_SCHEMAS, TableName
from fondaco.tables.storage import Storage
from fondaco.transformer.service import Transformer
from fondaco.transformer.views import Outdated

MAX_TABLES = 200


@dataclass(frozen=True)
class Viewpoint:
    caller: Caller
    # An owner can look through another principal's grants.
    as_principal: str | None = None
    keep_duplicates: bool = False


class Door:
    def __init__(self, store: Store, storage: Storage, reader: Reader, transformer: Transformer) -> None:
        self._store = store
        self._storage = storage
        self._reader = reader
        self._transformer = transformer

    def open(self, viewpoint: Viewpoint, uses: list[TableUse], scope: Scope) -> list[Relation]:
        if len(uses) > MAX_TABLES:
            raise InvalidRequest(f"A query may name {MAX_TABLES} tables.")
        caller, opened = viewpoint.caller, {}
        system = SystemTables(self._store, self._transformer, caller, scope)
        streams: dict[str, tuple[Policy, dict[TableUse, str]]] = {}
        for use in uses:
            name = TableName.of(use.reference.parts, caller.tenant)
            if name.schema in RESERVED_SCHEMAS and not viewpoint.as_principal:
                opened[use] = system.open(name, is_qualified=len(use.reference.parts) == 3)
                continue
            policy = self._policy(viewpoint, name)
            streams.setdefault(policy.table.id, (policy, {}))[1][use] = str(name).removeprefix(policy.table.name)
        for policy, suffixes in streams.values():
            while not suffixes.keys() <= opened.keys():
                try:
                    opened |= self._open_stream(policy, suffixes, scope, viewpoint.keep_duplicates)
                except Outdated:
                    self._transformer.views.rebuild(policy.table, scope)
        return [opened[use] for use in uses]

    def _policy(self, viewpoint: Viewpoint, name: TableName) -> Policy:
        caller = viewpoint.caller
        with self._store.read() as db:
            if viewpoint.as_principal is None:
                return policy_on(db, caller, name)
            other = principals.get(db, principals.full_name(caller, viewpoint.as_principal))
            return policy_on(db, principals.imagined(db, other, caller.at), name, onlooker=caller)

    def _open_stream(
        self, policy: Policy, suffixes: dict[TableUse, str], scope: Scope, keep_duplicates: bool
    ) -> dict[TableUse, Relation]:
        """All tables of a stream show one query the same events."""
        wanted = [(suffix, use.columns) for use, suffix in suffixes.items()]
        view = partial(self._transformer.views.of, policy.table, scope=scope)
        readings: dict[TableReference, Reading] = {}
        opened = {}
        for use, suffix in suffixes.items():
            scope.check()
            moment = TableReference((), use.reference.version, use.reference.timestamp)
            if moment not in readings:
                contents = cache(partial(self._contents, policy.table, moment))
                readings[moment] = Reading(policy, wanted, contents, view, self._storage, scope, keep_duplicates)
            opened[use] = readings[moment].open(suffix, use.columns)
        return opened

    def _contents(self, table: Table, moment: TableReference, dataset: str) -> Contents:
        if moment.version is not None:
            return self._reader.at_version(dataset, moment.version, table.history)
        if moment.timestamp is not None:
            return self._reader.at_time(dataset, moment.timestamp, table.history)
        return self._reader.latest(dataset)
