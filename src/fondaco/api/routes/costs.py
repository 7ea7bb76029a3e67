"""What use costs."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query

from fondaco.api.services import App, Me
from fondaco.usage.billing.models import (
    Budget,
    BudgetTerms,
    Charges,
    ChargesRequest,
    Forecast,
    Rates,
    RatesChange,
    Selection,
)

router = APIRouter(prefix="/v1/usage", tags=["costs"])


@router.get("/charges")
async def get_charges(app: App, me: Me, request: Annotated[ChargesRequest, Query()]) -> Charges:
    """Your costs; for an administrator, the tenant's; for the operator, also each tenant's sum."""
    return await app.usage.chargeback.charges(me, request)


@router.get("/forecast")
async def get_forecast(app: App, me: Me, selection: Annotated[Selection, Query()]) -> Forecast:
    return await app.usage.forecasts.forecast(me, selection)


@router.get("/rates")
def list_rates(app: App, _me: Me) -> dict[str, Sequence[Rates]]:
    """Oldest first."""
    return {"rates": app.usage.rates.all()}


@router.put("/rates")
def set_rates(app: App, me: Me, body: RatesChange) -> Rates:
    """For the operator."""
    return app.usage.rates.set(me, body)


@router.get("/budgets")
async def list_budgets(app: App, me: Me) -> dict[str, Sequence[Budget]]:
    return {"budgets": await app.usage.budgets.list(me)}


@router.put("/budgets/{name}")
async def set_budget(app: App, me: Me, name: str, body: BudgetTerms) -> Budget:
    """It replaces any of that name."""
    return await app.usage.budgets.put(me, name, body)


@router.delete("/budgets/{name}", status_code=204)
def delete_budget(app: App, me: Me, name: str) -> None:
    app.usage.budgets.delete(me, name)
