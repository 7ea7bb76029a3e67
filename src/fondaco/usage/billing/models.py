from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from fondaco.core.models import Input, Model

By = Literal["tenant", "user", "warehouse", "table", "day"]
Period = Literal["day", "month", "year"]
Money = Annotated[Decimal, Field(ge=0, le=10**9, decimal_places=6)]
Day = Annotated[date, Field(ge=date(2000, 1, 1), le=date(2999, 12, 31))]
_Name = Annotated[str, Field(pattern="^[!-~]{1,300}$")]


class RatesChange(Input, frozen=True):
    """What is omitted stays as it was on that day."""

    since: Day | None = Field(default=None, description="The first day, in UTC; today by default. Later rates go.")
    currency: str | None = Field(default=None, pattern="^[A-Z]{3}$")
    cpu_hour: Money | None = None
    read_gb: Money | None = None
    egress_gb: Money | None = None
    ingest_gb: Money | None = None
    storage_gb_month: Money | None = None


class Rates(Model, frozen=True):
    since: date
    currency: str = "USD"
    cpu_hour: Decimal = Decimal(0)
    read_gb: Decimal = Decimal(0)
    egress_gb: Decimal = Decimal(0)
    ingest_gb: Decimal = Decimal(0)
    storage_gb_month: Decimal = Decimal(0)


class Selection(Input, frozen=True):
    """Narrows what the caller may see."""

    tenant: _Name | None = None
    user: _Name | None = Field(default=None, description="A user, a service account or a group.")
    warehouse: _Name | None = None
    table: _Name | None = None


class ChargesRequest(Selection, frozen=True):
    by: By | None = Field(default=None, description="By default `user`; for the operator, `tenant`.")
    since: Day | None = Field(
        default=None, description="The first day, in UTC; by default that of the last one's month."
    )
    until: Day | None = Field(default=None, description="The last day; today by default.")
    limit: int = Field(default=100, ge=1, le=100_000, description="Further lines are summed up in one.")


class Charge(Model, frozen=True):
    name: str
    cost: Decimal
    cpu_seconds: float
    bytes_read: int
    bytes_sent: int
    bytes_ingested: int
    storage_gb_months: float


class Items(Model, frozen=True):
    cpu: Decimal
    read: Decimal
    egress: Decimal
    ingest: Decimal
    storage: Decimal


class Charges(Model, frozen=True):
    covers: str
    since: date
    until: date
    currency: str
    total: Decimal = Field(description="Exactly the sum of the lines, and that of the items.")
    items: Items
    lines: list[Charge]


class Forecast(Model, frozen=True):
    covers: str
    currency: str
    basis_days: float = Field(description="The past that it rests on.")
    year_to_date: Decimal
    this_year: Decimal
    next_365_days: Decimal
    items: Items = Field(description="Of the next 365 days.")


class BudgetTerms(Selection, frozen=True):
    amount: Annotated[Money, Field(gt=0)]
    period: Period = "month"
    warn_percent: int = Field(default=80, ge=1, le=100, description="You are told at this share, and at the whole.")


class Budget(Model, frozen=True):
    name: str
    amount: Decimal
    spent: Decimal = Field(description="In the present period.")
    currency: str
    period: Period
    warn_percent: int
    tenant: str | None
    user: str | None
    warehouse: str | None
    table: str | None
