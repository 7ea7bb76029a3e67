"""A clustering key, offered only once the recorded workload has read less on a sorted clone."""

import asyncio
import threading
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection

from fondaco.access import rights
from fondaco.access.terms import covers
from fondaco.advisor.clones import Cloner, cloner_for
from fondaco.advisor.granted import grants_on
from fondaco.advisor.looking import AdviceRow, Lead, Look, Record, Tools, in_words
from fondaco.advisor.models import Proposal
from fondaco.advisor.replaying import Tally, compare, workload_of
from fondaco.core.pace import PACE
from fondaco.core.store import Transaction
from fondaco.engine.quoting import identifier, qualified
from fondaco.governed.definitions import StreamDefinition
from fondaco.identity.models import Caller
from fondaco.sql.transactions import Step
from fondaco.tables.models import Table
from fondaco.tables.names import TableName
from fondaco.tables.paths import keys_of
from fondaco.transformer.clustering import GROUP_ROWS

_KEYS_TRIED = 2
# Less than this from a query is not worth rewriting a table for, whatever the ratio.
_LEAST_SAVED_BYTES = 100_000
# A few answers may rest on the order of rows, as a preview's do. If many do, the order is being relied on.
_MOST_CHANGED = 0.25


async def leads(look: Look) -> list[Lead]:
    filtered = await look.select(
        f"""
        SELECT table_name, owner_id, list(name ORDER BY bytes DESC, name) AS columns, max(queries) AS queries FROM (
            SELECT table_name, owner_id, test.column_name AS name, count(*) AS queries, sum(bytes_read) AS bytes FROM (
                SELECT table_name, owner_id, bytes_read, unnest(filters) AS test FROM table_uses
                WHERE {look.own_uses} AND outcome = 'ok' AND suffix = '' AND bytes_read > {_LEAST_SAVED_BYTES}
            ) WHERE test.kind <> 'other' GROUP BY ALL HAVING queries >= {look.settings.min_queries}
        ) GROUP BY ALL ORDER BY sum(bytes) DESC LIMIT 5000
        """
    )
    found = [each for each in await look.tables_in(filtered) if each[0].kind != "view"]
    return await asyncio.to_thread(lambda: [lead for lead in _leads(look, found) if lead])


async def apply(tools: Tools, caller: Caller, row: AdviceRow, decided: Step) -> None:
    if "path" not in row.change:
        return await tools.execute(caller, row.change["sql"], decided)

    def configure(tx: Transaction, caller: Caller) -> None:
        # Or a stream that has just been dropped would be made again.
        rights.require(tx.db, caller, TableName.parse(row.subject, caller.tenant), "own")
        tools.definitions.put(caller, row.subject, StreamDefinition(cluster_by=[row.change["path"]]), tx)

    return await tools.change(caller, configure, decided)


def _leads(look: Look, found: Sequence[tuple[Table, Record]]) -> Iterator[Lead | None]:
    """There may be thousands, so a look that nobody waits for gives way to requests."""
    for each in found if look.caller else PACE.through(found, threading.Event()):
        with look.tools.machinery.store.snapshot() as db:
            lead = _lead(look, db, *each)
        yield lead


def _lead(look: Look, db: Connection, table: Table, filtered: Record) -> Lead | None:
    cloner = cloner_for(look.tools, db, table)
    # The order would tell about a column that a grant leaves out, as it would about a masked one.
    granted = [terms.paths for _, terms in grants_on(db, table)]
    keys = [name for name in filtered["columns"] if name in cloner.keys]
    keys = [name for name in keys if all(covers(paths, keys_of(cloner.keys[name])) for paths in granted)]
    if not keys or cloner.rows < 2 * GROUP_ROWS:
        return None
    return Lead(
        "cluster",
        table.name,
        table.tenant_id,
        table,
        partial(_propose, look, table, keys[:_KEYS_TRIED]),
        attempt=f"{sorted(keys[:_KEYS_TRIED])} {cloner.rows.bit_length()}",
        queries=filtered["queries"],
        supports=lambda change: change["column"] in keys,
    )


async def _propose(look: Look, table: Table, keys: Sequence[str]) -> Proposal | None:
    tools, workload, tallies = look.tools, await workload_of(look, table), {}
    # Its files may have changed while the trial waited for its turn.
    cloner = await tools.read(lambda db: cloner_for(tools, db, table))
    with TemporaryDirectory(prefix="trial-", dir=tools.scratch) as folder:
        before = await cloner.unsorted(Path(folder))
        for key in (each for each in keys if each in cloner.keys):
            with TemporaryDirectory(dir=folder) as own:
                tallies[key] = await compare(tools, workload, before, await cloner.sorted_by(key, Path(own)))
    if not (paying := [key for key, tally in tallies.items() if _pays(look, tally)]):
        return None
    key = max(paying, key=lambda each: tallies[each].gain)
    (used,) = await look.select(
        f"""
        SELECT count(*) AS queries, sum(bytes_read)::BIGINT AS bytes_read, sum(seconds) AS seconds FROM table_uses
        WHERE {look.reads_of(table)} AND suffix <> '__raw' AND NOT is_repeat
        """
    )
    return _proposal(look, table, cloner, key, tallies[key], used)


def _pays(look: Look, tally: Tally) -> bool:
    return (
        tally.replayed >= min(look.settings.min_queries, 5)
        and tally.gain >= look.settings.min_gain
        and tally.bytes_before - tally.bytes_after >= _LEAST_SAVED_BYTES * tally.replayed
        and tally.changed_answers <= _MOST_CHANGED * tally.replayed
    )


def _proposal(look: Look, table: Table, cloner: Cloner, key: str, tally: Tally, used: Record) -> Proposal:
    saved_bytes = int(used["bytes_read"] * (1 - 1 / tally.gain))
    summary = (
        f"Cluster {table.name} by {key}. On a sorted clone, {tally.replayed} of its recorded queries read "
        f"{tally.gain:.1f} times fewer bytes, which would have saved {in_words(saved_bytes)} in {look.days:g} days. "
    )
    if tally.changed_answers:
        summary += f"{tally.changed_answers} answered differently, as a LIMIT without ORDER BY can."
    elif tally.unchecked_answers:
        summary += f"{tally.unchecked_answers} of the answers were too large to compare."
    else:
        summary += "Their answers were the same."
    sql = f"ALTER TABLE {qualified(table.name.split('.'))} CLUSTER BY ({identifier(key)})"
    return Proposal(
        summary=summary,
        change={"column": key, **({"path": list(cloner.keys[key])} if table.kind == "stream" else {"sql": sql})},
        evidence={"days": look.days, **used, "cloned_rows": cloner.rows, "gain": round(tally.gain, 2), **asdict(tally)},
        saved_bytes=saved_bytes,
        saved_seconds=max(tally.seconds_before - tally.seconds_after, 0) / tally.replayed * used["queries"],
        is_proven=not tally.changed_answers and not tally.unchecked_answers,
    )
