"""Sending an event from the page, and a curl line that does the same."""

import asyncio
import secrets
import shlex
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Response

from fondaco.core.errors import InvalidRequest
from fondaco.portal.formats import counted
from fondaco.portal.pages.streams.events import events_page
from fondaco.portal.pages.streams.frame import Stream, json_in
from fondaco.portal.visit import Here
from fondaco.sources.hooks.models import HookRequest
from fondaco.streams.models import Receipt

router = APIRouter(prefix="/streams/{name}")
Event = Annotated[str, Form(max_length=100_000)]
_KEY_LIFETIME = timedelta(days=30)


@router.post("/events")
async def send_event(here: Here, name: str, event: Event) -> Response:
    ticket = await asyncio.to_thread(here.app.ingest.ticket, here.session.token, name)
    receipt = Receipt.model_validate_json((await here.app.ingest.post(ticket, event.encode(), None, None))[0])
    notice = f"Stored {counted(receipt.accepted, 'event')}."
    if receipt.problems:
        notice += f" {receipt.quarantined:,} went to the quarantine: {receipt.problems[0].reason}"
    return here.done(notice)


@router.post("/curl")
def make_curl_line(here: Here, stream: Stream, event: Event) -> Response:
    """An owner's line has a new key, which can only write to this stream. Others bring a token of their own."""
    if not isinstance(json_in(event, "The event"), dict | list):
        raise InvalidRequest('An event is a JSON object, such as {"test": true}.')
    # JSON has line breaks only between its values.
    body = shlex.quote(" ".join(line.strip() for line in event.strip().replace("\r", "\n").split("\n") if line))
    if "own" in stream.rights:
        terms = HookRequest(scheme="key", expires_at=here.me.at + _KEY_LIFETIME)
        key = here.app.hooks.put(here.me, stream.name, f"curl-{secrets.token_hex(3)}", terms)
        target = shlex.quote(f"{here.base_url}{key.path}")
    else:
        address = shlex.quote(f"{here.base_url}/v1/streams/{stream.name}/events")
        target = f'{address} -H "Authorization: Bearer $FONDACO_TOKEN"'
    return events_page(here, stream, event=event, line=f"curl {target} -H 'Content-Type: application/json' -d {body}")
