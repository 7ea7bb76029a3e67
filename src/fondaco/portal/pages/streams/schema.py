"""The columns that a stream's events have given it, and how they changed."""

from fastapi import APIRouter, Response

from fondaco.portal.pages.streams.frame import Stream
from fondaco.portal.pages.tables.paging import Start, page_of
from fondaco.portal.templating import url
from fondaco.portal.visit import Here
from fondaco.tables.paths import format_path

router = APIRouter(prefix="/streams/{name}/schema")
_FIELDS, _VERSIONS, _MOST_VERSIONS = 200, 20, 1000


@router.get("")
def show_schema(here: Here, stream: Stream, start: Start = 0, changes: Start = 0) -> Response:
    return here.page("streams/schema.html", stream=stream, start=start, changes=changes)


@router.get("/fields")
def show_fields(here: Here, name: str, start: Start = 0) -> Response:
    found = here.app.descriptions.fields(here.me, name)
    page = page_of(found.fields, start, _FIELDS, lambda at: url("streams", name, "schema", start=at))
    return here.fragment("streams/fields.html", name=name, page=page, notice=found.notice, format_path=format_path)


@router.get("/history")
def show_history(here: Here, name: str, start: Start = 0) -> Response:
    found = here.app.descriptions.history(here.me, name, min(start + _VERSIONS + 1, _MOST_VERSIONS))
    page = page_of(found, start, _VERSIONS, lambda at: url("streams", name, "schema", changes=at))
    return here.fragment("streams/history.html", page=page, format_path=format_path)
