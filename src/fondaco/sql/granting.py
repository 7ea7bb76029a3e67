"""Checks a grant's columns and row filter against the table, which takes a worker, and then makes the grant."""

import asyncio
from typing import NamedTuple

from sqlalchemy import Connection

from fondaco.access import masks
from fondaco.access.grants import Grants, Target, target_of
from fondaco.access.models import Grant, GrantRequest
from fondaco.access.patterns import rules_of
from fondaco.access.terms import Binding, RowFilter, Terms
from fondaco.core.errors import AccessDenied, Unavailable
from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.engine.models import Column
from fondaco.governed.allowances import READER_COLUMNS, SYSTEM_COLUMNS
from fondaco.governed.plain_tables import model_of
from fondaco.governed.sight import Sight
from fondaco.governed.workspace import Workspace
from fondaco.identity.models import Caller
from fondaco.sql.queries import Queries
from fondaco.tables.paths import Keys, keys_of, parse_path
from fondaco.transformer.model import Model
from fondaco.transformer.service import Transformer


class Setting(NamedTuple):
    """What a grant's terms are checked against."""

    target: Target
    # The masks that apply to the caller and that it could not lift.
    binding: list[masks.StoredMask]
    # By default, the table's as it stands.
    model: Model | None = None


def setting_of(db: Connection, caller: Caller, request: GrantRequest, workspace: Workspace | None = None) -> Setting:
    target, model = target_of(db, caller, request), None
    if target.table and target.table.kind != "stream":
        model = model_of((workspace or Workspace()).head(db, target.table).definition.columns)
    return Setting(target, masks.beyond_control(db, caller, target.name, target.owner_id), model)


class Granting:
    def __init__(self, store: Store, grants: Grants, transformer: Transformer, queries: Queries) -> None:
        self._store = store
        self._grants = grants
        self._transformer = transformer
        self._queries = queries
        # The loop that the workers belong to, once it runs.
        self.loop: asyncio.AbstractEventLoop | None = None

    async def create(self, caller: Caller, request: GrantRequest) -> Grant:
        terms = Terms()
        if request.columns or request.row_filter:
            terms = await self.terms(caller, request, await asyncio.to_thread(self._setting, caller, request))
        return await asyncio.to_thread(self._grants.create, caller, request, terms)

    def wait_for_terms(self, caller: Caller, request: GrantRequest, setting: Setting) -> Terms:
        """For a thread that holds no transaction."""
        if self.loop is None:
            raise Unavailable("The server is still starting.")
        return asyncio.run_coroutine_threadsafe(self.terms(caller, request, setting), self.loop).result()

    def _setting(self, caller: Caller, request: GrantRequest) -> Setting:
        with self._store.read() as db:
            return setting_of(db, caller, request)

    async def terms(self, caller: Caller, request: GrantRequest, setting: Setting) -> Terms:
        model = setting.model or Model()
        if setting.target.table and setting.model is None:
            model = await self._queries.in_thread(self._transformer.model, setting.target.table, Scope())
        paths = [path for column in request.columns or () for path in paths_of(model, column)]
        row_filter = await self._filter(caller, request.row_filter, setting, model) if request.row_filter else None
        return Terms(request.columns, paths or None, row_filter)

    async def _filter(self, caller: Caller, sql: str, setting: Setting, model: Model) -> RowFilter:
        """Where there are no columns yet, its names bind when they come, and it selects nothing until then."""
        fields = {field.name: field for field in model.tables[0].fields if not field.unfit}
        columns = [Column(name, field.type if field.has_values else "") for name, field in fields.items()]
        built_in = [
            *READER_COLUMNS,
            *SYSTEM_COLUMNS * (not setting.target.table or setting.target.table.kind == "stream"),
        ]
        built_in = [column for column in built_in if column.name not in fields]
        names = await self._queries.check_predicate(caller, sql, (*built_in, *columns) if fields else None)
        names -= {column.name for column in built_in}
        bindings = {name: Binding() for name in sorted(names) if not fields}
        for field in (fields[name] for name in sorted(names) if name in fields):
            bindings[field.name] = Binding(field.path, field.type if field.has_values else "")
        _refuse_probing(setting.binding, model, set(bindings))
        return RowFilter(sql, bindings, caller.id, setting.target.owner_id in caller.acts_as, caller.at)


def _refuse_probing(binding: list[masks.StoredMask], model: Model, names: set[str]) -> None:
    """A filter sees clear values, so whoever writes one on a masked column can find them out."""
    sight = Sight(rules_of([(mask.paths, mask.rule) for mask in binding]))
    known = [field for field in model.tables[0].fields if field.name in names]
    if binding and (len(known) < len(names) or any(map(sight.masks, known))):
        raise AccessDenied("Your row filter may name only columns that exist and that you see unmasked.")


def paths_of(model: Model, column: str | list[str | None]) -> list[Keys]:
    named = model.paths_named(column) if isinstance(column, str) else set()
    return sorted(named) or [keys_of(parse_path(column))]
