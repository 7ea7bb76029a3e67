"""The tables and columns beside the editor, and those that it completes."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response

from fondaco.core.errors import FondacoError
from fondaco.governed.postgres_catalog.objects import quoted
from fondaco.portal.pages.workbench.grid import short_type
from fondaco.portal.visit import HereOrGuest
from fondaco.tables.names import TableName

router = APIRouter()
Words = Annotated[str, Query(max_length=200)]
_PAGE, _MOST_SUGGESTED = 100, 20


@router.get("/tables")
def tables(here: HereOrGuest, q: Words = "", skip: Annotated[int, Query(ge=0, le=1_000_000)] = 0) -> Response:
    before = min(skip, 1)
    found = here.app.browsing.find(here.me, q, skip - before, before + _PAGE + 1)
    return here.fragment(
        "workbench/tables.html",
        # Its schema's heading is already shown.
        previous=found[0] if before and found else None,
        found=found[before : before + _PAGE],
        more=here.url_with(skip=skip + _PAGE) if len(found) > before + _PAGE else None,
        q=q,
        written=partial(_written, here.me.tenant),
    )


@router.get("/columns")
def columns(here: HereOrGuest, table: Words) -> Response:
    contents, written = here.app.browsing.contents(here.me, table), partial(_written, here.me.tenant)
    return here.fragment(
        "workbench/columns.html", contents=contents, written=written, quoted=quoted, short_type=short_type
    )


@router.get("/suggestions/tables")
def suggested_tables(here: HereOrGuest, q: Words = "") -> list[dict[str, str]]:
    found = here.app.browsing.find(here.me, q, 0, _MOST_SUGGESTED)
    return [{"text": _written(here.me.tenant, each.name), "hint": each.kind} for each in found]


@router.get("/suggestions/columns")
def suggested_columns(here: HereOrGuest, table: Words) -> list[dict[str, str]]:
    """A name that is half typed, or a CTE's, is no error."""
    try:
        found = here.app.browsing.contents(here.me, table).columns
    except FondacoError:
        return []
    return [{"text": quoted(each.name), "hint": short_type(each.type)} for each in found]


def _written(own_tenant: str, name: TableName) -> str:
    return ".".join(map(quoted, name[1:] if name.tenant == own_tenant else name))
