"""Warehouses, and the queries that run in them."""

from fastapi import APIRouter, Response

from fondaco.portal.inputs import checked
from fondaco.portal.pages.admin.forms import Filled, Name, Replace
from fondaco.portal.visit import Here
from fondaco.sql.models import WarehouseChange

router = APIRouter(prefix="/admin")


@router.get("/warehouses")
def list_warehouses(here: Here) -> Response:
    warehouses = here.app.warehouses
    clusters = [each.name for each in here.app.spark_clusters.list(here.me) if here.me.tenant in each.tenants]
    return here.page(
        "admin/warehouses.html", warehouses=warehouses.list(here.me), standard=warehouses.default, clusters=clusters
    )


@router.post("/warehouses")
def put_warehouse(here: Here, name: Name, form: Filled, replace: Replace = False) -> Response:
    form.pop("name", None)
    form.setdefault("spark_cluster", "")
    warehouse = here.app.warehouses.put(
        here.me, name.strip(), checked(WarehouseChange, **form), must_be_new=not replace
    )
    return here.done(f"Saved the warehouse {warehouse.name}.")


@router.post("/warehouses/delete")
def delete_warehouse(here: Here, name: Name) -> Response:
    here.app.warehouses.delete(here.me, name)
    is_default = name == here.app.warehouses.default.name
    return here.done("The default warehouse has the server's limits again." if is_default else f"Deleted {name}.")


@router.get("/queries")
async def list_queries(here: Here) -> Response:
    return here.fragment("admin/queries.html", queries=await here.app.queries.active.list(here.me))


@router.post("/queries/{query_id}/cancel")
async def cancel_query(here: Here, query_id: str) -> Response:
    await here.app.queries.active.cancel(here.me, query_id)
    return here.done("Cancelled the query.")
