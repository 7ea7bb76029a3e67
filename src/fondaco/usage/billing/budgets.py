"""Budgets tell their owner when costs near or pass an amount. They stop nothing."""

import asyncio
import threading
from collections.abc import Sequence
from datetime import date
from typing import Any

from sqlalchemy import Row, delete, func, insert, select, update

from fondaco.core.errors import FondacoError, InvalidRequest, NotFound
from fondaco.core.jobs import report_failure
from fondaco.core.names import label
from fondaco.core.notifications.posting import notify
from fondaco.core.store import Store
from fondaco.identity import principals
from fondaco.identity.models import Caller
from fondaco.usage.billing.charges import Chargeback
from fondaco.usage.billing.coverage import coverage
from fondaco.usage.billing.models import Budget, BudgetTerms, Charges, ChargesRequest, Period, Selection
from fondaco.usage.records import Records
from fondaco.usage.schema import budgets

BudgetRow = Row[*tuple[Any, ...]]
_MAX_BUDGETS = 50


class Budgets:
    def __init__(self, store: Store, records: Records, chargeback: Chargeback) -> None:
        self._store = store
        self._records = records
        self._chargeback = chargeback

    async def put(self, caller: Caller, name: str, terms: BudgetTerms) -> Budget:
        """It covers what its owner may see of the costs, at each look."""
        coverage(caller, terms)
        return await self._described(caller, await asyncio.to_thread(self._save, caller, label(name, "budget"), terms))

    async def list(self, caller: Caller) -> Sequence[Budget]:
        return [await self._described(caller, row) for row in await asyncio.to_thread(self._rows, owner_id=caller.id)]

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
        terms = BudgetTerms(**row.terms)
        told = row.told_percent if row.told_since == self._first_day(terms.period) else 0
        with self._store.read() as db:
            owner = principals.as_caller(db, row.owner_id)
        if owner is None or told == 100:
            return
        spent = self._records.wait_for(self._spent(owner, terms))
        reached = max(
            (each for each in (terms.warn_percent, 100) if spent.total * 100 >= terms.amount * each), default=0
        )
        if reached <= told:
            return
        with self._store.transaction() as tx:
            untold = update(budgets).filter_by(
                owner_id=owner.id, name=row.name, told_since=row.told_since, told_percent=row.told_percent
            )
            if tx.db.execute(untold.values(told_since=spent.since, told_percent=reached)).rowcount:
                text = (
                    f"Since {spent.since}, {spent.covers} cost {spent.total.normalize():f} {spent.currency}, "
                    f"which is {spent.total / terms.amount:.0%} of the budget {row.name}."
                )
                kind = "budget.exceeded" if reached == 100 else "budget.warning"
                notify(tx, [owner.id], kind, f"Budget {row.name}", text, spent=spent.total, amount=terms.amount)

    def _save(self, caller: Caller, name: str, terms: BudgetTerms) -> BudgetRow:
        with self._store.transaction() as tx:
            tx.db.execute(delete(budgets).filter_by(owner_id=caller.id, name=name))
            if tx.db.execute(select(func.count()).where(budgets.c.owner_id == caller.id)).scalar_one() >= _MAX_BUDGETS:
                raise InvalidRequest(f"An account may have {_MAX_BUDGETS} budgets. Delete one first.")
            tx.record(caller, "budget.set", name, amount=str(terms.amount), period=terms.period)
            values = {"owner_id": caller.id, "name": name, "terms": terms.model_dump(mode="json")}
            return tx.db.execute(insert(budgets).values(values).returning(budgets)).one()

    def _rows(self, **wanted: str) -> Sequence[BudgetRow]:
        with self._store.read() as db:
            return db.execute(select(budgets).filter_by(**wanted).order_by("name")).all()

    async def _described(self, caller: Caller, row: BudgetRow) -> Budget:
        spent = await self._spent(caller, BudgetTerms(**row.terms))
        return Budget(name=row.name, spent=spent.total, currency=spent.currency, **row.terms)

    async def _spent(self, caller: Caller, terms: BudgetTerms) -> Charges:
        selection = terms.model_dump(include=set(Selection.model_fields))
        request = ChargesRequest(**selection, by="tenant", since=self._first_day(terms.period))
        return await self._chargeback.charges(caller, request)

    def _first_day(self, period: Period) -> date:
        today = self._store.clock.now().date()
        return {"day": today, "month": today.replace(day=1), "year": today.replace(month=1, day=1)}[period]
