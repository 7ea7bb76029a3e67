"""Whose costs a caller's question is about."""

from datetime import date, datetime
from typing import NamedTuple

from fondaco.core.errors import AccessDenied
from fondaco.engine.quoting import literal
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.tables.names import TableName
from fondaco.usage.billing.models import Selection
from fondaco.usage.known import oversees


class Coverage(NamedTuple):
    words: str
    # On the columns of `meters`.
    condition: str


def coverage(caller: Caller, selection: Selection, *, names_parts: bool = False) -> Coverage:
    """The operator learns what each tenant costs, but no name from inside one."""
    wanted = {
        "tenant": selection.tenant and selection.tenant.lower(),
        "principal": selection.user and principals.full_name(caller, selection.user),
        "warehouse": selection.warehouse and selection.warehouse.lower(),
        "table_name": selection.table and str(TableName.parse(selection.table, caller.tenant)),
    }
    narrowing = [f"{column} = {literal(name)}" for column, name in wanted.items() if name]
    names = ", ".join(filter(None, wanted.values()))
    if caller.operator and not (names_parts or selection.user or selection.warehouse or selection.table):
        return Coverage(f"tenant {names}" if names else "all tenants", " AND ".join(narrowing or ["true"]))
    if wanted["tenant"] not in (None, caller.tenant):
        raise AccessDenied(
            "Another tenant's costs are for its administrators. The operator sees them by tenant or day."
        )
    words = f"tenant {caller.tenant}" if caller.admin else f"{caller.name} and their groups"
    return Coverage(f"{words}: {names}" if names else words, " AND ".join([oversees(caller), *narrowing]))


def moment(at: date | datetime) -> str:
    """As SQL. A day begins in UTC, which is the zone of the platform's own queries."""
    return f"{literal(at.isoformat())}::TIMESTAMPTZ"
