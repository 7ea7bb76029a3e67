"""Runs an asset's SQL as the consumer, over the product's tables and no others."""

import asyncio
from collections.abc import AsyncIterator, Container, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import select

from fondaco.core.errors import Conflict
from fondaco.engine.errors import ResultTooLarge, SqlNotAllowed
from fondaco.engine.models import ResultColumn, TableUse
from fondaco.engine.quoting import fold
from fondaco.governed.door import Opens
from fondaco.governed.workspace import Viewpoint
from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.assets.leave import Leave
from fondaco.market.assets.predecessors import gone, readable
from fondaco.market.assets.queries import asset_behind
from fondaco.market.assets.spec import AssetSpec
from fondaco.market.assets.tables import TableAsset
from fondaco.market.schema import asset_versions
from fondaco.market.tools import Tools
from fondaco.sql.models import About
from fondaco.sql.queries import Run
from fondaco.sql.traces import Channel, Trace
from fondaco.tables.names import TableName

MAX_ROWS = 10_000


class Rows(msgspec.Struct):
    columns: list[ResultColumn]
    # Left as text, so that numbers keep their digits.
    rows: list[list[msgspec.Raw]]


class Opened(NamedTuple):
    run: Run
    opens: Opens
    trace: Trace
    # What the SQL calls each of the tables.
    names: list[str]

    async def rows(self) -> Rows:
        chunks: list[bytes] = []

        async def keep(chunk: bytes, _about: About) -> None:
            chunks.append(chunk)

        await self.run.stream(self.opens, "json", keep)
        return await asyncio.to_thread(msgspec.json.decode, b"".join(chunks), type=Rows)


class Confinement:
    def __init__(self, tools: Tools) -> None:
        self._store = tools.store
        self._queries = tools.machinery.queries
        self._activity = tools.usage.activity

    @asynccontextmanager
    async def opened(self, leave: Leave[AssetSpec], sql: str, parameters: Mapping[str, Any]) -> AsyncIterator[Opened]:
        """A reading of the agreement's tables is metered as a query. Any other use is metered here."""
        caller, warehouse = leave.wanted.caller, leave.wanted.warehouse
        # The consumer's values stay out of the record.
        with self._queries.tracer.tracing(caller, Channel("platform"), warehouse, sql, None) as trace:
            trace.command = "SELECT"
            async with self._queries.running(caller, sql, warehouse, trace=trace) as run:
                written = await run.engine.analyze(sql, dict(parameters))
                uses = await self._queries.in_thread(self._resolved, run.caller, leave, written)
                opens = await run.open(Viewpoint(run.caller), uses)
                # The advisor runs recorded queries again, and there these names must not find the consumer's tables.
                trace.search_path = ("pg_catalog",)
                yield Opened(run, opens, trace, [fold(each.reference.parts[0]) for each in written])
        if not isinstance(leave.spec, TableAsset) and not any(each.agreement for each in opens.tables):
            leave.meter(self._activity, trace.bytes_sent)

    async def rows(
        self, leave: Leave[AssetSpec], sql: str, parameters: Mapping[str, Any], needed: Sequence[str] = ()
    ) -> Rows:
        """An answer that is too long, or lacks a `needed` column, is refused and not metered."""
        async with self.opened(leave, f"{sql} LIMIT {MAX_ROWS + 1}", parameters) as opened:
            found = await opened.rows()
            sent, opened.trace.bytes_sent = opened.trace.bytes_sent, 0
            if len(found.rows) > MAX_ROWS:
                raise ResultTooLarge(f"The query of {leave.wanted.asset!r} gives over {MAX_ROWS:,} rows.")
            if absent := set(needed) - {column.name for column in found.columns}:
                raise Conflict(f"The query of {leave.wanted.asset!r} gives no column {min(absent)!r} to draw.")
            opened.trace.bytes_sent = sent
        return found

    def _resolved(self, caller: Caller, leave: Leave[AssetSpec], written: Sequence[TableUse]) -> list[TableUse]:
        """No name is looked up among the consumer's tables, so no answer depends on which there are."""
        spec, uses = leave.spec, list[TableUse]()
        with self._store.snapshot() as db:
            live = lookup.live_assets(db, leave.product) if written else {}
            held = {name: each.spec for name, each in live.items() if name in spec.needs()}
            held[leave.wanted.asset] = spec
            tables = {name: each.table for name, each in held.items() if isinstance(each, TableAsset)}
            version = {"product_id": leave.product.id, "name": leave.wanted.asset, "version": leave.version}
            written_at = db.scalar(select(asset_versions.c.at).filter_by(**version)) or caller.at
            for use in written:
                asset, suffix = dataset_named(leave.wanted.asset, use, tables)
                if (table := next(readable(db, caller, leave.product, tables[asset], written_at), None)) is None:
                    raise gone(asset)
                name = TableName.parse(table.name + suffix, caller.tenant)
                uses.append(replace(use, reference=replace(use.reference, parts=tuple(name))))
        return uses


def dataset_named(reader: str, use: TableUse, datasets: Container[str]) -> tuple[str, str]:
    """With the suffix of a stream's table."""
    asset = asset_behind(called := fold(".".join(use.reference.parts)), datasets)
    if asset not in datasets or "." in called:
        raise SqlNotAllowed(f"{reader!r} names {called[:200]!r}, which is not among the datasets that it reads.")
    return asset, called.removeprefix(asset)
