"""Queries and warehouses."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header

from fondaco.api.results import MEDIA_TYPES, ResultResponse, accepted_format
from fondaco.api.services import App, Me
from fondaco.core.models import Model
from fondaco.sql.models import QueryRequest, RunningQuery, Warehouse, WarehouseChange

router = APIRouter(prefix="/v1", tags=["sql"])
_Header = Annotated[str, Header(include_in_schema=False)]


class ResultColumn(Model, frozen=True):
    name: str
    type: str
    masked: bool = False


class Result(Model, frozen=True):
    columns: list[ResultColumn]
    rows: list[list[Any]]
    command: str | None = None
    warnings: tuple[str, ...] = ()


@router.post("/sql", response_model=Result, responses={200: {"content": {media: {} for media in MEDIA_TYPES.values()}}})
async def run_query(
    app: App, me: Me, body: QueryRequest, accept: _Header = "", user_agent: _Header = ""
) -> ResultResponse:
    """A JSON result over the limit is an error. The other formats stream, and have no limit."""
    result_format = body.format or accepted_format(accept)
    request = body.model_copy(update={"format": result_format})
    return ResultResponse(partial(app.scripts.run, me, request, client=user_agent), result_format)


@router.get("/queries")
async def list_queries(app: App, me: Me) -> dict[str, list[RunningQuery]]:
    """Your queries in progress; for an administrator, the tenant's."""
    return {"queries": await app.queries.active.list(me)}


@router.delete("/queries/{query_id}", status_code=204)
async def cancel_query(app: App, me: Me, query_id: str) -> None:
    await app.queries.active.cancel(me, query_id)


@router.get("/warehouses")
def list_warehouses(app: App, me: Me) -> dict[str, list[Warehouse]]:
    return {"warehouses": app.warehouses.list(me)}


@router.put("/warehouses/{name}")
def put_warehouse(app: App, me: Me, name: str, body: WarehouseChange | None = None) -> Warehouse:
    """Create a warehouse, or change its limits. Administrators only."""
    return app.warehouses.put(me, name, body or WarehouseChange())


@router.delete("/warehouses/{name}", status_code=204)
def delete_warehouse(app: App, me: Me, name: str) -> None:
    app.warehouses.delete(me, name)
