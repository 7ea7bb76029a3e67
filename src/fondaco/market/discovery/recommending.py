"""Products that go with others, each with its reasons."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, select

from fondaco.core.store import Store
from fondaco.identity.models import Caller
from fondaco.lineage.schema import links
from fondaco.lineage.service import Lineage
from fondaco.market import lookup
from fondaco.market.agreements import ledger
from fondaco.market.discovery.cards import Card
from fondaco.market.discovery.models import Recommendation
from fondaco.market.discovery.schema import users
from fondaco.market.discovery.search import Search
from fondaco.market.discovery.words import FILLERS, run_together, words_in
from fondaco.market.lookup import Entry
from fondaco.market.schema import agreements, assets, products

if TYPE_CHECKING:
    from fondaco.market.discovery.inquiry import Inquiry

# A product's address, how much the reason counts, and the reason.
Lead = tuple[str, float, str]
_CROWD, _SEEDS, _CANDIDATES, _HOPS, _MAX_TABLES, _MAX_WORDS = 3, 10, 50, 4, 2000, 50
_COMMON = FILLERS | {"id", "name", "type", "date", "time", "value", "status", "data", "createdat", "updatedat"}


class Recommender:
    def __init__(self, store: Store, search: Search, lineage: Lineage) -> None:
        self._store = store
        self._search = search
        self._lineage = lineage

    def recommend(self, caller: Caller, name: str | None, limit: int) -> list[Recommendation]:
        """Those that go with one product, or else with those that the caller has agreements for."""
        self._lineage.catch_up()
        with self._search.inquiry(caller) as inquiry, self._store.snapshot() as db:
            if name:
                seeds = [lookup.visible(db, caller, name)]
            else:
                held = select(agreements.c.product_id).where(agreements.c.consumer_id.in_(caller.acts_as))
                seeds = lookup.where(db, products.c.id.in_(held.where(ledger.in_force(caller.at))))
            scores, reasons = defaultdict[str, float](float), defaultdict[str, list[str]](list)
            for seed in seeds[:_SEEDS]:
                for address, score, reason in (
                    *_co_used(db, caller, seed),
                    *_kin(db, caller, seed),
                    *_alike(inquiry, seed),
                ):
                    scores[address] += score
                    reasons[address].append(reason)
            for card in () if name else inquiry.published(limit + _CANDIDATES):
                scores[card.id] += 0.01
                reasons[card.id] = reasons[card.id] or ["It ranks high by stability, use and ratings."]
            left_out = {each.name for each in seeds}
            if not name:
                own = products.c.name.in_(scores), products.c.owner_id.in_(caller.acts_as)
                left_out.update(db.scalars(select(products.c.name).where(*own)))
            cards = [card for card in inquiry.products(scores.keys() - left_out) if card.state == "published"]
        cards.sort(key=lambda card: (-scores[card.id] * card.weight, card.id))
        return [
            Recommendation(
                product=each.id, title=each.title, grade=each.grade, rating=each.rating, reasons=reasons[each.id]
            )
            for each in cards[:limit]
        ]


def _co_used(db: Connection, caller: Caller, seed: Entry) -> Iterator[Lead]:
    """It takes a crowd besides the caller's tenant, and gives no count.

    A provider knows who its consumers are, so its tenant is not told what else they use.
    """
    if seed.tenant_id != caller.tenant_id:
        crowd = select(users.c.tenant_id).filter_by(product_id=seed.id).where(users.c.tenant_id != caller.tenant_id)
        wanted = (users.c.tenant_id.in_(crowd), products.c.tenant_id != caller.tenant_id, lookup.visible_to(caller))
        shared = select(products.c.name).join(users).where(*wanted).group_by(products.c.name)
        for address in db.scalars(shared.having(func.count() >= _CROWD).order_by("name").limit(_MAX_TABLES)):
            yield address, 3, f"Several tenants that use {seed.name} use it too."


def _kin(db: Connection, caller: Caller, seed: Entry) -> Iterator[Lead]:
    """That someone builds on another's product is their private use, so it shows only to themselves."""
    held = select(assets.c.table_name).filter_by(product_id=seed.id).where(assets.c.table_name.is_not(None))
    start = {(name, seed.owner_id) for name in db.scalars(held)}
    for is_downstream, reason in ((True, f"It is made from {seed.name}."), (False, f"{seed.name} is made from it.")):
        near, far = ("source", "target") if is_downstream else ("target", "source")
        is_shown = links.c.target_scope.in_(caller.acts_as) | (links.c.source_scope == links.c.target_scope)
        steps = select(links.c[near], links.c[f"{near}_scope"], links.c[far], links.c[f"{far}_scope"]).where(
            links.c.source_kind == "table", links.c.target_kind == "table", links.c.until.is_(None), is_shown
        )
        reached, edge = set[tuple[str, str]](), start
        for _ in range(_HOPS):
            rows = db.execute(steps.where(links.c[near].in_([name for name, _ in edge])).limit(_MAX_TABLES))
            edge = {(row[2], row[3]) for row in rows if (row[0], row[1]) in edge} - reached - start
            reached |= edge
        holders = select(products.c.name, assets.c.table_name, products.c.owner_id).join(assets)
        rows = db.execute(holders.where(assets.c.table_name.in_([name for name, _ in reached])))
        for address in {row.name for row in rows if (row.table_name, row.owner_id) in reached}:
            yield address, 3, reason


def _alike(inquiry: "Inquiry", seed: Entry) -> Iterator[Lead]:
    for card in inquiry.products([seed.name]):
        own = _traits(card)
        like = {"labels": words_in(own["tags"]), "columns": own["columns"].keys(), "title": own["words"].keys()}
        for other in inquiry.published(_CANDIDATES, {key: sorted(each)[:_MAX_WORDS] for key, each in like.items()}):
            theirs = _traits(other)
            shared = {kind: sorted(own[kind][key] for key in own[kind].keys() & theirs[kind].keys()) for kind in own}
            score = len(shared["tags"]) + 0.5 * len(shared["columns"]) + len(shared["words"])
            if score >= 1:
                listed = " and ".join(_named(kind, each[:3]) for kind, each in shared.items() if each)
                yield other.id, min(score / 2, 2), f"Like {seed.name}, it has {listed}."


def _named(kind: str, names: list[str]) -> str:
    return f"the {kind if len(names) > 1 else kind.removesuffix('s')} {', '.join(names)}"


def _traits(card: Card) -> dict[str, dict[str, str]]:
    """Each by its form in the index."""
    found = {
        "tags": card.facets.get("tag", []),
        "columns": [column.name.rpartition(".")[2] for column in card.columns],
        "words": list(words_in([card.title.removeprefix(card.id.partition(".")[0] + ".")])),
    }
    return {
        kind: {key: text for text in texts if len(key := run_together(text)) > 1 and key not in _COMMON}
        for kind, texts in found.items()
    }
