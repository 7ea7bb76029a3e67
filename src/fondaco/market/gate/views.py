"""Which views stand on a table, and what a view's columns would be."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache

from sqlalchemy import Connection, bindparam, delete, insert, select

from fondaco.core.errors import Unavailable
from fondaco.engine.errors import InvalidSql
from fondaco.engine.models import Column, Limits
from fondaco.governed.workspace import Workspace
from fondaco.market.gate.schema import view_inputs
from fondaco.sql.writes.writing import Machinery
from fondaco.tables.definition import ViewQuery

Columns = tuple[Column, ...]
# Every other control change waits meanwhile.
_LIMITS = Limits(memory_mb=256, threads=1, timeout_seconds=5, spill_mb=1, max_json_rows=0, max_json_mb=0)
_WAIT_SECONDS = 15
_ABOVE = select(view_inputs.c.view_name).where(view_inputs.c.table_name == bindparam("name"))


def index(db: Connection, name: str, query: ViewQuery | None) -> None:
    """Notes what the view that has this name now is made of, if it is a view."""
    db.execute(delete(view_inputs).filter_by(view_name=name))
    if query and query.uses:
        meant = {
            stem
            for use in query.uses
            for schema in query.search_path or [""]
            for stem in Workspace([schema]).new_name(use.reference.parts, name.partition(".")[0]).with_stems()
        }
        db.execute(insert(view_inputs), [{"view_name": name, "table_name": each} for each in meant])


def resting_on(db: Connection, names: Collection[str]) -> dict[str, set[str]]:
    """These tables and all views above them, each with those of these that it rests on."""
    found: dict[str, set[str]] = defaultdict(set)
    for root in names:
        pending = [root]
        while pending:
            if root not in found[name := pending.pop()]:
                found[name].add(root)
                pending += db.scalars(_ABOVE, {"name": name})
    return found


class Binder:
    """Has a worker bind a view's query to empty tables."""

    def __init__(self, machinery: Machinery) -> None:
        self._machinery = machinery
        self.columns = lru_cache(256)(self._columns)

    def _columns(self, sql: str, tables: tuple[Columns, ...]) -> Columns | None:
        """None if it does not fit them."""
        if (loop := self._machinery.granting.loop) is None:
            raise Unavailable("The server is still starting.")
        try:
            return asyncio.run_coroutine_threadsafe(self._ask(sql, tables), loop).result(_WAIT_SECONDS)
        except InvalidSql:
            return None
        except TimeoutError:
            raise Unavailable("A shared view could not be checked in time. Try again.") from None

    async def _ask(self, sql: str, tables: tuple[Columns, ...]) -> Columns:
        async with self._machinery.queries.pool.session("gate", _LIMITS) as session:
            await session.analyze(sql)
            return tuple(Column(each.name, each.type) for each in await session.resolve(list(tables)))
