"""Keeps every product's grade current, and times previews."""

import threading
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from sqlalchemy import insert, select, update

from fondaco.core.errors import FondacoError
from fondaco.core.jobs import Job, report_failure
from fondaco.core.store import Actor, Change, Transaction
from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.contracts.following import products_on
from fondaco.market.contracts.measuring import is_passing, wait_for
from fondaco.market.contracts.subject import Subject
from fondaco.market.lookup import Entry
from fondaco.market.schema import products
from fondaco.market.stability import grading, rules
from fondaco.market.stability.facts import Facts
from fondaco.market.stability.models import Report, Rule, RuleRequest
from fondaco.market.stability.previewing import preview_seconds
from fondaco.market.stability.schema import gradings
from fondaco.market.tools import Tools

_PER_ROUND = 200
_AGAIN = timedelta(hours=6)
_SOON = timedelta(minutes=15)


class Stability:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._store = tools.store
        self._registry = tools.stores.transformer.registry
        self._job = Job("stability", 30, self.grade_due)
        tools.products.after_change.append(self._after_product_change)
        tools.store.after_change.append(self._after_commit)

    def jobs(self) -> list[Job]:
        return [self._job]

    def get(self, caller: Caller, name: str) -> Report:
        with self._store.read() as db:
            product = lookup.visible(db, caller, name)
        report = self._regrade(product)
        return report if product.owner_id in caller.acts_as else grading.for_others(report)

    def evaluate(self, caller: Caller, name: str) -> Report:
        with self._store.read() as db:
            product = lookup.owned(db, caller, name)
        self._time_previews(product)
        return self.get(caller, name)

    def rules(self, caller: Caller) -> Sequence[Rule]:
        with self._store.read() as db:
            return rules.of_tenant(db, caller.tenant_id)

    def put_rule(
        self, caller: Caller, name: str, request: RuleRequest | None, within: Transaction | None = None
    ) -> None:
        """None deletes it."""
        with self._store.transaction(within) as tx:
            rules.put(tx, caller, name, request)

    def grade_due(self, stopping: threading.Event | None = None) -> None:
        now = self._store.clock.now()
        with self._store.read() as db:
            due = select(gradings.c.product_id).where(gradings.c.due_at <= now)
            found = lookup.where(db, products.c.id.in_(due), lookup.IS_LISTED, limit=_PER_ROUND)
        for product in found:
            if stopping and stopping.is_set():
                return
            try:
                self._time_previews(product)
            except Exception:
                report_failure("stability", product=product.id)
                with self._store.transaction() as tx:
                    tx.db.execute(update(gradings).filter_by(product_id=product.id).values(due_at=now + _SOON))
        if len(found) == _PER_ROUND:
            self._job.wake.set()

    def _after_product_change(self, tx: Transaction, _actor: Actor, product: Entry) -> None:
        if not tx.db.execute(update(gradings).filter_by(product_id=product.id).values(due_at=tx.now)).rowcount:
            tx.db.execute(insert(gradings).values(product_id=product.id, previews={}, due_at=tx.now))
        grading.regrade(tx, self._registry, product.id)

    def _after_commit(self, changes: Sequence[Change]) -> None:
        """The change has been made, so a failure here must not be its caller's. The job makes up for it."""
        names = [each.subject for each in changes if each.action.startswith("product.contract_")]
        tenants = [each.details["tenant"] for each in changes if each.action.startswith("stability_rule.")]
        if tenants or any(each.action == "product.changed" for each in changes):
            self._job.wake.set()
        try:
            with self._store.read() as db:
                found = products_on(db, changes)
                if names or tenants:
                    is_touched = products.c.name.in_(names) | (products.c.tenant_id.in_(tenants) & lookup.IS_LISTED)
                    found += lookup.where(db, is_touched, limit=_PER_ROUND)
            for product in found:
                self._regrade(product)
        except Exception:
            report_failure("stability")

    def _regrade(self, product: Entry) -> Report:
        with self._store.snapshot() as db:
            product = next(iter(lookup.where(db, products.c.id == product.id)), product)
            report = grading.report_on(db, self._registry, product, self._store.clock.now())
        if report.grade != product.grade:
            with self._store.transaction() as tx:
                grading.regrade(tx, self._registry, product.id)
        return report

    def _time_previews(self, product: Entry) -> None:
        with self._store.snapshot() as db:
            facts, timed = Facts.of(db, self._registry, product), dict[str, float | None]()
            held = [(name, each) for name, each in facts.tables.items() if each and facts.has_people]
            filters = {name: getattr(facts.assets[name], "row_filter", None) for name, _ in held}
            subjects = {
                name: Subject.of(db, lookup.owner_of(db, product, self._store.clock.now()), each, filters[name])
                for name, each in held
            }
        again, machinery = _AGAIN, self._tools.machinery
        for name, subject in subjects.items():
            try:
                timed[subject.offered.table.name] = wait_for(
                    machinery, partial(preview_seconds, machinery.queries, subject, filters[name])
                )
            except FondacoError as error:
                again = _SOON
                if name in facts.previews or not is_passing(error):
                    timed[subject.offered.table.name] = facts.previews[name] if is_passing(error) else None
        with self._store.transaction() as tx:
            # One that has changed meanwhile is due again.
            if lookup.where(tx.db, products.c.id == product.id, products.c.updated_at == product.updated_at):
                tx.db.execute(
                    update(gradings).filter_by(product_id=product.id).values(previews=timed, due_at=tx.now + again)
                )
                grading.regrade(tx, self._registry, product.id)
