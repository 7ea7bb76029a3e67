"""From attributes to a grade."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, update

from fondaco.core.notifications.posting import notify
from fondaco.core.store import Transaction, platform_in
from fondaco.identity import principals
from fondaco.market import lookup
from fondaco.market.lookup import Entry
from fondaco.market.models import Grade
from fondaco.market.schema import products
from fondaco.market.stability import attributes, rules
from fondaco.market.stability.clustering import clustering
from fondaco.market.stability.facts import Facts
from fondaco.market.stability.models import Attribute, Needed, Report
from fondaco.transformer.registry import Registry

_NEXT: dict[Grade, Needed | None] = {"internal": "investigable", "investigable": "stable", "stable": None}


def report_on(db: Connection, registry: Registry, product: Entry, now: datetime) -> Report:
    facts = Facts.of(db, registry, product)
    found = [
        *attributes.ownership(facts),
        *attributes.documentation(facts),
        *attributes.previews(facts),
        *clustering(db, registry, facts, now),
        *attributes.addressability(facts),
        *attributes.contract(facts),
        *rules.judged(rules.of_tenant(db, product.tenant_id), facts),
    ]
    lacking = {each.needed_for for each in found if not each.is_met}
    grade: Grade = "internal" if "investigable" in lacking else "investigable" if lacking else "stable"
    return _report(product.name, grade, found, facts.preview_seconds)


def for_others(report: Report) -> Report:
    """Steps can name what is not listed, and a tenant's rules are its own affair."""
    hidden = {"step": None, "command": None}
    shown = [
        each.model_copy(update=hidden | ({"name": "meets a rule of its tenant"} if each.category == "rules" else {}))
        for each in report.attributes
    ]
    return _report(report.product, report.grade, shown, None)


def regrade(tx: Transaction, registry: Registry, product_id: str) -> None:
    for product in lookup.where(tx.db, products.c.id == product_id):
        if (report := report_on(tx.db, registry, product, tx.now)).grade == product.grade:
            return
        tx.db.execute(update(products).filter_by(id=product.id).values(grade=report.grade))
        lookup.record(tx, platform_in(product.tenant_id), "product.graded", product, grade=report.grade)
        if product.grade == "stable" and product.state == "published":
            text = f"{product.name} is now {report.grade}. See `fondaco stability show {product.name}`."
            notify(tx, principals.people_of(tx.db, [product.owner_id]), "product.downgraded", product.name, text)


def _report(name: str, grade: Grade, found: Sequence[Attribute], seconds: float | None) -> Report:
    steps = [each for each in found if not each.is_met and each.needed_for == _NEXT[grade]]
    return Report(
        product=name, grade=grade, next_grade=_NEXT[grade], attributes=[*found], steps=steps, preview_seconds=seconds
    )
