"""What an owner changes about a stream. Each form sends only its own part, so that the rest stays."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response

from fondaco.governed.definitions import DefinedStream, StreamDefinition
from fondaco.portal.inputs import checked
from fondaco.portal.pages.streams.frame import Stream, json_in
from fondaco.portal.visit import Here, Visit

router = APIRouter(prefix="/streams/{name}")
Typed = Annotated[str, Form()]


@router.get("/settings")
def show_settings(here: Here, stream: Stream) -> Response:
    return here.page("streams/settings.html", stream=stream, hooks=here.app.hooks.list(here.me, stream.name))


@router.post("/settings/description")
def describe(here: Here, stream: Stream, description: Typed = "") -> Response:
    return _change(here, stream, description=description.replace("\r\n", "\n"))


@router.post("/settings/keeping")
def set_keeping(here: Here, stream: Stream, retention_days: Typed = "", history_days: Typed = "") -> Response:
    return _change(here, stream, retention_days=retention_days or None, history_days=history_days or None)


@router.post("/settings/validation")
def set_validation(here: Here, stream: Stream, text: Typed = "") -> Response:
    return _change(here, stream, schema=json_in(text, "The schema") if text.strip() else None)


@router.post("/settings/closed")
def set_closed(here: Here, stream: Stream, closed: Annotated[bool, Form()]) -> Response:
    return _change(here, stream, "Closed." if closed else "Opened.", closed=closed)


@router.post("/hooks/{hook}/delete")
def revoke_hook(here: Here, name: str, hook: str) -> Response:
    here.app.hooks.delete(here.me, name, hook)
    return here.done("Revoked.")


@router.post("/delete")
def delete_stream(here: Here, name: str) -> Response:
    dropped = here.app.lifecycle.drop(here.me, name)
    return here.done(f"Deleted {dropped.name}. You can restore it until {dropped.restorable_until:%d %B}.", "/streams")


def _change(here: Visit, stream: DefinedStream, notice: str = "Saved.", **values: Any) -> Response:
    here.app.definitions.put(here.me, stream.name, checked(StreamDefinition, **values))
    return here.done(notice)
