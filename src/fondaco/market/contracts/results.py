"""Stores the results of a contract's checks, and tells of each breach and of its end."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import update

from fondaco.core.notifications.posting import notify
from fondaco.core.store import Transaction, platform_in
from fondaco.identity import principals
from fondaco.market import lookup
from fondaco.market.agreements import ledger
from fondaco.market.contracts import keeping
from fondaco.market.contracts.models import CheckResult
from fondaco.market.contracts.revisions import Kept
from fondaco.market.contracts.schema import contracts
from fondaco.market.lookup import Entry
from fondaco.market.schema import agreements, products

ROUND = timedelta(minutes=15)


class Result(CheckResult, frozen=True):
    # A digest of the check, and of the state of the table that it ran on.
    mark: str = ""


def save(tx: Transaction, product: Entry, kept: Kept, found: dict[str, Result], started_at: datetime) -> None:
    """Not if the contract has changed meanwhile: it is due again. Nor over the results of a later run."""
    present = keeping.of_product(tx.db, product).get(kept.asset)
    is_current = lookup.where(tx.db, products.c.id == product.id, products.c.updated_at == product.updated_at)
    if present is None or present.document != kept.document or not is_current:
        return
    if present.checked_at and present.checked_at > started_at:
        return
    before, results = {each["name"]: Result(**each) for each in present.results}, list[dict[str, Any]]()
    for name, new in found.items():
        old = before.get(name)
        since = old.since if old and old.state == new.state else tx.now
        results.append(new.model_copy(update={"since": since}).model_dump(mode="json", exclude_defaults=True))
    was, failing = ({name for name, each in side.items() if each.state == "failed"} for side in (before, found))
    breaches, actor = len(failing) * keeping.is_listed(product), platform_in(product.tenant_id)
    values = {"results": results, "breaches": breaches, "checked_at": started_at, "due_at": tx.now + ROUND}
    tx.db.execute(update(contracts).filter_by(**kept.place).values(values))
    states = [{name: each.state for name, each in side.items()} for side in (before, found)]
    if present.checked_at is None or states[0] != states[1]:
        lookup.record(tx, actor, "product.contract_checked", product, asset=kept.asset, breaches=breaches)
    keeping.count_breaches(tx, actor, product)
    if keeping.is_listed(product):
        _tell(tx, product, kept.asset, "contract.breached", "is in breach of its contract", failing - was)
        _tell(tx, product, kept.asset, "contract.restored", "is no longer in breach of", was - failing)


def _tell(tx: Transaction, product: Entry, asset: str, kind: str, what: str, names: set[str]) -> None:
    if not names:
        return
    deals = ledger.where(tx.db, agreements.c.product_id == product.id, ledger.in_force(tx.now))
    holders = (principals.by_id(tx.db, each.consumer_id) for each in deals if asset in each.agreed.assets)
    ids = [product.owner_id, *(id_ for each in holders if each for id_ in (each.id, each.manager_id) if id_)]
    listed = sorted(names)[:20]
    text = (
        f"{asset} of {product.name} {what}: {', '.join(listed)}. See `fondaco contracts show {product.name} {asset}`."
    )
    notify(tx, principals.people_of(tx.db, ids), kind, product.name, text, asset=asset, checks=listed)
