"""What the index keeps of a product or a table."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, select

from fondaco.access import rights
from fondaco.governed.plain_tables import model_of
from fondaco.governed.sight import Sight
from fondaco.identity import principals
from fondaco.market import lookup
from fondaco.market.assets.kinds import spec_of
from fondaco.market.assets.spec import AssetSpec
from fondaco.market.assets.tables import TableAsset
from fondaco.market.columns import Offering
from fondaco.market.lookup import Entry
from fondaco.market.models import Grade
from fondaco.market.schema import asset_versions, assets, products
from fondaco.sql.granting import paths_of
from fondaco.tables import catalog, heads
from fondaco.tables.models import Table
from fondaco.tables.schema import tables
from fondaco.transformer.registry import Registry

# An audience is this, a principal's, tenant's or product's id, or a `grant_key`.
EVERYONE = "*"
_GRADES = {"stable": 0.3, "investigable": 0.15, "internal": 0.0}


class Column(Struct, frozen=True, array_like=True):
    name: str
    description: str


class Card(Struct, frozen=True, omit_defaults=True):
    """Any source of entries makes these."""

    id: str
    kind: str
    title: str
    owner: str
    updated_at: datetime
    # Who may know of it.
    audience: list[str]
    columns: list[Column]
    summary: str = ""
    prose: list[str] = []
    facets: dict[str, list[str]] = {}
    grade: Grade | None = None
    state: str | None = None
    breaches: int = 0
    rating: float | None = None
    ratings: int = 0
    uses: int = 0
    price: dict[str, str] | None = None

    @property
    def weight(self) -> float:
        """What its relevance is multiplied by. A few ratings count for little."""
        if self.grade is None:
            return 1.0
        liked = ((self.rating or 3) - 3) / 2 * self.ratings / (self.ratings + 3)
        used = min(math.log10(1 + self.uses) / 5, 1)
        merit = 0.5 + _GRADES[self.grade] + 0.3 * liked + 0.3 * used - 0.15 * bool(self.breaches)
        return 1 + merit / (1 if self.state == "published" else 4)


def grant_key(name: str, owner_id: str) -> str:
    return f"{name} {owner_id}"


def whole_tables(db: Connection, registry: Registry, names: Collection[str]) -> dict[str, Offering]:
    found = [each for each in catalog.where(db, tables.c.name.in_(names), catalog.LIVE) if not each.is_temporary]
    states = registry.states([each.id for each in found if each.kind == "stream"])
    published = heads.heads_of(db, [each.id for each in found])

    def whole(table: Table) -> Offering:
        if table.kind == "stream":
            return Offering(table, states[table.id].model, None, {})
        columns = published[table.id].definition.columns if table.id in published else ()
        return Offering(table, model_of(columns), None, {column.key: column.description for column in columns})

    return {table.name: whole(table) for table in found}


def columns_of(offered: Offering) -> list[Column]:
    """A child table's is written as `items.sku`."""
    shows, is_stream = Sight((), offered.paths).shows, offered.table.kind == "stream"
    return [
        Column(
            # A table's name as it was written, whose capitals tell where its words begin.
            f"{typed.suffix[2:]}.{field.name}".removeprefix(".") if is_stream else field.stored_as,
            field.description or offered.descriptions.get(field.name, ""),
        )
        for typed in offered.model.tables
        for field in typed.fields
        if offered.paths is None or shows(field)
    ]


def cards_of(db: Connection, registry: Registry, addresses: Collection[str]) -> Iterator[Card]:
    found = lookup.where(db, products.c.name.in_(addresses))
    specs = _live_specs(db, found)
    held = {spec.table for each in specs.values() for spec in each.values() if isinstance(spec, TableAsset)}
    whole = whole_tables(db, registry, {*addresses, *held})
    owner_ids = [*(each.owner_id for each in found), *(each.table.owner_id for each in whole.values())]
    owners = principals.names_of(db, owner_ids)
    for product in found:
        yield _of_product(product, owners[product.owner_id], specs[product.id], whole)
    for offered in filter(None, map(whole.get, addresses)):
        table = offered.table
        granted = [grant_key(name, table.owner_id) for name in (table.name, rights.schema_of(table.name))]
        yield Card(
            id=table.name,
            kind=table.kind,
            title=table.name,
            owner=owners[table.owner_id],
            updated_at=table.created_at,
            audience=[table.owner_id, *granted],
            columns=columns_of(offered),
            summary=table.description,
        )


def _live_specs(db: Connection, found: Sequence[Entry]) -> dict[str, dict[str, AssetSpec]]:
    versions, specs = asset_versions.c, defaultdict[str, dict[str, AssetSpec]](dict)
    is_live = (versions.name == assets.c.name) & (versions.version == assets.c.live_version)
    wanted = select(versions.product_id, versions.name, versions.spec).where(
        assets.c.product_id.in_([each.id for each in found]), versions.product_id == assets.c.product_id, is_live
    )
    for product_id, name, spec in db.execute(wanted.order_by(assets.c.product_id, assets.c.name)):
        specs[product_id][name] = spec_of(spec)
    return specs


def _of_product(product: Entry, owner: str, specs: dict[str, AssetSpec], whole: dict[str, Offering]) -> Card:
    """Only what its listing shows to anyone who may see it."""
    listed, columns = product.listed, list[Column]()
    prose = [listed.objective, *specs, *(spec.description for spec in specs.values())]
    for spec in (each for each in specs.values() if isinstance(each, TableAsset)):
        if (offered := whole.get(spec.table)) and offered.table.owner_id == product.owner_id:
            paths = [path for column in spec.columns or () for path in paths_of(offered.model, column)]
            columns += columns_of(offered._replace(paths=paths or None))
            prose += [spec.table, spec.description or offered.table.description]
    public = product.tenant_id if product.visibility == "tenant" else EVERYONE
    return Card(
        id=product.name,
        kind="product",
        title=listed.title or product.name,
        owner=owner,
        updated_at=product.updated_at,
        audience=[product.owner_id, product.id, *[public] * (product.state in ("published", "deprecated"))],
        columns=list(dict.fromkeys(columns)),
        summary=listed.description,
        prose=prose,
        facets={
            "grade": [product.grade],
            "state": [product.state],
            "tag": sorted({tag.lower() for tag in listed.tags}),
            "price": [listed.price.model],
            "licence": [listed.licence] * bool(listed.licence),
            "asset": sorted({spec.kind for spec in specs.values()}),
        },
        grade=product.grade,
        state=product.state,
        breaches=product.breaches,
        rating=product.rating,
        ratings=product.ratings,
        uses=product.uses,
        price=listed.price.model_dump(mode="json", exclude_none=True),
    )
