"""Finds read-only tenants."""

import re
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from fondaco.core.names import InvalidName, sql_name
from fondaco.identity.models import HOSTED, Caller
from fondaco.identity.schema import recipients, tenants
from fondaco.sharing.models import RecipientNotFound

Hosted = Row[*tuple[Any, ...]]
EVERYONE = "everyone"
# With no underscore at its start and none doubled, no two hosts can arrive at the same tenant's name.
_NAME = re.compile(r"[a-z](_?[a-z0-9])*")


def tenant_name(caller: Caller, name: str) -> str:
    own = name.lower().removeprefix(caller.tenant + HOSTED)
    if not name.isascii() or not _NAME.fullmatch(own[:100]):
        raise InvalidName(
            f"{name[:80]!r} cannot name a recipient. Start with a letter; use letters, digits and single underscores."
        )
    return sql_name(caller.tenant + HOSTED + own, "tenant")


def short_name(host: str, principal: str) -> str:
    """How a share names a grantee: a read-only tenant of its own by that alone."""
    tenant, _, name = principal.partition("/")
    its_host, _, own = tenant.rpartition(HOSTED)
    return own if (its_host, name) == (host, EVERYONE) else principal


def where(db: Connection, *conditions: ColumnElement[bool]) -> list[Hosted]:
    """Those that have not ended."""
    found = select(recipients, tenants.c.name, tenants.c.created_at).where(tenants.c.id == recipients.c.tenant_id)
    return list(db.execute(found.where(recipients.c.ended_at.is_(None), *conditions).order_by(tenants.c.name)))


def known_to(caller: Caller) -> ColumnElement[bool]:
    of_tenant = recipients.c.host_id == caller.tenant_id
    return of_tenant if caller.admin else of_tenant & recipients.c.owner_id.in_(caller.acts_as)


def get(db: Connection, caller: Caller, name: str) -> Hosted:
    if found := where(db, known_to(caller), tenants.c.name == tenant_name(caller, name)):
        return found[0]
    raise RecipientNotFound(
        f"You have no recipient {name[:80]!r}. Create it, or write a user, account or group as tenant/name."
    )
