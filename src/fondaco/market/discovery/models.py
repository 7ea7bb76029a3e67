from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import Field

from fondaco.core.models import Input, Model
from fondaco.market.models import Grade, Price

FACETS = ("kind", "tenant", "owner", "grade", "state", "tag", "price", "licence", "asset")
Sort = Literal["relevance", "name", "newest", "rating", "uses"]
_AnyOf = Annotated[tuple[Annotated[str, Field(max_length=300)], ...], Field(max_length=50)]


class Question(Input, frozen=True):
    """A result has one of the values that are given for each facet."""

    q: str = Field(default="", max_length=1000, description="Plain words. With none, everything is listed.")
    kind: _AnyOf = Field(default=(), description="product, table, view or stream.")
    tenant: _AnyOf = ()
    owner: _AnyOf = ()
    grade: _AnyOf = ()
    state: _AnyOf = ()
    tag: _AnyOf = ()
    price: _AnyOf = Field(default=(), description="A price's model.")
    licence: _AnyOf = ()
    asset: _AnyOf = Field(default=(), description="A kind of asset.")
    sort: Sort = "relevance"
    offset: int = Field(default=0, ge=0, le=10_000)
    limit: int = Field(default=20, ge=1, le=100)


class Hit(Model, frozen=True):
    id: str = Field(description="Its address.")
    title: str
    kind: str
    owner: str
    summary: str
    state: str | None
    grade: Grade | None
    breaches: int
    rating: float | None
    ratings: int
    tags: list[str]
    assets: list[str] = Field(description="The kinds that a product holds.")
    price: Price | None
    uses_at_least: int = Field(description="In 90 days, as a power of ten, since the count is for its owners.")
    updated_at: datetime = Field(description="Of a table, when it was made.")
    columns: list[str] = Field(description="Those that match, ten at most.")


class Results(Model, frozen=True):
    total: int
    results: list[Hit]
    facets: dict[str, dict[str, int]] = Field(description="Each is counted under the filters of the others.")
    is_approximate: bool = Field(description="Nothing matched as it was spelt, so these allow for typos.")


class Recommendation(Model, frozen=True):
    product: str
    title: str
    grade: Grade | None
    rating: float | None
    reasons: list[str]


class ReviewRequest(Input, frozen=True):
    stars: int = Field(ge=1, le=5, strict=True)
    text: str | None = Field(default=None, max_length=4000, pattern=r"^[^\x00]*$", description="If omitted, it stays.")


class Review(Model, frozen=True):
    author: str | None = Field(description="For the product's owners, and for the author.")
    stars: int
    text: str
    product_version: str
    at: datetime


class Reviews(Model, frozen=True):
    rating: float | None
    ratings: int
    stars: dict[int, int] = Field(description="How many gave each.")
    own: Review | None
    reviews: list[Review]


class Day(Model, frozen=True):
    day: date
    uses: int
    consumers: int


class Consumer(Model, frozen=True):
    consumer: str
    has_access: bool
    uses: int
    last_used_at: datetime | None


class Adoption(Model, frozen=True):
    consumers: int = Field(description="With an agreement in force.")
    tenants: int = Field(description="Of those consumers.")
    uses: int
    bytes_sent: int
    requests: dict[str, int] = Field(description="Those made in the period: waiting, agreed, declined or lapsed.")
    offers: dict[str, int]
    by_day: list[Day]
    by_consumer: list[Consumer]


class Look(Input, frozen=True):
    column: list[Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]] = Field(
        default=[], max_length=100, description="By default the first 100."
    )
    warehouse: str = "default"


class Glance(Look, frozen=True):
    limit: int = Field(default=20, ge=1, le=200)


class ShownColumn(Model, frozen=True):
    name: str
    type: str
    masked: bool


class Preview(Model, frozen=True):
    table: str
    columns: list[ShownColumn]
    rows: list[list[str | None]]
    more_columns: list[str] = Field(description="Those past the first 100.")


class TopValue(Model, frozen=True):
    value: str
    count: int


class Bin(Model, frozen=True):
    low: float = Field(description="For dates and times, in seconds since 1970.")
    high: float
    count: int


class ColumnProfile(ShownColumn, frozen=True):
    nulls: int
    distinct: int
    min: str | None
    max: str | None
    top: list[TopValue]
    histogram: list[Bin]


class Profile(Model, frozen=True):
    table: str
    rows: int
    profiled_rows: int = Field(description="The columns' figures are of these.")
    drawn_from_rows: int = Field(description="They are a random sample of the table's first so many.")
    columns: list[ColumnProfile]
    more_columns: list[str] = Field(description="Those past the first 100.")
