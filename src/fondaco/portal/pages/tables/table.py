"""One table, view or stream: its columns, its first rows and its versions."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Response
from fastapi.responses import RedirectResponse

from fondaco.engine.quoting import qualified
from fondaco.governed.outlines import Outline
from fondaco.governed.stream_tables import QUARANTINE
from fondaco.market.discovery.models import Glance
from fondaco.portal.pages.tables.paging import Start, page_of
from fondaco.portal.templating import url
from fondaco.portal.visit import QUERIES_TABLE, Here

router = APIRouter(prefix="/tables/{name}")
_COLUMNS, _VERSIONS, _MOST_VERSIONS, _LAST_VERSION = 100, 30, 1000, 10**15


def _outlined(here: Here, name: str) -> Outline:
    return here.app.outlines.of(here.me, name)


Table = Annotated[Outline, Depends(_outlined)]


@router.get("")
def show_table(here: Here, table: Table, start: Start = 0) -> Response:
    if here.request.path_params["name"] != table.name:
        return RedirectResponse(url("tables", table.name), 303)
    details = None if table.stream else here.app.tables.describe(here.me, table.name)
    is_metered = "select" in table.rights and here.app.outlines.is_metered(here.me, table.name)
    return here.page(
        "tables/overview.html", name=table.name, table=table, details=details, start=start, is_metered=is_metered
    )


@router.get("/columns")
def show_columns(here: Here, name: str, start: Start = 0) -> Response:
    page = page_of(here.app.outlines.columns(here.me, name), start, _COLUMNS, lambda at: url("tables", name, start=at))
    return here.fragment("tables/columns.html", page=page)


@router.get("/preview", dependencies=[QUERIES_TABLE])
async def show_preview(here: Here, name: str) -> Response:
    previews = here.app.market.discovery.previews
    preview = await previews.preview(here.me, previews.table(here.me, name), Glance())
    return here.fragment("tables/preview.html", preview=preview)


@router.get("/query")
def open_query(table: Table, version: Annotated[int | None, Query(ge=0, le=_LAST_VERSION)] = None) -> Response:
    earlier = "" if version is None else f" AT (VERSION => {version})"
    return RedirectResponse(url("sql", q=f"SELECT *\nFROM {qualified(table.name.split('.'))}{earlier}\nLIMIT 100"), 303)


@router.get("/versions")
def show_versions(here: Here, table: Table, start: Start = 0) -> Response:
    history = here.app.streams.history if table.stream else here.app.tables.history
    # A quarantine counts its own versions, which no service lists.
    is_listed = table.name != f"{table.stream}{QUARANTINE}"
    limit = min(start + _VERSIONS + 1, _MOST_VERSIONS)
    found = history(here.me, table.stream or table.name, limit) if is_listed else []
    page = page_of(found, start, _VERSIONS, lambda at: here.url_with(start=at))
    return here.page("tables/versions.html", name=table.name, table=table, page=page, is_listed=is_listed)


@router.post("/restore")
async def restore_version(here: Here, table: Table, version: Annotated[int, Form(ge=0, le=_LAST_VERSION)]) -> Response:
    await here.app.tables.restore(here.me, table.name, version, None)
    return here.done(f"Restored version {version} as a new version.")
