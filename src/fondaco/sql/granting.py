"""Checks a grant's columns and row filter against the table, which takes a worker, and then makes the grant."""

import asyncio

from fondaco.access import masks
from fondaco.access.grants import Grants, Target
from fondaco.access.models import Grant, GrantRequest
from fondaco.access.terms import Binding, RowFilter, Terms
from fondaco.core.errors import AccessDenied
from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.engine.models import Column
from fondaco.governed.allowances import READER_COLUMNS, SYSTEM_COLUMNS
from fondaco.governed.sight import Sight, rules_of
from fondaco.identity.models import Caller
from fondaco.sql.queries import Queries
from fondaco.tables.paths import Keys, keys_of, parse_path
from fondaco.transformer.model import Model
from fondaco.transformer.service import Transformer


class Granting:
    def __init__(self, store: Store, grants: Grants, transformer: Transformer, queries: Queries) -> None:
        self._store = store
        self._grants = grants
        self._transformer = transformer
        self._queries = queries

    async def create(self, caller: Caller, request: GrantRequest) -> Grant:
        terms = Terms()
        if request.columns or request.row_filter:
            target = await asyncio.to_thread(self._grants.target, caller, request)
            model = Model()
            if target.table:
                model = await self._queries.in_thread(self._transformer.model, target.table, Scope())
            paths = [path for column in request.columns or () for path in _paths(model, column)]
            row_filter = await self._filter(caller, request.row_filter, target, model) if request.row_filter else None
            terms = Terms(request.columns, paths or None, row_filter)
        return await asyncio.to_thread(self._grants.create, caller, request, terms)

    async def _filter(self, caller: Caller, sql: str, target: Target, model: Model) -> RowFilter:
        """Where there are no columns yet, its names bind when they come, and it selects nothing until then."""
        fields = {field.name: field for field in model.tables[0].fields if not field.unfit}
        columns = [Column(name, field.type if field.has_values else "") for name, field in fields.items()]
        built_in = (*SYSTEM_COLUMNS, *READER_COLUMNS)
        names = await self._queries.check_predicate(caller, sql, (*built_in, *columns) if fields else None)
        names -= {column.name for column in built_in}
        bindings = {name: Binding() for name in sorted(names) if not fields}
        for field in (fields[name] for name in sorted(names) if name in fields):
            bindings[field.name] = Binding(field.path, field.type if field.has_values else "")
        await asyncio.to_thread(self._refuse_probing, caller, target, model, set(bindings))
        return RowFilter(sql, bindings, caller.id, target.owner_id in caller.acts_as, caller.at)

    def _refuse_probing(self, caller: Caller, target: Target, model: Model, names: set[str]) -> None:
        """A filter sees clear values, so whoever writes one on a masked column can find them out."""
        with self._store.read() as db:
            binding = masks.beyond_control(db, caller, target.name, target.owner_id)
        sight = Sight(rules_of([(mask.paths, mask.rule) for mask in binding]))
        known = [field for field in model.tables[0].fields if field.name in names]
        if binding and (len(known) < len(names) or any(map(sight.masks, known))):
            raise AccessDenied("Your row filter may name only columns that exist and that you see unmasked.")


def _paths(model: Model, column: str | list[str | None]) -> list[Keys]:
    named = model.paths_named(column) if isinstance(column, str) else set()
    return sorted(named) or [keys_of(parse_path(column))]
