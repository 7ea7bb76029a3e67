"""Stores contracts, makes their versions, and has them follow their assets."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from fondaco.core.errors import FondacoError
from fondaco.core.models import new_id
from fondaco.core.store import Actor, Transaction
from fondaco.governed.sight import Sight
from fondaco.market import lookup
from fondaco.market.assets.tables import TableAsset
from fondaco.market.columns import Offering
from fondaco.market.contracts import versioning
from fondaco.market.contracts.clauses import Reading
from fondaco.market.contracts.drawing import drawn
from fondaco.market.contracts.odcs import Document
from fondaco.market.contracts.promises import Promise, loaded
from fondaco.market.contracts.schema import contract_versions, contracts, former_promises
from fondaco.market.gate import consumers
from fondaco.market.lookup import Entry
from fondaco.market.schema import products
from fondaco.transformer.model import Field

_MAX_KEPT = 200
_MAX_CHANGES = 50


@dataclass(frozen=True)
class Kept:
    """A row of `contracts`."""

    product_id: str
    asset: str
    table_name: str
    document: Document
    is_declared: bool
    promises: list[list[Any]]
    results: list[dict[str, Any]]
    breaches: int
    checked_at: datetime | None
    due_at: datetime

    @property
    def place(self) -> dict[str, str]:
        return {"product_id": self.product_id, "asset": self.asset}


@dataclass(frozen=True)
class Revision:
    """What a contract is to become."""

    asset: str
    table_name: str
    before: Kept | None
    document: Document
    is_declared: bool
    promises: list[Promise]
    # Those of a table or of columns that the asset has ceased to offer. Present consumers keep them.
    former: list[Promise] = field(default_factory=list)
    # The version that an owner gave it.
    version: str | None = None

    @property
    def standing(self) -> list[Promise]:
        return [each for each in loaded(self.before.promises if self.before else ()) if each not in self.former]

    @property
    def faults(self) -> list[str]:
        return list(versioning.faults(self.standing, self.promises))

    @property
    def is_moved(self) -> bool:
        return self.before is not None and self.before.table_name != self.table_name

    @property
    def is_change(self) -> bool:
        if (old := self.before) is None or self.is_moved or not versioning.is_same(old.document, self.document):
            return True
        is_raised = versioning.numbers(self.version or "") > versioning.numbers(old.document["version"])
        return is_raised or (old.is_declared, loaded(old.promises)) != (self.is_declared, self.promises)


def of_product(db: Connection, product: Entry) -> dict[str, Kept]:
    found = db.execute(select(contracts).filter_by(product_id=product.id).order_by("asset"))
    return {row.asset: Kept(*row) for row in found}


def table_assets(db: Connection, product: Entry) -> dict[str, TableAsset]:
    return {name: spec for name, (_, spec) in lookup.live_assets(db, product).items() if isinstance(spec, TableAsset)}


def is_listed(product: Entry) -> bool:
    return product.state in ("published", "deprecated")


def following(
    db: Connection, product: Entry, asset: str, offered: Offering, before: Kept | None, keeps: bool
) -> Revision:
    """With `keeps`, a declared contract stays, less what is not listed, unless its asset has moved to another table."""
    name, sight, made = offered.table.name, Sight((), offered.paths), loaded(before.promises if before else ())
    is_moved = before is not None and before.table_name != name
    former = [each for each in made if is_moved or not sight.shows(Field("", each.path, each.type, ""))]
    if not (keeps and before and before.is_declared) or is_moved:
        document = drawn(db, product, asset, offered)
        return Revision(
            asset, name, before, document, False, Reading(document, asset, offered).promises(product.name), former
        )
    reading = Reading(Reading(before.document, asset, offered).without_unlisted(), asset, offered)
    # A promise stands although the table has ceased to keep it.
    promises = {each.path: each for each in (*made, *reading.promises(product.name)) if each not in former}
    return Revision(asset, name, before, reading.document, True, list(promises.values()), former)


def require_harmless(tx: Transaction, product: Entry, revision: Revision) -> None:
    if is_listed(product) and (faults := revision.faults):
        consumers.require_nobody_breaks(tx, revision.table_name, product.owner_id, faults)


def follow(tx: Transaction, actor: Actor, product: Entry, revision: Revision) -> bool:
    """If its table has broken a promise to consumers, the contract does not give way: that is a breach."""
    try:
        require_harmless(tx, product, revision)
    except FondacoError:
        # To stop listing a column is never held up.
        if not revision.former:
            return False
    return save(tx, actor, product, revision)


def save(tx: Transaction, actor: Actor, product: Entry, revision: Revision) -> bool:
    """Returns whether anything changed."""
    if not revision.is_change:
        return False
    before, place = revision.before, {"product_id": product.id, "asset": revision.asset}
    document = _add_version(tx, actor, product, revision)
    values = {"table_name": revision.table_name, "document": document, "is_declared": revision.is_declared}
    values |= {"promises": revision.promises, "checked_at": None, "due_at": tx.now}
    if before is None:
        tx.db.execute(insert(contracts).values(**place, **values, results=[], breaches=0))
        return True
    tx.db.execute(update(contracts).filter_by(**place).values(values))
    if revision.former and is_listed(product):
        kept = {"product_id": product.id, "table_name": before.table_name, "promises": revision.former}
        tx.db.execute(insert(former_promises).values(id=new_id(), at=tx.now, **kept))
    return True


def remove(tx: Transaction, kept: Kept) -> None:
    for table in (contracts, contract_versions):
        tx.db.execute(delete(table).filter_by(**kept.place))


def count_breaches(tx: Transaction, actor: Actor, product: Entry) -> None:
    total = tx.db.scalar(select(func.sum(contracts.c.breaches)).filter_by(product_id=product.id)) or 0
    if tx.db.execute(
        update(products).filter_by(id=product.id).where(products.c.breaches != total).values(breaches=total)
    ).rowcount:
        lookup.record(tx, actor, "product.breaches_changed", product, breaches=total)


def _add_version(tx: Transaction, actor: Actor, product: Entry, revision: Revision) -> Document:
    place, old = {"product_id": product.id, "asset": revision.asset}, revision.before
    version, changes = _version_of(revision)
    document = revision.document | {"version": version}
    position = tx.db.scalar(select(func.max(contract_versions.c.position)).filter_by(**place)) or 0
    if old and version == old.document["version"] and versioning.is_same(document, old.document):
        return document
    if old and _is_sketch(old) and not revision.is_declared:
        tx.db.execute(delete(contract_versions).filter_by(**place, position=position))
    if revision.former and not revision.is_moved:
        tx.db.execute(update(contract_versions).filter_by(**place).values(is_public=False))
    changes = changes[:_MAX_CHANGES] + [f"and {len(changes) - _MAX_CHANGES} more"] * (len(changes) > _MAX_CHANGES)
    made = {"version": version, "at": tx.now, "author": actor.name, "changes": changes, "document": document}
    tx.db.execute(insert(contract_versions), place | made | {"position": position + 1, "is_public": is_listed(product)})
    tx.db.execute(
        delete(contract_versions).filter_by(**place).where(contract_versions.c.position <= position - _MAX_KEPT)
    )
    return document


def _version_of(revision: Revision) -> tuple[str, list[str]]:
    """An owner's number stands if it is high enough, or if the document has another id and so a past of its own."""
    if (old := revision.before) is None:
        return revision.document["version"], ["created"]
    present, given = old.document["version"], revision.version
    if _is_sketch(old) and not revision.is_declared:
        return present, ["created"]
    breaking = [f"moved to {revision.table_name}"] if revision.is_moved else revision.faults
    breaking += ["lists fewer columns"] * (bool(revision.former) and not revision.is_moved)
    if not revision.is_moved and versioning.is_same(old.document, revision.document):
        return max(present, given or "", key=versioning.numbers), ["renumbered"]
    added = versioning.additions(revision.standing, revision.promises, old.document, revision.document)
    least = versioning.after(present, "major" if breaking else "minor" if added else "patch")
    if given and (
        revision.document["id"] != old.document["id"] or versioning.numbers(given) >= versioning.numbers(least)
    ):
        least = given
    return least, breaking + added * (not revision.is_moved) or ["its wording changes"]


def _is_sketch(kept: Kept) -> bool:
    """Drawn for a draft, or before a stream had fields. Nobody has relied on it, so it is drawn over."""
    is_first = kept.document["version"] == "1.0.0" and not kept.is_declared
    return is_first and (kept.document["status"] == "draft" or not kept.promises)
