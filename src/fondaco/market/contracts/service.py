"""Shows, changes and checks contracts for those who may."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection, select, update

from fondaco.core.errors import Conflict, NotFound
from fondaco.core.jobs import Job, report_failure
from fondaco.core.portions import Portion, read_portion
from fondaco.core.store import Change, Transaction
from fondaco.core.window import Window
from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.columns import Offering, offering
from fondaco.market.contracts import checking, keeping, odcs
from fondaco.market.contracts.clauses import Reading
from fondaco.market.contracts.fitting import fitting
from fondaco.market.contracts.following import Follower
from fondaco.market.contracts.models import Contract, ContractVersion
from fondaco.market.contracts.odcs import Document
from fondaco.market.contracts.results import ROUND
from fondaco.market.contracts.revisions import Kept, following
from fondaco.market.contracts.schema import contracts
from fondaco.market.contracts.showing import described, versions_for, without_queries
from fondaco.market.lookup import Entry
from fondaco.market.schema import products
from fondaco.market.tools import Tools

_PER_ROUND = 100


class Contracts:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._store = tools.store
        self._follower = Follower(tools)
        self._job = Job("contracts", 30, self.check_due)
        tools.products.after_change.append(self._follower.after_product_change)
        tools.store.after_change += [self._follower.after_commit, self._wake]

    def jobs(self) -> list[Job]:
        return [self._job]

    def list(self, caller: Caller, name: str, asset: str | None = None) -> Sequence[Contract]:
        with self._store.read() as db:
            product = lookup.visible(db, caller, name)
        self._follower.catch_up(product)
        with self._store.snapshot() as db:
            product = lookup.visible(db, caller, name)
            found = [keeping.one(db, product, asset)] if asset else keeping.of_product(db, product).values()
            return [
                described(product, each, self._offering(db, product, each.asset), product.owner_id in caller.acts_as)
                for each in found
            ]

    def breached(self, caller: Caller, window: Window) -> Portion[Contract]:
        """Of the caller's own products, by name."""
        wanted = select(contracts).join(products).where(products.c.owner_id.in_(caller.acts_as), lookup.IS_LISTED)
        wanted = wanted.where(contracts.c.breaches > 0).order_by(products.c.name, contracts.c.asset)
        with self._store.snapshot() as db:

            def shown(kept: Kept) -> Contract:
                (product,) = lookup.where(db, products.c.id == kept.product_id)
                return described(product, kept, self._offering(db, product, kept.asset), is_own=True)

            return read_portion(db, wanted, window, lambda rows: [shown(Kept(*row)) for row in rows])

    def history(self, caller: Caller, name: str, asset: str) -> Sequence[ContractVersion]:
        """Newest first."""
        with self._store.snapshot() as db:
            return [ContractVersion.of(row) for row in versions_for(db, caller, name, asset)]

    def export(self, caller: Caller, name: str, asset: str, version: str | None) -> Document:
        if version is None:
            return self.list(caller, name, asset)[0].document
        with self._store.snapshot() as db:
            is_own = lookup.visible(db, caller, name).owner_id in caller.acts_as
            for row in versions_for(db, caller, name, asset, version):
                return dict(row.document if is_own else without_queries(row.document))
        raise NotFound(f"That contract has no version {version[:80]!r}.")

    def put(
        self, caller: Caller, name: str, asset: str, document: Document | None, within: Transaction | None = None
    ) -> None:
        """With no document, it goes back to following its table."""
        if document is not None:
            odcs.unknown_parts(document)
        if within is None:
            self.list(caller, name, asset)
        with self._store.transaction(within) as tx:
            product = lookup.owned(tx.db, caller, name)
            kept = keeping.one(tx.db, product, asset)
            if (offered := self._offering(tx.db, product, asset)) is None:
                raise Conflict(f"The table of {asset!r} is gone.")
            revision = following(tx.db, product, asset, offered, kept, keeps=False)
            if document is not None:
                made = fitting(Reading(document, asset, offered)).promises(product.name)
                revision = replace(
                    revision, document=document, is_declared=True, promises=made, version=document["version"]
                )
            keeping.require_harmless(tx, product, revision)
            if keeping.save(tx, caller, product, revision):
                lookup.record(tx, caller, "product.contract_changed", product, asset=asset)

    def check(self, caller: Caller, name: str, asset: str | None, *, is_forced: bool = True) -> None:
        with self._store.read() as db:
            product = lookup.owned(db, caller, name)
            names = [keeping.one(db, product, asset).asset] if asset else [*keeping.of_product(db, product)]
        self._follower.catch_up(product)
        for each in names:
            checking.check(self._tools, product, each, is_forced=is_forced)

    def check_due(self, stopping: threading.Event | None = None) -> None:
        now = self._store.clock.now()
        due = select(contracts.c.product_id, contracts.c.asset).join(products).where(contracts.c.due_at <= now)
        with self._store.read() as db:
            found = db.execute(due.where(lookup.IS_LISTED).order_by(contracts.c.due_at).limit(_PER_ROUND)).all()
        for product_id, asset in found:
            if stopping and stopping.is_set():
                return
            with self._store.read() as db:
                present = lookup.where(db, products.c.id == product_id)
            try:
                for product in present:
                    self._follower.catch_up(product)
                    checking.check(self._tools, product, asset, is_forced=False)
            except Exception:
                report_failure("contracts", product=product_id)
                with self._store.transaction() as tx:
                    tx.db.execute(
                        update(contracts).filter_by(product_id=product_id, asset=asset).values(due_at=now + ROUND)
                    )
        if len(found) == _PER_ROUND:
            self._job.wake.set()

    def _wake(self, changes: Sequence[Change]) -> None:
        if any(each.action in ("product.changed", "product.contract_changed") for each in changes):
            self._job.wake.set()

    def _offering(self, db: Connection, product: Entry, asset: str) -> Offering | None:
        return offering(db, self._tools.stores.transformer.registry, product, keeping.table_assets(db, product)[asset])
