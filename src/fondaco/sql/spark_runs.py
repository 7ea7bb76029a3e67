"""A statement's run in a warehouse that is a Spark cluster. Only such a statement imports this."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, cast

from fondaco.core.settings import SqlSettings
from fondaco.engine.models import TableUse
from fondaco.governed.door import Opens
from fondaco.governed.workspace import Viewpoint
from fondaco.spark.connection import Connection
from fondaco.spark.dialect import without_values
from fondaco.spark.engine import Means, SparkEngine
from fondaco.spark.models import Endpoint
from fondaco.sql.queries import Queries, Run
from fondaco.sql.traces import SeenQuery, SeenTable
from fondaco.tables.row_files import RowFiles


class SparkRun(Run):
    @property
    def spark(self) -> SparkEngine:
        return cast(SparkEngine, self.engine)

    async def open(self, viewpoint: Viewpoint, uses: Sequence[TableUse]) -> Opens:
        opens = await super().open(replace(viewpoint, needs_files=True), uses)
        await self.spark.bind(opens.relations)
        if self._trace:
            tables = [SeenTable.of(each) for each in opens.tables]
            self._trace.read = SeenQuery("spark", None, (), tables, is_on_spark=True, examined=self.spark.examination)
            self._trace.search_path = viewpoint.workspace.search_path
        return opens


@asynccontextmanager
async def on_spark(
    run: Run, endpoint: Endpoint, time_zone: str, queries: Queries, files: RowFiles, settings: SqlSettings
) -> AsyncIterator[Run]:
    """The run keeps its worker, which binds views and formats the result."""
    means = Means(
        files, queries.in_thread, settings.max_json_rows, min(settings.spill_mb, queries.pool.spill_room_mb())
    )
    if trace := run._trace:
        trace.text_without_values = await queries.in_thread(without_values, trace.text)
    engine = SparkEngine(run.engine, Connection(endpoint, time_zone, run.warehouse.timeout_seconds + 2), means)
    parts: dict[str, Any] = vars(run) | {"engine": engine}
    try:
        yield SparkRun(**parts)
    finally:
        await engine.close()
        if trace:
            trace.cost += engine.cost
