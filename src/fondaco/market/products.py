"""Makes and changes products."""

import threading
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta

from sqlalchemy import Connection, delete, exists, insert, select, update

from fondaco.core.errors import Conflict, InvalidRequest, NotFound
from fondaco.core.models import new_id
from fondaco.core.names import sql_name
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Actor, Store, Transaction, platform_in
from fondaco.governed.workspace import full_name
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.market import lookup, versions
from fondaco.market.agreements import ledger
from fondaco.market.agreements.ledger import Ledger
from fondaco.market.assets.spec import AssetSpec, Setting
from fondaco.market.assets.tables import TableAsset
from fondaco.market.lookup import Entry, Live
from fondaco.market.models import Listing, ProductRequest, State
from fondaco.market.schema import agreements, assets, products
from fondaco.tables import catalog
from fondaco.tables.schema import tables

_NEXT_STATES: dict[State, tuple[State, ...]] = {
    "draft": ("published",),
    "published": ("deprecated", "retired", "draft"),
    "deprecated": ("published", "retired"),
    "retired": ("published",),
}


class Products:
    def __init__(self, store: Store, agreed: Ledger) -> None:
        # They run in the transaction of each change, and may refuse it.
        self.after_change: list[Callable[[Transaction, Actor, Entry], None]] = []
        self._store = store
        self._agreed = agreed
        store.before_commit.append(self._follow_tables)

    def put(self, caller: Caller, name: str, request: ProductRequest, within: Transaction | None = None) -> None:
        with self._store.transaction(within) as tx:
            is_new = not lookup.where(tx.db, products.c.name == lookup.address_of(caller, name))
            before = _create(tx, caller, name, request) if is_new else lookup.owned(tx.db, caller, name)
            product, changes = _relist(tx, caller, before, request)
            live = lookup.live_assets(tx.db, product)
            wanted = _checked(tx, product, request.assets, is_moved=product.owner_id != before.owner_id)
            asset_changes, has_lost = versions.save_assets(tx, caller, product, wanted)
            _require_kept(tx.db, product, live)
            self._follow_state(tx, caller, before, product)
            if changes := ["created"] * is_new + changes * (not is_new) + asset_changes:
                self.publish(tx, caller, product, changes, is_major=has_lost)

    def promote(self, caller: Caller, name: str, asset: str, version: int | None) -> None:
        """With no version, the one that was live before the present one."""
        with self._store.transaction() as tx:
            product = lookup.owned(tx.db, caller, name)
            if (live := (before := lookup.live_assets(tx.db, product)).get(asset)) is None:
                raise NotFound(f"{product.name!r} has no asset {asset[:80]!r}.")
            chosen = version or versions.before_live(tx, product, asset, live.version)
            spec = versions.spec_at(tx.db, product, asset, chosen)
            if spec.kind != live.spec.kind:
                raise InvalidRequest(f"That version is of an earlier asset of the name, and of the kind {spec.kind}.")
            if chosen != live.version:
                _checked(tx, product, {asset: spec})
                versions.go_live(tx, product, asset, chosen)
                _require_kept(tx.db, product, before)
                self.publish(tx, caller, product, [f"{'promoted' if version else 'rolled back'} {asset} to {chosen}"])

    def publish(
        self, tx: Transaction, actor: Actor, product: Entry, changes: Sequence[str], *, is_major: bool = False
    ) -> None:
        """Makes the version that holds these changes."""
        product = versions.advance(tx, actor, product, changes, is_major=is_major)
        for hook in self.after_change:
            hook(tx, actor, product)

    def delete(self, caller: Caller, name: str, within: Transaction | None = None) -> None:
        with self._store.transaction(within) as tx:
            product = lookup.owned(tx.db, caller, name)
            own = agreements.c.product_id == product.id
            if tx.db.scalar(select(exists().where(own, agreements.c.started_at.is_not(None)))):
                raise Conflict(f"{product.name!r} has had agreements, whose statements need it. Retire it instead.")
            self._agreed.end_all(tx, caller, product, "The product was deleted.")
            tx.db.execute(delete(agreements).where(own))
            tx.db.execute(delete(products).filter_by(id=product.id))
            lookup.record(tx, caller, "product.deleted", product)

    def retire_due(self, _stopping: threading.Event | None = None) -> None:
        now = self._store.clock.now()

        def due(db: Connection) -> list[Entry]:
            found = lookup.where(db, products.c.state == "deprecated")
            return [each for each in found if each.listed.sunset_at and each.listed.sunset_at <= now]

        with self._store.read() as db:
            if not due(db):
                return
        with self._store.transaction() as tx:
            for before in due(tx.db):
                product, actor = _change(tx, before, state="retired"), platform_in(before.tenant_id)
                self._follow_state(tx, actor, before, product)
                self.publish(tx, actor, product, ["retired at its sunset"])

    def _follow_tables(self, tx: Transaction) -> None:
        """A product of tables goes with the last of them, since only their owner's contracts bind."""
        moved = [each.subject for each in tx.changes if each.action in ("table.handed_over", "table.recovered")]
        if not (moved and tx.actor):
            return
        holding = products.c.id.in_(select(assets.c.product_id).where(assets.c.table_name.in_(moved)))
        for product in lookup.where(tx.db, holding):
            names = list(tx.db.scalars(select(assets.c.table_name).filter_by(product_id=product.id)))
            now = {each.name: each.owner_id for each in catalog.where(tx.db, tables.c.name.in_(names), catalog.LIVE)}
            heir, *others = {now.get(name) for name in names}
            with self._store.read() as committed:
                was_own = catalog.where(
                    committed, tables.c.name.in_(now), tables.c.owner_id == product.owner_id, catalog.LIVE
                )
            if was_own and heir not in (None, product.owner_id) and not others:
                self.publish(tx, tx.actor, _change(tx, product, owner_id=heir), ["changed the owner"])

    def _follow_state(self, tx: Transaction, actor: Actor, before: Entry, product: Entry) -> None:
        sunset, consumers = product.listed.sunset_at, ledger.consumers_of(tx.db, product, tx.now)
        if product.state in ("published", "deprecated") and not lookup.live_assets(tx.db, product):
            raise InvalidRequest("A published product needs at least one asset.")
        if consumers and (product.state == "draft" or product.owner_id != before.owner_id):
            raise Conflict(f"{product.name!r} has agreements in force. Deprecate it, or revoke them first.")
        if product.state == "retired" and before.state != "retired":
            self._agreed.end_all(tx, actor, product, "The product has retired.")
        if product.state == "deprecated" and (before.state, before.listed.sunset_at) != ("deprecated", sunset):
            notice = timedelta(days=before.listed.service_levels.notice_days if consumers else 0)
            # A client that asks for just the notice has counted from a moment ago.
            if sunset and sunset < tx.now + notice - timedelta(minutes=1):
                raise InvalidRequest(f"Its sunset cannot be before {tx.now + notice:%Y-%m-%d %H:%M} UTC.")
            text = f"{product.name} is deprecated" + (f", and retires on {sunset:%Y-%m-%d}." if sunset else ".")
            notify(tx, principals.people_of(tx.db, consumers), "product.deprecated", product.name, text)


