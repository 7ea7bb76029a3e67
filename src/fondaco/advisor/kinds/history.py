"""A shorter history for a table that is only ever rebuilt from others, and so can be computed again."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection, select

from fondaco.access import rights
from fondaco.advisor.looking import AdviceRow, Lead, Look, Tools, in_words
from fondaco.advisor.models import Proposal
from fondaco.core.store import Transaction
from fondaco.governed.ancestry import Ancestry
from fondaco.identity.models import Caller
from fondaco.sql.transactions import Step
from fondaco.tables import catalog, heads
from fondaco.tables.models import Table
from fondaco.tables.names import TableName
from fondaco.tables.schema import tables, versions

DAYS = 1
BUILDS = ("create", "replace")
_LEAST_BUILDS, _WEIGHED_BUILDS = 2, 20
# Where dbt leaves a model's last build before it drops it.
_BACKUP = "__dbt_backup"


async def leads(look: Look) -> list[Lead]:
    found = await look.tools.read(partial(_rebuilt, look))
    return [Lead("history", each[0].name, each[0].tenant_id, each[0], partial(_propose, look, *each)) for each in found]


async def apply(tools: Tools, caller: Caller, row: AdviceRow, decided: Step) -> None:
    await tools.change(caller, partial(keep_for, row.subject, row.change["history_days"]), decided)


def keep_for(name: str, days: float, tx: Transaction, caller: Caller) -> None:
    table = rights.require(tx.db, caller, TableName.parse(name, caller.tenant), "own", any_kind=True)
    catalog.record(tx, caller, "table.changed", catalog.change(tx, table, history_days=days), history_days=days)


def _rebuilt(look: Look, db: Connection) -> list[tuple[Table, list[tuple[str, int]]]]:
    """Each with the table id and the Delta version of its earlier builds that are still kept, oldest first."""
    builds: dict[tuple[str, str], list[tuple[str, int]]] = {}
    written = select(tables.c.name, tables.c.owner_id, tables.c.id, versions.c.delta_version).join(versions)
    written = written.where(tables.c.kind == "table", versions.c.operation.in_(BUILDS))
    written = written.where(tables.c.owner_id.in_(look.caller.acts_as)) if look.caller else written
    for name, owner_id, table_id, delta_version in db.execute(written.order_by(versions.c.at)):
        builds.setdefault((name.removesuffix(_BACKUP), owner_id), []).append((table_id, delta_version))
    return [
        (table, earlier)
        for table in look.tables(db, tables.c.kind == "table", tables.c.history_days > DAYS)
        if len(earlier := builds.get((table.name, table.owner_id), [])[:-1]) >= _LEAST_BUILDS
        and is_recomputable(db, table)
    ]


def is_recomputable(db: Connection, table: Table) -> bool:
    definition = heads.head_of(db, table).definition
    operations = set(db.scalars(select(versions.c.operation).filter_by(table_id=table.id)))
    if not definition.sources or not operations <= {*BUILDS, "alter", "comment"}:
        return False
    ancestry = Ancestry.of(db, table, definition)
    sources = {ancestry.now(each.table).id for each in definition.sources}
    kept = catalog.where(db, tables.c.id.in_(sources - {table.id}), catalog.LIVE, tables.c.retention_days.is_(None))
    return len(kept) == len(sources)


async def _propose(look: Look, table: Table, earlier: Sequence[tuple[str, int]]) -> Proposal | None:
    (need,) = await look.select(
        f"""
        SELECT count(*) AS queries FROM queries
        WHERE {look.in_window} AND query_id IN (SELECT query_id FROM table_uses WHERE {look.reads_of(table)})
            AND (regexp_matches(text, '(?i)\\bAT\\s*\\(') OR query_id IN (
                SELECT query_id FROM table_uses WHERE {look.in_window} AND access = 'write' AND table_id = '{table.id}'
            ))
        """
    )
    # Someone reads its earlier states, or it is built from itself.
    if need["queries"]:
        return None
    files, weighed = look.tools.machinery.files, earlier[-_WEIGHED_BUILDS:]
    size = await look.tools.machinery.queries.in_thread(
        lambda: sum(f.size for each in weighed for f in files.at(*each))
    )
    kept_bytes = size * len(earlier) // len(weighed)
    if not (saved_bytes := int(kept_bytes * (1 - DAYS / table.history_days))):
        return None
    return Proposal(
        summary=(
            f"Keep {DAYS} day of {table.name}'s history, not {table.history_days:g}. It is only ever rebuilt from "
            f"other tables, nobody has read an earlier state in {look.days:g} days, and its {len(earlier)} earlier "
            f"builds take {in_words(kept_bytes)}. Time travel and restore will then reach back {DAYS} day."
        ),
        change={"history_days": DAYS},
        evidence={"history_days": table.history_days, "earlier_builds": len(earlier), "kept_bytes": kept_bytes},
        saved_bytes=saved_bytes,
    )
