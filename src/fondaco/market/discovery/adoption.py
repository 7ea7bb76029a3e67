"""How much products are used: in full for their owners, and as one number for ranking."""

import asyncio
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta

import pyarrow as pa
from sqlalchemy import delete, func, insert, select, update

from fondaco.core.schema import audit
from fondaco.core.store import Store
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.identity.schema import principals as principal_rows
from fondaco.market import lookup
from fondaco.market.agreements import ledger
from fondaco.market.agreements.ledger import Deal
from fondaco.market.discovery.models import Adoption, Consumer, Day
from fondaco.market.discovery.schema import counts, users
from fondaco.market.schema import agreements, products
from fondaco.usage.records import Records

_RECENT, _MAX_CONSUMERS = timedelta(days=90), 1000
_USES = "FROM agreement_uses JOIN wanted USING (agreement_id) WHERE started_at >= ?::TIMESTAMPTZ"
_BY_TENANT = f"SELECT product_id, consuming_tenant AS tenant_id, count(*) AS uses {_USES} GROUP BY ALL"
_BY_DAY_AND_CONSUMER = f"""
SELECT day, consumer, count(*) AS uses, count(DISTINCT consumer) AS consumers,
    coalesce(sum(bytes_sent), 0)::BIGINT AS bytes_sent, max(started_at) AS last_used_at
FROM (SELECT started_at::DATE AS day, consumer, bytes_sent, started_at {_USES})
GROUP BY GROUPING SETS (day, consumer)"""
_OUTCOMES = {"requested": "waiting", "offered": "waiting", "declined": "declined", "expired": "lapsed"}


class Adoptions:
    def __init__(self, store: Store, records: Records) -> None:
        self._store = store
        self._records = records
        # It only saves effort.
        self._counted: tuple[int, date] | None = None

    async def of(self, caller: Caller, name: str, days: int) -> Adoption:
        """The last day is today, in UTC."""
        period = [caller.at.date() - timedelta(days=back) for back in reversed(range(days))]
        start = datetime.combine(period[0], time(), UTC)
        deals, names, offer_ids = await asyncio.to_thread(self._deals, caller, name)
        consumers = {each.id: names[each.consumer_id] for each in deals if each.started_at and each.ends_at > start}
        wanted = pa.table({"agreement_id": list(consumers), "consumer": list(consumers.values())})
        used = []
        if consumers:
            used = (await self._records.select(_BY_DAY_AND_CONSUMER, [start.isoformat()], wanted=wanted)).to_pylist()
        by_day = {row["day"]: row for row in used if row["day"]}
        by_consumer = {row["consumer"]: row for row in used if row["consumer"]}
        present = {names[each.consumer_id] for each in deals if each.state_at(caller.at) == "active"}
        unused = {"uses": 0, "consumers": 0, "last_used_at": None}
        listed = [
            Consumer.model_validate(by_consumer.get(each, unused) | {"consumer": each, "has_access": each in present})
            for each in set(consumers.values())
        ]
        recent = [each for each in deals if each.proposed_at >= start]
        return Adoption(
            consumers=len(present),
            tenants=len({each.partition("/")[0] for each in present}),
            uses=sum(row["uses"] for row in by_day.values()),
            bytes_sent=sum(row["bytes_sent"] for row in by_day.values()),
            requests=_outcomes((each for each in recent if each.id not in offer_ids), caller.at),
            offers=_outcomes((each for each in recent if each.id in offer_ids), caller.at),
            by_day=[Day.model_validate(by_day.get(day, unused) | {"day": day}) for day in period],
            by_consumer=sorted(listed, key=lambda each: (-each.uses, each.consumer))[:_MAX_CONSUMERS],
        )

    def run(self, _stopping: threading.Event) -> None:
        mark = (self._records.last_id("agreement_uses"), self._store.clock.now().date())
        if mark != self._counted:
            self.count()
            self._counted = mark

    def count(self) -> None:
        """Brings each product's recent `uses`, and the tenants that they came from, up to date."""
        start = self._store.clock.now() - _RECENT
        agreed = select(agreements.c.id, agreements.c.product_id, principal_rows.c.tenant_id).join(principal_rows)
        with self._store.read() as db:
            rows = db.execute(agreed.where(agreements.c.started_at.is_not(None), agreements.c.ends_at > start)).all()
        used = []
        if rows:
            wanted = pa.table(list(zip(*rows, strict=True)), ["agreement_id", "product_id", "consuming_tenant"])
            asking = self._records.select(_BY_TENANT, [start.isoformat()], wanted=wanted)
            used = self._records.wait_for(asking).to_pylist()
        totals = Counter[str]()
        for row in used:
            totals[row["product_id"]] += row.pop("uses")
        with self._store.transaction() as tx:
            before = {row.id: row.uses for row in tx.db.execute(select(products.c.id, products.c.uses).join(counts))}
            this_round = (tx.db.scalar(select(func.max(counts.c.round))) or 0) + 1
            for key in (each for each in {*before, *totals} if before.get(each) != totals[each]):
                tx.db.execute(update(products).filter_by(id=key).values(uses=totals[key]))
                tx.db.execute(delete(counts).filter_by(product_id=key))
                tx.db.execute(insert(counts).values(product_id=key, round=this_round))
            tx.db.execute(delete(users))
            if used:
                tx.db.execute(insert(users), used)

    def _deals(self, caller: Caller, name: str) -> tuple[Sequence[Deal], dict[str, str], set[str]]:
        with self._store.snapshot() as db:
            product = lookup.owned(db, caller, name)
            deals = ledger.where(db, agreements.c.product_id == product.id)
            # Once it is answered, only the log says that it began as an offer.
            offered = select(audit.c.details).filter_by(
                owner_id=product.owner_id, subject=product.name, action="agreement.offered"
            )
            names = principals.names_of(db, (each.consumer_id for each in deals))
            return deals, names, {details["agreement"] for details in db.scalars(offered)}


def _outcomes(deals: Iterable[Deal], now: datetime) -> dict[str, int]:
    found = Counter("agreed" if each.started_at else _OUTCOMES[each.state_at(now)] for each in deals)
    return {outcome: found[outcome] for outcome in ("waiting", "agreed", "declined", "lapsed")}
