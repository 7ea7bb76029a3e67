"""A warehouse whose queries wait or run out of memory, or that holds far more memory than they could fill."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa
from sqlalchemy import Connection, func, select

from fondaco.advisor.looking import AdviceRow, Lead, Look, Record, Tools
from fondaco.advisor.models import Proposal
from fondaco.core.schema import audit
from fondaco.core.settings import MB
from fondaco.engine.errors import QueryOutOfMemory
from fondaco.engine.quoting import literal
from fondaco.identity.models import Caller
from fondaco.sql.models import Warehouse, WarehouseBusy, WarehouseChange
from fondaco.sql.transactions import Step

_CHANGES = ("warehouse.created", "warehouse.changed", "warehouse.deleted")
_CHANGED = pa.schema({"tenant_id": pa.string(), "warehouse": pa.string(), "changed_at": pa.timestamp("us", "UTC")})
_WAITING_SHARE, _LEAST_WAITED_SECONDS = 0.1, 1
_STARVED_SHARE, _LEAST_STARVED = 0.01, 3
# Generous bounds on what a query can hold, for each byte that it reads and for each second that it computes.
_EXPANSION, _MB_PER_CPU_SECOND = 30, 2048


async def leads(look: Look) -> list[Lead]:
    if look.caller and not look.caller.admin:
        return []
    own = f"AND tenant_id = {literal(look.caller.tenant_id)}" if look.caller else ""
    # What happened under other limits says nothing about these.
    sql = f"""
        SELECT tenant_id, warehouse, count(*) AS queries, sum(seconds - queued_seconds) AS running_seconds,
            count(*) FILTER (queued_seconds > 0 OR outcome = '{WarehouseBusy.code}') AS waited,
            sum(queued_seconds) AS queued_seconds, count(*) FILTER (outcome = '{WarehouseBusy.code}') AS turned_away,
            count(*) FILTER (outcome = '{QueryOutOfMemory.code}') AS out_of_memory,
            coalesce(sum(seconds) FILTER (outcome = '{QueryOutOfMemory.code}'), 0) AS wasted_seconds,
            max(bytes_read) AS most_bytes_read, max(greatest(cpu_seconds, seconds - queued_seconds)) AS most_seconds
        FROM queries LEFT JOIN changes USING (tenant_id, warehouse)
        WHERE {look.in_window} {own} AND coalesce(started_at > changed_at, true)
        GROUP BY ALL HAVING queries >= {look.settings.min_queries}
    """
    used = await look.tools.records.select(sql, changes=await look.tools.read(_last_changes))
    return await look.tools.read(lambda db: _leads(look, db, used.to_pylist()))


async def apply(tools: Tools, caller: Caller, row: AdviceRow, decided: Step) -> None:
    change = WarehouseChange(**row.change)
    await tools.change(caller, lambda tx, caller: tools.warehouses.put(caller, row.subject, change, tx), decided)


def _last_changes(db: Connection) -> pa.Table:
    last = select(audit.c.tenant_id, audit.c.subject, func.max(audit.c.at)).where(audit.c.action.in_(_CHANGES))
    rows = db.execute(last.group_by(audit.c.tenant_id, audit.c.subject))
    return pa.Table.from_pylist([dict(zip(_CHANGED.names, row, strict=True)) for row in rows], _CHANGED)


def _leads(look: Look, db: Connection, used: Sequence[Record]) -> list[Lead]:
    found = []
    for use in used:
        tenant_id, name = use.pop("tenant_id"), use.pop("warehouse")
        anyone = Caller("", "", tenant_id, "user", False, False, frozenset())
        warehouse = look.tools.warehouses.by_name(db, anyone).get(name)
        for variant, judge in (("memory", _starved), ("concurrency", _crowded), ("smaller", _roomy)):
            if warehouse and (proposal := judge(look, warehouse, use)):
                found.append(Lead("warehouse", name, tenant_id, None, partial(_given, proposal), variant))
                break
    return found


def _starved(look: Look, warehouse: Warehouse, use: Record) -> Proposal | None:
    memory_mb = min(2 * warehouse.memory_mb, look.tools.machinery.settings.sql.tenant_memory_mb)
    if use["out_of_memory"] < max(_LEAST_STARVED, _STARVED_SHARE * use["queries"]) or memory_mb <= warehouse.memory_mb:
        return None
    summary = (
        f"Give warehouse {warehouse.name} {memory_mb:,} MB for each query, not {warehouse.memory_mb:,}. "
        f"{use['out_of_memory']:,} of its {use['queries']:,} queries ran out of memory."
    )
    return Proposal(summary=summary, change={"memory_mb": memory_mb}, evidence=use, saved_seconds=use["wasted_seconds"])


def _crowded(look: Look, warehouse: Warehouse, use: Record) -> Proposal | None:
    limits = look.tools.machinery.settings.sql
    # Places that the tenant's memory cannot fill would shorten no queue.
    places = min(2 * warehouse.concurrency, limits.tenant_concurrency, limits.tenant_memory_mb // warehouse.memory_mb)
    is_felt = use["turned_away"] or use["queued_seconds"] >= _LEAST_WAITED_SECONDS
    is_common = use["waited"] >= max(look.settings.min_queries, _WAITING_SHARE * use["queries"])
    if not is_felt or not is_common or places <= warehouse.concurrency:
        return None
    summary = (
        f"Let warehouse {warehouse.name} run {places} queries at once, not {warehouse.concurrency}. {use['waited']:,} "
        f"of its {use['queries']:,} queries found it full: they waited {use['queued_seconds']:,.0f} seconds in all, "
        f"and {use['turned_away']:,} were turned away."
    )
    saved = use["queued_seconds"] * (1 - warehouse.concurrency / places)
    return Proposal(summary=summary, change={"concurrency": places}, evidence=use, saved_seconds=saved)


def _roomy(look: Look, warehouse: Warehouse, use: Record) -> Proposal | None:
    needed_mb = max(_EXPANSION * use["most_bytes_read"] / MB, _MB_PER_CPU_SECOND * use["most_seconds"])
    memory_mb = max(1 << int(needed_mb).bit_length(), look.tools.warehouses.default.memory_mb)
    if use["out_of_memory"] or 2 * memory_mb > warehouse.memory_mb:
        return None
    summary = (
        f"Give warehouse {warehouse.name} {memory_mb:,} MB for each query, not {warehouse.memory_mb:,}. None of its "
        f"{use['queries']:,} queries read or computed enough to need more, and what one reserves, others must wait for."
    )
    freed_mb = warehouse.memory_mb - memory_mb
    return Proposal(summary=summary, change={"memory_mb": memory_mb}, evidence=use, saved_bytes=freed_mb * MB)


async def _given(proposal: Proposal) -> Proposal:
    return proposal
