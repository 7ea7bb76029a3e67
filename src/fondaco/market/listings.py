"""Describes products to those who may see them."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from fondaco.access import rights
from fondaco.core.errors import NotFound
from fondaco.core.scope import Scope
from fondaco.core.store import Store
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.market import lookup
from fondaco.market.assets.kinds import stored
from fondaco.market.assets.tables import TableAsset
from fondaco.market.columns import offering
from fondaco.market.lookup import Entry, Live
from fondaco.market.models import Addressed, Asset, AssetVersion, Product, ProductSummary, ProductVersion, State
from fondaco.market.schema import asset_versions, assets, product_versions, products
from fondaco.tables import catalog
from fondaco.tables.models import TableNotFound
from fondaco.tables.names import TableName
from fondaco.tables.schema import tables
from fondaco.transformer.service import Transformer


class Listings:
    def __init__(self, store: Store, transformer: Transformer) -> None:
        self._store = store
        self._transformer = transformer

    def get(self, caller: Caller, name: str) -> Product:
        with self._store.read() as db:
            self.catch_up(db, lookup.visible(db, caller, name))
        with self._store.snapshot() as db:
            product = lookup.visible(db, caller, name)
            is_own, (summary,) = product.owner_id in caller.acts_as, summaries(db, [product])
            held = [self._asset(db, product, *each, is_own) for each in lookup.live_assets(db, product).items()]
        listed = dict(product.listed) | ({} if is_own else {"approval": None})
        return Product(**listed | dict(summary), visibility=product.visibility, assets=held)

    def list(self, caller: Caller, own: bool, state: State | None, after: str, limit: int) -> Sequence[ProductSummary]:
        wanted = [
            products.c.owner_id.in_(caller.acts_as) if own else lookup.visible_to(caller),
            products.c.name > after,
        ]
        with self._store.read() as db:
            return summaries(db, lookup.where(db, *wanted, *[products.c.state == state] * bool(state), limit=limit))

    def of_tables(self, caller: Caller, table_names: Sequence[str], limit: int) -> Sequence[tuple[str, str]]:
        """Pairs of one of these tables and a product that offers it."""
        is_offered = (tables.c.name == assets.c.table_name) & (tables.c.owner_id == products.c.owner_id) & catalog.LIVE
        pairs = select(assets.c.table_name, products.c.name).join_from(assets, products).join(tables, is_offered)
        wanted = pairs.where(assets.c.table_name.in_(table_names), lookup.visible_to(caller)).distinct()
        with self._store.read() as db:
            return [(table, product) for table, product in db.execute(wanted.order_by(products.c.name).limit(limit))]

    def history(self, caller: Caller, name: str, limit: int) -> Sequence[ProductVersion]:
        """Newest first. Its drafts are for its owners."""
        with self._store.snapshot() as db:
            product, columns = lookup.visible(db, caller, name), product_versions.c
            own = select(product_versions).filter_by(product_id=product.id)
            own = own.where(columns.major >= int(product.owner_id not in caller.acts_as))
            rows = db.execute(own.order_by(columns.major.desc(), columns.minor.desc()).limit(limit))
            return [ProductVersion.of(row, version=f"{row.major}.{row.minor}") for row in rows]

    def asset_history(self, caller: Caller, name: str, asset: str) -> Sequence[AssetVersion]:
        with self._store.snapshot() as db:
            product = lookup.owned(db, caller, name)
            if (live := lookup.live_assets(db, product).get(asset)) is None:
                raise NotFound(f"{product.name!r} has no asset {asset[:80]!r}.")
            columns = asset_versions.c
            own = select(columns.version, columns.at, columns.author).filter_by(product_id=product.id, name=asset)
            rows = db.execute(own.order_by(columns.version.desc()))
            return [AssetVersion.of(row, is_live=row.version == live.version) for row in rows]

    def resolve(self, caller: Caller, address: str) -> Addressed:
        """A product's address has two parts, and a table's three."""
        with self._store.snapshot() as db:
            if address.count(".") != 2:
                name = lookup.visible(db, caller, address).name
                return Addressed(address=name, kind="product", products=[name])
            table = catalog.find(db, TableName.parse(address, caller.tenant))
            holding = select(assets.c.product_id).filter_by(table_name=table and table.name)
            wanted = (products.c.id.in_(holding), lookup.visible_to(caller))
            found = lookup.where(db, *wanted, products.c.owner_id == table.owner_id) if table else []
            if table is None or not (found or rights.rights_on(db, caller, table)):
                raise TableNotFound(address)
            return Addressed(address=table.name, kind=table.kind, products=[each.name for each in found])

    def catch_up(self, db: Connection, product: Entry) -> None:
        """Has its streams' newest events checked for fields. `db` must hold no lock."""
        named = tables.c.name.in_(select(assets.c.table_name).filter_by(product_id=product.id))
        if streams := catalog.where(db, named, catalog.IS_STREAM, catalog.LIVE):
            self._transformer.states(streams, Scope())

    def _asset(self, db: Connection, product: Entry, name: str, live: Live, is_own: bool) -> Asset:
        spec = live.spec
        offered = offering(db, self._transformer.registry, product, spec) if isinstance(spec, TableAsset) else None
        return Asset(
            name=name,
            kind=spec.kind,
            description=spec.description or (offered.table.description if offered else ""),
            version=live.version,
            table=getattr(spec, "table", None),
            columns=offered.columns if offered else [],
            details=spec.on_listing() | (stored(spec) if is_own else {}),
        )


def summaries(db: Connection, found: Sequence[Entry]) -> list[ProductSummary]:
    owners = principals.names_of(db, (each.owner_id for each in found))
    return [
        ProductSummary(
            **vars(each),
            title=each.listing.get("title") or each.name,
            owner=owners[each.owner_id],
            version=each.version,
        )
        for each in found
    ]
