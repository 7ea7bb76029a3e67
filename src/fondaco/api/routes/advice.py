"""Advice on an owner's tables and an administrator's warehouses."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from fondaco.advisor.models import Advice, Automation, AutomationChange, Check, State
from fondaco.api.services import App, Me

router = APIRouter(prefix="/v1/advice", tags=["advice"])


@router.get("")
def list_advice(
    app: App, me: Me, state: State | Literal["all"] = "open", limit: Annotated[int, Query(ge=1, le=10_000)] = 100
) -> dict[str, Sequence[Advice]]:
    """Newest first."""
    return {"advice": app.advisor.list(me, None if state == "all" else state, limit)}


@router.post("/check")
async def check_advice(app: App, me: Me) -> Check:
    """Look now, with trials as far as the budget allows."""
    return await app.advisor.check(me)


@router.get("/automation")
def list_advice_automation(app: App, me: Me) -> dict[str, Sequence[Automation]]:
    return {"automation": app.advisor.automation(me)}


@router.put("/automation")
def put_advice_automation(app: App, me: Me, change: AutomationChange) -> Automation:
    """Let proven advice apply itself with your rights, or stop that."""
    return app.advisor.automate(me, change)


@router.get("/{advice_id}")
def get_advice(app: App, me: Me, advice_id: str) -> Advice:
    return app.advisor.get(me, advice_id)


@router.post("/{advice_id}/accept")
async def accept_advice(app: App, me: Me, advice_id: str) -> Advice:
    """Apply it with your rights, if it still holds."""
    return await app.advisor.accept(me, advice_id)


@router.post("/{advice_id}/reject")
def reject_advice(app: App, me: Me, advice_id: str) -> Advice:
    """It is not offered again."""
    return app.advisor.reject(me, advice_id)
