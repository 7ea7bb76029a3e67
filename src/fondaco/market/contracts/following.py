"""Keeps contracts abreast of their products and their tables."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select, update

from fondaco.core.jobs import report_failure
from fondaco.core.store import Actor, Change, Transaction, platform_in
from fondaco.market import lookup
from fondaco.market.columns import offering
from fondaco.market.contracts import keeping
from fondaco.market.contracts.revisions import Revision, following
from fondaco.market.contracts.schema import contracts
from fondaco.market.lookup import Entry
from fondaco.market.schema import assets, products
from fondaco.market.tools import Tools


def products_on(db: Connection, changes: Sequence[Change]) -> list[Entry]:
    """Those that hold a table which these changes touch."""
    names = {each.subject for each in changes if each.action.startswith(("table.", "stream.", "grant.", "masks."))}
    names |= {name for each in changes if each.action == "table.renamed" for name in map(str, each.details.values())}
    holding = select(assets.c.product_id).where(assets.c.table_name.in_(sorted(names)[:10_000]))
    return lookup.where(db, products.c.id.in_(holding), products.c.state != "retired") if names else []


class Follower:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._store = tools.store

    def after_product_change(self, tx: Transaction, actor: Actor, product: Entry) -> None:
        held = keeping.table_assets(tx.db, product)
        for name, kept in keeping.of_product(tx.db, product).items():
            if name not in held:
                keeping.remove(tx, kept)
        for revision in list(self._revisions(tx.db, product)):
            keeping.follow(tx, actor, product, revision)
        # Its filter or its freshness may have changed. A product that is not listed is not checked, nor in breach.
        cleared = {} if keeping.is_listed(product) else {"results": [], "breaches": 0, "checked_at": None}
        tx.db.execute(update(contracts).filter_by(product_id=product.id).values(due_at=tx.now, **cleared))
        keeping.count_breaches(tx, actor, product)

    def after_commit(self, changes: Sequence[Change]) -> None:
        """The change has been made, so a failure here must not be its caller's. The next check makes up for it."""
        changed = [each.subject for each in changes if each.action == "product.changed"]
        if not changed and not any(each.action.startswith(("table.", "stream.")) for each in changes):
            return
        try:
            with self._store.read() as db:
                published = lookup.where(db, products.c.name.in_(changed)) if changed else []
                touched = products_on(db, changes)
            for product in published:
                self.catch_up(product)
            for product in touched:
                self._redraw(product)
        except Exception:
            report_failure("contracts")

    def catch_up(self, product: Entry) -> None:
        """Also with fields that a stream's newest events bring."""
        with self._store.read() as db:
            self._tools.listings.catch_up(db, product)
        self._redraw(product)

    def _redraw(self, product: Entry) -> None:
        with self._store.snapshot() as db:
            if next(self._revisions(db, product), None) is None:
                return
        with self._store.transaction() as tx:
            for present in lookup.where(tx.db, products.c.id == product.id):
                actor = platform_in(present.tenant_id)
                for revision in list(self._revisions(tx.db, present)):
                    if keeping.follow(tx, actor, present, revision):
                        lookup.record(tx, actor, "product.contract_changed", present, asset=revision.asset)

    def _revisions(self, db: Connection, product: Entry) -> Iterator[Revision]:
        kept, registry = keeping.of_product(db, product), self._tools.stores.transformer.registry
        for name, spec in keeping.table_assets(db, product).items():
            offered = offering(db, registry, product, spec)
            if offered and offered.table.kind == "stream":
                offered = offered._replace(model=registry.state_in(db, offered.table.id).settled_model)
            if offered and (revision := following(db, product, name, offered, kept.get(name))).is_change:
                yield revision
