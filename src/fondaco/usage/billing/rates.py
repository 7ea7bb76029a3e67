"""The operator's prices, each list from its day on, and exact arithmetic with them."""

from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from itertools import accumulate, pairwise
from math import lcm

from sqlalchemy import delete, insert, select

from fondaco.core.errors import InvalidRequest
from fondaco.core.store import Store
from fondaco.identity.models import Caller
from fondaco.usage.billing.models import Rates, RatesChange
from fondaco.usage.schema import rates

GB_MONTH = 730 * 10**9
# Each rate, and how much of its quantity it is for, in the order of the quantities.
_UNITS = {
    "cpu_hour": 3600 * 10**6,
    "read_gb": 10**9,
    "egress_gb": 10**9,
    "ingest_gb": 10**9,
    "storage_gb_month": GB_MONTH,
}
# So many grains make a millionth of the currency. Any quantity costs a whole number of them.
_GRAINS = lcm(*_UNITS.values())
_MAX_LISTS = 1000


class RateLists:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> Sequence[Rates]:
        """Oldest first. The oldest also prices what came before it; until there is one, all is free."""
        with self._store.read() as db:
            found = [Rates(since=row.since, **row.prices) for row in db.execute(select(rates).order_by("since"))]
        return found or [Rates(since=self._store.clock.now().date())]

    def set(self, caller: Caller, change: RatesChange) -> Rates:
        caller.require_operator("set rates")
        with self._store.transaction() as tx:
            since, present = change.since or tx.now.date(), self.all()
            new = in_force(present, since).model_copy(update=change.model_dump(exclude_none=True) | {"since": since})
            tx.db.execute(delete(rates).where(rates.c.since >= since))
            earlier = tx.db.scalars(select(rates.c.since).order_by("since")).all()
            if earlier and new.currency != present[0].currency:
                raise InvalidRequest(f"Sums cannot mix currencies. To change it, set rates since {earlier[0]}.")
            if len(earlier) >= _MAX_LISTS:
                raise InvalidRequest(f"Rates can be set for {_MAX_LISTS:,} different days.")
            prices = new.model_dump(mode="json", exclude={"since"})
            tx.db.execute(insert(rates).values(since=since, prices=prices))
            tx.record(caller, "rates.set", str(since), **prices)
        return new


def in_force(lists: Sequence[Rates], day: date) -> Rates:
    return next((each for each in reversed(lists) if each.since <= day), lists[0])


def grains_for_one(prices: Rates) -> list[int]:
    """For each quantity."""
    return [int(getattr(prices, name).scaleb(6)) * (_GRAINS // unit) for name, unit in _UNITS.items()]


def money(grains: Iterable[int]) -> list[Decimal]:
    """Each to six places. The running sum is what is rounded, so any split of one total adds up to the same."""
    sums = [(each + _GRAINS // 2) // _GRAINS for each in accumulate(grains, initial=0)]
    return [Decimal(after - before).scaleb(-6) for before, after in pairwise(sums)]
