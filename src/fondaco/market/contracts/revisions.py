"""What a contract is, and what it is to become."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from fondaco.governed.sight import Sight
from fondaco.market.columns import Offering
from fondaco.market.contracts import versioning
from fondaco.market.contracts.clauses import Reading
from fondaco.market.contracts.drawing import carried_over, drawn
from fondaco.market.contracts.odcs import Document
from fondaco.market.contracts.promises import Promise, loaded
from fondaco.market.lookup import Entry
from fondaco.transformer.model import Field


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


def following(
    db: Connection, product: Entry, asset: str, offered: Offering, before: Kept | None, *, keeps: bool = True
) -> Revision:
    """With `keeps`, a declared contract stays, less what is no longer listed. Any other is drawn from the table."""
    name, sight, made = offered.table.name, Sight((), offered.paths), loaded(before.promises if before else ())
    is_moved = before is not None and before.table_name != name
    former = [each for each in made if is_moved or not sight.shows(Field("", each.path, each.type, ""))]
    if not (keeps and before and before.is_declared):
        document = drawn(db, product, asset, offered)
        return Revision(
            asset, name, before, document, False, Reading(document, asset, offered).promises(product.name), former
        )
    if is_moved:
        document = carried_over(before.document, before.table_name, drawn(db, product, asset, offered), asset, offered)
    else:
        reading = Reading(before.document, asset, offered)
        document = reading.without([each for each in reading.clauses if not each.is_listed])
    # A promise stands although the table has ceased to keep it.
    promises = {each.path: each for each in made if each not in former}
    promises |= {each.path: each for each in Reading(document, asset, offered).promises(product.name)}
    return Revision(asset, name, before, document, True, list(promises.values()), former)
