"""A stream's first page: its rate, its lag and its newest events, as they come."""

import asyncio
from datetime import timedelta
from typing import Literal, NamedTuple

from fastapi import APIRouter, Response

from fondaco.governed.definitions import DefinedStream
from fondaco.governed.stream_tables import RAW
from fondaco.portal.pages.streams.examples import example_event
from fondaco.portal.pages.streams.frame import Stream, quoted, rows_of
from fondaco.portal.visit import QUERIES_TABLE, Here, Visit

router = APIRouter(prefix="/streams/{name}")
_EVENTS, _CHARACTERS = 20, 2000


class _Span(NamedTuple):
    name: str
    step: timedelta
    steps: int
    step_name: str
    clock: str


SpanKey = Literal["minutes", "hour", "day"]
_SPANS: dict[SpanKey, _Span] = {
    "minutes": _Span("5 minutes", timedelta(seconds=5), 60, "5 seconds", "%H:%M:%S"),
    "hour": _Span("Hour", timedelta(minutes=1), 60, "minute", "%H:%M"),
    "day": _Span("Day", timedelta(minutes=30), 48, "half hour", "%H:%M"),
}


def events_page(
    here: Visit, stream: DefinedStream, span: SpanKey = "minutes", event: str = "", line: str = ""
) -> Response:
    return here.page(
        "streams/events.html",
        stream=stream,
        is_live=here.app.watching.may_watch(here.me, stream.name),
        is_metered="select" in stream.rights and here.app.outlines.is_metered(here.me, stream.name),
        span=span,
        spans=_SPANS,
        event=event or example_event(stream.json_schema),
        line=line,
    )


@router.get("")
def show_stream(here: Here, stream: Stream, span: SpanKey = "minutes") -> Response:
    return events_page(here, stream, span)


@router.get("/pulse")
def show_pulse(here: Here, name: str, span: SpanKey = "minutes") -> Response:
    shown = _SPANS[span]
    pulse = here.app.watching.pulse(here.me, name, shown.step, shown.steps)
    counts = list(pulse.arrivals.values())
    recent = counts[-7:-1] if span == "minutes" else counts[-2:-1]
    return here.fragment(
        "streams/pulse.html",
        pulse=pulse,
        span=shown,
        labels=[at.strftime(shown.clock) for at in pulse.arrivals],
        counts=counts,
        rate=sum(recent) / len(recent) / shown.step.total_seconds(),
    )


@router.get("/kafka")
def show_kafka(here: Here, name: str) -> Response:
    return here.fragment("streams/kafka.html", topics=here.app.topics.list(here.me, name))


@router.get("/events", dependencies=[QUERIES_TABLE])
async def show_events(here: Here, name: str, seen: str = "") -> Response:
    """While the mark that the page has `seen` holds, no query runs."""
    watching, mark, sender = here.app.watching, "", "NULL"
    start: int | None = 0
    if await asyncio.to_thread(watching.may_watch, here.me, name):
        mark, sender = await asyncio.to_thread(watching.mark, here.me, name), "_sender"
        if mark == seen:
            return Response(status_code=204)
        start = await asyncio.to_thread(watching.start_of_newest, here.me, name, _EVENTS)
    sql = (
        f"SELECT _id, _ingested_at, {sender} AS sender, left(payload, {_CHARACTERS}) AS payload, "
        f"length(payload) > {_CHARACTERS} AS is_cut "
        f"FROM {quoted(here, name, RAW)} WHERE _id >= ? ORDER BY _id DESC LIMIT {_EVENTS}"
    )
    response = here.fragment("streams/newest.html", events=[] if start is None else await rows_of(here, sql, start))
    response.headers["Fondaco-Mark"] = mark
    return response
