"""Choosing a table to start from."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from fondaco.portal.visit import Here

router = APIRouter()
_PAGE, _HUBS = 25, 6
Text = Annotated[str, Query(max_length=500, pattern=r"^[^\x00]*$")]


@router.get("/lineage")
def pick(here: Here, q: Text = "", after: Text = "") -> HTMLResponse:
    found = here.app.lineage.tables(here.me, q, after, _PAGE + 1)
    return here.page(
        "lineage/picker.html",
        q=q,
        tables=found[:_PAGE],
        hubs=[] if q or after else here.app.lineage.hubs(here.me, _HUBS),
        back=after and here.url_with(after=None),
        onward=len(found) > _PAGE and here.url_with(after=found[_PAGE - 1].name),
    )
