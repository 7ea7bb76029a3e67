"""Runs a statement's query over the writer's governed tables, and stores its rows with where they came from."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import msgspec
from sqlalchemy import Connection

from fondaco.access import onward
from fondaco.core.settings import MB
from fondaco.engine.errors import SqlNotAllowed
from fondaco.engine.models import Column, Part, Relation, ResolvedColumn, TableUse, WritePlan, WrittenColumn
from fondaco.governed import derivation
from fondaco.governed.ancestry import Ancestry
from fondaco.governed.door import Opens
from fondaco.governed.plain_tables import NUMBER
from fondaco.identity import principals
from fondaco.sql.queries import Run
from fondaco.sql.writes.writing import Found, Writing
from fondaco.tables.definition import Ancestor, Definition, TableColumn
from fondaco.tables.models import Table
from fondaco.tables.row_files import RowFile

if TYPE_CHECKING:
    from fondaco.sql.spark_runs import SparkRun


@dataclass
class Evaluation:
    writing: Writing
    run: Run
    uses: list[TableUse]
    opens: Opens
    columns: list[ResolvedColumn]

    def masked_among(self, values: Mapping[str, int]) -> list[str]:
        """Of these columns, each with its place in the result, those that would hold masked values."""
        ancestry, eyes = self.opens.ancestry, self.opens.eyes
        origins = {
            name: derivation.origins_of(self.columns[at].lineage, self.opens.tables) for name, at in values.items()
        }
        return [name for name, found in origins.items() if any(ancestry.inherited(each, eyes) for each in found)]

    async def derive(self, table: Table, definition: Definition, values: Mapping[str, int]) -> Definition:
        """The definition, once these columns have also been given values from these places in the result."""
        definition = self._with_literals(definition, values)
        if not self.uses:
            return definition
        if masked := self.masked_among(values) if table.kind == "table" else None:
            self.writing.warnings.append(f"You see masked values, so those are what is stored in: {', '.join(masked)}.")
        return await self.writing.look(lambda db: self._derived(db, table, definition, values))

    def _derived(self, db: Connection, table: Table, definition: Definition, values: Mapping[str, int]) -> Definition:
        opened, caller, ancestry = self.opens.tables, self.writing.caller, Ancestry()
        sources = derivation.sources_of(opened, caller.id, table.owner_id)
        ancestry.add_ancestors(db, Ancestor.of(table), definition)
        if table.owner_id not in caller.acts_as:
            # Or a writer could lock the owner out of their own table.
            owner = principals.by_id(db, table.owner_id)
            assert owner is not None
            reader = principals.imagined(db, owner, caller.at)
            if not all(onward.may_reach(db, reader, each, self.opens.ancestry.now(each.table)) for each in sources):
                raise onward.OnwardDenied("What you would write")

        def derived(column: TableColumn) -> TableColumn:
            if column.name not in values:
                return column
            origins = derivation.origins_of(self.columns[values[column.name]].lineage, opened)
            return derivation.with_origins(column, table, origins, ancestry.lives_elsewhere)

        definition = derivation.with_sources(definition, table, sources, ancestry.lives_elsewhere)
        return msgspec.structs.replace(definition, columns=tuple(map(derived, definition.columns)))

    def _with_literals(self, definition: Definition, values: Mapping[str, int]) -> Definition:
        """Notes the columns whose values came from no table. Another owner's erasure must spare those."""
        names = {name for name, at in values.items() if not self.uses or not self.columns[at].lineage.reads}
        noted = (msgspec.structs.replace(c, has_literals=True) if c.name in names else c for c in definition.columns)
        return msgspec.structs.replace(definition, columns=tuple(noted))

    async def store(self, plan: WritePlan, old: Sequence[RowFile]) -> tuple[list[RowFile], int]:
        """The table's files afterwards, and the number of rows that were affected."""
        return await store(self.writing, self.run, self.opens.relations, plan, old)


@asynccontextmanager
async def evaluating(
    writing: Writing, sql: str, *, resolves: bool = True, takes_spark: bool = False
) -> AsyncIterator[Evaluation]:
    """Without `resolves`, a query of no tables is spared the work of finding its columns."""
    async with writing.running(sql, takes_spark=takes_spark) as run:
        uses = await writing.analyze(run, sql)
        if run.engine.pivots_on_data:
            raise SqlNotAllowed("A PIVOT that is stored must list its values with IN, or they would become names.")
        opens = await run.open(writing.viewpoint(run), uses)
        writing.transaction.note_read(opens.versions)
        columns = await run.engine.resolve([each.columns for each in opens.tables]) if uses or resolves else []
        yield Evaluation(writing, run, uses, opens, columns)


def written(column: TableColumn, **place: object) -> WrittenColumn:
    return WrittenColumn(column.name, column.type, column.not_null, column.default, **place)  # type: ignore[arg-type]


def plan_for(writing: Writing, columns: list[WrittenColumn]) -> WritePlan:
    return WritePlan(columns, int(writing.machinery.settings.tables.target_file_mb * MB))


def clear_rows(writing: Writing, found: Found, files: Sequence[RowFile]) -> Relation:
    """For trusted SQL alone."""
    columns = (*(Column(each.name, each.type) for each in found.head.definition.columns), NUMBER)
    paths = tuple(writing.machinery.files.location(found.table.id, file) for file in files)
    return Relation(columns, (Part("parquet", paths),), secure=False)


async def store(
    writing: Writing, run: Run, relations: list[Relation] | None, plan: WritePlan, old: Sequence[RowFile], tag: str = ""
) -> tuple[list[RowFile], int]:
    if run.warehouse.spark_cluster:
        added = await cast("SparkRun", run).spark.store(plan)
        writing.transaction.taken += added
        return [*old, *added], sum(file.rows for file in added)
    result = await run.engine.write(relations, plan)
    new = await writing.machinery.queries.in_thread(
        lambda: [writing.machinery.files.take(each, tag) for each in result.files]
    )
    writing.transaction.taken += new
    replaced = set(result.replaced)
    return [file for at, file in enumerate(old) if at not in replaced] + new, result.rows


def draft(
    writing: Writing, found: Found, operation: str, definition: Definition, files: Sequence[RowFile] | None = None
) -> None:
    head = replace(found.head, definition=definition, files=found.head.files if files is None else files)
    writing.transaction.draft(found.table, found.head, head, operation)
