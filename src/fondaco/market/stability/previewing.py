"""Times a look at a dataset's first rows."""

import time

from fondaco.engine.quoting import qualified
from fondaco.governed.allowances import READER_COLUMNS
from fondaco.governed.workspace import Viewpoint
from fondaco.market.contracts.subject import Subject, mentions
from fondaco.market.stability.attributes import PREVIEW_SECONDS
from fondaco.sql.models import DEFAULT_WAREHOUSE, About
from fondaco.sql.queries import Queries

_ROWS = 100


async def preview_seconds(queries: Queries, subject: Subject, row_filter: str | None) -> float:
    """It is not recorded, or no table would ever look unread. A slow one gets a second try, with a warm worker."""
    sql, seconds = subject.rows_of(subject.offered.model.tables[0]), 0.0
    if row_filter and not subject.row_filter and not mentions(row_filter, [each.name for each in subject.masked]):
        # A filter that depends on the reader picks no rows here, but it must be one that can be run.
        reader = ", ".join(f"NULL::{each.type} AS {each.name}" for each in READER_COLUMNS)
        table = qualified(subject.offered.table.name.split("."))
        sql += f" WHERE NOT EXISTS (SELECT 1 FROM {table}, (SELECT {reader}) WHERE ({row_filter}\n) LIMIT 0)"
    sql += f" LIMIT {_ROWS}"
    for _ in range(2):
        async with queries.running(subject.owner, sql, DEFAULT_WAREHOUSE) as run:
            started = time.perf_counter()
            opens = await run.open(Viewpoint(run.caller), await run.engine.analyze(sql, None))
            await run.stream(opens, "arrow", _discard)
        if (seconds := time.perf_counter() - started) <= PREVIEW_SECONDS:
            break
    return round(seconds, 4)


async def _discard(_chunk: bytes, _about: About) -> None:
    pass
