"""Carries the origins of a query's tables over to the columns of its result."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from fondaco.engine.models import Column, Lineage, Read, Relation
from fondaco.governed.ancestry import passed_through
from fondaco.tables.definition import Ancestor, Definition, Extent, Origin, Source, TableColumn
from fondaco.tables.models import Table

# Of one source column in one column. A table that is updated from itself would gain another each time.
_MAX_VARIANTS = 8


class OpenedBody(NamedTuple):
    sql: str
    tables: Sequence["Opened"]
    # Of the view's columns, in the query's result.
    places: dict[str, int]


@dataclass(frozen=True)
class Opened:
    """A table as one reader has it."""

    relation: Relation
    # By the column's name.
    origins: Callable[[str], Sequence[Origin]] = lambda _column: ()
    # None for one that passes on only what it was made from: a temporary table, an upload or a system table.
    table: Ancestor | None = None
    sources: Sequence[Source] = ()
    extents: tuple[Extent, ...] = (Extent(),)
    # Which of a stream's tables it is.
    suffix: str | None = None
    # Of a view.
    body: OpenedBody | None = None
    agreement: str | None = None

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.relation.shown or self.relation.columns


def origins_in(table: Table, column: TableColumn) -> Sequence[Origin]:
    """The column itself, and all that it came from."""
    if table.is_temporary:
        return column.origins
    itself = Ancestor.of(table)
    return [
        Origin(itself, "", column.key, (column.key,), "copy"),
        *(passed_through(each, itself, column) for each in column.origins),
    ]


def origins_of(lineage: Lineage, opened: Sequence[Opened]) -> list[Origin]:
    return [
        _derived(origin, read, lineage.recipe)
        for read in lineage.reads
        for origin in opened[read.table].origins(read.column)
    ]


def sources_of(opened: Iterable[Opened], reader_id: str, holder_id: str) -> list[Source]:
    """Whoever may pass on a table may pass on what its owner made it from, of their own."""
    found = []
    for each in opened:
        found += [Source(each.table, reader_id, holder_id, each.extents)] if each.table else []
        found += [old for old in each.sources if not each.table or old.table.owner_id != each.table.owner_id]
    return list(dict.fromkeys(found))


def with_origins(
    column: TableColumn, table: Table, new: Iterable[Origin], is_apart: Callable[[Ancestor], bool]
) -> TableColumn:
    """With these too. A rebuilt ancestor stands for the one before, unless that `is_apart`: it lives on elsewhere."""
    places: dict[object, dict[object, Origin]] = {}
    for origin in (*column.origins, *new):
        if origin.table.id == table.id and origin.keys == (column.key,) and origin.how == "copy":
            continue
        origin = replace(origin, via=tuple(step for step in origin.via if step.table.id != table.id))
        place = (_identity(origin.table, is_apart), origin.suffix, origin.column, origin.keys, origin.how)
        way = (origin.recipe, *((step.table.name, step.table.owner_id, step.column, step.token) for step in origin.via))
        places.setdefault(place, {})[way] = origin
    kept = []
    for ways in places.values():
        variants = list(ways.values())
        if len(variants) > _MAX_VARIANTS:
            variants = [replace(variants[-1], recipe=_digest(list(ways)), via=())]
        kept += variants
    return replace(column, origins=tuple(kept))


def with_sources(
    definition: Definition, table: Table, new: Iterable[Source], is_apart: Callable[[Ancestor], bool]
) -> Definition:
    others = (each for each in (*definition.sources, *new) if each.table.id != table.id)
    latest = {(_identity(each.table, is_apart), each.reader_id, each.holder_id, each.extents): each for each in others}
    return replace(definition, sources=tuple(latest.values()))


def _identity(table: Ancestor, is_apart: Callable[[Ancestor], bool]) -> object:
    return table if is_apart(table) else (table.name, table.owner_id)


def _derived(origin: Origin, read: Read, recipe: str) -> Origin:
    if origin.how == "count" or (read.how == "copy" and not read.path):
        return origin
    keys = (*origin.keys, *read.path) if origin.keys is not None and origin.how == "copy" else origin.keys
    how = origin.how if read.how == "copy" else read.how
    return replace(origin, keys=keys, how=how, recipe=_digest([origin.recipe, recipe]))


def _digest(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
