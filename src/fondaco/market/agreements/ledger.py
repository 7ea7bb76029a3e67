"""The record of agreements, and how each ends."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, true, update

from fondaco.access.grants import Grants
from fondaco.core.errors import AccessDenied, NotFound
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Actor, Store, Transaction, platform_in
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.agreements.models import State, Terms
from fondaco.market.lookup import Entry, Live
from fondaco.market.schema import agreements, products

OPEN = ("requested", "offered", "active")
NEWEST_FIRST = select(agreements).order_by(agreements.c.proposed_at.desc(), agreements.c.id)


@dataclass(frozen=True)
class Deal:
    """A row of `agreements`."""

    id: str
    product_id: str
    consumer_id: str
    state: State
    terms: dict[str, Any]
    proposed_by: str
    proposed_at: datetime
    decided_by: str | None
    reason: str | None
    started_at: datetime | None
    ends_at: datetime

    @cached_property
    def agreed(self) -> Terms:
        return Terms.model_validate(self.terms)

    def state_at(self, now: datetime) -> State:
        """It ends at its time, whenever that is written down."""
        return "expired" if self.state in OPEN and self.ends_at <= now else self.state


def where(db: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Deal]:
    return [Deal(*row) for row in db.execute(NEWEST_FIRST.where(*conditions).limit(limit))]


def in_state(state: State | None, now: datetime) -> ColumnElement[bool]:
    """In any, for None."""
    if state is None:
        return true()
    is_written, has_lapsed = agreements.c.state == state, agreements.c.state.in_(OPEN) & (agreements.c.ends_at <= now)
    return is_written | has_lapsed if state == "expired" else is_written & ~has_lapsed


def in_force(now: datetime) -> ColumnElement[bool]:
    return (agreements.c.state == "active") & (agreements.c.ends_at > now)


def product_of(db: Connection, deal: Deal) -> Entry:
    return lookup.where(db, products.c.id == deal.product_id)[0]


def consumers_of(db: Connection, product: Entry, now: datetime) -> set[str]:
    return set(db.scalars(select(agreements.c.consumer_id).filter_by(product_id=product.id).where(in_force(now))))


def holders_of(db: Connection, product: Entry, asset: str) -> Sequence[str]:
    active = where(db, agreements.c.product_id == product.id, agreements.c.state == "active")
    return sorted(
        principals.names_of(db, (each.consumer_id for each in active if asset in each.agreed.assets)).values()
    )


def entitlement(db: Connection, caller: Caller, name: str, asset: str) -> tuple[Entry, Live, Deal | None]:
    """The asset, and the agreement under which the caller may use it now. An owner needs none."""
    product = lookup.visible(db, caller, name)
    if (live := lookup.live_assets(db, product).get(asset)) is None:
        raise NotFound(f"{product.name!r} has no asset {asset[:80]!r}.")
    if product.owner_id in caller.acts_as:
        return product, live, None
    own = (agreements.c.product_id == product.id, agreements.c.consumer_id.in_(caller.acts_as), in_force(caller.at))
    if not (held := [each for each in where(db, *own) if asset in each.agreed.assets]):
        raise AccessDenied(
            f"You have no agreement for {asset!r}. Ask with `fondaco agreements request {product.name}`."
        )
    return product, live, held[-1]


def change(tx: Transaction, deal: Deal, **values: Any) -> Deal:
    tx.db.execute(update(agreements).filter_by(id=deal.id).values(values))
    return replace(deal, **values)


def announce(tx: Transaction, actor: Actor, deal: Deal, what: str) -> None:
    """To both sides, and in the audit log of each."""
    product, consumer = product_of(tx.db, deal), principals.by_id(tx.db, deal.consumer_id)
    assert consumer
    action, details = f"agreement.{'started' if deal.state == 'active' else deal.state}", {"agreement": deal.id}
    lookup.record(tx, actor, action, product, consumer=consumer.name, **details)
    if consumer.tenant_id != product.tenant_id:
        theirs = actor if actor.tenant_id == consumer.tenant_id else Actor(None, actor.name, actor.tenant_id)
        tx.record(theirs, action, product.name, tenant_id=consumer.tenant_id, owner_id=consumer.id, **details)
    told = principals.people_of(tx.db, [product.owner_id, consumer.id, *filter(None, [consumer.manager_id])])
    notify(tx, told - {actor.id}, action, product.name, f"{consumer.name} and {product.name}: {what}", **details)


class Ledger:
    def __init__(self, store: Store, grants: Grants) -> None:
        self._store = store
        self._grants = grants

    def end(self, tx: Transaction, actor: Actor, deal: Deal, reason: str | None) -> Deal:
        """What was never agreed is declined."""
        state = deal.state_at(tx.now)
        if state != "expired":
            state = "revoked" if deal.started_at else "declined"
        decided = {} if state == "expired" else {"decided_by": actor.name, "reason": reason, "ends_at": tx.now}
        what = {"requested": "request", "offered": "offer"}.get(deal.state, "agreement")
        deal = change(tx, deal, state=state, **decided)
        self._grants.end_agreement(tx, actor, deal.id, deal.consumer_id)
        how = "has expired" if state == "expired" else f"was {state} by {actor.name}"
        announce(tx, actor, deal, f"the {what} {how}. {reason or ''}".strip())
        return deal

    def end_all(self, tx: Transaction, actor: Actor, product: Entry, reason: str) -> None:
        for deal in where(tx.db, agreements.c.product_id == product.id, agreements.c.state.in_(OPEN)):
            self.end(tx, actor, deal, reason)

    def follow_revocation(self, tx: Transaction, actor: Actor, agreement_id: str) -> None:
        """The grant is the agreement, so to revoke the one is to end the other."""
        for deal in where(tx.db, agreements.c.id == agreement_id, agreements.c.state == "active"):
            self.end(tx, actor, deal, None)

    def expire(self, _stopping: threading.Event | None = None) -> None:
        """Access has ended by itself. This tells both sides."""
        is_due = (agreements.c.state.in_(OPEN), agreements.c.ends_at <= self._store.clock.now())
        with self._store.read() as db:
            if not where(db, *is_due, limit=1):
                return
        with self._store.transaction() as tx:
            for deal in where(tx.db, *is_due, limit=1000):
                self.end(tx, platform_in(product_of(tx.db, deal).tenant_id), deal, None)
