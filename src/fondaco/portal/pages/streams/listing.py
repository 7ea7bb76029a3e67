"""The list of streams, and creating one."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Response

from fondaco.core.errors import Conflict
from fondaco.governed.definitions import StreamDefinition
from fondaco.portal.inputs import Search, checked
from fondaco.portal.pages.tables.paging import page_by_name
from fondaco.portal.templating import url
from fondaco.portal.visit import Here
from fondaco.tables.models import TableNotFound

router = APIRouter()


@router.get("/streams")
def list_streams(here: Here, q: Search = "", after: Search = "") -> Response:
    page = page_by_name(here, q, "stream", None, after)
    traffic = here.app.watching.traffic(here.me, [each.name for each in page.items])
    return here.page("streams/list.html", q=q, page=page, traffic=traffic)


@router.post("/streams")
def create_stream(here: Here, name: Annotated[str, Form()], description: Annotated[str, Form()] = "") -> Response:
    with suppress(TableNotFound):
        existing = here.app.outlines.of(here.me, name.strip())
        raise Conflict(f"{existing.name} exists already. Choose another name.")
    stream = here.app.definitions.put(here.me, name.strip(), checked(StreamDefinition, description=description))
    return here.done("Created. Send it an event.", url("streams", stream.name))
