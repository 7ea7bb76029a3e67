"""Requests and offers, and the step that makes one an agreement."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, insert, select

from fondaco.access.grants import Grants
from fondaco.access.models import GrantRequest
from fondaco.access.terms import Terms as GrantTerms
from fondaco.core.errors import AccessDenied, Conflict, FondacoError, NotFound
from fondaco.core.jobs import report_failure
from fondaco.core.models import new_id
from fondaco.core.portions import Portion, read_portion
from fondaco.core.store import Actor, Change, Store, Transaction
from fondaco.core.window import Window
from fondaco.identity import principals
from fondaco.identity.models import Caller, Principal
from fondaco.identity.schema import principals as principal_rows
from fondaco.market import lookup
from fondaco.market.agreements import ledger, terms
from fondaco.market.agreements.ledger import Deal, Ledger
from fondaco.market.agreements.models import AccessRequest, Agreement, Offer, Side, State, Terms
from fondaco.market.listings import Listings
from fondaco.market.lookup import Entry
from fondaco.market.schema import agreements, products
from fondaco.sql.granting import Granting, setting_of
from fondaco.transformer.registry import Registry

_REQUEST_HOURS, _MAX_WAITING, _MAX_BY_RULE = 30 * 24, 5, 20


class Agreements:
    def __init__(
        self, store: Store, agreed: Ledger, listings: Listings, registry: Registry, grants: Grants, granting: Granting
    ) -> None:
        self._store = store
        self._ledger = agreed
        self._listings = listings
        self._registry = registry
        self._grants = grants
        self._granting = granting

    def request(self, caller: Caller, request: AccessRequest) -> Agreement:
        """If the product's rule approves it, it is in force when this returns."""
        with self._store.read() as db:
            self._listings.catch_up(db, lookup.visible(db, caller, request.product))
        with self._store.transaction() as tx:
            deal = self.propose(tx, caller, request)
        return self.get(caller, deal.id)

    def propose(self, tx: Transaction, caller: Caller, request: AccessRequest) -> Deal:
        """Asking again for what is waiting makes no second request."""
        product = lookup.visible(tx.db, caller, request.product)
        consumer = principals.get(tx.db, principals.full_name(caller, request.consumer or caller.name))
        if caller.acts_as.isdisjoint([consumer.id, consumer.manager_id]):
            raise AccessDenied("You may ask for yourself, your groups, and the service accounts that you manage.")
        if product.visibility == "tenant" and consumer.tenant_id != product.tenant_id:
            raise AccessDenied(f"{product.name!r} is listed for its own tenant alone. Its owner can make an offer.")
        wanted = self._terms(tx, product, consumer, request)
        own = (agreements.c.product_id == product.id, agreements.c.consumer_id == consumer.id)
        waiting = ledger.where(tx.db, *own, agreements.c.state == "requested", agreements.c.ends_at > tx.now)
        if same := [each for each in waiting if each.agreed == wanted]:
            return same[0]
        if len(waiting) >= _MAX_WAITING:
            raise Conflict(f"{_MAX_WAITING} of your requests for it are waiting. Withdraw one with `decline`.")
        deal = _add(tx, caller, product, consumer, "requested", wanted, _REQUEST_HOURS)
        ledger.announce(tx, caller, deal, f"a request ({deal.id}) waits for approval. Its purpose: {request.purpose}")
        return deal

    def is_for(self, tx: Transaction, caller: Caller, agreement: Agreement, request: AccessRequest) -> bool:
        """Whether it is what this request asks for."""
        wanted = terms.terms_of(tx.db, self._registry, lookup.visible(tx.db, caller, request.product), request)
        asked = ["purpose", "duration_hours", "columns", *["assets"] * bool(request.assets)]
        return all(getattr(wanted, name) == getattr(agreement, name) for name in asked)

    def offer(self, caller: Caller, offer: Offer) -> Agreement:
        with self._store.read() as db:
            self._listings.catch_up(db, product := lookup.owned(db, caller, offer.product))
            consumer = principals.get(db, principals.full_name(caller, offer.to))
            wanted = terms.terms_of(db, self._registry, product, offer)
        # So that a wrong filter is the owner's error, not the consumer's.
        self._prepared(product, wanted, consumer.name)
        with self._store.transaction() as tx:
            product = lookup.owned(tx.db, caller, offer.product)
            wanted = self._terms(tx, product, consumer, offer)
            if offer.replaces:
                request = self._waiting(tx.db, caller, offer.replaces, "requested")
                if request.product_id != product.id:
                    raise Conflict(f"That request is not for {product.name!r}.")
                self._ledger.end(tx, caller, request, "There is an offer in its place.")
            deal = _add(tx, caller, product, consumer, "offered", wanted, offer.valid_hours)
            ledger.announce(tx, caller, deal, f"an offer ({deal.id}) can be accepted until {deal.ends_at:%F %R} UTC.")
        return self.get(caller, deal.id)

    def agree(self, caller: Caller, agreement_id: str, state: State) -> Agreement:
        """The owner approves what is `requested`, and the consumer accepts what is `offered`."""
        with self._store.read() as db:
            deal = self._waiting(db, caller, agreement_id, state)
        self._start(caller, deal)
        return self.get(caller, deal.id)

    def end(self, caller: Caller, agreement_id: str, reason: str | None, within: Transaction | None = None) -> None:
        """Either side may, at any time. Doing it twice is harmless."""
        with self._store.transaction(within) as tx:
            if (deal := self._found(tx.db, caller, agreement_id)).state in ledger.OPEN:
                self._ledger.end(tx, caller, deal, reason)

    def get(self, caller: Caller, agreement_id: str) -> Agreement:
        with self._store.snapshot() as db:
            return described(db, caller, [self._found(db, caller, agreement_id)])[0]

    def list(
        self, caller: Caller, side: Side | None, product: str | None, state: State | None, limit: int
    ) -> Sequence[Agreement]:
        """Newest first."""
        wanted = [party_to(caller, side), ledger.in_state(state, caller.at)]
        with self._store.snapshot() as db:
            wanted += [agreements.c.product_id == lookup.visible(db, caller, product).id] if product else []
            return described(db, caller, ledger.where(db, *wanted, limit=limit))

    def portion(self, caller: Caller, side: Side, state: State | None, window: Window) -> Portion[Agreement]:
        """Newest first."""
        wanted = ledger.NEWEST_FIRST.where(party_to(caller, side), ledger.in_state(state, caller.at))
        with self._store.snapshot() as db:
            return read_portion(db, wanted, window, lambda rows: described(db, caller, [Deal(*row) for row in rows]))

    def approve_by_rule(self, changes: Sequence[Change]) -> None:
        """After a request has committed, by whatever route. If it fails, the request waits for the owner."""
        for agreement_id in {each.details["agreement"] for each in changes if each.action == "agreement.requested"}:
            with self._store.read() as db:
                (deal,) = ledger.where(db, agreements.c.id == agreement_id)
                product, consumer = ledger.product_of(db, deal), principals.names_of(db, [deal.consumer_id])
                tenant = consumer[deal.consumer_id].partition("/")[0]
                is_approved = terms.meets_rule(product, deal.agreed, tenant, lookup.live_assets(db, product))
                is_approved = is_approved and _is_in_good_standing(db, product, deal, consumer[deal.consumer_id])
            try:
                if is_approved:
                    self._start(Actor(None, "rule", product.tenant_id), deal)
            except FondacoError:
                report_failure("approval by rule", agreement=deal.id)

    def _start(self, actor: Actor, deal: Deal) -> None:
        with self._store.read() as db:
            product, consumer = ledger.product_of(db, deal), principals.by_id(db, deal.consumer_id)
        assert consumer
        prepared = self._prepared(product, deal.agreed, consumer.name)
        with self._store.transaction() as tx:
            (present,) = ledger.where(tx.db, agreements.c.id == deal.id)
            if present.state_at(tx.now) != deal.state or ledger.product_of(tx.db, deal).version != product.version:
                raise Conflict("It or its product changed just now. Look at it again.")
            _require_open(product)
            ends_at = tx.now + timedelta(hours=deal.agreed.duration_hours)
            deal = ledger.change(tx, deal, state="active", started_at=tx.now, ends_at=ends_at, decided_by=actor.name)
            owner = lookup.owner_of(tx.db, product, tx.now)
            for request, limits in prepared:
                request = request.model_copy(update={"expires_at": ends_at})
                self._grants.create(owner, request, replace(limits, agreement=deal.id), tx)
            ledger.announce(tx, actor, deal, f"the agreement is in force until {ends_at:%F %R} UTC.")

    def _prepared(self, product: Entry, agreed: Terms, consumer: str) -> Sequence[tuple[GrantRequest, GrantTerms]]:
        """Checking a filter takes a worker, and so comes before the transaction."""
        now = self._store.clock.now()
        with self._store.snapshot() as db:
            owner = lookup.owner_of(db, product, now)
            requests = terms.grants_for(db, self._registry, product, agreed, consumer, now)
            settings = [(each, setting_of(db, owner, each)) for each in requests]
        return [(each, self._granting.wait_for_terms(owner, each, setting)) for each, setting in settings]

    def _terms(self, tx: Transaction, product: Entry, consumer: Principal, proposal: AccessRequest | Offer) -> Terms:
        _require_open(product)
        # Nobody could answer for an owner who has left.
        lookup.owner_of(tx.db, product, tx.now)
        if consumer.id == product.owner_id:
            raise Conflict(f"{consumer.name} owns {product.name!r}, and needs no agreement.")
        return terms.terms_of(tx.db, self._registry, product, proposal)

    def _found(self, db: Connection, caller: Caller, agreement_id: str, side: Side | None = None) -> Deal:
        if not (found := ledger.where(db, agreements.c.id == agreement_id, party_to(caller, None))):
            raise NotFound(f"You are party to no agreement {agreement_id[:80]!r}.")
        if side and not ledger.where(db, agreements.c.id == agreement_id, party_to(caller, side)):
            raise AccessDenied(f"That is for the {side} to do.")
        return found[0]

    def _waiting(self, db: Connection, caller: Caller, agreement_id: str, state: State) -> Deal:
        deal = self._found(db, caller, agreement_id, "provider" if state == "requested" else "consumer")
        if (present := deal.state_at(self._store.clock.now())) != state:
            raise Conflict(f"It is {present}, not {state}.")
        return deal


