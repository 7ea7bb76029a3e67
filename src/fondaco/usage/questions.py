"""What owners ask about their data."""

import asyncio
from datetime import timedelta
from typing import Any

import pyarrow as pa

from fondaco.access import rights
from fondaco.core.store import Store
from fondaco.engine.quoting import literal
from fondaco.governed.descriptions import Descriptions
from fondaco.identity.models import Caller
from fondaco.tables import heads
from fondaco.tables.models import Table
from fondaco.tables.paths import Keys, keys_of
from fondaco.tables.schema import tables
from fondaco.usage import spans
from fondaco.usage.known import known_of_others, known_tables, knows, manages, selves
from fondaco.usage.models import ColumnUse, DailyPerformance, Readership, Reads, SharedUse, TableReader
from fondaco.usage.records import Records
from fondaco.usage.tally import tally

_READERS = """
WITH counted AS MATERIALIZED (
    SELECT principal, client, all_joined, count(*) AS queries, max(started_at) AS last_at FROM uses GROUP BY ALL
), partners AS MATERIALIZED (
    SELECT all_joined, other, {is_known} AS is_known FROM (
        SELECT all_joined, split_part(place, ' ', 1) AS owner_id, split_part(place, ' ', 2) AS other
        FROM (SELECT all_joined, unnest(string_split(all_joined, ',')) AS place FROM counted GROUP BY all_joined)
        WHERE place <> ''
    )
), joined AS (
    SELECT principal, arg_max(other, queries, 10) AS joined_with FROM (
        SELECT principal, other, sum(queries) AS queries FROM counted JOIN partners USING (all_joined)
        WHERE is_known GROUP BY ALL
    ) GROUP BY principal
), readers AS (
    SELECT principal, sum(queries)::BIGINT AS queries, max(last_at) AS last_at,
        coalesce(list_sort(list(DISTINCT client) FILTER (client <> '')), []) AS clients,
        sum(CASE WHEN all_joined IN (SELECT all_joined FROM partners WHERE NOT is_known) THEN queries ELSE 0 END)
            ::BIGINT AS hidden_joins
    FROM counted GROUP BY principal
)
SELECT readers.*, coalesce(joined_with, []) AS joined_with
FROM readers LEFT JOIN joined USING (principal) ORDER BY queries DESC, principal"""

_PERFORMANCE = """
SELECT started_at::DATE AS day, count(*) AS queries,
    count(*) FILTER (outcome NOT IN ('ok', 'query_cancelled')) AS failures,
    median(seconds) AS median_seconds, quantile_cont(seconds, 0.95) AS p95_seconds,
    sum(cpu_seconds) AS cpu_seconds, sum(bytes_read)::BIGINT AS bytes_read
FROM uses GROUP BY day ORDER BY day"""

_PATHS = "SELECT all_paths AS paths, count(*) AS queries, max(started_at) AS last_at FROM uses GROUP BY all_paths"

# Ranking tables first is several times quicker than ranking each pair of a table and a tenant.
_MOST_SHARED = """
SELECT table_name FROM (SELECT table_name, count(*) AS queries {uses} GROUP BY ALL)
WHERE table_name IN (SELECT split_part(place, ' ', 2) FROM known WHERE is_managed)
ORDER BY queries DESC, table_name LIMIT {limit}"""

_SHARES = """
SELECT table_name AS "table", tenant, count(DISTINCT principal) AS principals, sum(queries)::BIGINT AS queries,
    sum(bytes_sent)::BIGINT AS bytes_sent, max(last_at) AS last_at
FROM (
    SELECT table_name, table_id, owner_id, tenant, principal, count(*) AS queries, sum(bytes_sent) AS bytes_sent,
        max(started_at) AS last_at
    {uses} AND table_name IN ({names}) GROUP BY ALL
)
WHERE {manages} AND NOT starts_with(table_name, tenant || '.')
GROUP BY ALL ORDER BY queries DESC, table_name, tenant"""

_READERSHIP = """
SELECT coalesce(span::VARCHAR, principal, table_name) AS name, reads, outside_reads, last_at,
    CASE WHEN span IS NOT NULL THEN 'spans' WHEN principal IS NOT NULL THEN 'readers' ELSE 'tables' END AS part,
    count(*) OVER (PARTITION BY part) AS total
FROM (
    SELECT span, principal, table_name, count(*) AS reads, count(*) FILTER (tenant_id <> {tenant_id}) AS outside_reads,
        max(started_at) AS last_at
    FROM (SELECT *, (epoch_us(started_at) - {start_micros}) // {span_micros} AS span FROM uses)
    GROUP BY GROUPING SETS (span, principal, table_name)
)
QUALIFY part = 'spans' OR row_number() OVER (PARTITION BY part ORDER BY reads DESC, name) <= {limit}
ORDER BY reads DESC, name"""


