"""Puts an accepted key or history back on a table that has been rebuilt without it, as dbt does."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from sqlalchemy import Connection, func, select

from fondaco.advisor import ledger
from fondaco.advisor.kinds import KINDS, history
from fondaco.advisor.looking import AdviceRow, Look
from fondaco.advisor.models import AdviceOutdated
from fondaco.advisor.schema import advice
from fondaco.advisor.trials import PASSING
from fondaco.core.errors import FondacoError
from fondaco.core.store import Transaction
from fondaco.identity.models import Caller
from fondaco.sql.locks import LockTimeout
from fondaco.tables import catalog, heads
from fondaco.tables.models import Table
from fondaco.tables.schema import tables, versions

STANDING = ("cluster", "history")
Fate = Literal["rebuilt", "undone", "unfit"]


async def follow(look: Look) -> None:
    tools = look.tools
    for row, table, fate in await tools.read(lambda db: list(_lost(look, db))):
        if fate == "undone":
            await tools.write(partial(ledger.close, row=row, state="rejected"))
            continue
        if fate == "unfit":
            await tools.write(partial(_give_up, row))
            continue
        try:
            await KINDS[row.kind].apply(
                tools, await tools.acting_as(row.decided_by_id), row, partial(_again, row, table)
            )
        except (*PASSING, LockTimeout, heads.WriteConflict):
            continue
        except FondacoError:
            await tools.write(partial(_give_up, row))


def _lost(look: Look, db: Connection) -> Iterator[tuple[AdviceRow, Table, Fate]]:
    wanted = [advice.c.state == "accepted", advice.c.kind.in_(STANDING)]
    for row in ledger.where(db, *wanted, *([ledger.seen_by(look.caller)] if look.caller else [])):
        for table in catalog.where(db, tables.c.name == row.subject, tables.c.owner_id == row.owner_id, catalog.LIVE):
            if table.kind != "view" and not _has_it(look, db, row, table):
                yield row, table, _fate(db, row, table)


def _has_it(look: Look, db: Connection, row: AdviceRow, table: Table) -> bool:
    """Another key is the owner's own choice."""
    if row.kind == "history":
        return bool(table.history_days <= row.change["history_days"])
    if table.kind == "stream":
        return bool(look.tools.filler.cached(table)[0].options.cluster_by)
    return bool(heads.head_of(db, table).definition.cluster_by)


def _fate(db: Connection, row: AdviceRow, table: Table) -> Fate:
    if row.kind == "history":
        return "rebuilt" if history.is_recomputable(db, table) else "unfit"
    builds = select(func.max(versions.c.at)).where(
        versions.c.table_id == table.id, versions.c.operation.in_(history.BUILDS)
    )
    built_at = db.scalar(builds)
    return "rebuilt" if built_at and (table.id != row.table_id or built_at > row.applied_at) else "undone"


def _again(row: AdviceRow, table: Table, tx: Transaction, caller: Caller) -> None:
    if not ledger.revise(tx, row, table_id=table.id, applied_at=tx.now):
        raise AdviceOutdated
    ledger.record(tx, caller, "advice.reapplied", row)


def _give_up(row: AdviceRow, tx: Transaction) -> None:
    if ledger.close(tx, row):
        text = f"{row.subject} was rebuilt, and the advice that you had accepted on it can no longer be applied."
        ledger.tell(tx, row, "advice.withdrawn", text)
