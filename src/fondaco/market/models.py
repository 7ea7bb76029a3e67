from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from fondaco.core.models import Input, Model
from fondaco.market.assets.kinds import AnyAsset
from fondaco.usage.billing.models import Money

State = Literal["draft", "published", "deprecated", "retired"]
Visibility = Literal["tenant", "platform"]
Grade = Literal["stable", "investigable", "internal"]
Hours = Annotated[float, Field(gt=0, le=10 * 8766)]
AssetName = Annotated[str, Field(pattern="^[a-z_][a-z0-9_]{0,62}$")]
_Line = Annotated[str, Field(max_length=300, pattern=r"^[^\x00-\x1f]*$")]
_Prose = Annotated[str, Field(max_length=20_000, pattern=r"^[^\x00]*$")]


class Price(Input, frozen=True):
    """It is metered into statements. No payment is taken."""

    model: Literal["free", "one_off", "subscription", "per_use"] = "free"
    amount: Money | None = Field(default=None, description="Once, for each period begun, or for each query or call.")
    currency: str = Field(default="USD", pattern="^[A-Z]{3}$")
    period: Literal["month", "year"] = Field(default="month", description="Of a subscription.")

    @model_validator(mode="after")
    def _has_an_amount_unless_free(self) -> Self:
        if (self.model == "free") == bool(self.amount):
            raise ValueError("give an amount with one_off, subscription or per_use, and none with free")
        return self


class ServiceLevels(Input, frozen=True):
    freshness_hours: Hours | None = Field(default=None, description="Its datasets are never older than this.")
    availability_percent: float | None = Field(default=None, gt=0, le=100)
    response_hours: Hours | None = Field(default=None, description="Support answers within this.")
    notice_days: int = Field(default=30, ge=0, le=3650, description="Least time until a sunset.")


class ApprovalRule(Input, frozen=True):
    """A request that meets all of it is approved at once. Any other waits for the owner."""

    tenants: list[_Line] = Field(min_length=1, max_length=1000, description="`*` for all that see the product.")
    max_hours: Hours | None = None
    assets: list[AssetName] | None = Field(default=None, max_length=100)
    columns: list[_Line] | None = Field(default=None, max_length=5000, description="It must name some of these.")


class Listing(Input, frozen=True):
    title: _Line = ""
    description: _Prose = Field(default="", description="Markdown.")
    objective: _Prose = Field(default="", description="The business goal that it serves.")
    support: _Line = Field(default="", description="Where to ask for help: a URL, an address or a channel.")
    roadmap: _Prose = ""
    licence: _Line = Field(default="", description="An SPDX id, a URL or a name.")
    tags: list[Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,60}$")]] = Field(default=[], max_length=30)
    price: Price = Price()
    service_levels: ServiceLevels = ServiceLevels()
    approval: ApprovalRule | None = None
    sunset_at: AwareDatetime | None = Field(default=None, description="When a deprecated product retires.")


class ProductRequest(Listing, frozen=True):
    """What is omitted stays as it is."""

    owner: str | None = Field(default=None, description="You or one of your groups. It must own the product's tables.")
    state: State = "draft"
    visibility: Visibility = Field(default="platform", description="Who sees it once it is published.")
    assets: dict[AssetName, AnyAsset | None] = Field(
        default={}, max_length=100, description="Those named are added or changed, or by null removed."
    )


class ListedColumn(Model, frozen=True):
    table: str
    name: str
    type: str
    description: str


class Asset(Model, frozen=True):
    name: str
    kind: str
    description: str
    version: int = Field(description="The live one.")
    table: str | None
    columns: list[ListedColumn]
    details: dict[str, Any] = Field(description="For its owners, the whole spec.")


class AssetVersion(Model, frozen=True):
    version: int
    at: datetime
    author: str
    is_live: bool


class ProductSummary(Model, frozen=True):
    name: str = Field(description="Its address: `tenant.name`.")
    title: str
    owner: str
    state: State
    version: str
    grade: Grade
    breaches: int = Field(description="Contract checks that are failing.")
    rating: float | None
    ratings: int
    updated_at: datetime


class Product(ProductSummary, frozen=True):
    visibility: Visibility
    description: str
    objective: str
    support: str
    roadmap: str
    licence: str
    tags: list[str]
    price: Price
    service_levels: ServiceLevels
    approval: ApprovalRule | None = Field(description="For its owners.")
    sunset_at: datetime | None
    assets: list[Asset]


class ProductVersion(Model, frozen=True):
    version: str
    at: datetime
    author: str
    changes: list[str]
    assets: dict[str, int]


class Addressed(Model, frozen=True):
    address: str
    kind: str
    products: list[str] = Field(description="Those that you may see, and that hold it.")
