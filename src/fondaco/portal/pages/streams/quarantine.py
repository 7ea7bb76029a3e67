"""What a stream refused, and why. An owner replays or discards it."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from fondaco.core.errors import InvalidRequest
from fondaco.governed.stream_tables import QUARANTINE
from fondaco.portal.formats import counted
from fondaco.portal.inputs import Search, checked
from fondaco.portal.pages.streams.frame import Stream, quoted, rows_of
from fondaco.portal.pages.tables.paging import Page
from fondaco.portal.templating import url
from fondaco.portal.visit import QUERIES_TABLE, Here
from fondaco.streams.models import ReplayRequest, Selection

router = APIRouter(prefix="/streams/{name}/quarantine")
_EVENTS, _CHARACTERS, _LAST_ID = 25, 10_000, 2**62
Before = Annotated[int | None, Query(ge=1, le=_LAST_ID)]
Ids = Annotated[list[int] | None, Form(alias="id", max_length=_EVENTS)]
Given = Annotated[str | None, Form()]


@router.get("")
def show_quarantine(here: Here, stream: Stream, code: Search = "", before: Before = None) -> Response:
    is_readable = QUARANTINE in here.app.outlines.of(here.me, stream.name).suffixes
    return here.page("streams/quarantine.html", stream=stream, code=code, before=before, is_readable=is_readable)


@router.get("/events", dependencies=[QUERIES_TABLE])
async def show_refused(here: Here, stream: Stream, code: Search = "", before: Before = None) -> Response:
    table = quoted(here, stream.name, QUARANTINE)
    causes = await rows_of(here, f"SELECT code, count(*) AS events FROM {table} GROUP BY code ORDER BY 2 DESC, 1")
    code = code if any(each["code"] == code for each in causes) else ""
    sql = (
        f"SELECT _id, _ingested_at, code, reason, line, _source, left(payload, {_CHARACTERS}) AS payload, "
        f"length(payload) <= {_CHARACTERS} AS is_whole FROM {table} "
        f"WHERE _id < ? AND ? IN ('', code) ORDER BY _id DESC LIMIT {_EVENTS + 1}"
    )
    found = await rows_of(here, sql, before or _LAST_ID, code)
    first = url("streams", stream.name, "quarantine", code=code or None)
    onward = None
    if len(found) > _EVENTS:
        onward = url("streams", stream.name, "quarantine", code=code or None, before=found[_EVENTS - 1]["_id"])
    page = Page(found[:_EVENTS], first if before else None, onward)
    return here.fragment("streams/refused.html", stream=stream, causes=causes, code=code, page=page)


@router.post("/replay")
def replay(here: Here, name: str, ids: Ids = None, code: Given = None, text: Given = None) -> Response:
    fixes = {"fixes": dict.fromkeys(ids or (), text)} if text is not None else {}
    done = here.app.quarantine.replay(here.me, name, checked(ReplayRequest, ids=ids, code=code, **fixes))
    if done.problems and text is not None:
        raise InvalidRequest(f"It is still refused: {done.problems[0].reason}")
    notice = f"Replayed {counted(done.replayed, 'event')}."
    if done.problems:
        notice += f" {done.remaining:,} still refused: {done.problems[0].reason}"
    return here.done(notice)


@router.post("/discard")
def discard(here: Here, name: str, ids: Ids = None, code: Given = None) -> Response:
    done = here.app.quarantine.discard(here.me, name, checked(Selection, ids=ids, code=code))
    return here.done(f"Discarded {counted(done.discarded, 'event')}.")
