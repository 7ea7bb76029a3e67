"""Finds the table behind a dataset. One that was superseded goes on serving its old uses until its sunset."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from sqlalchemy import Connection, select

from fondaco.access import rights
from fondaco.core.errors import AccessDenied
from fondaco.identity.models import Caller
from fondaco.market.gate.schema import successions
from fondaco.market.lookup import Entry
from fondaco.tables.models import Table, TableNotFound
from fondaco.tables.names import TableName


def readable(db: Connection, caller: Caller, product: Entry, name: str, since: datetime) -> Iterator[Table]:
    """Of this table and those that it has superseded since then, the ones that the caller may read, oldest first."""
    serving = (successions.c.announced_at > since, successions.c.sunset_at > caller.at)
    pairs = select(successions.c.successor, successions.c.table_name).filter_by(owner_id=product.owner_id)
    before, names = dict(db.execute(pairs.where(*serving)).all()), [name]
    while names[-1] in before:
        names.append(before.pop(names[-1]))
    for each in reversed(names):
        with suppress(TableNotFound, AccessDenied):
            table = rights.require(db, caller, TableName.parse(each, caller.tenant), "select", any_kind=True)
            # The name may have passed to someone else's table.
            if table.owner_id == product.owner_id:
                yield table


def gone(asset: str) -> AccessDenied:
    return AccessDenied(f"The table of {asset!r} is gone, or your agreement does not include it.")
