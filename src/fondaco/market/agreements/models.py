from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from fondaco.core.models import Input, Model
from fondaco.market.models import AssetName, Hours, Price
from fondaco.tables.paths import WrittenPath

State = Literal["requested", "offered", "active", "declined", "expired", "revoked"]
Side = Literal["provider", "consumer"]
Columns = Annotated[list[WrittenPath], Field(min_length=1, max_length=5000)]
Words = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")]


class Proposal(Input, frozen=True):
    product: str = Field(max_length=200)
    purpose: Words
    duration_hours: Hours = Field(description="From the moment that it is agreed.")
    assets: list[AssetName] | None = Field(default=None, min_length=1, max_length=100, description="By default all.")
    columns: Columns | dict[AssetName, Columns] | None = Field(
        default=None, description="By asset, if there are several tables. By default all that are listed."
    )


class AccessRequest(Proposal, frozen=True):
    consumer: str | None = Field(default=None, description="One of your groups or service accounts; by default you.")


class Offer(Proposal, frozen=True):
    to: str
    row_filter: str | None = Field(default=None, min_length=1, max_length=9000, description="Beside the asset's own.")
    price: Price | None = Field(default=None, description="By default the product's.")
    onward: bool = Field(default=False, description="Lets what they derive be granted to others.")
    valid_hours: Hours = Field(default=7 * 24, description="How long it can be accepted.")
    replaces: str | None = Field(default=None, description="The id of a request, which this answers.")


class Reason(Input, frozen=True):
    reason: Words | None = None


class Terms(Model, frozen=True):
    purpose: str
    duration_hours: float
    assets: list[str]
    columns: dict[str, list[WrittenPath]] = Field(description="For the assets of which it covers only some.")
    row_filter: str | None = None
    onward: bool = False
    price: Price
    licence: str
    product_version: str


class Agreement(Terms, frozen=True):
    id: str
    product: str
    provider: str
    consumer: str
    state: State
    proposed_by: str
    proposed_at: datetime
    decided_by: str | None
    reason: str | None
    started_at: datetime | None
    ends_at: datetime = Field(description="Until it is agreed, when it lapses.")


class StatementLine(Model, frozen=True):
    agreement: str
    product: str
    provider: str
    consumer: str
    price: str
    uses: int
    bytes_sent: int
    amount: Decimal
    currency: str


class Statement(Model, frozen=True):
    month: str
    side: Side
    totals: dict[str, Decimal] = Field(description="By currency.")
    lines: list[StatementLine]
