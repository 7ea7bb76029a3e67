"""Chargeback. Every split is of the same meter rows, so each adds up to the same total."""

import asyncio
from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from typing import Any

from fondaco.core.clock import Clock
from fondaco.core.errors import InvalidRequest
from fondaco.identity.models import Caller
from fondaco.usage.billing.coverage import coverage, moment
from fondaco.usage.billing.models import By, Charge, Charges, ChargesRequest, Items
from fondaco.usage.billing.rates import GB_MONTH, RateLists, grains_for_one, in_force, money
from fondaco.usage.datasets import QUANTITIES
from fondaco.usage.records import Records

_NAMES: dict[By, str] = {
    "tenant": "tenant",
    "user": "principal",
    "warehouse": "warehouse",
    "table": "table_name",
    "day": "epoch_us(started_at) // 86400000000",
}
_GRAINS = [f"grains_{at}" for at in range(len(QUANTITIES))]


def _sums(columns: Iterable[str], cast: str = "") -> str:
    return ", ".join(f"sum({each}){cast} AS {each}" for each in columns)


class Chargeback:
    def __init__(self, records: Records, rates: RateLists, clock: Clock) -> None:
        self._records = records
        self._rates = rates
        self._clock = clock

    async def charges(self, caller: Caller, request: ChargesRequest) -> Charges:
        until = request.until or self._clock.now().date()
        if (since := request.since or until.replace(day=1)) > until:
            raise InvalidRequest(f"The first day, {since}, is after the last, {until}.")
        by = request.by or ("tenant" if caller.operator else "user")
        covered = coverage(caller, request, names_parts=by not in ("tenant", "day"))
        all_lists = await asyncio.to_thread(self._rates.all)
        lists = [in_force(all_lists, since), *(each for each in all_lists if since < each.since <= until)]
        period = " + ".join(["1", *(f"(started_at >= {moment(each.since)})::INT" for each in lists[1:])])
        prices = zip(QUANTITIES, zip(*map(grains_for_one, lists), strict=True), _GRAINS, strict=True)
        priced = ", ".join(f"{each} * ({list(price)}::HUGEINT[])[period] AS {name}" for each, price, name in prices)
        is_daily = by == "day"
        found = await self._records.select(f"""
            WITH used AS (
                SELECT {_NAMES[by]} AS name, {period} AS period, {_sums(QUANTITIES)} FROM meters
                WHERE started_at >= {moment(since)} AND started_at < {moment(until + timedelta(days=1))}
                    AND {covered.condition} GROUP BY 1, 2
            ), lines AS (
                SELECT name, {_sums([*QUANTITIES, *_GRAINS])} FROM (SELECT *, {priced} FROM used) GROUP BY name
            ), ranked AS (
                SELECT *, row_number() OVER (
                    ORDER BY {"" if is_daily else f"{' + '.join(_GRAINS)} DESC, cpu_micros DESC,"} name
                ) AS place FROM lines
            )
            SELECT least(place, {request.limit + 1}) AS line,
                min({"DATE '1970-01-01' + name::INT" if is_daily else "name"})::VARCHAR AS name,
                {_sums([*QUANTITIES, *_GRAINS], "::VARCHAR")}
            FROM ranked GROUP BY line ORDER BY line""")
        rows = found.to_pylist()
        costs = money(sum(int(row[name]) for name in _GRAINS) for row in rows)
        return Charges(
            covers=covered.words,
            since=since,
            until=until,
            currency=lists[0].currency,
            total=sum(costs, Decimal("0.000000")),
            items=items_of([sum(int(row[name]) for row in rows) for name in _GRAINS]),
            lines=[_line(row, cost, request.limit) for row, cost in zip(rows, costs, strict=True)],
        )


def items_of(grains: list[int]) -> Items:
    return Items(**dict(zip(Items.model_fields, money(grains), strict=True)))


def _line(row: dict[str, Any], cost: Decimal, limit: int) -> Charge:
    return Charge(
        name="(others)" if row["line"] > limit else row["name"] or "(none)",
        cost=cost,
        cpu_seconds=int(row["cpu_micros"]) / 1e6,
        bytes_read=row["bytes_read"],
        bytes_sent=row["bytes_sent"],
        bytes_ingested=row["bytes_ingested"],
        storage_gb_months=round(int(row["byte_hours"]) / GB_MONTH, 9),
    )
