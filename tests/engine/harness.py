"""A real pool behind blocking calls, and the files to point it at."""

import asyncio
import json
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import uvloop

from fondaco.engine.models import Column, Format, Limits, Parameters, Part, Relation, TableUse
from fondaco.engine.pool import WorkerPool

T = TypeVar("T")

LIMITS = Limits(memory_mb=256, threads=2, timeout_seconds=60, spill_mb=256, max_json_rows=500_000, max_json_mb=32)


class Engine:
    """`tables` maps the last part of a table's name to its relation."""

    def __init__(self, pool: WorkerPool, runner: asyncio.Runner, scratch: Path) -> None:
        self.pool = pool
        self.scratch = scratch
        self.tables: dict[str, Relation] = {}
        self._runner = runner

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        return self._runner.run(work)

    def analyze(self, sql: str, parameters: Parameters | None = None) -> list[TableUse]:
        async def analyze() -> list[TableUse]:
            async with self.pool.session("warehouse", LIMITS) as session:
                return await session.analyze(sql, parameters)

        return self.wait(analyze())

    async def fetch(
        self,
        sql: str,
        parameters: Parameters | None = None,
        format: Format = "json",
        limits: Limits = LIMITS,
        key: str = "warehouse",
    ) -> bytes:
        async with self.pool.session(key, limits) as session:
            relations = [self._relation(use) for use in await session.analyze(sql, parameters)]
            return b"".join([chunk async for chunk in session.run(relations, format)])

    def run(self, sql: str, parameters: Parameters | None = None, **options: Any) -> bytes:
        return self.wait(self.fetch(sql, parameters, **options))

    def json(self, sql: str, parameters: Parameters | None = None, **options: Any) -> Any:
        def refuse(constant: str) -> None:
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self.run(sql, parameters, **options), parse_float=Decimal, parse_constant=refuse)

    def rows(self, sql: str, parameters: Parameters | None = None, **options: Any) -> Any:
        return self.json(sql, parameters, **options)["rows"]

    def _relation(self, use: TableUse) -> Relation:
        """Only the columns that the analysis asks for, so that every query also tests the analysis."""
        table = self.tables[use.reference.parts[-1].lower()]
        if use.columns is None or table.select != "SELECT * FROM stored" or any(p.where for p in table.parts):
            return table
        columns = tuple(column for column in table.columns if column.name.lower() in use.columns)
        return Relation(columns, table.parts, secure=table.secure)


@contextmanager
def running_engine(folder: Path, idle_seconds: float = 60, max_idle: int = 8) -> Iterator[Engine]:
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        pool = WorkerPool(folder / "scratch", idle_seconds, max_idle)
        runner.run(pool.start())
        try:
            yield Engine(pool, runner, folder / "scratch")
        finally:
            runner.run(pool.close())


def parquet_relation(file: Path, select: str, connection: Any = duckdb) -> Relation:
    result = connection.sql(select)
    result.write_parquet(str(file))
    columns = tuple(Column(n, str(t)) for n, t in zip(result.columns, result.types, strict=True))
    return Relation(columns, (Part("parquet", (str(file),)),))


def cases(file_name: str) -> dict[str, str]:
    """The statements of a file beside this one, each under a line `-- case: its name`."""
    text = Path(__file__).with_name(file_name).read_text()
    named = (block.split("\n", 1) for block in text.split("-- case: ")[1:])
    return {name: sql.strip() for name, sql in named}
