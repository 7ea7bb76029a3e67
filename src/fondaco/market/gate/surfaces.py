"""What can be read under each name, in one state of the control store."""

from collections.abc import Callable, Mapping
from functools import cache

from sqlalchemy import Connection

from fondaco.engine.models import Column, TableUse
from fondaco.engine.quoting import fold
from fondaco.governed import stream_tables
from fondaco.governed.plain_tables import field_of
from fondaco.governed.relations import columns_of
from fondaco.governed.stream_tables import QUARANTINE, RAW
from fondaco.governed.workspace import Workspace
from fondaco.market.gate.forecast import forecast
from fondaco.market.gate.views import Binder, Columns
from fondaco.streams import datasets
from fondaco.tables import catalog, heads
from fondaco.tables.definition import Definition, TableColumn
from fondaco.tables.models import Table
from fondaco.tables.names import TableName
from fondaco.transformer.model import Field
from fondaco.transformer.registry import Registry, State

# The columns by name, of each table by its suffix. Only a stream has several.
Surface = dict[str, Mapping[str, Field]]
# Whether a view's owner can read a table.
Lends = Callable[[Connection, Table, Table], bool]
_NO_COLUMNS = (Column("_", "INTEGER"),)


class Surfaces:
    def __init__(
        self,
        db: Connection,
        registry: Registry,
        binder: Binder,
        lends: Lends,
        earlier: "Surfaces | None" = None,
        stand_ins: Mapping[str, str] = {},
    ) -> None:
        """`stand_ins` has, for a name, the table whose columns it is taken to have."""
        self.db = db
        self._registry, self._binder, self._lends = registry, binder, lends
        self._earlier, self._stand_ins = earlier, stand_ins
        self._found: dict[str, Surface | None] = {}
        self.table = cache(self._table)
        self.definition = cache(self._definition)
        self.state = cache(self._state)

    def of(self, table: Table) -> Surface | None:
        """None for a view that does not work."""
        if table.id not in self._found:
            # Which is also the answer for one that reads itself.
            self._found[table.id] = None
            self._found[table.id] = self._surface(self.table(self._stand_ins.get(table.name, "")) or table)
        return self._found[table.id]

    def outline(self, name: str) -> object:
        """It is the same after a rebuild with the same columns. A stream's is not looked into."""
        if (table := self.table(name)) is None or table.kind == "stream":
            return table and object()
        definition = self.definition(table)
        return table.owner_id, [(each.key, each.type) for each in definition.columns], definition.view

    def _table(self, name: str) -> Table | None:
        found = catalog.find(self.db, TableName.parse(name, "")) if name else None
        return found if found and found.name == name else None

    def _definition(self, table: Table) -> Definition:
        return heads.head_of(self.db, table).definition

    def _state(self, table: Table) -> State:
        return self._registry.state_in(self.db, table.id)

    def _surface(self, table: Table) -> Surface | None:
        if table.kind == "stream":
            return self._stream(table)
        definition = self.definition(table)
        columns = self._view_columns(table, definition) if definition.view else definition.columns
        return {"": {each.key: field_of(each) for each in columns}} if columns else None

    def _stream(self, table: Table) -> Surface:
        state = self.state(table)
        earlier = self._earlier.state(table) if self._earlier else state
        recipe = self._registry.recipe(self.db, table, state.options)
        # Also for the earlier state, whose own last change may not have reached its model yet.
        model = forecast(earlier, state.options, recipe) if earlier.version else state.model
        found: Surface = {
            suffix: {**_added(tuple(offered.system_columns)), **offered.fields}
            for suffix, offered in stream_tables.offered(model, state.options).items()
        }
        for suffix, dataset in ((RAW, datasets.raw_of), (QUARANTINE, datasets.quarantine_of)):
            found[suffix] = _added(columns_of(datasets.schema_of(dataset(table.id))))
        return found

    def _view_columns(self, view: Table, definition: Definition) -> tuple[TableColumn, ...]:
        query = definition.view
        assert query
        inputs = [self._input(view, Workspace(query.search_path), use) for use in query.uses]
        given = tuple(filter(None, inputs))
        if len(given) < len(inputs) or (bound := self._binder.columns(query.sql, given)) is None:
            return ()
        names = [*query.names, *(each.name for each in bound[len(query.names) :])]
        types = {fold(name): each.type for name, each in zip(names, bound, strict=False)}
        if any(each.key not in types for each in definition.columns):
            return ()
        return tuple(TableColumn(each.name, types[each.key]) for each in definition.columns)

    def _input(self, view: Table, names: Workspace, use: TableUse) -> Columns | None:
        name = names.name_of(self.db, use.reference.parts, view.name.partition(".")[0])
        if (table := catalog.find(self.db, name)) is None or not self._lends(self.db, view, table):
            return None
        if (fields := (self.of(table) or {}).get(str(name).removeprefix(table.name))) is None:
            return None
        wanted = (
            Column(key, each.type) for key, each in fields.items() if use.columns is None or key.lower() in use.columns
        )
        return tuple(wanted) or _NO_COLUMNS


def _added(columns: Columns) -> dict[str, Field]:
    """Those that the platform adds, which are at no path in an event."""
    return {each.name: Field(each.name, (), each.type, each.name) for each in columns}
