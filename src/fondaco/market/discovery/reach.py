"""What one caller may know of. It is read anew for each search, so the index holds no grant and no membership."""

from collections import defaultdict
from dataclasses import dataclass

import msgspec
from sqlalchemy import Connection, String, bindparam, select

from fondaco.access import rights
from fondaco.access.schema import grants
from fondaco.access.terms import Terms
from fondaco.governed import allowances
from fondaco.governed.allowances import Limit
from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.columns import Offering
from fondaco.market.discovery.cards import EVERYONE, Column, columns_of, grant_key
from fondaco.market.schema import agreements, products

_TERMS = msgspec.json.Decoder(Terms)
_ACTS_AS = bindparam("acts_as", expanding=True, type_=String)
_GRANTED = select(grants.c.table_name, grants.c.owner_id, grants.c.privilege, grants.c.terms).where(
    grants.c.grantee_id.in_(_ACTS_AS), rights.is_in_force(bindparam("now"))
)
_DEALT_WITH = select(agreements.c.product_id).where(agreements.c.consumer_id.in_(_ACTS_AS))


@dataclass(frozen=True)
class Reach:
    """The audiences that the caller is among."""

    # It knows of these, and of all their columns.
    whole: set[str]
    # It knows of these too, and of the columns that their limits let through. To write to a table shows none.
    partial: dict[str, list[Limit]]

    @property
    def overriding(self) -> set[str]:
        """The few of `whole` that a table in `partial` could have: owners, and grants in the same schemas."""
        schemas = {"", *(key.rpartition(".")[0] for key in self.partial)}
        return {key for key in self.whole if key.rpartition(".")[0] in schemas}

    def columns(self, offered: Offering) -> list[Column]:
        table = offered.table
        keys = [grant_key(name, table.owner_id) for name in (table.name, rights.schema_of(table.name))]
        held = allowances.in_force([limit for key in keys for limit in self.partial.get(key, ())], offered.model)
        return columns_of(offered._replace(paths=allowances.visible_paths(held)))


def reach_of(db: Connection, caller: Caller) -> Reach:
    whole, partial = {EVERYONE, caller.tenant_id, *caller.acts_as}, defaultdict[str, list[Limit]](list)
    given = {"acts_as": list(caller.acts_as), "now": caller.at}
    for name, owner_id, privilege, stored in db.execute(_GRANTED, given):
        key, terms = grant_key(name, owner_id), _TERMS.decode(stored)
        if privilege == "select" and not terms.is_limited:
            whole.add(key)
        else:
            partial[key] += [Limit(terms)] * (privilege == "select")
    dealt_with = select(products.c.id).where(products.c.id.in_(_DEALT_WITH), lookup.visible_to(caller))
    return Reach(whole | set(db.scalars(dealt_with, given)), dict(partial))
