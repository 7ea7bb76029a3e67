"""Finds products and their assets, for those who may know of them."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from fondaco.core.errors import AccessDenied, NotFound
from fondaco.core.store import Actor, Transaction
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.market.assets.kinds import spec_of
from fondaco.market.assets.spec import AssetSpec
from fondaco.market.models import Grade, Listing, State, Visibility
from fondaco.market.schema import agreements, asset_versions, assets, products

IS_LISTED = products.c.state.in_(["published", "deprecated"])


class ProductNotFound(NotFound):
    code = "product_not_found"

    def __init__(self, name: str) -> None:
        super().__init__(f"Product {name[:200]!r} does not exist, or is not listed for you.")


@dataclass(frozen=True)
class Entry:
    """A row of `products`."""

    id: str
    tenant_id: str
    name: str
    owner_id: str
    state: State
    visibility: Visibility
    listing: dict[str, Any]
    major: int
    minor: int
    created_at: datetime
    updated_at: datetime
    grade: Grade
    breaches: int
    rating: float | None
    ratings: int
    uses: int

    @property
    def version(self) -> str:
        return f"{self.major}.{self.minor}"

    @cached_property
    def listed(self) -> Listing:
        return Listing.model_validate(self.listing)


class Live(NamedTuple):
    version: int
    spec: AssetSpec


def address_of(caller: Caller, name: str) -> str:
    """A bare name means one in the caller's tenant."""
    return (name if "." in name else f"{caller.tenant}.{name}").lower()


def visible_to(caller: Caller) -> ColumnElement[bool]:
    """Whoever has had an agreement or an offer goes on seeing the product, unless it is a draft again."""
    is_open = (products.c.visibility != "tenant") | (products.c.tenant_id == caller.tenant_id)
    dealt_with = select(agreements.c.product_id).where(
        agreements.c.consumer_id.in_(caller.acts_as),
        agreements.c.started_at.is_not(None) | (agreements.c.state == "offered"),
    )
    is_known = products.c.id.in_(dealt_with) & (products.c.state != "draft")
    return products.c.owner_id.in_(caller.acts_as) | (IS_LISTED & is_open) | is_known


def where(db: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Entry]:
    return [Entry(*row) for row in db.execute(select(products).where(*conditions).order_by("name").limit(limit))]


def visible(db: Connection, caller: Caller, name: str) -> Entry:
    if not (found := where(db, products.c.name == address_of(caller, name), visible_to(caller))):
        raise ProductNotFound(name)
    return found[0]


def owned(db: Connection, caller: Caller, name: str) -> Entry:
    if (product := visible(db, caller, name)).owner_id not in caller.acts_as:
        raise AccessDenied(f"Only the owners of {product.name!r} may do that.")
    return product


def live_assets(db: Connection, product: Entry) -> dict[str, Live]:
    versions = asset_versions.c
    is_live = (versions.name == assets.c.name) & (versions.version == assets.c.live_version)
    found = select(versions.name, versions.version, versions.spec).where(
        assets.c.product_id == product.id, versions.product_id == product.id, is_live
    )
    return {name: Live(version, spec_of(spec)) for name, version, spec in db.execute(found.order_by(versions.name))}


def owner_of(db: Connection, product: Entry, now: datetime) -> Caller:
    """A group acts as itself, with none of its members' own rights."""
    if (owner := principals.as_caller(db, product.owner_id)) is None:
        raise AccessDenied(f"The owner of {product.name!r} has left.")
    return replace(owner, at=now)


def record(tx: Transaction, actor: Actor, action: str, product: Entry, **details: Any) -> None:
    tx.record(actor, action, product.name, tenant_id=product.tenant_id, owner_id=product.owner_id, **details)