def _create(tx: Transaction, caller: Caller, name: str, request: ProductRequest) -> Entry:
    """Its owner is by default that of its first table."""
    tenant, _, bare = lookup.address_of(caller, name).partition(".")
    if tenant != caller.tenant:
        raise lookup.ProductNotFound(name)
    first = next((each.table for each in request.assets.values() if isinstance(each, TableAsset)), None)
    table = catalog.find(tx.db, full_name(caller, first)) if first else None
    made = insert(products).values(
        id=new_id(),
        tenant_id=caller.tenant_id,
        name=f"{tenant}.{sql_name(bare, 'product')}",
        owner_id=table.owner_id if table and table.owner_id in caller.acts_as else caller.id,
        state="draft",
        visibility=request.visibility,
        listing={},
        major=0,
        minor=0,
        created_at=tx.now,
        updated_at=tx.now,
    )
    return Entry(**tx.db.execute(made.returning(products)).mappings().one())


def _relist(tx: Transaction, caller: Caller, before: Entry, request: ProductRequest) -> tuple[Entry, list[str]]:
    given = request.model_fields_set
    listed = before.listed.model_copy(
        update={name: getattr(request, name) for name in given & Listing.model_fields.keys()}
    )
    state = request.state if "state" in given else before.state
    if state not in (before.state, *_NEXT_STATES[before.state]):
        raise Conflict(f"A product that is {before.state} can become {' or '.join(_NEXT_STATES[before.state])}.")
    if state == "published":
        if "sunset_at" in given and request.sunset_at:
            raise InvalidRequest("Only a deprecated product has a sunset.")
        listed = listed.model_copy(update={"sunset_at": None})
    product = _change(
        tx,
        before,
        state=state,
        listing=listed.model_dump(mode="json", exclude_defaults=True),
        visibility=request.visibility if "visibility" in given else before.visibility,
        owner_id=principals.one_of_own(tx.db, caller, request.owner).id if request.owner else before.owner_id,
    )
    changed = [name for name in Listing.model_fields if getattr(listed, name) != getattr(before.listed, name)]
    changed += ["visibility"] * (product.visibility != before.visibility) + ["owner"] * (
        product.owner_id != before.owner_id
    )
    return product, [state] * (state != before.state) + [f"changed the {name.replace('_', ' ')}" for name in changed]


def _change(tx: Transaction, product: Entry, **values: object) -> Entry:
    return Entry(
        **tx.db.execute(update(products).filter_by(id=product.id).values(values).returning(products)).mappings().one()
    )


def _checked(
    tx: Transaction, product: Entry, given: Mapping[str, AssetSpec | None], *, is_moved: bool = False
) -> dict[str, AssetSpec | None]:
    present = {name: each.spec for name, each in lookup.live_assets(tx.db, product).items()}
    after = {name: spec for name, spec in {**present, **given}.items() if spec}
    if len(after) > 100:
        raise InvalidRequest("A product may hold 100 assets.")
    for name, spec in after.items():
        if absent := [each for each in spec.needs() if each not in after]:
            raise InvalidRequest(f"The asset {name!r} needs {absent[0]!r}, which the product would not have.")
    setting = Setting(tx.db, lookup.owner_of(tx.db, product, tx.now), after)
    for spec in after.values() if is_moved else ():
        spec.checked(setting)
    return {name: spec and spec.checked(setting) for name, spec in given.items()}


def _require_kept(db: Connection, product: Entry, before: Mapping[str, Live]) -> None:
    """An agreement's grants are as they were made, so what it covers cannot go or turn into another table."""
    now = lookup.live_assets(db, product)
    for name, (_, old) in before.items():
        new = now[name].spec if name in now else None
        is_same = new is not None and getattr(old, "table", None) == getattr(new, "table", None)
        if not is_same and (holders := ledger.holders_of(db, product, name)):
            raise Conflict(
                f"{', '.join(holders[:10])} would lose {name!r}. Supersede its table with a new version, "
                "or revoke their agreements."
            )
