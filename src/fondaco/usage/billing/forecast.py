"""The year ahead, if work goes on as in the last month and storage grows as it did."""

import asyncio
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from fondaco.core.clock import Clock
from fondaco.core.settings import UsageSettings
from fondaco.identity.models import Caller
from fondaco.usage.billing.charges import Chargeback, items_of
from fondaco.usage.billing.coverage import coverage, moment
from fondaco.usage.billing.models import ChargesRequest, Forecast, Selection
from fondaco.usage.billing.rates import RateLists, grains_for_one, in_force, money
from fondaco.usage.datasets import QUANTITIES
from fondaco.usage.records import Records

_DAY = timedelta(days=1)
_BASIS = 30 * _DAY
# A first load is no trend, so growth is read from after it, and from a week at least.
_SETTLING, _SHORTEST_TREND = _DAY, 7 * _DAY
_FLOWS = QUANTITIES[:-1]


class Forecasts:
    def __init__(
        self, records: Records, rates: RateLists, chargeback: Chargeback, clock: Clock, settings: UsageSettings
    ) -> None:
        self._records = records
        self._rates = rates
        self._chargeback = chargeback
        self._clock = clock
        self._measured_within = 2 * timedelta(seconds=settings.measure_seconds)

    async def forecast(self, caller: Caller, selection: Selection) -> Forecast:
        now, covered = self._clock.now(), coverage(caller, selection)
        sums = ", ".join(f"coalesce(sum({each}), 0)::DOUBLE" for each in _FLOWS)
        recent = f"started_at >= {moment(now - _BASIS)} AND {covered.condition}"
        year = ChargesRequest(**selection.model_dump(), by="tenant", since=now.date().replace(month=1, day=1))
        used, charged = await asyncio.gather(
            self._records.select(f"SELECT min(started_at), {sums} FROM meters WHERE {recent}"),
            self._chargeback.charges(caller, year),
        )
        first_at, *flows = (column[0].as_py() for column in used.columns)
        basis = max(now - (first_at or now), _DAY)
        stored = growth = 0.0
        if not selection.warehouse:
            stored, trend = await self._stored(covered.condition, now), basis - _SETTLING
            if trend >= _SHORTEST_TREND:
                growth = max(stored - await self._stored(covered.condition, now - trend), 0) / (trend / _DAY)
        prices = in_force(await asyncio.to_thread(self._rates.all), now.date())

        def ahead(days: float) -> list[int]:
            quantities = [*(each * days / (basis / _DAY) for each in flows), (stored + growth * days / 2) * days * 24]
            return [round(each) * price for each, price in zip(quantities, grains_for_one(prices), strict=True)]

        rest = (datetime(now.year + 1, 1, 1, tzinfo=UTC) - now) / _DAY
        return Forecast(
            covers=covered.words,
            currency=prices.currency,
            basis_days=round(basis / _DAY, 1),
            year_to_date=charged.total,
            this_year=sum(money(ahead(rest)), charged.total),
            next_365_days=sum(money(ahead(365)), Decimal(0)),
            items=items_of(ahead(365)),
        )

    async def _stored(self, condition: str, at: datetime) -> float:
        found = await self._records.select(f"""
            SELECT coalesce(sum(latest), 0)::DOUBLE FROM (
                SELECT arg_max(CASE WHEN is_dropped THEN 0 ELSE stored_bytes END, started_at) AS latest FROM storage
                WHERE started_at BETWEEN {moment(at - self._measured_within)} AND {moment(at)} AND {condition}
                GROUP BY table_id
            )""")
        return float(found[0][0].as_py())