class Questions:
    def __init__(self, store: Store, records: Records, descriptions: Descriptions) -> None:
        self._store = store
        self._records = records
        self._descriptions = descriptions

    async def readers(self, caller: Caller, name: str, days: float) -> list[TableReader]:
        table = await self._managed(caller, name)
        known = await asyncio.to_thread(known_of_others, self._store, caller)
        sql = _READERS.format(is_known=knows(caller, "owner_id", "other"))
        return [TableReader(**row) for row in await self._about(caller, table, sql, days, known=known)]

    async def readership(self, caller: Caller, name: str | None, days: float, limit: int) -> Readership:
        """When, and by whom, a table was read. With no name, all that the caller manages."""
        now = self._store.clock.now()
        span = spans.between(now - timedelta(days=days), now)
        micros = {"start_micros": int(span.starts[0].timestamp()) * 10**6, "span_micros": span.hours * 3600 * 10**6}
        sql = _READERSHIP.format(**micros, tenant_id=literal(caller.tenant_id), limit=limit)
        if name:
            rows = await self._about(caller, await self._managed(caller, name), sql, days)
        else:
            # The caller's own tables, which may be very many, need no looking up.
            known = await asyncio.to_thread(known_of_others, self._store, caller)
            uses = f"{self._statements(days)} AND owner_id IN ({selves(caller)})"
            if any(known["is_managed"].to_pylist()):
                uses += f" UNION ALL {self._statements(days)} AND owner_id NOT IN ({selves(caller)})"
                uses += f" AND {manages(caller)}"
            rows = await self._over(uses, sql, known=known)
        in_span, readers, read = (
            {row["name"]: Reads(**row) for row in rows if row["part"] == part}
            for part in ("spans", "readers", "tables")
        )
        totals = {row["part"]: row["total"] for row in rows}
        return Readership(
            span_hours=span.hours,
            spans={start: in_span.get(str(at), Reads()) for at, start in enumerate(span.starts)},
            readers=readers,
            tables=read,
            reader_count=totals.get("readers", 0),
            table_count=totals.get("tables", 0),
        )

    async def shares(self, caller: Caller, days: float, limit: int) -> list[SharedUse]:
        """Each tenant's use of the `limit` tables that others use most."""
        uses = f"{self._statements(days)} AND tenant_id <> {literal(caller.tenant_id)}"
        known = await asyncio.to_thread(known_tables, self._store, caller)
        most_shared = _MOST_SHARED.format(uses=uses, limit=limit)
        if not (names := (await self._records.select(most_shared, known=known))[0].to_pylist()):
            return []
        known = await asyncio.to_thread(known_tables, self._store, caller, tables.c.name.in_(names))
        sql = _SHARES.format(uses=uses, names=", ".join(map(literal, names)), manages=manages(caller))
        return [SharedUse(**row) for row in (await self._records.select(sql, known=known)).to_pylist()]

    async def performance(self, caller: Caller, name: str, days: float) -> list[DailyPerformance]:
        rows = await self._about(caller, await self._managed(caller, name), _PERFORMANCE, days)
        return [DailyPerformance(**row) for row in rows]

    async def columns(self, caller: Caller, name: str, days: float) -> list[ColumnUse]:
        """Every column, used or not, and then the JSON paths that were used and have none."""
        table = await self._managed(caller, name)
        rows = await self._about(caller, table, _PATHS, days)
        return await asyncio.to_thread(lambda: tally(table, self._columns_of(caller, table), rows))

    async def _managed(self, caller: Caller, name: str) -> Table:
        return await asyncio.to_thread(rights.lookup, self._store, caller, name, "manage", any_kind=True)

    def _columns_of(self, caller: Caller, table: Table) -> list[tuple[str, str, Keys]]:
        if table.kind == "stream":
            fields = self._descriptions.fields(caller, table.name).fields
            return [(each.table, each.column, keys_of(tuple(each.path))) for each in fields]
        with self._store.read() as db:
            return [(table.name, each.name, (each.key,)) for each in heads.head_of(db, table).definition.columns]

    async def _about(
        self, caller: Caller, table: Table, sql: str, days: float, **given: pa.Table
    ) -> list[dict[str, Any]]:
        """A rebuilt table keeps its name, and a renamed one its id."""
        by_name = f"table_name = {literal(table.name)} AND owner_id IN ({selves(caller)}, {literal(table.owner_id)})"
        uses = f"{self._statements(days)} AND (table_id = {literal(table.id)} OR ({by_name}))"
        return await self._over(uses, sql, **given)

    async def _over(self, uses: str, sql: str, **given: pa.Table) -> list[dict[str, Any]]:
        found = await self._records.select(f"WITH uses AS NOT MATERIALIZED ({uses}) FROM ({sql})", None, **given)
        return list(found.to_pylist())

    def _statements(self, days: float) -> str:
        """Each one's first reading of each table."""
        since = literal((self._store.clock.now() - timedelta(days=days)).isoformat())
        return f"FROM table_uses WHERE started_at >= {since}::TIMESTAMPTZ AND access = 'read' AND NOT is_repeat"
