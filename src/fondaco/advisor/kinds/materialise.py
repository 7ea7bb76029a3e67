"""A table in the place of a view that is read far more often than its tables change.

The view moves aside, and a task refills the table from it after each change. Grants stay on the name.
"""

import asyncio
import re
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
from sqlalchemy import Connection, func, select

from fondaco.advisor.granted import grants_on
from fondaco.advisor.looking import AdviceRow, Lead, Look, Record, Tools, in_words
from fondaco.advisor.models import Proposal
from fondaco.advisor.replaying import Query, measure
from fondaco.core.errors import FondacoError
from fondaco.core.settings import MB
from fondaco.core.store import Transaction
from fondaco.engine.models import TableReference, TableUse
from fondaco.engine.quoting import identifier, literal, qualified
from fondaco.governed.survey import Entry, Survey
from fondaco.governed.workspace import Viewpoint
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.sql.transactions import Step
from fondaco.sql.writes.clustering import masked_columns
from fondaco.tables import catalog, heads
from fondaco.tables.models import Table
from fondaco.tables.names import TableName
from fondaco.tables.schema import tables, versions
from fondaco.tasks.models import TaskRequest

_LAG_SECONDS = 10
_LEAST_BYTES = 100_000
# Words by which an answer can depend on the moment, on chance or on who asks. A column so named only costs the advice.
_UNSTEADY = re.compile(
    r"\b(now|today|tomorrow|yesterday|ago|age\s*\(|random|setseed|\w*uuid(v\d)?\s*\(|(get_)?current_\w+|local(time|timestamp)"
    r"|(transaction|statement|clock)_timestamp|(session_)?user|(table)?sample|reservoir_\w+|txid_\w+|pg_\w+)(?:\b|(?<=\())",
    re.IGNORECASE,
)


async def leads(look: Look) -> list[Lead]:
    hot = await look.select(
        f"""
        SELECT table_name, owner_id, count(*) AS queries, sum(bytes_read)::BIGINT AS bytes_read, sum(seconds) AS seconds
        FROM table_uses WHERE {look.own_uses} AND access = 'read' AND outcome = 'ok' AND NOT is_repeat
            AND task IS NULL AND bytes_read > {_LEAST_BYTES}
        GROUP BY ALL HAVING queries >= {look.settings.min_queries} ORDER BY 4 DESC LIMIT 5000
        """
    )
    views = [each for each in await look.tables_in(hot) if each[0].kind == "view"]
    found = await look.tools.read(lambda db: [(*each, _sources(look, db, each[0])) for each in views])
    return [
        Lead(
            "materialise",
            view.name,
            view.tenant_id,
            view,
            partial(_propose, look, view, used, sources),
            attempt=version,
            queries=used["queries"],
            supports=partial(_is_for, version),
        )
        for view, used, (version, sources) in found
        if sources
    ]


async def apply(tools: Tools, caller: Caller, row: AdviceRow, decided: Step) -> None:
    def described(db: Connection) -> tuple[list[str], str]:
        (view,) = catalog.where(db, tables.c.id == row.table_id)
        columns = heads.head_of(db, view).definition.columns
        texts = [(f"TABLE {name}", view.description)]
        texts += [(f"COLUMN {name}.{identifier(each.name)}", each.description) for each in columns]
        comments = [f"COMMENT ON {what} IS {literal(text)}" for what, text in texts if text]
        return comments, principals.names_of(db, [view.owner_id])[view.owner_id]

    def add_task(tx: Transaction, caller: Caller) -> None:
        about = {"description": f"Keeps {row.subject} fresh.", "min_interval_seconds": _LAG_SECONDS, "retries": 3}
        request = TaskRequest.model_validate({"sql": fill, "owner": owner, "on_change": [row.change["view"]], **about})
        tools.tasks.declare(tx, caller, row.change["task"], request)

    name, aside = (qualified(each.split(".")) for each in (row.subject, row.change["view"]))
    fill = f"CREATE OR REPLACE TABLE {name} AS SELECT * FROM {aside}"
    comments, owner = await tools.read(described)
    await tools.execute(caller, ";".join([f"ALTER VIEW {name} RENAME TO {aside}", fill, *comments]), add_task, decided)
    # The task has not seen what changed while the table was being filled.
    await asyncio.to_thread(tools.tasks.run, caller, row.change["task"])


def _aside(view: Table) -> str:
    """In another schema, or a grant on its whole schema would lead round a mask that the table is given later."""
    schema, _, name = view.name.rpartition(".")
    return f"{schema}_definitions.{name}"


def _is_for(version: str, change: Record) -> bool:
    return bool(change["of"] == version)


