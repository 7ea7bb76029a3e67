from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from fondaco.client.connection import Noun, path
from fondaco.client.nouns.products import Price
from fondaco.client.records import Record

State = Literal["requested", "offered", "active", "declined", "expired", "revoked"]
Side = Literal["provider", "consumer"]
Paths = Sequence[str | Sequence[str | None]]
# By asset, if there are several tables.
Columns = Paths | Mapping[str, Paths] | None
_HOUR = timedelta(hours=1)


class Agreement(Record, frozen=True):
    id: str
    product: str
    provider: str
    consumer: str
    state: State
    purpose: str
    duration_hours: float
    assets: list[str]
    columns: dict[str, list[Any]]
    row_filter: str | None
    onward: bool
    price: Price
    licence: str
    product_version: str
    proposed_by: str
    proposed_at: datetime
    decided_by: str | None
    reason: str | None
    started_at: datetime | None
    ends_at: datetime


class StatementLine(Record, frozen=True):
    agreement: str
    product: str
    provider: str
    consumer: str
    price: str
    uses: int
    bytes_sent: int
    amount: Decimal
    currency: str


class Statement(Record, frozen=True):
    month: str
    side: Side
    totals: dict[str, Decimal]
    lines: list[StatementLine]


class Agreements(Noun):
    def request(
        self,
        product: str,
        purpose: str,
        duration: timedelta,
        *,
        columns: Columns = None,
        assets: Sequence[str] | None = None,
        consumer: str | None = None,
    ) -> Agreement:
        """If the product's rule approves it, the answer is `active`."""
        body = {"product": product, "purpose": purpose, "duration_hours": duration / _HOUR}
        body |= {"columns": columns, "assets": assets, "consumer": consumer}
        return self._api.call("POST", path("agreements"), Agreement, body)

    def offer(
        self,
        product: str,
        to: str,
        purpose: str,
        duration: timedelta,
        *,
        columns: Columns = None,
        assets: Sequence[str] | None = None,
        row_filter: str | None = None,
        price: Mapping[str, Any] | None = None,
        onward: bool = False,
        valid_for: timedelta = timedelta(days=7),
        replaces: str | None = None,
    ) -> Agreement:
        """Terms of the owner's own, which the consumer can accept. `replaces` is the id of a request."""
        body = {"product": product, "to": to, "purpose": purpose, "duration_hours": duration / _HOUR}
        body |= {"columns": columns, "assets": assets, "row_filter": row_filter, "price": price, "onward": onward}
        body |= {"valid_hours": valid_for / _HOUR, "replaces": replaces}
        return self._api.call("POST", path("offers"), Agreement, body)

    def approve(self, agreement_id: str) -> Agreement:
        """The owner's answer to a request."""
        return self._api.call("POST", path("agreements", agreement_id, "approve"), Agreement)

    def accept(self, agreement_id: str) -> Agreement:
        """The consumer's answer to an offer."""
        return self._api.call("POST", path("agreements", agreement_id, "accept"), Agreement)

    def revoke(self, agreement_id: str, reason: str | None = None) -> Agreement:
        """Either side ends an agreement, or turns down or withdraws a request or an offer."""
        return self._api.call("POST", path("agreements", agreement_id, "end"), Agreement, {"reason": reason})

    decline = revoke

    def get(self, agreement_id: str) -> Agreement:
        return self._api.call("GET", path("agreements", agreement_id), Agreement)

    def list(
        self, *, side: Side | None = None, product: str | None = None, state: State | None = None, limit: int = 100
    ) -> Sequence[Agreement]:
        """Newest first."""
        query = {"side": side, "product": product, "state": state, "limit": limit}
        return self._api.items(path("agreements"), "agreements", Agreement, **query)

    def statement(self, side: Side, *, month: str | None = None) -> Statement:
        """What you have provided or consumed in a month, such as `2027-01`; by default this one."""
        return self._api.call("GET", path("statements", side), Statement, month=month)
