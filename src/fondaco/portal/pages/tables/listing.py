"""The tables that one may query, and those that one has deleted."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from fondaco.portal.inputs import Search
from fondaco.portal.pages.tables.paging import Start, page_by_name, page_of
from fondaco.portal.templating import url
from fondaco.portal.visit import Here

router = APIRouter(prefix="/tables")
_DELETED = 50


@router.get("")
def list_tables(
    here: Here, q: Search = "", kind: Literal["", "table", "view", "stream"] = "", after: Search = ""
) -> Response:
    return here.page("tables/list.html", q=q, kind=kind, page=page_by_name(here, q, kind, "select", after))


@router.get("/deleted")
def list_deleted(here: Here, start: Start = 0) -> Response:
    page = page_of(here.app.lifecycle.dropped(here.me), start, _DELETED, lambda at: here.url_with(start=at))
    return here.page("tables/deleted.html", page=page)


@router.post("/deleted/{name}/restore")
def restore_deleted(
    here: Here, name: str, table_id: Annotated[str, Form()], to: Annotated[str, Form()] = ""
) -> Response:
    table = here.app.lifecycle.restore(here.me, name, table_id, to.strip() or None)
    return here.done("Restored.", url("streams" if table.kind == "stream" else "tables", table.name))
