"""Previews and profiles. Each is one query of the caller's, so it passes the door and is metered like any other."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from fondaco.access import rights
from fondaco.core.errors import AccessDenied, InvalidRequest, NotFound
from fondaco.core.store import Store
from fondaco.engine.quoting import fold, identifier, qualified
from fondaco.governed.workspace import Viewpoint, full_name
from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.assets.tables import TableAsset
from fondaco.market.columns import offering
from fondaco.market.discovery.models import Glance, Look, Preview, Profile, ShownColumn
from fondaco.market.discovery.profiling import profile_of, profile_sql
from fondaco.sql.models import About, QueryRequest
from fondaco.sql.queries import Queries
from fondaco.transformer.registry import Registry

_MAX_COLUMNS, _CHARACTERS = 100, 1000


class Subject(NamedTuple):
    table: str
    # For a dataset that lists only some of its table's columns.
    listed: frozenset[str] | None = None

    @property
    def quoted(self) -> str:
        return qualified(self.table.split("."))


class Previews:
    def __init__(self, store: Store, registry: Registry, queries: Queries) -> None:
        self._store = store
        self._registry = registry
        self._queries = queries

    def table(self, caller: Caller, name: str) -> Subject:
        return Subject(str(full_name(caller, name)))

    async def dataset(self, caller: Caller, name: str, asset: str) -> Subject:
        return await asyncio.to_thread(self._dataset, caller, name, asset)

    async def preview(self, caller: Caller, subject: Subject, asked: Glance) -> Preview:
        columns, more = await self._columns(caller, subject, asked)
        cells = (f"left({identifier(each.name)}::VARCHAR, {_CHARACTERS}) AS c{at}" for at, each in enumerate(columns))
        found = await self._fetch(caller, f"SELECT {', '.join(cells)} FROM {subject.quoted} LIMIT {asked.limit}", asked)
        rows = [list(row.values()) for row in found.to_pylist()]
        return Preview(table=subject.table, columns=columns, rows=rows, more_columns=more)

    async def profile(self, caller: Caller, subject: Subject, asked: Look) -> Profile:
        columns, more = await self._columns(caller, subject, asked)
        found = await self._fetch(caller, profile_sql(subject.quoted, columns), asked)
        return profile_of(subject.table, columns, more, found)

    def _dataset(self, caller: Caller, name: str, asset: str) -> Subject:
        with self._store.snapshot() as db:
            product = lookup.visible(db, caller, name)
            spec = live.spec if (live := lookup.live_assets(db, product).get(asset)) else None
            if not isinstance(spec, TableAsset) or not (offered := offering(db, self._registry, product, spec)):
                raise NotFound(f"{product.name!r} has no dataset {asset[:80]!r}.")
            if "select" not in rights.rights_on(db, caller, offered.table):
                raise AccessDenied(
                    f"Its values take an agreement. Ask with `fondaco agreements request {product.name}`."
                )
        listed = frozenset(each.name for each in offered.columns if each.table == spec.table)
        return Subject(spec.table, listed if spec.columns else None)

    async def _columns(self, caller: Caller, subject: Subject, asked: Look) -> tuple[list[ShownColumn], list[str]]:
        """As the door shows them. It reads no row, and so leaves no record of use."""
        sql = f"SELECT {', '.join(map(identifier, dict.fromkeys(asked.column))) or '*'} FROM {subject.quoted} LIMIT 0"

        async def ignore(_chunk: bytes, _about: About) -> None:
            pass

        async with self._queries.running(caller, sql, asked.warehouse) as run:
            opens = await run.open(Viewpoint(run.caller), await run.engine.analyze(sql, None))
            found = (await run.stream(opens, "arrow", ignore)).columns
        listed: Sequence[ShownColumn] = [
            ShownColumn(name=each.name, type=each.type, masked=each.masked)
            for each in found
            if asked.column or subject.listed is None or fold(each.name) in subject.listed
        ]
        if not listed:
            raise InvalidRequest(f"{subject.table!r} has no column to show you.")
        return list(listed[:_MAX_COLUMNS]), [each.name for each in listed[_MAX_COLUMNS:]]

    async def _fetch(self, caller: Caller, sql: str, asked: Look) -> pa.Table:
        return await self._queries.fetch(Viewpoint(caller), QueryRequest(sql=sql, warehouse=asked.warehouse))
