"""What use costs, what it will cost, and budgets."""

import asyncio
from datetime import timedelta
from functools import partial
from typing import Literal

from fastapi import APIRouter, Request, Response

from fondaco.portal import formats
from fondaco.portal.inputs import checked
from fondaco.portal.pages.desk.parameters import Days, filled
from fondaco.portal.visit import Here, Visit
from fondaco.usage import spans
from fondaco.usage.billing.models import BudgetTerms, By, Charges, ChargesRequest, RatesChange, Selection
from fondaco.usage.billing.rates import in_force

router = APIRouter(prefix="/desk")
Split = Literal["user", "table", "warehouse", "tenant"]
_LINES = 20


@router.get("/costs")
def show_costs(here: Here, days: Days = 30, by: Split = "user") -> Response:
    rates = in_force(here.app.usage.rates.all(), here.me.at.date())
    return here.page("desk/costs.html", days=days, by=by, rates=rates)


@router.get("/costs/daily")
async def show_daily_costs(here: Here, days: Days = 30) -> Response:
    """While nothing costs anything, the chart is of CPU time."""
    charges = await _charges(here, days, "day", days)
    values = {each.name: each.cost if charges.total else each.cpu_seconds for each in charges.lines}
    span = spans.between(here.me.at - timedelta(days=days - 1), here.me.at)
    starts, length = sorted({each.date() for each in span.starts}), max(span.hours // 24, 1)
    daily = [float(sum(values.get(str(day + timedelta(days=at)), 0) for at in range(length))) for day in starts]
    labels = [f"{day:%-d %b}" for day in starts]
    context = {"charges": charges, "labels": labels, "daily": daily, "is_weekly": length > 1}
    axis = partial(_plain, largest=max(daily))
    return await asyncio.to_thread(here.fragment, "desk/daily_costs.html", axis=axis, **context)


@router.get("/costs/split")
async def show_split(here: Here, days: Days = 30, by: Split = "user") -> Response:
    return here.fragment("desk/split.html", charges=await _charges(here, days, by, _LINES), by=by)


@router.get("/costs/forecast")
async def show_forecast(here: Here) -> Response:
    return here.fragment("desk/forecast.html", forecast=await here.app.usage.forecasts.forecast(here.me, Selection()))


@router.get("/budgets")
async def list_budgets(here: Here) -> Response:
    return here.fragment("desk/budgets.html", budgets=await here.app.usage.budgets.list(here.me))


@router.post("/budgets")
async def set_budget(here: Here) -> Response:
    fields = await _fields(here.request)
    name = fields.pop("name", "")
    budget = await here.app.usage.budgets.put(here.me, name, checked(BudgetTerms, **fields))
    return here.done(f"Budget {budget.name} is set.")


@router.post("/budgets/{name}/remove")
def remove_budget(here: Here, name: str) -> Response:
    here.app.usage.budgets.delete(here.me, name)
    return here.done(f"Budget {name} is removed.")


@router.post("/rates")
async def set_rates(here: Here) -> Response:
    change = checked(RatesChange, **await _fields(here.request))
    rates = await asyncio.to_thread(here.app.usage.rates.set, here.me, change)
    return here.done(f"The rates hold from {rates.since}.")


async def _charges(here: Visit, days: int, by: By, limit: int) -> Charges:
    today = here.me.at.date()
    request = ChargesRequest(by=by, since=today - timedelta(days=days - 1), until=today, limit=limit)
    return await here.app.usage.chargeback.charges(here.me, request)


async def _fields(request: Request) -> dict[str, str]:
    return filled(**{name: str(value) for name, value in (await request.form()).items() if name != "csrf"})


def _plain(value: float, largest: float) -> str:
    """Small amounts would otherwise be written with an exponent."""
    return formats.short(value) if largest >= 1 else f"{value:.7f}".rstrip("0").rstrip(".")
