"""One statement on a cluster. It stands in for a worker's session, and has that worker format the result."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from fondaco.engine import quoting
from fondaco.engine.errors import ResultTooLarge, SqlNotAllowed
from fondaco.engine.models import (
    Column,
    Cost,
    Description,
    Examination,
    Format,
    Lineage,
    Parameters,
    Part,
    PostgresRows,
    Relation,
    ResolvedColumn,
    ResultColumn,
    TableUse,
    WritePlan,
    WrittenColumn,
)
from fondaco.engine.session import Session
from fondaco.spark import analysis, governed, lineage, plans
from fondaco.spark.column_types import declared, on_spark
from fondaco.spark.connection import Connection
from fondaco.spark.dialect import identifier, literal
from fondaco.tables.row_files import RowFile, RowFiles


class Means(NamedTuple):
    files: RowFiles
    in_thread: Callable[..., Awaitable[Any]]
    max_json_rows: int
    # A result waits on this machine's disk to be formatted.
    max_result_mb: int


class SparkEngine:
    """Call `analyze`, then `bind`, then any of the rest, and always `close`."""

    # The door must not take its query for DuckDB's.
    analyzed = None
    pivots_on_data = False

    def __init__(self, worker: Session, connection: Connection, means: Means) -> None:
        self.columns: list[ResultColumn] = []
        self.rows: int | None = None
        self.examination: Examination | None = None
        self._worker, self._endpoint, self._connection = worker, connection.endpoint, connection
        self._means, self._files, self._in_thread = means, means.files, means.in_thread
        self._time_zone = "UTC"
        self._folder: str | None = None
        self._relations: Sequence[Relation] = ()

    @property
    def scratch(self) -> Path:
        return self._worker.scratch

    @property
    def cost(self) -> Cost:
        """The cluster's part."""
        return Cost(self._connection.seconds * self._endpoint.settings.cores, self._connection.bytes_read)

    async def analyze(
        self, sql: str, parameters: Parameters | None, time_zone: str, _targets: object = (), *, unbound: bool = False
    ) -> list[TableUse]:
        self._time_zone = time_zone
        query: analysis.Query = await self._in_thread(
            analysis.analyze, sql, None if unbound else parameters or [], time_zone
        )
        # A worker takes its limits from its first request, and may be asked about a view next.
        await self._worker.analyze("SELECT 1", None, time_zone)
        self.query = query
        return query.uses

    async def bind(self, relations: Sequence[Relation]) -> None:
        """One for each table that the query names."""
        await self._in_thread(self._bind, relations)

    def _bind(self, relations: Sequence[Relation]) -> None:
        nested = [each for relation in relations for each in relation.nested()]
        self._connection.secrets = {secret for each in nested for secret in each.secrets}
        self._connection.is_discreet = any(each.is_discreet for each in nested)
        tables = {
            f"{analysis.TABLE}{at}": governed.plan_of(".".join(use.reference.parts), relation, self._endpoint)
            for at, (use, relation) in enumerate(zip(self.query.uses, relations, strict=True))
        }
        self._relations, self._plan = relations, plans.query(self.query.sql, tables)
        self.examination = lineage.examine(self.query, self._tables)

    async def resolve(self, tables: list[tuple[Column, ...]], view_sql: str | None = None) -> list[ResolvedColumn]:
        if view_sql is not None:
            return await self._worker.resolve(tables, view_sql)
        fields = await self._in_thread(self._connection.fields_of, self._plan)
        made = zip(fields, self._lineages(len(fields)), strict=True)
        return [ResolvedColumn(field.name, *declared(field.data_type), origins) for field, origins in made]

    async def describe(self, _relations: object) -> Description:
        return Description(self._described(await self._in_thread(self._connection.fields_of, self._plan)), {})

    async def run(
        self, _relations: object, format: Format | PostgresRows, max_rows: int | None = None
    ) -> AsyncIterator[bytes]:
        limits, path = self._means, self.scratch / "result.arrow"
        if format == "json":
            # One row more has the worker refuse the result.
            max_rows = min(max_rows or 2**62, limits.max_json_rows + 1)
        fields = await self._in_thread(self._fetch, plans.limited(self._plan, max_rows), path, limits.max_result_mb)
        columns = self._described(fields)
        result = Relation(
            tuple(Column(f"c{at}", each.type) for at, each in enumerate(columns)),
            (Part("arrow", (str(path),)),) if path.exists() else (),
            secure=False,
            masked=frozenset(f"c{at}" for at, each in enumerate(columns) if each.masked),
        )
        named = ", ".join(f"result.c{at} AS {quoting.identifier(each.name or '_')}" for at, each in enumerate(columns))
        await self._worker.analyze(f"SELECT {named} FROM result", None, self._time_zone)
        async for chunk in self._worker.run([result], format):
            self.columns = self._worker.columns
            yield chunk
        self.columns, self.rows = self._worker.columns, self._worker.rows

    async def store(self, plan: WritePlan) -> list[RowFile]:
        """The query's rows, as pending files."""
        values = ", ".join(f"{_stored(each)} AS {identifier(each.name)}" for each in plan.columns)
        rows = plans.query(f"SELECT {values} FROM result", {"result": plans.numbered(self._plan, plan.width)})
        self._folder = folder = self._files.new_folder()
        await self._in_thread(self._connection.write, rows, self._files.storage, folder)
        files: list[RowFile] = await self._in_thread(self._files.adopt, folder)
        self._folder = None
        return files

    async def close(self) -> None:
        def close() -> None:
            self._connection.close()
            if self._folder:
                self._files.storage.delete_folder(self._folder)

        await asyncio.shield(self._in_thread(close))

    @property
    def _tables(self) -> list[tuple[Column, ...]]:
        return [each.shown or each.columns for each in self._relations]

    def _lineages(self, width: int) -> list[Lineage]:
        return lineage.lineages(self.query, self._tables, self.examination, width)

    def _described(self, fields: Sequence[Any]) -> list[ResultColumn]:
        if not fields:
            raise SqlNotAllowed("A result needs at least one column.")
        masked = [{name for each in relation.nested() for name in each.masked} for relation in self._relations]
        return [
            ResultColumn(
                field.name,
                declared(field.data_type).type,
                any(read.column in masked[read.table] and read.how != "count" for read in origins.reads),
            )
            for field, origins in zip(fields, self._lineages(len(fields)), strict=True)
        ]

    def _fetch(self, plan: plans.Plan, path: Path, limit_mb: int) -> list[Any]:
        fields: list[Any] = []
        writer, size = None, 0
        with pa.OSFile(str(path), "wb") as file, closing(self._connection.batches_of(plan, fields)) as batches:
            for batch in batches:
                if (size := size + batch.nbytes) > limit_mb << 20:
                    raise ResultTooLarge(f"A result from Spark may hold {limit_mb:,} MB. Use CREATE TABLE AS.")
                batch = batch.rename_columns([f"c{at}" for at in range(batch.num_columns)])
                writer = writer or pa.ipc.new_file(file, batch.schema)
                writer.write_batch(batch)
            writer.close() if writer else path.unlink()
        return fields


def _stored(column: WrittenColumn) -> str:
    if column.value is None and column.default:
        raise SqlNotAllowed(f"Spark cannot work out the default of {column.name!r}. Give that column a value.")
    is_given = column.value is not None
    value = f"CAST({f'c{column.value}' if is_given else 'NULL'} AS {on_spark(column.type, to_write=is_given)})"
    refusal = f"raise_error({literal(f'NOT NULL constraint failed: {column.name}')})"
    return f"coalesce({value}, {refusal})" if column.not_null else value
