"""A tenant's own rules. Each only adds a condition, so none can make a grade easier to get."""

import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, get_args

from sqlalchemy import Connection, delete, insert, select, update

from fondaco.core.errors import InvalidRequest, NotFound
from fondaco.core.names import label
from fondaco.core.store import Transaction
from fondaco.identity.models import Caller
from fondaco.market.schema import products
from fondaco.market.stability.attributes import asked
from fondaco.market.stability.facts import Facts
from fondaco.market.stability.models import Attribute, Rule, RuleRequest, TextFact
from fondaco.market.stability.schema import gradings, stability_rules

_MAX_RULES = 100
_OPTIONS = ("title", "description", "objective", "support", "roadmap", "licence")
_OF_TABLES = ("checks", "preview_seconds", "freshness_hours")


def of_tenant(db: Connection, tenant_id: str) -> list[Rule]:
    found = db.execute(select(stability_rules).filter_by(tenant_id=tenant_id).order_by("name"))
    return [Rule(name=row.name, **row.rule) for row in found]


def put(tx: Transaction, caller: Caller, name: str, request: RuleRequest | None) -> None:
    """None deletes it."""
    caller.require_admin("change its stability rules")
    name, present = label(name, "rule"), {each.name: each for each in of_tenant(tx.db, caller.tenant_id)}
    if request is None and name not in present:
        raise NotFound(f"Your tenant has no stability rule {name!r}.")
    if request and present.get(name) == Rule(name=name, **dict(request)):
        return
    if name not in present and len(present) >= _MAX_RULES:
        raise InvalidRequest(f"A tenant may have {_MAX_RULES} stability rules.")
    place = {"tenant_id": caller.tenant_id, "name": name}
    tx.db.execute(delete(stability_rules).filter_by(**place))
    if request:
        tx.db.execute(insert(stability_rules).values(**place, rule=request.model_dump(exclude_defaults=True)))
    own = select(products.c.id).filter_by(tenant_id=caller.tenant_id)
    tx.db.execute(update(gradings).where(gradings.c.product_id.in_(own)).values(due_at=tx.now))
    tx.record(caller, f"stability_rule.{'changed' if request else 'deleted'}", name, tenant=caller.tenant_id)


def judged(rules: Sequence[Rule], facts: Facts) -> Iterator[Attribute]:
    tags = {each.lower() for each in facts.product.listed.tags}
    for rule in rules:
        if (rule.tag is None or rule.tag.lower() in tags) and (facts.tables or rule.fact not in _OF_TABLES):
            step, command = f"{_in_words(rule)} {rule.advice or ''}".strip(), _command(rule.fact, facts)
            yield asked("rules", rule.name, rule.needed_for, _is_met(rule, facts.named(rule.fact)), step, command)


def _command(fact: str, facts: Facts) -> str | None:
    if fact == "tags":
        # The option replaces them all.
        return facts.change("tag", " --tag ".join([*map(shlex.quote, facts.product.listed.tags), "TEXT"]))
    if fact == "owner_kind":
        return facts.change("owner", "GROUP")
    return facts.change(fact) if fact in _OPTIONS else None


def _is_met(rule: Rule, value: Any) -> bool:
    value = value.strip() if isinstance(value, str) else value
    if value is None or ((rule.at_least, rule.at_most) == (None, None) and not value):
        return False
    size, texts = len(value) if isinstance(value, str | list) else value, value if isinstance(value, list) else [value]
    if rule.matches and not any(fnmatchcase(text.lower(), each.lower()) for text in texts for each in rule.matches):
        return False
    return (rule.at_least is None or size >= rule.at_least) and (rule.at_most is None or size <= rule.at_most)


def _in_words(rule: Rule) -> str:
    unit = " characters" * (rule.fact in get_args(TextFact) and rule.fact != "tags")
    bounds = (("at least", rule.at_least), ("at most", rule.at_most))
    conditions = [f"be {words} {bound:g}{unit}" for words, bound in bounds if bound is not None]
    conditions += [f"match {' or '.join(rule.matches)}"] if rule.matches else []
    return f"Its {rule.fact} must {' and '.join(conditions) or 'be given'}."
