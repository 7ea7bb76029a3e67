"""Stores contracts."""

from sqlalchemy import Connection, delete, func, insert, select, update

from fondaco.core.errors import FondacoError, NotFound
from fondaco.core.models import new_id
from fondaco.core.store import Actor, Transaction
from fondaco.market import lookup
from fondaco.market.assets.tables import TableAsset
from fondaco.market.contracts.history import add_version
from fondaco.market.contracts.revisions import Kept, Revision
from fondaco.market.contracts.schema import contract_versions, contracts, former_promises
from fondaco.market.gate import consumers
from fondaco.market.lookup import Entry
from fondaco.market.schema import products


def of_product(db: Connection, product: Entry) -> dict[str, Kept]:
    found = db.execute(select(contracts).filter_by(product_id=product.id).order_by("asset"))
    return {row.asset: Kept(*row) for row in found}


def one(db: Connection, product: Entry, asset: str) -> Kept:
    if (kept := of_product(db, product).get(asset)) is None:
        raise NotFound(f"{product.name!r} has no dataset or stream {asset[:80]!r}.")
    return kept


def table_assets(db: Connection, product: Entry) -> dict[str, TableAsset]:
    return {name: spec for name, (_, spec) in lookup.live_assets(db, product).items() if isinstance(spec, TableAsset)}


def is_listed(product: Entry) -> bool:
    return product.state in ("published", "deprecated")


def require_harmless(tx: Transaction, product: Entry, revision: Revision) -> None:
    if is_listed(product) and (faults := revision.faults):
        consumers.require_nobody_breaks(tx, revision.table_name, product.owner_id, faults)


def follow(tx: Transaction, actor: Actor, product: Entry, revision: Revision) -> bool:
    """If its table has broken a promise to consumers, the contract does not give way: that is a breach."""
    try:
        require_harmless(tx, product, revision)
    except FondacoError:
        # To stop listing a column is never held up.
        if not revision.former:
            return False
    return save(tx, actor, product, revision)


def save(tx: Transaction, actor: Actor, product: Entry, revision: Revision) -> bool:
    """Returns whether anything changed."""
    if not revision.is_change:
        return False
    before, place = revision.before, {"product_id": product.id, "asset": revision.asset}
    document = add_version(tx, actor, product, revision)
    values = {"table_name": revision.table_name, "document": document, "is_declared": revision.is_declared}
    values |= {"promises": revision.promises, "checked_at": None, "due_at": tx.now}
    if before is None:
        tx.db.execute(insert(contracts).values(**place, **values, results=[], breaches=0))
        return True
    tx.db.execute(update(contracts).filter_by(**place).values(values))
    if revision.former and is_listed(product):
        kept = {"product_id": product.id, "table_name": before.table_name, "promises": revision.former}
        tx.db.execute(insert(former_promises).values(id=new_id(), at=tx.now, **kept))
    return True


def remove(tx: Transaction, kept: Kept) -> None:
    for table in (contracts, contract_versions):
        tx.db.execute(delete(table).filter_by(**kept.place))


def count_breaches(tx: Transaction, actor: Actor, product: Entry) -> None:
    total = tx.db.scalar(select(func.sum(contracts.c.breaches)).filter_by(product_id=product.id)) or 0
    if tx.db.execute(
        update(products).filter_by(id=product.id).where(products.c.breaches != total).values(breaches=total)
    ).rowcount:
        lookup.record(tx, actor, "product.breaches_changed", product, breaches=total)
