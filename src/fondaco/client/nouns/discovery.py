from collections.abc import Sequence
from datetime import date, datetime
from typing import Literal, TypedDict, Unpack

from msgspec import UNSET

from fondaco.client.connection import Noun, path
from fondaco.client.nouns.products import Price
from fondaco.client.records import Record

AnyOf = str | Sequence[str] | None


class Hit(Record, frozen=True):
    id: str
    title: str
    kind: str
    owner: str
    summary: str
    state: str | None
    grade: str | None
    breaches: int
    rating: float | None
    ratings: int
    tags: list[str]
    assets: list[str]
    price: Price | None
    uses_at_least: int
    updated_at: datetime
    columns: list[str]


class Results(Record, frozen=True):
    total: int
    results: list[Hit]
    facets: dict[str, dict[str, int]]
    is_approximate: bool


class Recommendation(Record, frozen=True):
    product: str
    title: str
    grade: str | None
    rating: float | None
    reasons: list[str]


class Review(Record, frozen=True):
    author: str | None
    stars: int
    text: str
    product_version: str
    at: datetime


class Reviews(Record, frozen=True):
    rating: float | None
    ratings: int
    stars: dict[int, int]
    own: Review | None
    reviews: list[Review]


class Day(Record, frozen=True):
    day: date
    uses: int
    consumers: int


class Consumer(Record, frozen=True):
    consumer: str
    has_access: bool
    uses: int
    last_used_at: datetime | None


class Adoption(Record, frozen=True):
    consumers: int
    tenants: int
    uses: int
    bytes_sent: int
    requests: dict[str, int]
    offers: dict[str, int]
    by_day: list[Day]
    by_consumer: list[Consumer]


class ShownColumn(Record, frozen=True):
    name: str
    type: str
    masked: bool


class Preview(Record, frozen=True):
    table: str
    columns: list[ShownColumn]
    rows: list[list[str | None]]
    more_columns: list[str]


class TopValue(Record, frozen=True):
    value: str
    count: int


class Bin(Record, frozen=True):
    low: float
    high: float
    count: int


class ColumnProfile(ShownColumn, frozen=True):
    nulls: int
    distinct: int
    min: str | None
    max: str | None
    top: list[TopValue]
    histogram: list[Bin]


class Profile(Record, frozen=True):
    table: str
    rows: int
    profiled_rows: int
    drawn_from_rows: int
    columns: list[ColumnProfile]
    more_columns: list[str]


class Filters(TypedDict, total=False):
    kind: AnyOf
    tenant: AnyOf
    owner: AnyOf
    grade: AnyOf
    state: AnyOf
    tag: AnyOf
    price: AnyOf
    licence: AnyOf
    asset: AnyOf


class Discovery(Noun):
    def search(
        self,
        words: str = "",
        *,
        sort: Literal["relevance", "name", "newest", "rating", "uses"] = "relevance",
        offset: int = 0,
        limit: int = 20,
        **filters: Unpack[Filters],
    ) -> Results:
        """Among the products, tables and columns that you may know of."""
        paging = {"sort": sort, "offset": offset, "limit": limit}
        return self._api.call("GET", path("search"), Results, None, q=words, **paging, **filters)

    def recommend(self, product: str | None = None, *, limit: int = 10) -> list[Recommendation]:
        """Products that go with this one, or else with those that you have agreements for."""
        return self._api.items(path("recommendations"), "recommendations", Recommendation, product=product, limit=limit)

    def rate(self, product: str, stars: int, text: str | None = None) -> Review:
        """Write or change your review. With no text, the earlier one stays."""
        body = {"stars": stars, "text": UNSET if text is None else text}
        return self._api.call("PUT", path("products", product, "review"), Review, body)

    def unrate(self, product: str) -> None:
        self._api.do("DELETE", path("products", product, "review"))

    def reviews(self, product: str, *, offset: int = 0, limit: int = 20) -> Reviews:
        return self._api.call("GET", path("products", product, "reviews"), Reviews, offset=offset, limit=limit)

    def adoption(self, product: str, *, days: int = 30) -> Adoption:
        """For its owners."""
        return self._api.call("GET", path("products", product, "adoption"), Adoption, days=days)

    def preview(
        self, name: str, asset: str | None = None, *, columns: AnyOf = None, limit: int = 20, warehouse: str = "default"
    ) -> Preview:
        """The first rows of a table, or of a product's `asset`, as text."""
        route = _route(name, asset, "preview")
        return self._api.call("GET", route, Preview, column=columns, limit=limit, warehouse=warehouse)

    def profile(
        self, name: str, asset: str | None = None, *, columns: AnyOf = None, warehouse: str = "default"
    ) -> Profile:
        """What the columns of a table, or of a product's `asset`, hold."""
        return self._api.call("GET", _route(name, asset, "profile"), Profile, column=columns, warehouse=warehouse)


def _route(name: str, asset: str | None, what: str) -> str:
    return path("tables", name, what) if asset is None else path("products", name, "assets", asset, what)
