"""The tables that a stream offers, as relations over its files, its cache and its tail."""

from collections.abc import Sequence

from fondaco.core.scope import Scope
from fondaco.engine.models import Column, Part, Relation
from fondaco.engine.quoting import identifier
from fondaco.governed import versions
from fondaco.governed.relations import columns_of, memory_parts
from fondaco.streams import datasets
from fondaco.tables.files import ID, SYSTEM_FIELDS
from fondaco.transformer.layout import CONTENT
from fondaco.transformer.model import Field, Model, TypedTable
from fondaco.transformer.options import Modelling
from fondaco.transformer.views import View

RAW, QUARANTINE, LATEST = "__raw", "__quarantine", "__latest"
_EVENT_COLUMNS = columns_of(SYSTEM_FIELDS)
# A narrow table keeps all its columns, so that the hint after a typo can name any of them.
_NARROW = 64


def columns_by_suffix(model: Model, options: Modelling) -> dict[str, Sequence[Column]]:
    found = {table.suffix: (*_system_columns(table), *map(_column, table.fields)) for table in model.tables}
    if options.latest:
        shown = versions.latest_fields(model.tables[0], options.latest)
        found[LATEST] = (*_EVENT_COLUMNS, *(Column(name, field.type) for name, field in shown.items()))
    return {**found, RAW: columns_of(datasets.RAW), QUARANTINE: columns_of(datasets.QUARANTINE)}


class TypedRelations:
    def __init__(self, view: View, scope: Scope, keep_duplicates: bool) -> None:
        self._view = view
        self._events = view.model.tables[0]
        self._scope = scope
        self._dedup = None if keep_duplicates else view.options.dedup

    def open(self, suffix: str, named: frozenset[str] | None) -> Relation | None:
        """`named` covers the columns that the query can read."""
        if suffix == LATEST and (latest := self._view.options.latest):
            shown = self._pruned(versions.latest_fields(self._events, latest), named)
            select, read = versions.latest(self._events, latest, shown)
            return Relation(
                (),
                (),
                select,
                {"events": self._unique(self._events, read)},
                secure=False,
                shown=(*_EVENT_COLUMNS, *(Column(name, field.type) for name, field in shown.items())),
            )
        for table in self._view.model.tables:
            if table.suffix == suffix:
                fields = self._pruned({field.name: field for field in table.fields}, named)
                return self._unique(table, list(fields.values()))
        return None

    def _pruned(self, fields: dict[str, Field], named: frozenset[str] | None) -> dict[str, Field]:
        """A column that is being rebuilt is left out too, so that only a query which reads it has to wait."""
        return {
            name: field
            for name, field in fields.items()
            if named is None or name in named or (len(fields) <= _NARROW and field.stored_as not in self._view.outdated)
        }

    def _unique(self, table: TypedTable, fields: Sequence[Field]) -> Relation:
        rows = self._stored(table, [*_system_columns(table), *map(_column, fields)])
        if self._dedup is None:
            return rows
        if self._dedup.by == "content":
            keys, columns = [identifier(CONTENT)], [Column(CONTENT, "VARCHAR")]
        else:
            keys, read = versions.keys_of(self._events, self._dedup.by)
            columns = list(map(_column, read))
        others = {"keys": self._stored(self._events, [_EVENT_COLUMNS[0], *columns])}
        select = f"SELECT * FROM stored WHERE {ID} IN ({versions.first_of_each(keys, 'keys')})"
        return Relation(rows.columns, rows.parts, select, others, secure=False)

    def _stored(self, table: TypedTable, columns: Sequence[Column]) -> Relation:
        names = {column.stored_as or column.name for column in columns}
        parts = memory_parts(self._scope, self._view.rows(table, names))
        if files := self._view.files(table, names):
            parts.insert(0, Part("parquet", tuple(files), self._view.files_filter()))
        return Relation(tuple(columns), tuple(parts), secure=False)


def _system_columns(table: TypedTable) -> Sequence[Column]:
    return (_EVENT_COLUMNS[0], *(Column(name, "BIGINT") for name in table.indexes)) if table.path else _EVENT_COLUMNS


def _column(field: Field) -> Column:
    return Column(field.name, field.type, field.stored_as)