def party_to(caller: Caller, side: Side | None) -> ColumnElement[bool]:
    provides = agreements.c.product_id.in_(select(products.c.id).where(products.c.owner_id.in_(caller.acts_as)))
    managed = select(principal_rows.c.id).where(principal_rows.c.manager_id.in_(caller.acts_as))
    consumes = agreements.c.consumer_id.in_(caller.acts_as) | agreements.c.consumer_id.in_(managed)
    return {"provider": provides, "consumer": consumes, None: provides | consumes}[side]


def described(db: Connection, caller: Caller, deals: Sequence[Deal]) -> list[Agreement]:
    found = {each.id: each for each in lookup.where(db, products.c.id.in_({deal.product_id for deal in deals}))}
    names = principals.names_of(
        db, [*(each.owner_id for each in found.values()), *(each.consumer_id for each in deals)]
    )
    return [
        Agreement.model_validate(
            deal.terms
            | vars(deal)
            | {"product": product.name, "provider": names[product.owner_id], "consumer": names[deal.consumer_id]}
            | {"state": deal.state_at(caller.at)}
        )
        for deal in deals
        for product in [found[deal.product_id]]
    ]


def _is_in_good_standing(db: Connection, product: Entry, deal: Deal, consumer: str) -> bool:
    """A rule does not undo the provider's revocation, nor make agreements without end."""
    own = (agreements.c.product_id == product.id, agreements.c.consumer_id == deal.consumer_id)
    started = ledger.where(db, *own, agreements.c.started_at.is_not(None))
    provider, newest = (
        product.name.partition(".")[0],
        max(filter(None, (each.started_at for each in started)), default=None),
    )
    for each in started:
        is_providers = each.decided_by != consumer and str(each.decided_by).startswith(f"{provider}/")
        if each.state == "revoked" and is_providers and newest and each.ends_at >= newest:
            return False
    return sum(each.state_at(deal.proposed_at) == "active" for each in started) < _MAX_BY_RULE


def _require_open(product: Entry) -> None:
    if product.state != "published":
        raise Conflict(f"{product.name!r} is {product.state}, and takes no new agreement.")


def _add(
    tx: Transaction, caller: Caller, product: Entry, consumer: Principal, state: State, wanted: Terms, hours: float
) -> Deal:
    made = insert(agreements).values(
        id=new_id(),
        product_id=product.id,
        consumer_id=consumer.id,
        state=state,
        terms=wanted.model_dump(mode="json"),
        proposed_by=caller.name,
        proposed_at=tx.now,
        ends_at=tx.now + timedelta(hours=hours),
    )
    return Deal(**tx.db.execute(made.returning(agreements)).mappings().one())
