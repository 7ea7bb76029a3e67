"""Keeps a new version of an asset from needing what its consumers have not agreed on."""

from sqlalchemy import select

from fondaco.core.errors import Conflict
from fondaco.core.store import Actor, Transaction
from fondaco.identity import principals
from fondaco.market import lookup
from fondaco.market.agreements import ledger
from fondaco.market.lookup import Entry
from fondaco.market.schema import agreements, asset_versions


def require_usable(tx: Transaction, _actor: Actor, product: Entry) -> None:
    """Of the assets that go live in this transaction."""
    promoted = set(tx.db.scalars(select(asset_versions.c.name).filter_by(product_id=product.id, promoted_at=tx.now)))
    if not promoted:
        return
    deals = ledger.where(tx.db, agreements.c.product_id == product.id, ledger.in_force(tx.now))
    for name, live in lookup.live_assets(tx.db, product).items():
        holding = [each for each in deals if name in promoted and name in each.agreed.assets]
        for needed in live.spec.needs():
            served = {each.consumer_id for each in deals if needed in each.agreed.assets}
            if lacking := principals.names_of(tx.db, {each.consumer_id for each in holding} - served):
                raise Conflict(
                    f"{name!r} would read {needed!r}, for which {', '.join(sorted(lacking.values())[:10])} has no "
                    "agreement. Stage it until they have one, or publish it under another name."
                )
