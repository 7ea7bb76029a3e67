from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, TypedDict, Unpack

from fondaco.client.connection import Noun, path
from fondaco.client.errors import InvalidInput
from fondaco.client.records import Record

State = Literal["draft", "published", "deprecated", "retired"]


class Price(Record, frozen=True):
    model: str
    amount: Decimal | None
    currency: str
    period: str


class ListedColumn(Record, frozen=True):
    table: str
    name: str
    type: str
    description: str


class Asset(Record, frozen=True):
    name: str
    kind: str
    description: str
    version: int
    table: str | None
    columns: list[ListedColumn]
    details: dict[str, Any]


class AssetVersion(Record, frozen=True):
    version: int
    at: datetime
    author: str
    is_live: bool


class ProductSummary(Record, frozen=True):
    name: str
    title: str
    owner: str
    state: State
    version: str
    grade: str
    breaches: int
    rating: float | None
    ratings: int
    updated_at: datetime


class Product(ProductSummary, frozen=True):
    visibility: str
    description: str
    objective: str
    support: str
    roadmap: str
    licence: str
    tags: list[str]
    price: Price
    service_levels: dict[str, Any]
    approval: dict[str, Any] | None
    sunset_at: datetime | None
    assets: list[Asset]


class ProductVersion(Record, frozen=True):
    version: str
    at: datetime
    author: str
    changes: list[str]
    assets: dict[str, int]


class Addressed(Record, frozen=True):
    address: str
    kind: str
    products: list[str]


class Fields(TypedDict, total=False):
    title: str
    description: str
    objective: str
    support: str
    roadmap: str
    licence: str
    tags: Sequence[str]
    price: Mapping[str, Any]
    service_levels: Mapping[str, Any]
    approval: Mapping[str, Any] | None
    owner: str
    visibility: str
    # By name; None removes one.
    assets: Mapping[str, Mapping[str, Any] | None]


class Products(Noun):
    def create(self, name: str, *tables: str, **fields: Unpack[Fields]) -> Product:
        """Create a draft, or change a product. Each table becomes a dataset of its name. What is omitted stays."""
        return self._put(name, tables, {**fields})

    change = create

    def publish(self, name: str, *tables: str, **fields: Unpack[Fields]) -> Product:
        """As `create`, and others can find it when this returns."""
        return self._put(name, tables, {**fields, "state": "published"})

    def deprecate(self, name: str, *, sunset_at: datetime | None = None) -> Product:
        """It takes no new agreement, and retires at its sunset."""
        return self._put(name, (), {"state": "deprecated", "sunset_at": sunset_at})

    def retire(self, name: str) -> Product:
        """All of its agreements end now."""
        return self._put(name, (), {"state": "retired"})

    def get(self, name: str) -> Product:
        return self._api.call("GET", path("products", name), Product)

    def list(self, *, own: bool = False, state: State | None = None) -> Iterator[ProductSummary]:
        return self._api.pages(path("products"), "products", ProductSummary, own=own, state=state)

    def delete(self, name: str) -> None:
        self._api.do("DELETE", path("products", name))

    def history(self, name: str, *, limit: int = 100) -> Sequence[ProductVersion]:
        return self._api.items(path("products", name, "versions"), "versions", ProductVersion, limit=limit)

    def asset_history(self, name: str, asset: str) -> Sequence[AssetVersion]:
        return self._api.items(path("products", name, "assets", asset, "versions"), "versions", AssetVersion)

    def promote(self, name: str, asset: str, version: int) -> Product:
        return self._api.call("POST", path("products", name, "assets", asset, "promote"), Product, {"version": version})

    def rollback(self, name: str, asset: str) -> Product:
        """Go back to the version that was live before."""
        return self._api.call("POST", path("products", name, "assets", asset, "rollback"), Product)

    def resolve(self, address: str) -> Addressed:
        """What `tenant.product` or `tenant.schema.table` stands for."""
        return self._api.call("GET", path("addresses", address), Addressed)

    def _put(self, name: str, tables: Sequence[str], fields: dict[str, Any]) -> Product:
        datasets = {table.rpartition(".")[2].lower(): {"table": table} for table in tables}
        if len(datasets) < len(tables):
            raise InvalidInput("Two of the tables have one name. Give them as `assets`, under names of their own.")
        return self._api.call(
            "PUT", path("products", name), Product, fields | {"assets": datasets | fields.get("assets", {})}
        )
