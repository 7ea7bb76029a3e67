"""Times a look at a dataset's first rows."""

import time

from fondaco.governed.workspace import Viewpoint
from fondaco.market.contracts.subject import Subject
from fondaco.market.stability.attributes import PREVIEW_SECONDS
from fondaco.sql.models import DEFAULT_WAREHOUSE, About
from fondaco.sql.queries import Queries

_ROWS = 100


async def preview_seconds(queries: Queries, subject: Subject) -> float:
    """It is not recorded, or no table would ever look unread. A slow one gets a second try, with a warm worker."""
    sql, seconds = f"{subject.rows_of(subject.offered.model.tables[0])} LIMIT {_ROWS}", 0.0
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
