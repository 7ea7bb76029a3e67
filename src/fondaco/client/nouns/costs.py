from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Literal, TypedDict, Unpack

from fondaco.client.connection import Noun, path
from fondaco.client.records import Record

By = Literal["tenant", "user", "warehouse", "table", "day"]
Period = Literal["day", "month", "year"]
Money = Decimal | float | str


class Selection(TypedDict, total=False):
    tenant: str | None
    user: str | None
    warehouse: str | None
    table: str | None


class Prices(TypedDict, total=False):
    cpu_hour: Money | None
    read_gb: Money | None
    egress_gb: Money | None
    ingest_gb: Money | None
    storage_gb_month: Money | None


class Rates(Record, frozen=True):
    since: date
    currency: str
    cpu_hour: Decimal
    read_gb: Decimal
    egress_gb: Decimal
    ingest_gb: Decimal
    storage_gb_month: Decimal


class Charge(Record, frozen=True):
    name: str
    cost: Decimal
    cpu_seconds: float
    bytes_read: int
    bytes_sent: int
    bytes_ingested: int
    storage_gb_months: float


class Items(Record, frozen=True):
    cpu: Decimal
    read: Decimal
    egress: Decimal
    ingest: Decimal
    storage: Decimal


class Charges(Record, frozen=True):
    covers: str
    since: date
    until: date
    currency: str
    total: Decimal
    items: Items
    lines: list[Charge]


class Forecast(Record, frozen=True):
    covers: str
    currency: str
    basis_days: float
    year_to_date: Decimal
    this_year: Decimal
    next_365_days: Decimal
    items: Items


class Budget(Record, frozen=True):
    name: str
    amount: Decimal
    spent: Decimal
    currency: str
    period: Period
    warn_percent: int
    tenant: str | None
    user: str | None
    warehouse: str | None
    table: str | None


class Costs(Noun):
    def show(
        self,
        by: By | None = None,
        *,
        since: date | str | None = None,
        until: date | str | None = None,
        limit: int = 100,
        **selection: Unpack[Selection],
    ) -> Charges:
        """This month's, unless you name the first and last day. Lines past the limit are summed up in one."""
        query = {"by": by, "since": since and str(since), "until": until and str(until), "limit": limit, **selection}
        return self._api.call("GET", path("usage", "charges"), Charges, None, **query)

    def forecast(self, **selection: Unpack[Selection]) -> Forecast:
        return self._api.call("GET", path("usage", "forecast"), Forecast, None, **selection)

    def rates(self) -> Sequence[Rates]:
        return self._api.items(path("usage", "rates"), "rates", Rates)

    def set_rates(
        self, *, since: date | str | None = None, currency: str | None = None, **prices: Unpack[Prices]
    ) -> Rates:
        """For the operator. What is omitted stays as it is."""
        return self._api.call("PUT", path("usage", "rates"), Rates, {"since": since, "currency": currency, **prices})


class Budgets(Noun):
    def set(
        self,
        name: str,
        amount: Money,
        *,
        period: Period = "month",
        warn_percent: int = 80,
        **selection: Unpack[Selection],
    ) -> Budget:
        """You are notified at `warn_percent` and at the whole amount. It replaces any budget of that name."""
        terms = {"amount": amount, "period": period, "warn_percent": warn_percent, **selection}
        return self._api.call("PUT", path("usage", "budgets", name), Budget, terms)

    def list(self) -> Sequence[Budget]:
        return self._api.items(path("usage", "budgets"), "budgets", Budget)

    def delete(self, name: str) -> None:
        self._api.do("DELETE", path("usage", "budgets", name))
