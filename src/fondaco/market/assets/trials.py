"""Binds a new version's SQL to empty tables, so that its publisher meets its faults before a consumer does."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from sqlalchemy import Connection, select

from fondaco.core.store import Actor, Transaction
from fondaco.engine.errors import InvalidSql, SqlNotAllowed
from fondaco.engine.models import Column, Limits
from fondaco.market import lookup
from fondaco.market.assets.confinement import dataset_named
from fondaco.market.assets.kinds import spec_of
from fondaco.market.assets.spec import AssetSpec
from fondaco.market.assets.tables import TableAsset
from fondaco.market.lookup import Entry
from fondaco.market.schema import asset_versions
from fondaco.sql.writes.writing import Machinery
from fondaco.tables import catalog, heads
from fondaco.tables.names import TableName

# Every other control change waits meanwhile, so what is not bound by then is let through.
_SECONDS = 3
_LIMITS = Limits(memory_mb=256, threads=1, timeout_seconds=2 * _SECONDS, spill_mb=1, max_json_rows=0, max_json_mb=0)
# None where only a query would tell: of a stream or a view.
_Columns = tuple[Column, ...] | None


def require_bound(machinery: Machinery, tx: Transaction, _actor: Actor, product: Entry) -> None:
    rows = tx.db.execute(select(asset_versions).filter_by(product_id=product.id, at=tx.now))
    new = {row.name: spec for row in rows if (spec := spec_of(row.spec)).trials()}
    if new and (loop := machinery.granting.loop):
        live = {name: each.spec for name, each in lookup.live_assets(tx.db, product).items()}
        tables = {name: _columns(tx.db, each) for name, each in live.items() if isinstance(each, TableAsset)}
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(asyncio.wait_for(_bind(machinery, new, tables), _SECONDS), loop).result()


async def _bind(machinery: Machinery, specs: Mapping[str, AssetSpec], tables: Mapping[str, _Columns]) -> None:
    for name, spec in specs.items():
        for sql, parameters in spec.trials():
            async with machinery.queries.pool.session("trials", _LIMITS) as session:
                try:
                    uses = await session.analyze(sql, parameters)
                    found = [tables.get(dataset_named(name, each, spec.needs())[0]) for each in uses]
                    if all(found):
                        await session.resolve(list(filter(None, found)))
                except (InvalidSql, SqlNotAllowed) as error:
                    raise InvalidSql(f"The SQL of {name!r} cannot run. {error}") from None


def _columns(db: Connection, asset: TableAsset) -> _Columns:
    table = catalog.find(db, TableName(*asset.table.split(".")))
    head = heads.heads_of(db, [table.id]).get(table.id) if table and table.kind == "table" else None
    return tuple(Column(each.name, each.type) for each in head.definition.columns) if head else None