def _sources(look: Look, db: Connection, view: Table) -> tuple[str, list[Table]]:
    """Which version of the view it is, and its tables; none if a stored copy could not stand for it."""
    owner = principals.by_id(db, view.owner_id)
    assert owner is not None
    survey = Survey(db, Viewpoint(principals.imagined(db, owner, look.now)))
    try:
        catalog.require_free(db, TableName.parse(_aside(view), ""), "view")
        (entry,) = survey.entries([TableUse(TableReference(tuple(view.name.split("."))), None)])
    except FondacoError:
        return "", []
    entries = list(_beneath(entry))
    # A grant to write would come to mean something, and one for this build alone would end.
    keeps_grants = all(privilege != "write" and not terms.build for privilege, terms in grants_on(db, view))
    if not keeps_grants or not all(_is_steady(each, view) and not _has_masks(db, each) for each in entries):
        return "", []
    assert entry.head is not None
    sources = {each.policy.table.id: each.policy.table for each in entries if each.policy and not each.lender}
    return f"{view.id}/{entry.head.version}", list(sources.values())


def _beneath(entry: Entry) -> Iterator[Entry]:
    yield entry
    for each in entry.inner:
        yield from _beneath(each)


def _is_steady(entry: Entry, view: Table) -> bool:
    """Its rows change only when it is written to, which a task can follow, and no other owner has a say in them."""
    assert entry.policy is not None
    table, query = entry.policy.table, entry.head and entry.head.definition.view
    is_own = table.owner_id == view.owner_id and table.retention_days is None
    return is_own and entry.use.reference.version is None and not (query and _UNSTEADY.search(query.sql))


def _has_masks(db: Connection, entry: Entry) -> bool:
    """A view filters and groups what each reader sees, which one copy cannot do for all of them."""
    assert entry.policy is not None
    return bool(entry.policy.stored or (entry.head and masked_columns(db, entry.policy.table, entry.head.definition)))


async def _propose(look: Look, view: Table, used: Record, sources: list[Table]) -> Proposal | None:
    # dbt would put the view back, and a copy is made in one time zone.
    (against,) = await look.select(
        f"""
        SELECT (SELECT count(*) FROM table_uses
                WHERE table_id = {literal(view.id)} AND ends_with(table_name, '__dbt_tmp'))
            + (SELECT count(*) FROM queries WHERE {look.in_window} AND upper(time_zone) NOT IN ('UTC', 'ETC/UTC')
                AND query_id IN (SELECT query_id FROM table_uses WHERE {look.reads_of(view)})) AS reasons
        """
    )
    if against["reasons"]:
        return None
    _, whole = await measure(look.tools, Query(view.owner_id, f"FROM {qualified(view.name.split('.'))}"), [None, None])
    refreshes = 1 + sum([await _changes(look, each) for each in sources])
    before = min(used["bytes_read"], used["queries"] * whole.bytes_read)
    after = used["queries"] * whole.size + refreshes * whole.bytes_read
    if whole.size > look.settings.clone_mb * MB or before < look.settings.min_gain * after:
        return None
    version, _ = await look.tools.read(lambda db: _sources(look, db, view))
    task = f"refresh_{view.name.rpartition('.')[2][:40]}_{view.id[:8]}"
    return Proposal(
        summary=(
            f"Materialise {view.name}. It was read {_times(used['queries'])} in {look.days:g} days, and filling a "
            f"table with it {_times(refreshes)} would have saved {in_words(before - after)}. A task refills the "
            f"table when its sources change, so answers can lag by {_LAG_SECONDS} seconds and the time that takes."
        ),
        change={"view": _aside(view), "task": task, "of": version},
        evidence={
            "days": look.days,
            **{name: used[name] for name in ("queries", "bytes_read", "seconds")},
            "refreshes": refreshes,
            "refresh_bytes": whole.bytes_read,
            "refresh_seconds": whole.seconds,
            "result_bytes": whole.size,
        },
        saved_bytes=before - after,
        saved_seconds=max(min(used["seconds"], used["queries"] * whole.seconds) - refreshes * whole.seconds, 0),
    )


async def _changes(look: Look, table: Table) -> int:
    """How often a task that follows it would have run, beyond the first filling."""
    if table.kind == "stream":
        raw = qualified(f"{table.name}__raw".split("."))
        sql = (
            f"SELECT count(DISTINCT epoch_ms(_ingested_at) // {_LAG_SECONDS * 1000}) FROM {raw} WHERE _ingested_at > ?"
        )
        (counted,) = await measure(look.tools, Query(table.owner_id, sql, [look.since.isoformat()]))
        return max(int(pa.ipc.open_stream(counted.result).read_all()[0][0].as_py()) - 1, 0)
    # Earlier builds count. Versions are forgotten past the table's history, so their rate stands for the window.
    kept = select(func.count()).select_from(versions.join(tables))
    kept = kept.where(
        tables.c.name.in_([table.name, f"{table.name}__dbt_backup"]), versions.c.at > look.now - table.history
    )
    count = await look.tools.read(lambda db: db.execute(kept).scalar_one())
    return int(max(count - 1, 0) * max(look.days / table.history_days, 1))


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"
