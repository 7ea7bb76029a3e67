"""Dropping a table that nobody has read or written for a whole window, and that nothing depends on."""

import asyncio
import re
from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection, select

from fondaco.access.lifecycle import Lifecycle
from fondaco.advisor.looking import AdviceRow, Lead, Look, Tools, in_words
from fondaco.advisor.models import Proposal
from fondaco.core.schema import audit
from fondaco.engine.quoting import qualified
from fondaco.identity.models import Caller
from fondaco.identity.schema import tenants
from fondaco.sql.transactions import Step
from fondaco.tables import catalog, heads
from fondaco.tables.models import Table
from fondaco.tables.schema import tables
from fondaco.tasks.schema import tasks

_AT_ONCE = 1000


async def leads(look: Look) -> list[Lead]:
    # Whoever has just restored a table wants it, though no query shows that.
    restored = select(audit.c.subject).where(audit.c.action == "table.restored", audit.c.at >= look.since)
    is_old = (tables.c.created_at < look.since) & tables.c.name.not_in(restored)
    old = await look.tools.read(lambda db: look.tables(db, tables.c.kind != "view", is_old))
    if not old:
        return []
    # By id whoever owned it, since a table that was handed over was used all the same.
    used = await look.select(f"SELECT DISTINCT table_id FROM table_uses WHERE {look.in_window}")
    used_ids = {each["table_id"] for each in used}
    idle = [table for table in old if table.id not in used_ids]
    free = await look.tools.read(lambda db: _without_dependants(db, idle)) if idle else []
    return [Lead("unread", table.name, table.tenant_id, table, partial(_propose, look, table)) for table in free]


async def apply(tools: Tools, caller: Caller, row: AdviceRow, decided: Step) -> None:
    if row.change["drop"] == "table":
        return await tools.execute(caller, f"DROP TABLE {qualified(row.subject.split('.'))}", decided)
    await asyncio.to_thread(Lifecycle(tools.machinery.store).drop, caller, row.subject)
    return await tools.change(caller, decided)


def _without_dependants(db: Connection, idle: Sequence[Table]) -> list[Table]:
    """No live table or view of any tenant is made from them, and no task so much as mentions them."""
    ids, needed = db.scalars(select(tables.c.id).where(catalog.LIVE, ~catalog.IS_STREAM)).all(), set[str]()
    for start in range(0, len(ids), _AT_ONCE):
        for head in heads.heads_of(db, ids[start : start + _AT_ONCE]).values():
            needed |= {mark for each in head.definition.sources for mark in (each.table.id, each.table.name)}
    words: dict[str, list[set[str]]] = {}
    for tenant, sql, watched in db.execute(select(tenants.c.name, tasks.c.sql, tasks.c.on_change).join(tenants)):
        found = set(re.findall(r"\w+", " ".join([tenant, sql, *(watched or ())]).lower()))
        # A stream's other tables begin with its name.
        for word in found | {each.split("__")[0] for each in found}:
            words.setdefault(word, []).append(found)

    def is_mentioned(table: Table) -> bool:
        tenant, _, name = table.name.split(".")
        return any(set(re.findall(r"\w+", tenant)) <= each for each in words.get(name, ()))

    return [table for table in idle if needed.isdisjoint((table.id, table.name)) and not is_mentioned(table)]


async def _propose(look: Look, table: Table) -> Proposal | None:
    tools = look.tools
    if table.kind == "stream":
        stream = await asyncio.to_thread(tools.definitions.describe, await tools.acting_as(table.owner_id), table.name)
        assert stream.statistics and stream.cache
        last_at = stream.statistics.last_event_at
        # To drop it would turn its senders away.
        if stream.kafka or stream.follow or (last_at and last_at > look.since):
            return None
        rows, size = stream.statistics.events, stream.statistics.stored_bytes + stream.cache.stored_bytes
    else:
        files = await tools.read(lambda db: tools.machinery.files.at(table.id, heads.head_of(db, table).delta_version))
        rows, size = sum(file.rows for file in files), sum(file.size for file in files)
    if not rows:
        return None
    return Proposal(
        summary=(
            f"Drop {table.name}, which takes {in_words(size)}. No query has read it and nothing has been written to "
            f"it in {look.days:g} days, and no table, view or task depends on it. "
            f"It can be restored for {table.history_days:g} days."
        ),
        change={"drop": table.kind},
        evidence={"days": look.days, "queries": 0, "rows": rows, "stored_bytes": size},
        saved_bytes=size,
    )
