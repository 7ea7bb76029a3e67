"""How an owner's data is used."""

from typing import Annotated

from fastapi import APIRouter, Query

from fondaco.api.services import App, Me
from fondaco.usage.models import ColumnUse, DailyPerformance, SharedUse, TableReader, TableSize

router = APIRouter(prefix="/v1/usage", tags=["usage"])
Days = Annotated[float, Query(gt=0, le=36_500, description="How far to look back.")]
Limit = Annotated[int, Query(ge=1, le=10_000)]


@router.get("/tables/{table}/readers")
async def list_table_use(app: App, me: Me, table: str, days: Days = 30) -> dict[str, list[TableReader]]:
    """Who has read it, directly or through a view, and what they joined it with."""
    return {"readers": await app.usage.questions.readers(me, table, days)}


@router.get("/tables/{table}/columns")
async def list_column_use(app: App, me: Me, table: str, days: Days = 30) -> dict[str, list[ColumnUse]]:
    """How often each column and JSON field was used."""
    return {"columns": await app.usage.questions.columns(me, table, days)}


@router.get("/tables/{table}/performance")
async def list_performance(app: App, me: Me, table: str, days: Days = 30) -> dict[str, list[DailyPerformance]]:
    return {"days": await app.usage.questions.performance(me, table, days)}


@router.get("/shares")
async def list_shared_use(
    app: App, me: Me, days: Days = 30, limit: Annotated[int, Query(ge=1, le=1000)] = 20
) -> dict[str, list[SharedUse]]:
    """How each other tenant uses your `limit` most used tables."""
    return {"shares": await app.usage.questions.shares(me, days, limit)}


@router.get("/storage")
def list_table_sizes(app: App, me: Me, limit: Limit = 100) -> dict[str, list[TableSize]]:
    """Your tables, the largest first."""
    return {"tables": app.usage.sizes.largest(me, limit)}
