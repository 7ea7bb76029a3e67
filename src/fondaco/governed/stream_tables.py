"""A stream's typed tables as relations of clear rows, over its cache and its tail."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fondaco.core.scope import Scope
from fondaco.engine.models import Column, Part, Relation
from fondaco.engine.quoting import identifier
from fondaco.governed import versions
from fondaco.governed.allowances import ids_in
from fondaco.governed.relations import columns_of, memory_parts
from fondaco.tables.files import ID, SYSTEM_FIELDS
from fondaco.transformer.layout import CONTENT
from fondaco.transformer.model import Field, Model, TypedTable
from fondaco.transformer.options import Modelling
from fondaco.transformer.views import View

RAW, QUARANTINE, LATEST = "__raw", "__quarantine", "__latest"
EVENT_COLUMNS = columns_of(SYSTEM_FIELDS)


class Offered(NamedTuple):
    """A typed table, or `__latest` over the events table, with its fields by their names there."""

    table: TypedTable
    fields: Mapping[str, Field]

    @property
    def system_columns(self) -> Sequence[Column]:
        indexes = (Column(name, "BIGINT") for name in self.table.indexes)
        return (EVENT_COLUMNS[0], *indexes) if self.table.path else EVENT_COLUMNS


def offered(model: Model, options: Modelling, suffix: str | None = None) -> dict[str, Offered]:
    """By suffix: all of them, or just the one asked for."""
    tables = (table for table in model.tables if suffix in (None, table.suffix))
    found = {table.suffix: Offered(table, {field.name: field for field in table.fields}) for table in tables}
    if options.latest and suffix in (None, LATEST):
        found[LATEST] = Offered(model.tables[0], versions.latest_fields(model.tables[0], options.latest))
    return found


class ClearRows:
    def __init__(self, view: View, scope: Scope, keep_duplicates: bool) -> None:
        self._view = view
        self._events = view.model.tables[0]
        self._scope = scope
        self._dedup = None if keep_duplicates else view.options.dedup

    def latest(self, shown: Mapping[str, Field], allowed: dict[str, Relation] | None) -> Relation:
        assert self._view.options.latest is not None
        is_allowed = "true" if allowed is None else f"{ID} IN ({ids_in(allowed)})"
        select, read = versions.latest(self._events, self._view.options.latest, shown, is_allowed)
        others = {"events": self.unique(self._events, read), **(allowed or {})}
        columns = (*EVENT_COLUMNS, *(Column(name, field.type) for name, field in shown.items()))
        return Relation((), (), select, others, secure=False, shown=columns)

    def unique(
        self, table: TypedTable, fields: Sequence[Field], allowed: dict[str, Relation] | None = None
    ) -> Relation:
        """An event that the reader may not see makes no other a duplicate."""
        rows = self._stored(table, [*Offered(table, {}).system_columns, *map(_column, fields)])
        if self._dedup is None:
            return rows
        if self._dedup.by == "content":
            keys, columns = [identifier(CONTENT)], [Column(CONTENT, "VARCHAR")]
        else:
            keys, read = versions.keys_of(self._events, self._dedup.by)
            columns = list(map(_column, read))
        others = {"keys": self._stored(self._events, [EVENT_COLUMNS[0], *columns]), **(allowed or {})}
        source = f"keys WHERE {ID} IN ({ids_in(allowed)})" if allowed else "keys"
        select = f"SELECT * FROM stored WHERE {ID} IN ({versions.first_of_each(keys, source)})"
        return Relation(rows.columns, rows.parts, select, others, secure=False)

    def events(self, fields: Sequence[Field]) -> Relation:
        """Duplicates included, as in the raw table."""
        return self._stored(self._events, [*EVENT_COLUMNS, *map(_column, fields)])

    def _stored(self, table: TypedTable, columns: Sequence[Column]) -> Relation:
        names = {column.stored_as or column.name for column in columns}
        parts = memory_parts(self._scope, self._view.rows(table, names))
        if files := self._view.files(table, names):
            parts.insert(0, Part("parquet", tuple(files), self._view.files_filter()))
        return Relation(tuple(columns), tuple(parts), secure=False)


def _column(field: Field) -> Column:
    return Column(field.name, field.type, field.stored_as)
