"""Saved queries, and publishing one's chart."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Form, Response

from fondaco.core.models import Input
from fondaco.market.models import ProductRequest
from fondaco.portal.inputs import checked
from fondaco.portal.templating import url
from fondaco.portal.visit import Here
from fondaco.sql.saved import QueryToSave, SavedQuery

router = APIRouter()


class Saving(QueryToSave, frozen=True):
    name: str
    replace: bool = False


class Publishing(Input, frozen=True, extra="ignore"):
    query: str
    product: str
    title: str = ""
    description: str = ""
    visibility: str = "platform"


@router.get("/saved")
def saved(here: Here, q: str = "") -> Response:
    found = [each for each in here.app.saved_queries.list(here.me) if q.lower() in each.name.lower()]
    return here.fragment("workbench/saved.html", found=found, q=q)


@router.post("/saved")
def save(here: Here, saving: Saving) -> SavedQuery:
    query = QueryToSave(sql=saving.sql, chart=saving.chart)
    return here.app.saved_queries.save(here.me, saving.name.strip(), query, replace=saving.replace)


@router.get("/saved/{name}")
def open_saved(here: Here, name: str) -> SavedQuery:
    return here.app.saved_queries.get(here.me, name)


@router.delete("/saved/{name}", status_code=204)
def delete(here: Here, name: str) -> None:
    here.app.saved_queries.delete(here.me, name)


@router.post("/publish")
async def publish(here: Here, form: Annotated[Publishing, Form()]) -> Response:
    listing = checked(ProductRequest, **form.model_dump(exclude={"query", "product"}))
    query = await asyncio.to_thread(here.app.saved_queries.get, here.me, form.query)
    address = await here.app.charting.publish(here.me, query, form.product, listing)
    return here.done("Published.", url("products", address))
