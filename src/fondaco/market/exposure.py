"""What a reader gets of a product: the assets that they may use, and the columns that are masked."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from fondaco.access import masks, rights
from fondaco.access.patterns import rules_of
from fondaco.governed.ancestry import Ancestry, Eyes
from fondaco.governed.sight import Sight
from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.agreements import ledger
from fondaco.market.assets.tables import TableAsset
from fondaco.market.columns import Offering, offering
from fondaco.market.schema import agreements
from fondaco.market.tools import Tools
from fondaco.tables import heads
from fondaco.tables.definition import Ancestor

# The method for each table and column.
Masked = dict[tuple[str, str], str]


@dataclass(frozen=True)
class Exposure:
    is_owner: bool
    usable: frozenset[str]
    # Each use of these assets is charged.
    charged: frozenset[str]
    # Of listed columns only. An owner is told what consumers get.
    masked: Masked


class Exposures:
    def __init__(self, tools: Tools) -> None:
        self._store = tools.store
        self._registry = tools.stores.transformer.registry

    def of(self, caller: Caller, name: str, asset: str | None = None) -> Exposure:
        """It has the masks of that one asset."""
        with self._store.snapshot() as db:
            product = lookup.visible(db, caller, name)
            is_owner, live = product.owner_id in caller.acts_as, lookup.live_assets(db, product)
            own = (agreements.c.product_id == product.id, agreements.c.consumer_id.in_(caller.acts_as))
            agreed = [deal.agreed for deal in ledger.where(db, *own, ledger.in_force(caller.at))]
            usable = set(live) if is_owner else {each for terms in agreed for each in terms.assets}
            masked: Masked = {}
            spec = live[asset].spec if asset in live else None
            if asset and isinstance(spec, TableAsset) and (offered := offering(db, self._registry, product, spec)):
                masked = masked_in(db, offered, outsider(caller) if is_owner else caller)
                usable.update([asset] * ("select" in rights.rights_on(db, caller, offered.table)))
        charged = (each for terms in agreed if terms.price.model == "per_use" for each in terms.assets)
        return Exposure(is_owner, frozenset(usable), frozenset(charged), masked)


def outsider(caller: Caller) -> Caller:
    """A reader whom no mask exempts."""
    return replace(caller, acts_as=frozenset())


def masked_in(db: Connection, offered: Offering, reader: Caller) -> Masked:
    table = offered.table
    if table.kind == "stream":
        rules = rules_of((each.paths, each.rule) for each in masks.applying_to(masks.masks_of(db, table), reader))
    else:
        definition, eyes, own = heads.head_of(db, table).definition, Eyes((reader,)), Ancestor.of(table)
        ancestry = Ancestry.of(db, table, definition)
        rules = rules_of(ancestry.masks_on(own, eyes)) + ancestry.inherited_by(own, definition.columns, eyes)
    sight = Sight(rules, offered.paths)
    return {
        (table.name + typed.suffix, field.name): method
        for typed in offered.model.tables
        for field in typed.fields
        if sight.shows(field) and (method := sight.method(field))
    }
