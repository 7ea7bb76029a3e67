"""Budgets tell their owner when costs near or pass an amount. They stop nothing."""

import asyncio
import threading
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from fondaco.access import rights
from fondaco.core.errors import FondacoError, InvalidRequest, NotFound
from fondaco.core.jobs import report_failure
from fondaco.core.names import label
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Store
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.identity.schema import tenants
from fondaco.sql.warehouses import Warehouses
from fondaco.tables import catalog
from fondaco.tables.names import TableName
from fondaco.usage.billing.charges import Chargeback
from fondaco.usage.billing.models import Budget, BudgetTerms, Charges, ChargesRequest, Period, Selection
from fondaco.usage.records import Records
from fondaco.usage.schema import budgets

BudgetRow = Row[*tuple[Any, ...]]
_MAX_BUDGETS = 50


class Budgets:
    def __init__(self, store: Store, records: Records, chargeback: Chargeback, warehouses: Warehouses) -> None:
        self._warehouses = warehouses
        self._store = store
        self._records = records
        self._chargeback = chargeback

    async def put(self, caller: Caller, name: str, terms: BudgetTerms) -> Budget:
        """It covers what its owner may see of the costs, at each look."""
        name, spent = label(name, "budget"), await self._spent(caller, terms)
        await asyncio.to_thread(self._save, caller, name, terms, spent.since)
        return _described(name, terms, spent)

    async def list(self, caller: Caller) -> Sequence[Budget]:
        found = {row.name: BudgetTerms(**row.terms) for row in await asyncio.to_thread(self._rows, owner_id=caller.id)}
        return [_described(name, terms, await self._spent(caller, terms)) for name, terms in found.items()]

    def delete(self, caller: Caller, name: str) -> None:
        with self._store.transaction() as tx:
            if not tx.db.execute(delete(budgets).filter_by(owner_id=caller.id, name=name.lower())).rowcount:
                raise NotFound(f"You have no budget {name[:200]!r}.")
            tx.record(caller, "budget.deleted", name.lower())

    def run(self, stopping: threading.Event) -> None:
        for row in self._rows():
            if stopping.is_set():
                return
            try:
                self._check(row)
            except FondacoError:
                report_failure("budgets", budget=row.name)

    def _check(self, row: BudgetRow) -> None:
        with self._store.read() as db:
            if (owner := principals.as_caller(db, row.owner_id)) is None:
                return
        terms = BudgetTerms(**row.terms)
        since, told = _first_day(terms.period, self._store.clock.now().date()), row.told_percent
        if row.since < since:
            # It may have been passed in the last minutes of the period that has ended.
            self._look(owner, row.name, terms, row.since, told, _last_day(terms.period, row.since))
            with self._store.transaction() as tx:
                ended = update(budgets).filter_by(owner_id=owner.id, name=row.name, since=row.since)
                tx.db.execute(ended.values(since=since, told_percent=(told := 0)))
        self._look(owner, row.name, terms, since, told)

    def _look(
        self, owner: Caller, name: str, terms: BudgetTerms, since: date, told: int, until: date | None = None
    ) -> None:
        if told == 100:
            return
        spent = self._records.wait_for(self._spent(owner, terms, until))
        reached = [each for each in (terms.warn_percent, 100) if told < each <= spent.total * 100 / terms.amount]
        if not reached:
            return
        with self._store.transaction() as tx:
            untold = update(budgets).filter_by(owner_id=owner.id, name=name, since=since, told_percent=told)
            if tx.db.execute(untold.values(told_percent=reached[-1])).rowcount:
                text = (
                    f"From {spent.since} to {spent.until}, {spent.covers} cost {spent.total.normalize():f} "
                    f"{spent.currency}, which is {spent.total / terms.amount:.0%} of the budget {name}."
                )
                kind = "budget.exceeded" if 100 in reached else "budget.warning"
                notify(tx, [owner.id], kind, f"Budget {name}", text, spent=spent.total, amount=terms.amount)

    def _save(self, caller: Caller, name: str, terms: BudgetTerms, since: date) -> None:
        if terms.warehouse:
            self._warehouses.get(caller, terms.warehouse)
        with self._store.transaction() as tx:
            _require_known(tx.db, caller, terms)
            tx.db.execute(delete(budgets).filter_by(owner_id=caller.id, name=name))
            if tx.db.execute(select(func.count()).where(budgets.c.owner_id == caller.id)).scalar_one() >= _MAX_BUDGETS:
                raise InvalidRequest(f"An account may have {_MAX_BUDGETS} budgets. Delete one first.")
            tx.record(caller, "budget.set", name, amount=str(terms.amount), period=terms.period)
            values = {"owner_id": caller.id, "name": name, "terms": terms.model_dump(mode="json")}
            tx.db.execute(insert(budgets).values(**values, since=since, told_percent=0))

    def _rows(self, **wanted: str) -> Sequence[BudgetRow]:
        with self._store.read() as db:
            return db.execute(select(budgets).filter_by(**wanted).order_by("name")).all()

    async def _spent(self, caller: Caller, terms: BudgetTerms, until: date | None = None) -> Charges:
        selection, until = (
            terms.model_dump(include=set(Selection.model_fields)),
            until or self._store.clock.now().date(),
        )
        request = ChargesRequest(**selection, by="tenant", since=_first_day(terms.period, until), until=until)
        return await self._chargeback.charges(caller, request)


def _described(name: str, terms: BudgetTerms, spent: Charges) -> Budget:
    return Budget(name=name, spent=spent.total, currency=spent.currency, **terms.model_dump())


def _require_known(db: Connection, caller: Caller, terms: BudgetTerms) -> None:
    """A budget on a misspelled name would never speak."""
    if terms.tenant and not db.scalar(select(tenants.c.id).where(tenants.c.name == terms.tenant.lower())):
        raise NotFound(f"There is no tenant {terms.tenant!r}.")
    if terms.user:
        principals.get(db, principals.full_name(caller, terms.user))
    if terms.table:
        name = TableName.parse(terms.table, caller.tenant)
        # Administrators have the names of their tenant's tables from the audit log.
        if not (caller.admin and name.tenant == caller.tenant and catalog.find(db, name)):
            rights.require(db, caller, name, None, any_kind=True)


def _first_day(period: Period, day: date) -> date:
    return {"day": day, "month": day.replace(day=1), "year": day.replace(month=1, day=1)}[period]


def _last_day(period: Period, first: date) -> date:
    return _first_day(period, first + timedelta(days={"day": 1, "month": 31, "year": 366}[period])) - timedelta(days=1)
