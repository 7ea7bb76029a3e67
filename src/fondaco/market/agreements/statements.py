"""What each agreement has been used for in a month, and what that comes to. Both sides get the same lines."""

import asyncio
import calendar
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from itertools import count, takewhile

import pyarrow as pa

from fondaco.core.store import Store
from fondaco.identity.models import Caller
from fondaco.market.agreements import ledger
from fondaco.market.agreements.models import Agreement, Side, Statement, StatementLine
from fondaco.market.agreements.service import described, party_to
from fondaco.market.schema import agreements
from fondaco.usage.billing.coverage import moment
from fondaco.usage.records import Records

_USES = """
SELECT agreement_id, count(*) FILTER (what <> 'shared file') AS uses, sum(bytes_sent)::BIGINT AS bytes_sent
FROM agreement_uses
WHERE started_at >= {} AND started_at < {} AND agreement_id IN (FROM wanted) GROUP BY agreement_id"""


class Statements:
    def __init__(self, store: Store, records: Records) -> None:
        self._store = store
        self._records = records

    async def of(self, caller: Caller, side: Side, month: str | None) -> Statement:
        month = month or f"{caller.at:%Y-%m}"
        end = months_after(start := datetime.strptime(month, "%Y-%m").replace(tzinfo=UTC), 1)
        found = await asyncio.to_thread(self._in_force, caller, side, start, end)
        wanted = pa.table({"id": pa.array([each.id for each in found], pa.string())})
        rows = await self._records.select(_USES.format(moment(start), moment(end)), wanted=wanted)
        used = {row.pop("agreement_id"): row for row in rows.to_pylist()}
        lines = []
        for each in found:
            use = used.get(each.id, {"uses": 0, "bytes_sent": 0})
            amount = (each.price.amount or Decimal(0)) * _times(each, use["uses"], start, min(end, caller.at))
            parties = {"product": each.product, "provider": each.provider, "consumer": each.consumer}
            priced = {"price": each.price.model, "amount": amount, "currency": each.price.currency}
            lines.append(StatementLine(agreement=each.id, **parties, **use, **priced))
        currencies = sorted({line.currency for line in lines if line.amount})
        totals = {each: sum(line.amount for line in lines if line.currency == each) for each in currencies}
        return Statement(month=month, side=side, totals=totals, lines=lines)

    def _in_force(self, caller: Caller, side: Side, start: datetime, end: datetime) -> Sequence[Agreement]:
        with self._store.snapshot() as db:
            found = ledger.where(
                db, party_to(caller, side), agreements.c.started_at < end, agreements.c.ends_at > start
            )
            return sorted(described(db, caller, found), key=lambda each: (each.product, each.consumer))


def _times(agreement: Agreement, uses: int, start: datetime, end: datetime) -> int:
    """How often its price falls due between these moments."""
    first, price = agreement.started_at, agreement.price
    assert first
    if price.model == "subscription":
        periods = (months_after(first, months) for months in count(0, 12 if price.period == "year" else 1))
        return sum(each >= start for each in takewhile(lambda each: each < min(end, agreement.ends_at), periods))
    return uses if price.model == "per_use" else int(start <= first < end)


def months_after(at: datetime, months: int) -> datetime:
    """On the month's last day, if it has no such day."""
    years, month = divmod(at.month - 1 + months, 12)
    return at.replace(at.year + years, month + 1, min(at.day, calendar.monthrange(at.year + years, month + 1)[1]))
